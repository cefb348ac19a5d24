"""Learns where the answers to a team's questions lie, in the space of vectors, when the ranker alone misses them.

A ridge regression leads from a question's words and vector to the direction in which people's choices differed from
the ranker's. Passages score more the further they lie along it. Words are hashed, so it holds no text.
"""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from core.encoder import Encoders
from core.search.arrays import Floats
from core.search.fitting import Example, fit_ranker
from core.search.model import Linear
from core.text import words
from core.vectors import Vectors

STEERED = 25
"""So many of the ranker's first hits are steered."""

_BUCKETS = 8192
_RANK = 48
_RIDGE = 8.0
_STRETCH = 1.5
"""Mistaken votes make the fitted strength too cautious."""
_ARRAYS = ("rarity", "centre", "narrow", "widen")


class Sample(NamedTuple):
    question: str
    vector: Floats
    passages: Floats
    """The vectors of those that were shown."""
    example: Example


@dataclass(frozen=True, eq=False)
class Steering:
    encoder: str
    rarity: Floats
    """Of each bucket, among the questions."""
    centre: Floats
    narrow: Floats
    widen: Floats
    """The regression's matrix, as the product of two thin ones."""

    def direction(self, question: str, vector: Floats) -> Floats:
        inputs = _inputs(_terms(question), vector, self.rarity, self.centre)
        used = np.flatnonzero(inputs)
        return np.asarray(inputs[used] @ self.narrow[used] @ self.widen)

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).astype("<f2") for name in _ARRAYS}
        packed = {name: [array.shape, base64.b64encode(array.tobytes()).decode()] for name, array in arrays.items()}
        return {"encoder": self.encoder, **packed}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Steering:
        packed = (stored[name] for name in _ARRAYS)
        arrays = (np.frombuffer(base64.b64decode(data), "<f2").reshape(shape).astype("f4") for shape, data in packed)
        return cls(stored["encoder"], *arrays)


class Steerer:
    def __init__(self, encoders: Encoders, vectors: Vectors) -> None:
        self._encoders = encoders
        self._vectors = vectors

    def pushes(self, steering: Steering, question: str, passages: Sequence[range]) -> Floats:
        """What each passage's score gains. Nothing under another encoder than the one it was fitted with."""
        encoder = self._encoders.current
        if not (encoder and encoder.identity == steering.encoder and self._vectors.ready and passages):
            return np.zeros(len(passages), np.float32)
        return np.asarray(self._unit_vectors(passages) @ steering.direction(question, encoder.query(question)))

    def sample(self, question: str, passages: Sequence[range], example: Example) -> Sample | None:
        encoder = self._encoders.current
        if not (encoder and "cosine" in example.features):
            return None
        return Sample(question, encoder.query(question), self._unit_vectors(passages), example)

    def fit(self, ranker: Linear, samples: Sequence[Sample]) -> Steering | None:
        encoder = self._encoders.current
        return fit_steering(encoder.identity, ranker, samples) if encoder and samples else None

    def _unit_vectors(self, passages: Sequence[range]) -> Floats:
        """One that is not embedded yet counts as the mean of the others."""
        chunks = self._vectors.vectors([chunk_id for passage in passages for chunk_id in passage])
        sums = np.add.reduceat(chunks, np.cumsum([0, *map(len, passages[:-1])]))
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        units = sums / np.maximum(lengths, 1e-6)
        return np.asarray(np.where(lengths > 0, units, units.sum(0) / max(np.count_nonzero(lengths), 1)), np.float32)


def fit_steering(encoder: str, ranker: Linear, samples: Sequence[Sample]) -> Steering | None:
    """Its strength is fitted on leave-one-out predictions. None if those do not help."""
    terms = [_terms(sample.question) for sample in samples]
    rarity = np.asarray(1 + np.log((1 + len(samples)) / (1 + sum(each != 0 for each in terms))), np.float32)
    centre = np.mean([sample.vector for sample in samples], axis=0)
    inputs = np.array([_inputs(each, s.vector, rarity, centre) for each, s in zip(terms, samples, strict=True)])
    scores = [ranker.scores(sample.example.features) for sample in samples]
    misses = np.array([_miss(sample, score) for sample, score in zip(samples, scores, strict=True)], np.float32)
    inverse = np.linalg.inv(inputs @ inputs.T + _RIDGE * np.eye(len(samples), dtype=np.float32))
    pulls = inverse @ misses
    strength = _strength(samples, scores, misses - pulls / inverse.diagonal()[:, None])
    if not strength:
        return None
    matrix = _STRETCH * strength * inputs.T @ pulls
    axes = np.linalg.eigh(matrix.T @ matrix)[1][:, -_RANK:]
    return Steering(encoder, rarity, centre, matrix @ axes, axes.T)


def _miss(sample: Sample, scores: Floats) -> Floats:
    """From the passages that the ranker expected people to choose, to those they chose."""
    grades, odds = np.asarray(sample.example.grades), np.exp(scores - scores.max())
    return np.asarray(sample.example.weight * (grades / grades.sum() - odds / odds.sum()) @ sample.passages)


def _strength(samples: Sequence[Sample], scores: Sequence[Floats], directions: Floats) -> float:
    pushes = [sample.passages @ direction for sample, direction in zip(samples, directions, strict=True)]
    spread = float(np.mean([push.std() for push in pushes])) or 1.0
    examples = [
        Example({"score": score, "push": push / spread}, sample.example.grades, sample.example.weight)
        for sample, score, push in zip(samples, scores, pushes, strict=True)
    ]
    weights = fit_ranker(Linear({"score": 1.0, "push": 0.0}), examples, stiffness=10.0).weights
    return weights["push"] / spread / weights["score"] if weights["score"] else 0.0


def _terms(question: str) -> Floats:
    """1 or -1 in the bucket of each word, and of each Chinese character."""
    found = set(words(question))
    terms = np.zeros(_BUCKETS, np.float32)
    for term in sorted(found.union(*(word for word in found if not word.isascii()))):
        code = zlib.crc32(term.encode())
        terms[code % _BUCKETS] = 1 if code >> 31 else -1
    return terms


def _inputs(terms: Floats, vector: Floats, rarity: Floats, centre: Floats) -> Floats:
    return np.concatenate([part / (np.linalg.norm(part) or 1) for part in (terms * rarity, vector - centre)])
