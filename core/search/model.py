"""Everything about ranking that can be fitted, as one value that turns into JSON and back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Literal

import numpy as np
import orjson

from core.search.arrays import Floats

Ranking = Literal["learned", "weighted", "rrf"]


@dataclass(frozen=True)
class Network:
    """A linear term plus one hidden layer, over named features."""

    features: list[str]
    linear: list[float]
    bias: float = 0.0
    hidden: list[list[float]] = field(default_factory=list)
    """For each hidden unit: a weight for each feature, its bias, and its weight in the score."""

    def scores(self, features: Mapping[str, Any]) -> Floats:
        inputs = np.array([features[name] for name in self.features], np.float32).T
        linear, hidden = self._arrays
        return np.asarray(inputs @ linear + np.tanh(inputs @ hidden[:-2] + hidden[-2]) @ hidden[-1] + self.bias)

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        hidden = np.array(self.hidden, np.float32).reshape(-1, len(self.features) + 2)
        return np.array(self.linear, np.float32), hidden.T.copy()


@dataclass(frozen=True)
class Model:
    """Change one with `dataclasses.replace`. Each network has a twin for when there are no vectors."""

    ranker: Network
    keyword_ranker: Network
    confidence: Network
    keyword_confidence: Network
    threshold: float = 0.5
    k1: float = 1.2
    b: float = 0.75
    title_weight: float = 2.0
    """What a word in the title, aliases or headings counts for, against 1 in the body."""
    vector_weight: float = 0.4
    """The vectors' share in weighted fusion."""
    ranking: Ranking | None = None
    """None follows the setting `search.ranking`."""
    boosts: Mapping[int, float] = field(default_factory=dict)
    """For one search, by chunk id: its passage is a candidate, if the reader may see it, and scores this much more."""

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "boosts"}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Model":
        networks = {name: Network(**value) for name, value in values.items() if isinstance(value, dict)}
        return cls(**{**values, **networks})

    @staticmethod
    @cache
    def shipped() -> "Model":
        return Model.from_dict(orjson.loads((files("core.search") / "model.json").read_bytes()))
