"""Fits the ranker and the confidence to labelled searches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from core.search.arrays import Floats
from core.search.model import Model, Network
from core.search.results import Hit


@dataclass(frozen=True)
class Example:
    """One question's candidates. The grades say how relevant each is; at least one is above 0."""

    features: Mapping[str, ArrayLike]
    grades: Sequence[float] | Floats
    weight: float = 1.0

    @classmethod
    def of(cls, hits: Sequence[Hit], grades: Sequence[float], weight: float = 1.0) -> "Example":
        return cls({name: [hit.features[name] for hit in hits] for name in hits[0].features}, grades, weight)


def tune(model: Model, examples: Sequence[Example], stiffness: float = 3.0) -> Model:
    """The model with its rankers moved towards the examples. The more weight those have, the further they move."""
    with_vectors = [example for example in examples if "cosine" in example.features]
    without = [example for example in examples if "cosine" not in example.features]
    return replace(
        model,
        ranker=fit_ranker(model.ranker, with_vectors, stiffness),
        keyword_ranker=fit_ranker(model.keyword_ranker, without, stiffness),
    )


def new_network(features: Sequence[str], hidden_units: int, seed: int = 0) -> Network:
    """Where a fit from nothing starts."""
    hidden = np.random.default_rng(seed).normal(0, 0.3, (hidden_units, len(features) + 2))
    return Network(list(features), [0.0] * len(features), 0.0, hidden.tolist())


def is_monotone(feature: str) -> bool:
    """Whether more of it may never lower a passage's score. The others describe the question or are neutral."""
    return not (feature.startswith("best_") or feature in ("length", "question_size", "library_size"))


def fit_ranker(start: Network, examples: Sequence[Example], stiffness: float, *, from_zero: bool = False) -> Network:
    """Minimise the cross-entropy of each question's softmax, plus `stiffness` times the squared distance moved."""
    from scipy.optimize import minimize

    examples = [example for example in examples if np.max(example.grades) > 0]
    if not examples:
        return start
    loss = _ListwiseLoss(start.features, examples)
    initial = np.concatenate([start.linear, np.ravel(start.hidden)])
    anchor = initial * (not from_zero)

    def penalised(parameters: Floats) -> tuple[float, Floats]:
        value, gradient = loss(parameters)
        moved = parameters - anchor
        return value + stiffness * float(moved @ moved), gradient + 2 * stiffness * moved

    least = [0 if is_monotone(name) else None for name in start.features]
    bounds = [(low, None) for low in least + [*least, None, 0] * len(start.hidden)]
    fitted = minimize(penalised, initial, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 150}).x
    linear, hidden = np.split(fitted.round(4), [len(start.features)])
    return Network(start.features, linear.tolist(), 0.0, hidden.reshape(-1, len(linear) + 2).tolist())


def fit_confidence(
    features: Sequence[str], rows: Sequence[Mapping[str, float]], answered: ArrayLike, weights: ArrayLike
) -> Network:
    """Logistic regression on the features of first hits."""
    from sklearn.linear_model import LogisticRegression

    inputs = [[row[name] for name in features] for row in rows]
    fitted = LogisticRegression(max_iter=1000).fit(inputs, answered, sample_weight=weights)
    return Network(list(features), fitted.coef_[0].round(4).tolist(), round(float(fitted.intercept_[0]), 4))


class _ListwiseLoss:
    def __init__(self, features: Sequence[str], examples: Sequence[Example]) -> None:
        tables = [np.array([example.features[name] for name in features], np.float32).T for example in examples]
        self._inputs = np.concatenate(tables)
        self._sizes = np.array(list(map(len, tables)))
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._weights = np.array([example.weight for example in examples], np.float32)
        targets = [example.weight * np.divide(example.grades, np.sum(example.grades)) for example in examples]
        self._targets = np.concatenate(targets).astype(np.float32)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        linear, hidden = np.split(parameters.astype(np.float32), [self._inputs.shape[1]])
        hidden = hidden.reshape(-1, len(linear) + 2)
        active = np.tanh(self._inputs @ hidden[:, :-2].T + hidden[:, -2])
        scores = self._inputs @ linear + active @ hidden[:, -1]
        scores -= np.maximum.reduceat(scores, self._starts).repeat(self._sizes)
        scores -= np.log(np.add.reduceat(np.exp(scores), self._starts)).repeat(self._sizes)
        by_score = np.exp(scores) * self._weights.repeat(self._sizes) - self._targets
        by_unit = by_score[:, None] * hidden[:, -1] * (1 - active * active)
        by_hidden = np.column_stack([by_unit.T @ self._inputs, by_unit.sum(0), by_score @ active])
        gradient = np.concatenate([by_score @ self._inputs, by_hidden.ravel()])
        return -float(np.sum(self._targets * scores, dtype=np.float64)), gradient.astype(np.float64)
