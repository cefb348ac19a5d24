"""Vectors in this process's memory: searched exactly while few, through one-bit codes once many."""

import logging
import threading
import zipfile
import zlib
from pathlib import Path
from typing import Any

import faiss as faiss_module
import numpy as np
from numpy.typing import NDArray

from core.store.database import Database
from core.vectors.index import Floats, Ids, Mask, resized, with_ids
from core.vectors.stored import StoredVectors

faiss: Any = faiss_module  # its type stubs lack the selectors' and callbacks' Python forms
log = logging.getLogger(__name__)

EXACT_UP_TO = 8192
"""A search among more chunks than this is approximate."""
_SAVE_FROM = 1000
_STEP = 4096
_SHORTLIST = 200
_SELECTIONS_KEPT = 64


class _Rows:
    """Vectors in the order they came. Rows cannot be removed, so a search masks those of deleted chunks."""

    def __init__(self, exact: Any, coarse: Any, ids: Ids) -> None:
        self.exact = exact
        self.coarse = coarse
        self.ids: Ids = np.empty(0, np.int64)
        self.row_of = np.empty(0, np.int32)
        self._selections: dict[bytes, tuple[int, Any]] = {}
        self._name(ids)

    @classmethod
    def empty(cls, dimension: int) -> _Rows:
        exact = faiss.index_factory(dimension, "SQfp16", faiss.METRIC_INNER_PRODUCT)
        return cls(exact, None, np.empty(0, np.int64))

    def add(self, ids: Ids, matrix: Floats) -> None:
        faiss.omp_set_num_threads(1)
        self.exact.add(matrix)
        self._name(ids)
        if self.coarse is not None:
            self.coarse.add(matrix)
        elif len(self.ids) > EXACT_UP_TO:
            everything = self.exact.reconstruct_n()
            self.coarse = faiss.index_factory(self.exact.d, "RaBitQfs", faiss.METRIC_INNER_PRODUCT)
            self.coarse.train(everything)
            self.coarse.add(everything)

    def values(self, rows: NDArray[Any]) -> Floats:
        """Decoded together, which is four times as fast as `reconstruct_batch`."""
        if not len(rows):
            return np.empty((0, self.exact.d), np.float32)
        codes = faiss.rev_swig_ptr(self.exact.codes.data(), self.exact.codes.size())
        matrix: Floats = self.exact.sa_decode(codes.reshape(-1, self.exact.code_size).take(rows, axis=0))
        return matrix

    def selection(self, allowed: Mask) -> tuple[int, Any]:
        """How many rows a mask of chunks admits, and the search parameters that keep to them."""
        key = np.packbits(allowed).tobytes()
        if key not in self._selections:
            if len(self._selections) >= _SELECTIONS_KEPT:
                self._selections.clear()
            visible = resized(allowed, len(self.row_of)).take(self.ids)
            selector = faiss.IDSelectorBitmap(np.packbits(visible, bitorder="little"))
            only = None if visible.all() else faiss.SearchParameters(sel=selector)
            self._selections[key] = int(np.count_nonzero(visible)), only
        return self._selections[key]

    def _name(self, ids: Ids) -> None:
        self._selections.clear()
        self.row_of = resized(self.row_of, max(len(self.row_of), int(ids.max(initial=-1)) + 1), -1)
        self.row_of[ids] = np.arange(len(self.ids), len(self.ids) + len(ids))
        self.ids = np.concatenate([self.ids, ids])


