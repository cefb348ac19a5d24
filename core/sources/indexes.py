"""Brings the derived indexes up to what a sync has stored."""

import asyncio

from core.encoder import Encoders
from core.search import Searcher
from core.vectors import Vectors

_EMBEDDED_AT_ONCE = 200


class Indexes:
    def __init__(self, searcher: Searcher, vectors: Vectors, encoders: Encoders) -> None:
        self._searcher = searcher
        self._vectors = vectors
        self._encoders = encoders

    async def catch_up(self) -> None:
        """Returns once keywords find the new documents. Long ones get their vectors in the background."""
        await asyncio.to_thread(self._searcher.catch_up)
        if self._encoders.current:
            await asyncio.to_thread(self._vectors.catch_up, limit=_EMBEDDED_AT_ONCE)

    async def rebuild(self) -> None:
        """The old indexes answer meanwhile."""
        await asyncio.to_thread(self._searcher.rebuild)
        if self._encoders.current:
            await asyncio.to_thread(self._vectors.rebuild)
