"""How alike two questions are."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.encoder import Encoder, Encoders
from core.search.arrays import Floats
from core.text import normalise, words

ALIKE = 0.55
"""From here on, two questions may be the same one. Near misses score as high, so the documents must tell them apart."""

_OTHER_WORDS = 3
_PUNCTUATION = re.compile(r"[^\w+#.]|\.(?!\w)")
_UNRELATED = (
    "明天会下雨吗",
    "红烧肉怎么做",
    "这场球赛谁赢了",
    "月球离地球多远",
    "Who wrote this symphony?",
    "Why do cats purr?",
    "How tall is an oak tree?",
    "When does the last train leave?",
)


@dataclass(frozen=True, eq=False)
class Phrasing:
    text: str
    vector: Floats | None = None

    @cached_property
    def key(self) -> str:
        """Equal for questions that differ only in case, script, spacing or punctuation."""
        return _PUNCTUATION.sub("", normalise(self.text))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(self.text))

    @cached_property
    def pieces(self) -> frozenset[str]:
        """The characters of its Chinese words, and its other words whole."""
        return frozenset(piece for word in self.words for piece in ([word] if word.isascii() else word))

    def beyond(self, other: Phrasing) -> list[str]:
        """The words that the other question lacks."""
        return [word for word in self.words - other.words if word.isascii() or word not in other.key]


class Likeness:
    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders
        self._floors: dict[str, float] = {}

    def phrasing(self, question: str) -> Phrasing:
        encoder = self._encoders.current
        return Phrasing(question, encoder.query(question) if encoder else None)

    def between(self, one: Phrasing, other: Phrasing) -> float:
        """From 0 to 1: by shared characters or by meaning, whichever is higher."""
        if one.key == other.key:
            return 1.0
        shared = 2 * len(one.pieces & other.pieces) / (len(one.pieces) + len(other.pieces) or 1)
        if one.vector is None or other.vector is None:
            return shared
        return max(shared, float(self.closeness(one.vector @ other.vector)))

    def is_paraphrase(self, one: Phrasing, other: Phrasing) -> bool:
        """Long questions on one topic are alike too, but differ in many words."""
        if self.between(one, other) < ALIKE:
            return False
        return max(len(one.beyond(other)), len(other.beyond(one))) <= _OTHER_WORDS

    def closeness(self, cosines: Floats) -> Floats:
        """0 is what unrelated questions have under this encoder, and 1 is the same text."""
        encoder = self._encoders.current
        floor = self._floor(encoder) if encoder else 0.0
        return (cosines - floor) / (1 - floor)

    def _floor(self, encoder: Encoder) -> float:
        if encoder.identity not in self._floors:
            vectors = np.array([encoder.query(question) for question in _UNRELATED])
            cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
            self._floors[encoder.identity] = min(float(np.quantile(cosines, 0.75)), 0.99)
        return self._floors[encoder.identity]