class FaissIndex:
    def __init__(
        self, database: Database, stored: StoredVectors, encoder: str, dimension: int, path: Path, label: str
    ) -> None:
        """`label` names the history of chunk ids; a file with another is not used."""
        self._database = database
        self._stored = stored
        self._encoder = encoder
        self._dimension = dimension
        self._path = path
        self._label = f"{label} {encoder}".encode()
        self._lock = threading.Lock()
        saved = self._load()
        self._rows = saved if saved and self._agrees_with_store(saved) else _Rows.empty(dimension)
        self._unsaved = 0
        self.held: Mask = self._rows.row_of >= 0

    def absorb(self, ids: Ids) -> None:
        for start in range(0, len(ids), _STEP):
            found, matrix = self._stored.read(self._encoder, self._dimension, ids[start : start + _STEP])
            if len(found):
                with self._lock:
                    self._rows.add(found, matrix)
                self.held = with_ids(self.held, found)
                self._unsaved += len(found)

    def settle(self, alive: Mask, *, force: bool = False) -> None:
        keep = resized(alive, len(self._rows.row_of))[self._rows.ids]
        dead = len(keep) - int(keep.sum())
        if force or self._unsaved + dead >= max(_SAVE_FROM, len(keep) // 20):
            if dead:
                self._compact(np.flatnonzero(keep))
            self._save()

    def search(self, vector: Floats, k: int, allowed: Mask) -> tuple[Ids, Floats]:
        faiss.omp_set_num_threads(1)
        with self._lock:
            rows = self._rows
            count, only = rows.selection(allowed)
            if not count:
                return np.empty(0, np.int64), np.empty(0, np.float32)
            index, wanted = (rows.exact, k) if count <= EXACT_UP_TO else (rows.coarse, _SHORTLIST + 2 * k)
            found = index.search(vector[None], min(wanted, count), params=only)[1][0]
            found = found[found >= 0]
            cosines = rows.values(found) @ vector
            best = np.argsort(-cosines, kind="stable")[:k]
            return rows.ids[found[best]], cosines[best]

    def vectors(self, ids: Ids) -> Floats:
        faiss.omp_set_num_threads(1)
        matrix = np.zeros((len(ids), self._dimension), np.float32)
        with self._lock:
            known = np.flatnonzero(ids < len(self._rows.row_of))
            rows = self._rows.row_of[ids[known]]
            matrix[known[rows >= 0]] = self._rows.values(rows[rows >= 0])
        return matrix

    def _compact(self, keep: Ids) -> None:
        old, new = self._rows, _Rows.empty(self._dimension)
        for start in range(0, len(keep), _STEP):
            part = keep[start : start + _STEP]
            new.add(old.ids[part], old.values(part))
        with self._lock:
            self._rows = new
        self.held = new.row_of >= 0

    def _save(self) -> None:
        partial = self._path.with_suffix(".partial")
        try:
            with self._database.lock("vectors-file"):
                partial.touch(mode=0o600)
                with zipfile.ZipFile(partial, "w") as archive:
                    archive.comment = self._label
                    archive.writestr("ids", self._rows.ids.tobytes())
                    for name, index in (("exact", self._rows.exact), ("coarse", self._rows.coarse)):
                        if index is not None:
                            with archive.open(name, "w", force_zip64=True) as member:
                                faiss.write_index(index, faiss.PyCallbackIOWriter(member.write))
                partial.replace(self._path)
        except (OSError, RuntimeError) as error:
            log.warning("Cannot save the vector index, so the next start will rebuild it: %s", error)
            partial.unlink(missing_ok=True)
        self._unsaved = 0

    def _agrees_with_store(self, rows: _Rows) -> bool:
        """Not so if someone put an older copy of the database in place, which gives out the same ids again."""
        newest = np.flatnonzero(rows.row_of >= 0)[-32:]
        found, matrix = self._stored.read(self._encoder, self._dimension, newest)
        same = np.array_equal(rows.values(rows.row_of[found]), matrix)
        return (
            same and not self._stored.texts(self._encoder, newest) and len(rows.row_of) <= self._stored.last_chunk() + 1
        )

    def _load(self) -> _Rows | None:
        """The file is a ZIP archive for the sake of its checksums: Faiss would read damaged bytes as vectors."""
        if not self._path.exists():
            return None
        try:
            with zipfile.ZipFile(self._path) as archive:
                if archive.comment != self._label:
                    return None
                if damaged := archive.testzip():
                    raise zipfile.BadZipFile(f"wrong checksum of {damaged}")
                exact = _read_index(archive, "exact")
                coarse = _read_index(archive, "coarse") if exact.ntotal > EXACT_UP_TO else None
                return _Rows(exact, coarse, np.frombuffer(archive.read("ids"), np.int64))
        except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            log.warning("The vector index is damaged and will be rebuilt: %s", error)
            return None


def _read_index(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        return faiss.read_index(faiss.PyCallbackIOReader(member.read))
