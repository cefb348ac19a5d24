"""The fitted classifier: a linear model on n-grams plus a kernel model on the embedding. Serving needs only numpy."""

import hashlib
import tempfile
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.router.features import gram_ids

Floats = NDArray[np.float32]

SHARPNESS = 2.0
# These turn the two models' margins into logits. Logistic regression on held-out margins gave much the same values on
# the built-in skills and on smp2017, so they are not fitted again for each head.
GRAMS_WEIGHT, MEANING_WEIGHT, GRAMS_ALONE_WEIGHT = 2.6, 8.2, 4.5


def text_key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def centred(vectors: Floats, centre: Floats) -> Floats:
    """Joins each text's layers, in equal shares, into one unit vector about the examples' mean.

    That makes the kernel independent of an encoder's cosine range.
    """
    moved = vectors - centre
    moved /= np.maximum(np.linalg.norm(moved, axis=-1, keepdims=True), 1e-6) * len(centre) ** 0.5
    return np.asarray(moved.reshape(*moved.shape[:-2], -1), np.float32)


def kernel(cosines: Floats) -> Floats:
    """Works in place, since in a fit this is the largest array."""
    cosines -= 1
    cosines *= SHARPNESS
    return np.exp(cosines, out=cosines)


@dataclass(frozen=True)
class Head:
    labels: NDArray[np.str_]
    grams: NDArray[np.uint32]
    idf: Floats
    gram_weights: NDArray[np.float16]
    bias: Floats
    keys: NDArray[np.uint64]
    """The `text_key` of each row of `vectors`, so that the next fit encodes only what is new."""
    vectors: NDArray[np.float16]
    """The layers of each example; none if the head was fitted with no encoder."""
    vector_weights: Floats

    @cached_property
    def names(self) -> list[str]:
        return [str(label) for label in self.labels]

    def logits(self, text: str, vector: Floats | None) -> Floats:
        """One for each label. `vector` is given if, and only if, the head has vectors."""
        ids = gram_ids(text)
        rows = np.minimum(np.searchsorted(self.grams, ids), len(self.grams) - 1)
        rows = rows[self.grams[rows] == ids]
        idf = self.idf[rows]
        margins = idf @ self.gram_weights[rows].astype(np.float32) / max(np.linalg.norm(idf), 1) + self.bias
        if vector is None:
            return np.asarray(GRAMS_ALONE_WEIGHT * margins, np.float32)
        centre, anchors = self._anchors
        # einsum stays on this thread; `@` would wake BLAS's threads, which costs more than the product.
        meaning = np.einsum("i,ij", kernel(np.vecdot(anchors, centred(vector, centre))), self.vector_weights)
        return np.asarray(GRAMS_WEIGHT * margins + MEANING_WEIGHT * meaning, np.float32)

    @cached_property
    def _anchors(self) -> tuple[Floats, Floats]:
        vectors = self.vectors.astype(np.float32)
        centre = vectors.mean(axis=0)
        return centre, centred(vectors, centre)

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=path.stem, suffix=".part", delete=False) as file:
            np.savez(file, **arrays)
        Path(file.name).replace(path)

    @classmethod
    def load(cls, path: Path) -> Head:
        with path.open("rb") as file, np.load(file) as arrays:
            return cls(**arrays)
