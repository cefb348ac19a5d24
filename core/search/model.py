"""Everything about ranking that can be fitted, as one value that turns into JSON and back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np
import orjson

from core.search.arrays import Floats

Ranking = Literal["learned", "weighted", "rrf"]


@dataclass(frozen=True)
class Linear:
    """A weighted sum of named features."""

    weights: dict[str, float]
    bias: float = 0.0

    def scores(self, features: Mapping[str, Any]) -> Floats:
        inputs = np.array([features[name] for name in self.weights], np.float32)
        return np.asarray(np.array(list(self.weights.values()), np.float32) @ inputs + np.float32(self.bias))


@dataclass(frozen=True)
class Model:
    """Change one with `dataclasses.replace`. The `keyword_` sums are for when there are no vectors."""

    ranker: Linear
    keyword_ranker: Linear
    confidence: Linear
    keyword_confidence: Linear
    checked_confidence: Linear
    """For a hit that the checker has read."""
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
    def from_dict(cls, values: Mapping[str, Any]) -> Model:
        sums = {name: Linear(**value) for name, value in values.items() if isinstance(value, dict)}
        return cls(**{**values, **sums})

    @staticmethod
    @cache
    def shipped() -> Model:
        return Model.from_dict(orjson.loads((files("core.search") / "model.json").read_bytes()))
