"""Vectors in the database, where they are kept by the digest of the embedded text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Executable, bindparam, delete, exists, func, select, update

from core import chunker
from core.store.database import Database, batches
from core.store.tables.documents import chunks, clock, documents, vectors
from core.vectors.index import Floats, Ids, Mask

_IDS = chunks.c.id.in_(bindparam("ids", expanding=True))
_OF_CHUNK = (vectors.c.digest == chunks.c.digest) & (vectors.c.encoder == bindparam("encoder"))
_EMBEDDED = select(chunks.c.id).join(vectors, _OF_CHUNK).where(_IDS)
_VALUES = _EMBEDDED.add_columns(vectors.c.vector)
_TEXTS = (
    select(chunks.c.digest, documents.c.title, chunks.c.headings, chunks.c.text)
    .join_from(chunks, documents)
    .where(_IDS, ~exists().where(_OF_CHUNK))
)
_UNUSED = ~exists().where(chunks.c.digest == vectors.c.digest)


class StoredVectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def alive(self) -> Mask:
        """The chunks there are."""
        with self._database.main.connect() as connection:
            ranges = connection.execute(select(documents.c.first_chunk, documents.c.chunk_count)).all()
        mask = np.zeros(max((first + count for first, count in ranges), default=0), bool)
        for first, count in ranges:
            mask[first : first + count] = True
        return mask

    def last_chunk(self) -> int:
        """The highest chunk id given out so far."""
        with self._database.main.connect() as connection:
            return connection.scalar(select(clock.c.last_chunk)) or 0

    def embedded(self, encoder: str, ids: Ids) -> Ids:
        """Those of the chunks that have a vector."""
        return np.array([row[0] for row in self._rows(_EMBEDDED, encoder, ids)], np.int64)

    def read(self, encoder: str, dimension: int, ids: Ids) -> tuple[Ids, Floats]:
        """As `embedded`, with the vectors."""
        rows = self._rows(_VALUES, encoder, ids)
        values = np.frombuffer(b"".join(row[1] for row in rows), "<f2").reshape(len(rows), dimension)
        return np.array([row[0] for row in rows], np.int64), values.astype(np.float32)

    def texts(self, encoder: str, ids: Ids) -> dict[bytes, str]:
        """What is still to be embedded for these chunks, by digest."""
        return {digest: chunker.passage(*parts) for digest, *parts in self._rows(_TEXTS, encoder, ids)}

    def write(self, encoder: str, digests: Sequence[bytes], matrix: Floats) -> None:
        rows = [
            {"digest": digest, "encoder": encoder, "vector": vector.tobytes()}
            for digest, vector in zip(digests, matrix.astype("<f2"), strict=True)
        ]
        with self._database.main.begin() as connection:
            connection.execute(self._database.insert(vectors).on_conflict_do_nothing(), rows)
            # The text may have been erased while it was being embedded.
            connection.execute(delete(vectors).where(vectors.c.digest.in_(digests), _UNUSED))

    def drop_unused(self) -> None:
        """Delete the vectors of text that no chunk has any more."""
        with self._database.main.connect() as connection:
            digests = connection.scalars(select(vectors.c.digest).where(_UNUSED)).all()
        for batch in batches(digests):
            with self._database.main.begin() as connection:
                connection.execute(update(clock).values(id=clock.c.id))  # no chunk can arrive meanwhile
                connection.execute(delete(vectors).where(vectors.c.digest.in_(batch), _UNUSED))

    def drop_other_encoders(self, encoder: str) -> None:
        other = vectors.c.encoder != encoder
        with self._database.main.connect() as connection:
            digests = connection.scalars(select(vectors.c.digest).where(other)).all()
        for batch in batches(digests):
            with self._database.main.begin() as connection:
                connection.execute(delete(vectors).where(vectors.c.digest.in_(batch), other))

    def count_missing(self, encoder: str) -> int:
        with self._database.main.connect() as connection:
            query = select(func.count()).select_from(chunks).where(~exists().where(_OF_CHUNK))
            return connection.scalar(query, {"encoder": encoder}) or 0

    def _rows(self, query: Executable, encoder: str, ids: Ids) -> list[Sequence[Any]]:
        with self._database.main.connect() as connection:
            results = (connection.execute(query, {"encoder": encoder, "ids": part}) for part in batches(ids.tolist()))
            return [row for result in results for row in result]
