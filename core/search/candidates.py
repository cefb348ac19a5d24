"""Finds the passages worth ranking: the best by BM25 and the nearest by vector, among those the reader may see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.search.arrays import Floats, Ints, Mask, largest
from core.search.model import Model
from core.search.passages import Passage
from core.search.query import Query
from core.search.snapshot import Snapshot

_POSTINGS_BUDGET = 60_000
"""Once so many are scored, the commonest keys of a question are left for the ranker to weigh."""


def saturated(body: Floats | Ints, names: Floats | Ints, relative_length: Floats, model: Model) -> Floats:
    """BM25F's term weight, from 0 to 1."""
    count = body / (1 - model.b + model.b * relative_length) + names * np.float32(model.title_weight)
    return np.asarray(count / (count + model.k1))


def by_keywords(query: Query, snapshot: Snapshot, visible: Mask, model: Model, count: int) -> Ints:
    """Slots, best first. A reader who sees little has fewer passages to score, and so a larger budget."""
    terms = [(query.postings[key], weight) for key, weight in query.terms.items() if len(query.postings[key].slots)]
    terms.sort(key=lambda term: len(term[0].slots) / term[1])
    sizes = np.cumsum([len(postings.slots) for postings, _ in terms])
    used = max(2, int(sizes.searchsorted(_POSTINGS_BUDGET)))
    found = _best(terms[:used], snapshot, visible, model, count) if terms else np.empty(0, np.int64)
    return _best(terms, snapshot, visible, model, count) if len(found) < count and used < len(terms) else found


def _best(
    terms: Sequence[tuple[Sequence[Ints], float]], snapshot: Snapshot, visible: Mask, model: Model, count: int
) -> Ints:
    slots, body, names = (np.concatenate(column) for column in zip(*(postings for postings, _ in terms), strict=True))
    slots = slots.astype(np.intp)
    weights = np.array([weight for _, weight in terms], np.float32).repeat([len(postings[0]) for postings, _ in terms])
    weights *= saturated(body, names, snapshot.relative_lengths.take(slots), model)
    scores = np.asarray(np.bincount(slots, weights, len(visible)), np.float64)
    matching = np.flatnonzero((scores > 0) & visible)
    return matching[largest(scores[matching], count)]


@dataclass(frozen=True)
class Candidates:
    first_chunks: Ints
    chunk_counts: Ints
    chunk_offsets: Ints
    """Where each passage starts in a list of all the candidates' chunks."""
    lengths: Ints
    """Of the bodies, in keys."""
    keys: Ints
    """Their streams, end to end."""

    @classmethod
    def of(cls, passages: Sequence[Passage]) -> Candidates:
        first_chunks, chunk_counts, name_lengths, streams = zip(*passages, strict=True)
        lengths = np.array(list(map(len, streams))) // 4 - name_lengths
        keys = np.frombuffer(b"".join(streams), "<u4")
        counts = np.array(chunk_counts)
        return cls(np.array(first_chunks), counts, np.cumsum(counts) - counts, lengths, keys)

    def chunk_ids(self, at: int) -> range:
        return range(self.first_chunks[at], self.first_chunks[at] + self.chunk_counts[at])


def load(snapshot: Snapshot, slots: Ints) -> list[Passage]:
    if not (snapshot.file and len(slots)):
        return []
    ids, *columns = (snapshot.layout[name][slots].tolist() for name in ("id", "first_chunk", "chunks", "name_length"))
    streams = snapshot.file.keys(ids)
    return [Passage._make([*row, streams[id_]]) for id_, *row in zip(ids, *columns, strict=True) if id_ in streams]
