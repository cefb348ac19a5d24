"""Features from vectors, on scales that are the same for any encoder.

Encoders differ in what cosine unrelated texts have, so each cosine is read against those of the question with a
sample of the library and with a fixed set of unrelated sentences.
"""

import base64
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from core.encoder import Encoder
from core.search.arrays import Floats, Ints, Mask, ranges
from core.search.candidates import Candidates
from core.search.snapshot import Snapshot
from core.store.state import State
from core.vectors import Vectors

_SAMPLE = 256
_TINY = 1e-6
_DAMPED_AXES = 48
_SHRINKAGE = 2.0


class Whitening:
    """Damps the directions in which a sample varies most. They tell subjects apart, and candidates share a subject."""

    def __init__(self, sample: Floats) -> None:
        self._centre = sample.mean(0)
        centred = sample - self._centre
        variances, loadings = np.linalg.eigh(centred @ centred.T)
        noise = _SHRINKAGE * variances.sum() / sample.shape[1] + _TINY
        variances, loadings = variances[-_DAMPED_AXES:].clip(_TINY), loadings[:, -_DAMPED_AXES:]
        self._axes = centred.T @ loadings / np.sqrt(variances)
        self._damping = 1 - np.sqrt((variances[0] + noise) / (variances + noise))
        self.sample = self(sample)

    def __call__(self, vectors: Floats) -> Floats:
        moved = vectors - self._centre
        moved -= (moved @ self._axes * self._damping) @ self._axes.T
        return np.asarray(moved / (np.sqrt(np.vecdot(moved, moved))[..., None] + _TINY))


class Background(NamedTuple):
    unrelated: Floats
    sample: Floats
    """The unrelated sentences, then chunks spread over the library."""
    whitening: Whitening


class Semantic(NamedTuple):
    features: dict[str, Floats]
    chunk_scores: Floats


class Backgrounds:
    def __init__(self, state: State, vectors: Vectors) -> None:
        threadpool_limits(1, "blas")  # waking its threads costs more than a search's small products do
        self._state, self._vectors = state, vectors
        self._unrelated: dict[str, Floats] = {}
        self._last: tuple[str, Snapshot | None, Background] | None = None

    def get(self, encoder: Encoder, snapshot: Snapshot) -> Background:
        last = self._last if self._last and self._last[0] == encoder.identity else None
        if last and last[1] is snapshot:
            return last[2]
        unrelated = self._unrelated_vectors(encoder)
        ids = np.flatnonzero(snapshot.slot_of_chunk >= 0)
        vectors = self._vectors.vectors(ids[:: len(ids) // _SAMPLE + 1]).reshape(-1, encoder.dimension)
        embedded = vectors.any(1)
        sample = np.concatenate([unrelated, vectors[embedded]])
        is_whole = embedded.all()
        # While chunks are being embedded the sample keeps changing, and a new whitening costs several searches.
        keeps = last and not is_whole and len(sample) < 2 * len(last[2].whitening.sample)
        background = Background(unrelated, sample, last[2].whitening if last and keeps else Whitening(sample))
        self._last = encoder.identity, snapshot if is_whole else None, background
        return background

    def _unrelated_vectors(self, encoder: Encoder) -> Floats:
        """Kept in the store, since embedding them would slow every search from the command line."""
        if encoder.identity not in self._unrelated:
            texts = (files("core.search") / "background.txt").read_text("utf-8").splitlines()
            stored = self._state.get("search.background", {})
            if stored.get("made_of") != [encoder.identity, texts]:
                packed = base64.b64encode(encoder.passages(texts).astype("<f2").tobytes()).decode()
                stored = {"made_of": [encoder.identity, texts], "vectors": packed}
                self._state.put("search.background", stored)
            vectors = np.frombuffer(base64.b64decode(stored["vectors"]), "<f2")
            self._unrelated[encoder.identity] = vectors.reshape(len(texts), -1).astype(np.float32)
        return self._unrelated[encoder.identity]


def compare(
    vector: Floats, candidates: Candidates, vectors: Vectors, background: Background, keyword: Floats
) -> Semantic | None:
    """None if most candidates are not embedded yet. The few that are not count as near as their keywords suggest."""
    counts = candidates.chunk_counts
    firsts = candidates.chunk_offsets
    chunks = vectors.vectors(ranges(candidates.first_chunks, counts))
    cosines: Floats = chunks @ vector
    missing = np.logical_or.reduceat(cosines == 0, firsts)
    if 2 * missing.sum() >= len(counts):
        return None
    whitened = background.whitening(vector)
    fine = background.whitening(chunks) @ whitened * (cosines != 0)
    if missing.any():
        cosines, fine = (_imputed(values, firsts, counts, missing, keyword) for values in (cosines, fine))
    fine /= 4 * (background.whitening.sample @ whitened).std() + _TINY
    reference = background.sample @ vector
    mean, spread = reference.mean(), reference.std() + _TINY
    floor = reference[: len(background.unrelated)].mean()
    best = np.maximum.reduceat(cosines, firsts)
    standard = (cosines - mean) / spread / 4
    features = {
        "cosine": best,
        "meaning": np.maximum.reduceat(standard, firsts),
        "mean_meaning": np.add.reduceat(standard, firsts) / counts,
        "fine_meaning": np.maximum.reduceat(fine, firsts),
        "mean_fine_meaning": np.add.reduceat(fine, firsts) / counts,
        "closeness": (best - floor) / (1 - floor + _TINY),
    }
    return Semantic(features, standard)


def _imputed(cosines: Floats, firsts: Ints, counts: Ints, missing: Mask, keyword: Floats) -> Floats:
    known = np.maximum.reduceat(cosines, firsts)[~missing]
    guesses = np.quantile(known, keyword.argsort().argsort() / max(len(keyword) - 1, 1))
    return np.where(cosines == 0, guesses.repeat(counts), cosines)
