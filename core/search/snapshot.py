"""The keyword index at one moment, in arrays. A passage's place in them is its slot."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import orjson

from core.access import Audience, Reader
from core.priority import give_way
from core.search.arrays import Floats, Ints, Mask, ranges
from core.search.keyword_file import LAYOUT, KeywordFile
from core.search.passages import term_counts

CACHED_FROM = 32
"""Shorter postings are read from FTS5 each time."""
_READERS_KEPT = 64
_PASSAGES_MERGED_AT_MOST = 10_000
_DELETED = 0


class Postings(NamedTuple):
    slots: Ints
    body: Ints
    names: Ints


class Visible(NamedTuple):
    slots: Mask
    chunks: Mask
    """By chunk id."""
    size: int


class Snapshot:
    """Never changes once made, apart from its caches, so that any number of threads may search it."""

    def __init__(self, file: KeywordFile | None) -> None:
        self.file = file
        self.facts: dict[str, Any] = {}
        self.layout: dict[str, Ints] = {name: np.empty(0, np.int64) for name in LAYOUT.names or ()}
        self._audience_numbers: dict[bytes | None, int] = {None: _DELETED}
        self._audience_of: Ints = np.empty(0, np.int32)
        self._postings: dict[int, Postings] = {}
        self.is_warm = False
        self._frequencies: dict[int, int] = {}
        self._visible: dict[tuple[Reader, frozenset[int] | None], Visible] = {}

    @property
    def revision(self) -> int:
        return int(self.facts.get("revision", 0))

    @property
    def is_partial(self) -> bool:
        """Whether the file was lost, and does not yet hold all that the library did then."""
        return not self.facts or self.revision < self.facts.get("begun_at", 0)

    def refreshed(self) -> Snapshot:
        """With whatever any process has written to the file since."""
        assert self.file
        facts, documents = self.file.since(self.facts.get("edition", 0))
        if facts == self.facts:
            return self
        rows = np.frombuffer(b"".join(layout for _, _, layout in documents), LAYOUT)
        added = np.sort(rows[rows["id"] > self._last_id], order="id")
        new = Snapshot(self.file)
        new.facts = facts
        new.layout = {name: np.append(column, added[name]) for name, column in self.layout.items()}
        numbers = new._audience_numbers = self._audience_numbers.copy()
        new._audience_of = np.pad(self._audience_of, (0, len(added)))
        new._audience_of[np.isin(new.layout["document"], [id_ for id_, _, _ in documents])] = _DELETED
        new._audience_of[new.layout["id"].searchsorted(rows["id"])] = np.repeat(
            [numbers.setdefault(audience, len(numbers)) for _, audience, _ in documents],
            [len(layout) // LAYOUT.itemsize for _, _, layout in documents],
        )
        if self._postings and len(added) <= _PASSAGES_MERGED_AT_MOST:
            new._postings, new.is_warm = self._extended_postings(added), self.is_warm
        return new

    @cached_property
    def alive(self) -> Mask:
        return np.not_equal(self._audience_of, _DELETED)

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.alive))

    @cached_property
    def mean_length(self) -> float:
        return float(self.layout["length"][self.alive].mean()) if self.size else 100.0

    @cached_property
    def relative_lengths(self) -> Floats:
        return (self.layout["length"] / self.mean_length).astype(np.float32)

    @cached_property
    def slot_of_chunk(self) -> Ints:
        """By chunk id; -1 for a chunk that is in no passage."""
        slots = np.flatnonzero(self.alive)
        sizes = self.layout["chunks"][slots]
        chunk_ids = ranges(self.layout["first_chunk"][slots], sizes)
        found = np.full(chunk_ids.max(initial=0) + 1, -1, np.int32)
        found[chunk_ids] = slots.repeat(sizes)
        return found

    def visible(self, reader: Reader, only: frozenset[int] | None = None) -> Visible:
        if (known := self._visible.get((reader, only))) is None:
            slots = np.array([False, *map(reader.may_read, self._audiences)]).take(self._audience_of)
            if only is not None:
                slots &= np.isin(self.layout["document"], list(only))
            if len(self._visible) >= _READERS_KEPT:
                self._visible.clear()
            chunks = np.append(slots, False).take(self.slot_of_chunk)
            known = self._visible[reader, only] = Visible(slots, chunks, int(np.count_nonzero(slots)))
        return known

    def postings(self, key: int) -> Postings:
        if (known := self._postings.get(key)) is not None:
            return known
        if not (self.file and self.size):
            return Postings(*np.empty((3, 0), np.int32))
        ids, body, names = self.file.postings(key)
        if len(ids) and ids.max() > self._last_id:
            ids, body, names = (column[ids <= self._last_id] for column in (ids, body, names))
        found = Postings(self.layout["id"].searchsorted(ids).astype(np.int32), body, names)
        if len(ids) >= CACHED_FROM:
            self._postings[key] = found
        return found

    def frequency(self, key: int, postings: Postings) -> int:
        """In how many passages the key is. Cached postings may still list deleted ones."""
        if self.size == len(self.alive) or len(postings.slots) < CACHED_FROM:
            return len(postings.slots)
        if key not in self._frequencies:
            self._frequencies[key] = int(np.count_nonzero(self.alive.take(postings.slots)))
        return self._frequencies[key]

    @cached_property
    def _last_id(self) -> int:
        return int(self.layout["id"].max(initial=0))

    @cached_property
    def _audiences(self) -> list[Audience]:
        return [frozenset(orjson.loads(audience)) for audience in self._audience_numbers if audience]

    def _extended_postings(self, added: np.ndarray) -> dict[int, Postings]:
        """The cache with the added passages, which is far less work than reading each key's postings again."""
        assert self.file
        cache = self._postings.copy()
        if not len(added):
            return cache
        streams = self.file.keys(added["id"].tolist())
        counts = [term_counts(streams.get(id_, b""), size) for id_, size in added[["id", "name_length"]].tolist()]
        slots = np.arange(len(added), dtype=np.int32).repeat(list(map(len, counts))) + len(self.alive)
        terms = np.concatenate(counts)
        order = terms["key"].argsort()
        columns = (slots[order], terms["body"][order], terms["names"][order])
        keys, starts, sizes = np.unique(terms["key"][order], return_index=True, return_counts=True)
        for key, start, end in zip(keys.tolist(), starts.tolist(), (starts + sizes).tolist(), strict=True):
            if old := cache.get(key):
                give_way()
                cache[key] = Postings(*(np.concatenate([a, b[start:end]]) for a, b in zip(old, columns, strict=True)))
        return cache
