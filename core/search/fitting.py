"""Fits the ranker and the confidence to labelled searches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from core.search.arrays import Floats
from core.search.model import Linear, Model
from core.search.results import Hit


@dataclass(frozen=True)
class Example:
    """One question's candidates. The grades say how relevant each is; at least one is above 0."""

    features: Mapping[str, ArrayLike]
    grades: Sequence[float] | Floats
    weight: float = 1.0

    @classmethod
    def of(cls, hits: Sequence[Hit], grades: Sequence[float], weight: float = 1.0) -> Example:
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


def fit_ranker(start: Linear, examples: Sequence[Example], stiffness: float) -> Linear:
    """Minimise the cross-entropy of each question's softmax, plus `stiffness` times the squared distance moved.

    No weight but that of length may be negative, so more of a match never lowers a score.
    """
    from scipy.optimize import minimize

    examples = [example for example in examples if np.max(example.grades) > 0]
    if not examples:
        return start
    inputs = np.concatenate([np.array([each.features[name] for name in start.weights], float).T for each in examples])
    sizes = np.array([len(each.grades) for each in examples])
    starts = np.cumsum(sizes) - sizes
    weights = np.repeat([each.weight for each in examples], sizes)
    targets = weights * np.concatenate([np.divide(each.grades, np.sum(each.grades)) for each in examples])
    initial = np.array(list(start.weights.values()), float)

    def loss(candidate: Floats) -> tuple[float, Floats]:
        scores, moved = inputs @ candidate, candidate - initial
        scores -= np.maximum.reduceat(scores, starts).repeat(sizes)
        scores -= np.log(np.add.reduceat(np.exp(scores), starts)).repeat(sizes)
        gradient = (weights * np.exp(scores) - targets) @ inputs + 2 * stiffness * moved
        return float(stiffness * moved @ moved - targets @ scores), gradient

    bounds = [(None if name == "length" else 0, None) for name in start.weights]
    fitted = minimize(loss, initial, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Linear(dict(zip(start.weights, fitted.round(4).tolist(), strict=True)))


def fit_confidence(
    features: Sequence[str], rows: Sequence[Mapping[str, float]], answered: ArrayLike, weights: ArrayLike
) -> Linear:
    """Logistic regression on the features of first hits."""
    from sklearn.linear_model import LogisticRegression

    inputs = [[row[name] for name in features] for row in rows]
    fitted = LogisticRegression(max_iter=1000).fit(inputs, answered, sample_weight=weights)
    return Linear(
        dict(zip(features, fitted.coef_[0].round(4).tolist(), strict=True)), round(float(fitted.intercept_[0]), 4)
    )
