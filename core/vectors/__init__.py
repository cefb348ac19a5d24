"""Embeds chunks and finds the nearest ones."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence

import numpy as np

from core.encoder import Encoder, Encoders
from core.encoder.loading import when_loaded
from core.settings import Settings
from core.store.database import Database
from core.store.library import Library
from core.vectors.index import Floats, Ids, Index, Mask, resized
from core.vectors.stored import StoredVectors

_BATCH = 64
_POLL_SECONDS = 1
_TIDY_SECONDS = 3600


class Vectors:
    """Any number of processes may follow one store. They take turns to embed, and each reads what the others wrote."""

    def __init__(
        self, settings: Settings, database: Database, library: Library, encoders: Encoders, stored: StoredVectors
    ) -> None:
        self._path = settings.data_dir / "vectors.faiss"
        self._database = database
        self._library = library
        self._encoders = encoders
        self._stored = stored
        self._changing = threading.RLock()
        self._index: Index | None = None
        self._revision = -1
        self._alive: Mask = np.zeros(0, bool)
        self._missing: Ids = np.empty(0, np.int64)
        self._preferred: Ids = np.empty(0, np.int64)
        self._closed = False

    @property
    def ready(self) -> bool:
        """Whether there is an index with vectors of the current encoder in it, though maybe not yet all."""
        return self._index is not None and bool(self._index.held.any())

    def search(self, vector: Floats, k: int, allowed: Mask) -> tuple[Ids, Floats]:
        """The ids of the nearest allowed chunks, best first, with their cosines."""
        if self._index is None or k < 1:
            return np.empty(0, np.int64), np.empty(0, np.float32)
        alive = self._alive
        return self._index.search(np.asarray(vector, np.float32), k, resized(allowed, len(alive)) & alive)

    def vectors(self, ids: Ids | Sequence[int]) -> Floats:
        """One row for each chunk; zeros where it has no vector yet."""
        if self._index is None:
            return np.zeros((len(ids), self._encoders.current.dimension if self._encoders.current else 0), np.float32)
        return self._index.vectors(np.asarray(ids, np.int64))

    def pending(self) -> int:
        """How many chunks wait for a vector. Loads nothing."""
        if not self._encoders.enabled:
            return 0
        if self._index is not None and self._revision == self._library.revision():
            return len(self._missing)
        current = self._encoders.current
        return self._stored.count_missing(current.identity if current else self._encoders.pinned().get("identity", ""))

    def embed_first(self, ids: Sequence[int]) -> None:
        """Return once these chunks have vectors. Every thread of this process turns to them."""
        self._preferred = np.asarray(ids, np.int64)
        self.catch_up(limit=0)
        while not self._closed and (left := int(np.isin(self._preferred, self._missing).sum())):
            self.catch_up(limit=min(left, _BATCH))

    def catch_up(self, progress: Callable[[int, int], None] | None = None, *, limit: int | None = None) -> None:
        """Load the encoder, take in the stored vectors, and embed the chunks that have none, newest first.

        Stops after about `limit` chunks, so with 0 it embeds nothing. With no encoder it does nothing.
        """
        if (encoder := self._encoders.load()) is None:
            return
        done = 0
        while not self._closed:
            with self._changing:
                index = self._follow(encoder)
                preferred = self._missing[np.isin(self._missing, self._preferred)]
                waiting = preferred if len(preferred) else self._missing[::-1]
                batch = waiting[: _BATCH if limit is None else max(0, min(_BATCH, limit - done))]
                if not len(batch):
                    index.settle(self._alive)
                    return
            self._embed(encoder, batch)
            done += self._absorb(batch)
            if progress:
                progress(done, done + len(self._missing))

    def rebuild(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Make the index anew from the stored vectors. The old one answers meanwhile."""
        if encoder := self._encoders.load():
            with self._changing:
                self._remove_file()
                self._index = self._open(encoder)
            self.catch_up(progress)

    def scrub(self) -> None:
        """Leave no vector of deleted text, in the database or the index file."""
        self._stored.drop_unused()
        with self._changing:
            self._remove_file()
            if self._index and self._encoders.current:
                self._follow(self._encoders.current).settle(self._alive, force=True)

    async def run(self) -> None:
        """Load the encoder, trying again while it fails, then keep up with the store."""
        if not self._encoders.enabled:
            await asyncio.Event().wait()
        encoder = await when_loaded(self._encoders.load)
        tidied = time.monotonic()
        while True:
            await asyncio.to_thread(self.catch_up, limit=_BATCH)
            if len(self._missing):
                continue
            if time.monotonic() - tidied > _TIDY_SECONDS:
                await asyncio.to_thread(self.tidy, encoder)
                tidied = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)

    def tidy(self, encoder: Encoder) -> None:
        """Delete the vectors of text that is gone, and those of earlier encoders. Not done at once, because a file
        that is moved comes back as new, and a change of encoder may be taken back."""
        self._stored.drop_unused()
        if self._encoders.pinned().get("identity") == encoder.identity:
            self._stored.drop_other_encoders(encoder.identity)

    def close(self) -> None:
        self._closed = True

    def _open(self, encoder: Encoder) -> Index:
        index: Index
        if self._database.is_postgres:
            from core.vectors.pgvector_index import PgvectorIndex

            index = PgvectorIndex(self._database, self._stored, encoder.identity, encoder.dimension)
        else:
            from core.vectors.faiss_index import FaissIndex

            index = FaissIndex(
                self._database, self._stored, encoder.identity, encoder.dimension, self._path, self._library.identity
            )
        self._note_changes(index)
        return index

    def _follow(self, encoder: Encoder) -> Index:
        if self._index is None:
            self._index = self._open(encoder)
        elif self._revision != self._library.revision():
            self._note_changes(self._index)
        return self._index

    def _note_changes(self, index: Index) -> None:
        revision = self._library.revision()
        alive = self._stored.alive()
        lacking = np.flatnonzero(alive & ~resized(index.held, len(alive)))
        index.absorb(lacking if index is not self._index else np.setdiff1d(lacking, self._missing, assume_unique=True))
        self._missing = lacking[~resized(index.held, len(alive))[lacking]]
        self._alive, self._revision = alive, revision

    def _embed(self, encoder: Encoder, batch: Ids) -> None:
        if not self._stored.texts(encoder.identity, batch):
            return
        with self._database.lock("embedding", seconds=0.5) as ours:
            if ours and (texts := self._stored.texts(encoder.identity, batch)):
                self._stored.write(encoder.identity, list(texts), encoder.passages(list(texts.values())))

    def _absorb(self, batch: Ids) -> int:
        """Returns how many of the chunks have a vector now."""
        with self._changing:
            assert self._index is not None
            size = max(len(self._alive), int(batch.max()) + 1)
            self._index.absorb(batch[~resized(self._index.held, size)[batch]])
            held = resized(self._index.held, size)
            self._missing = self._missing[~held[self._missing]]
            return int(held[batch].sum())

    def _remove_file(self) -> None:
        with self._database.lock("vectors-file"):
            for path in (self._path, self._path.with_suffix(".partial")):
                path.unlink(missing_ok=True)
