"""Points at a piece of a document in a way that outlasts reindexing and small edits, and holds none of its text."""

import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from core.access import OPERATOR
from core.store.library import Chunk, Library
from core.text import normalise

_GRAM = 4
_SKETCH = 24
_ENOUGH = 0.5
"""The share of a sketch that must be left, in a chunk and one neighbour, for it to be the same place."""


class Mark(NamedTuple):
    document: int
    chunk: int
    headings: int
    sketch: tuple[int, ...]
    """16-bit hashes of a few runs of characters: too short to turn back into text."""

    @classmethod
    def of(cls, chunk: Chunk) -> Mark:
        return cls(chunk.document_id, chunk.id, _headings(chunk), tuple(sorted(_hashes(chunk.text))[:_SKETCH]))


def _headings(chunk: Chunk) -> int:
    return zlib.crc32("\n".join(chunk.headings).encode()) & 0xFFFF


def _hashes(text: str) -> set[int]:
    letters = "".join(filter(str.isalnum, normalise(text)))
    return {zlib.crc32(letters[at : at + _GRAM].encode()) & 0xFFFF for at in range(max(1, len(letters) - _GRAM + 1))}


class Places:
    """Checks no audience, so what it finds is to be shown only through `Knowledge`."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._outline = lru_cache(4)(self._read_outline)
        self._moved = lru_cache(50_000)(self._search)

    def chunk_ids(self, marks: Iterable[Mark]) -> dict[Mark, int]:
        """Where each mark is now. One whose text is gone or rewritten is left out."""
        marks = set(marks)
        documents = self._library.documents({mark.document for mark in marks}, OPERATOR)
        spans = {document.id: document.chunk_ids for document in documents}
        found = {
            mark: mark.chunk if mark.chunk in span else self._moved(mark, span)
            for mark in marks
            if (span := spans.get(mark.document))
        }
        return {mark: chunk_id for mark, chunk_id in found.items() if chunk_id is not None}

    def _read_outline(self, span: range) -> list[tuple[int, int, set[int]]]:
        return [(chunk.id, _headings(chunk), _hashes(chunk.text)) for chunk in self._library.chunks(span, OPERATOR)]

    def _search(self, mark: Mark, span: range) -> int | None:
        outline = self._outline(span)
        if not outline:
            return None
        held = [hashes.intersection(mark.sketch) for _, _, hashes in outline]
        best = max(range(len(held)), key=lambda at: len(held[at]) * (1.5 if outline[at][1] == mark.headings else 1))
        kept = max(len(held[best] | near) for near in held[max(0, best - 1) : best + 2])
        return outline[best][0] if kept >= _ENOUGH * len(mark.sketch) else None
