"""Vectors searched where they are stored, by pgvector: exactly among few chunks, through an HNSW index among many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import bindparam, text

from core.store.database import Database
from core.store.half_vector import HalfVector
from core.vectors.index import Floats, Ids, Mask, with_ids
from core.vectors.stored import StoredVectors

EXACT_UP_TO = 4096
"""A search among more chunks than this is approximate."""
_BREADTH = 280
_MOST_DIMENSIONS = 4000

# The encoder's identity, which is hexadecimal, and the dimension are written into the statements, because a partial
# index on an expression is used only by a query that repeats both.
_CREATE = """CREATE INDEX CONCURRENTLY {name} ON vectors USING hnsw ((vector::halfvec({dimension})) halfvec_ip_ops)
    WITH (m = 16, ef_construction = 100) WHERE encoder = '{encoder}'"""
_EXACT = """SELECT id, (SELECT vector <#> CAST(:vector AS halfvec) FROM vectors
        WHERE vectors.digest = chunks.digest AND encoder = '{encoder}') AS distance
    FROM chunks WHERE id = ANY(CAST(:ids AS bigint[])) ORDER BY distance LIMIT :k"""
_NEAREST = """SELECT id, vector::halfvec({dimension}) <#> CAST(:vector AS halfvec({dimension})) AS distance
    FROM vectors JOIN chunks USING (digest)
    WHERE encoder = '{encoder}' AND CASE WHEN id < :size THEN get_bit(CAST(:allowed AS bytea), id) = 1 END
    ORDER BY distance LIMIT :k"""
_INDEXES = """SELECT relname, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = 'vectors'::regclass AND starts_with(relname, 'hnsw_')"""


class PgvectorIndex:
    def __init__(self, database: Database, stored: StoredVectors, encoder: str, dimension: int) -> None:
        self._database = database
        self._stored = stored
        self._encoder = encoder
        self._dimension = dimension
        self._name = f"hnsw_{encoder}"
        self._is_built = dimension > _MOST_DIMENSIONS
        names = {"name": self._name, "encoder": encoder, "dimension": dimension}
        vector = bindparam("vector", type_=HalfVector())
        self._create = _CREATE.format(**names)
        self._exact = text(_EXACT.format(**names)).bindparams(vector)
        self._nearest = text(_NEAREST.format(**names)).bindparams(vector)
        self.held: Mask = np.zeros(0, bool)

    def absorb(self, ids: Ids) -> None:
        self.held = with_ids(self.held, self._stored.embedded(self._encoder, ids))

    def settle(self, alive: Mask, *, force: bool = False) -> None:
        """One replica builds the HNSW index, once there are enough vectors. PostgreSQL keeps it up from then on."""
        if self._is_built or force or np.count_nonzero(self.held) <= EXACT_UP_TO:
            return
        with self._database.lock("hnsw", seconds=0) as ours, self._database.main.connect() as connection:
            if ours:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                valid = {row.relname: row.indisvalid for row in connection.execute(text(_INDEXES))}
                if not valid.get(self._name):
                    # What is there is an earlier encoder's, or a build that was cut short.
                    for name in valid:
                        connection.exec_driver_sql(f'DROP INDEX CONCURRENTLY IF EXISTS "{name}"')
                    connection.exec_driver_sql(self._create)
                self._is_built = True

    def search(self, vector: Floats, k: int, allowed: Mask) -> tuple[Ids, Floats]:
        ids = np.flatnonzero(allowed)
        given = {"vector": vector.astype("<f2").tobytes(), "k": k}
        rows: Sequence[Sequence[Any]] = []
        with self._database.main.connect() as connection:
            if len(ids) > EXACT_UP_TO:
                # The scan goes on until it has found enough that the reader may see.
                breadth = min(1000, int(max(_BREADTH, 2 * k) * (self.held.sum() / len(ids)) ** 0.5) + 1)
                connection.exec_driver_sql(
                    f"SET LOCAL hnsw.ef_search = {breadth}; SET LOCAL hnsw.iterative_scan = relaxed_order;"
                    "SET LOCAL hnsw.scan_mem_multiplier = 8; SET LOCAL enable_sort = off; SET LOCAL jit = off"
                )
                mask = {"size": len(allowed), "allowed": np.packbits(allowed, bitorder="little").tobytes()}
                rows = connection.execute(self._nearest, given | mask).all()
            if len(rows) < min(k, len(ids)):
                rows = connection.execute(self._exact, given | {"ids": f"{{{str(ids.tolist())[1:-1]}}}"}).all()
        best = sorted((distance, id_) for id_, distance in rows if distance is not None)
        return np.array([id_ for _, id_ in best], np.int64), -np.array([distance for distance, _ in best], np.float32)

    def vectors(self, ids: Ids) -> Floats:
        found, values = self._stored.read(self._encoder, self._dimension, ids)
        row_of = {id_: row for row, id_ in enumerate(found.tolist())}
        padded = np.concatenate([values, np.zeros((1, self._dimension), np.float32)])
        return padded[[row_of.get(id_, -1) for id_ in ids.tolist()]]
