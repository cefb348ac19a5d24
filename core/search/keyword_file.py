"""The derived SQLite file: the FTS5 inverted index, each passage's keys, and who may read them.

An FTS5 term is a key and its two counts in hexadecimal, so no text is ever parsed as FTS5 syntax, and the terms that
start with a key are its postings with all that BM25 needs.
"""

import queue
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from core.access import Audience
from core.search.arrays import Ints
from core.search.passages import TERM, Passage, term_counts

FORMAT = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS documents (
    id INTEGER PRIMARY KEY, edition INTEGER NOT NULL, digest TEXT NOT NULL, audience BLOB, layout BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS documents_edition ON documents (edition);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY AUTOINCREMENT, name_length INTEGER, keys BLOB);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(text, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS postings USING fts5vocab(terms, instance);
CREATE VIRTUAL TABLE IF NOT EXISTS frequencies USING fts5vocab(terms, row);
"""
LAYOUT = np.dtype([(name, "<i8") for name in ("id", "document", "first_chunk", "chunks", "name_length", "length")])
"""What ranking needs to know of every passage, kept with its document so that it all loads at once."""


class Entry(NamedTuple):
    """A document to write. `audience` is None if it was deleted; `passages` is None if they stay as they are."""

    document_id: int
    digest: str
    audience: Audience | None
    passages: list[Passage] | None


class Editions(NamedTuple):
    """The documents written since some edition of the file: id, audience as JSON or None, and layout."""

    facts: dict[str, Any]
    documents: list[tuple[int, bytes | None, bytes]]


class KeywordFile:
    """Any thread may read. Writers take turns by a lock of the caller's."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: queue.SimpleQueue[sqlite3.Connection] = queue.SimpleQueue()
        path.touch(mode=0o600) if not path.exists() else None
        self._inode = path.stat().st_ino
        with self._connection() as connection:
            connection.execute("PRAGMA journal_mode=WAL")
            connection.executescript(_SCHEMA)

    @staticmethod
    def discard(path: Path) -> None:
        for suffix in ("", "-wal", "-shm"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)

    def is_replaced(self) -> bool:
        try:
            return self._path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def facts(self) -> dict[str, Any]:
        return dict(self._read("SELECT name, value FROM facts"))

    def since(self, edition: int) -> Editions:
        with self._transaction("BEGIN") as connection:
            facts = dict(connection.execute("SELECT name, value FROM facts"))
            changed = connection.execute("SELECT id, audience, layout FROM documents WHERE edition > ?", [edition])
            return Editions(facts, changed.fetchall())

    def digests(self, document_ids: list[int]) -> dict[int, str]:
        query = "SELECT id, digest FROM documents WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self._read(query, str(document_ids)))

    def keys(self, passage_ids: list[int]) -> dict[int, bytes]:
        """The key streams of those passages that still exist."""
        query = "SELECT passages.id, keys FROM json_each(?) CROSS JOIN passages ON passages.id = value"
        return dict(self._read(query, str(passage_ids)))

    def postings(self, key: int) -> tuple[Ints, Ints, Ints]:
        """The passages that hold a key, with its count in the body and in the names of each."""
        query = "SELECT term, count(*), group_concat(doc) FROM postings WHERE term >= ? AND term < ? GROUP BY term"
        rows = self._read(query, f"{key:08x}", f"{key:08x}g")
        terms, sizes, ids = zip(*rows, strict=True) if rows else ((), (), ())
        counts = np.frombuffer(bytes.fromhex("".join(terms)), TERM)
        return (
            np.fromstring(",".join(ids), np.int64, sep=","),
            counts["body"].repeat(sizes),
            counts["names"].repeat(sizes),
        )

    def common_keys(self, least: int) -> list[int]:
        """The keys that are in at least so many passages, commonest first."""
        query = "SELECT substr(term, 1, 8) AS key FROM frequencies WHERE doc > 2 GROUP BY key HAVING sum(doc) >= ?"
        return [int(key, 16) for (key,) in self._read(f"{query} ORDER BY sum(doc) DESC", least)]

    def write(self, entries: Sequence[Entry] = (), **facts: object) -> None:
        """One transaction, which is a new edition of the file."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            edition = dict(connection.execute("SELECT name, value FROM facts")).get("edition", 0) + 1
            for entry in entries:
                if entry.passages is not None and self._remove(connection, entry.document_id):
                    facts["last_removal"] = edition
            for entry in entries:
                self._add(connection, entry, edition)
            connection.executemany("REPLACE INTO facts VALUES (?, ?)", {**facts, "edition": edition}.items())

    def purge(self) -> None:
        """Leave no trace of deleted passages: FTS5 keeps their terms until a full merge, and the log its old pages."""
        with self._connection() as connection:
            connection.execute("INSERT INTO terms (terms) VALUES ('optimize')")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    @staticmethod
    def _remove(connection: sqlite3.Connection, document_id: int) -> bool:
        """Whether the document had any passages."""
        known = connection.execute("SELECT layout FROM documents WHERE id = ?", [document_id]).fetchone()
        ids = np.frombuffer(known[0] if known else b"", LAYOUT)["id"].tolist()
        for id_ in ids:
            [gone] = connection.execute("DELETE FROM passages WHERE id = ? RETURNING keys, name_length", [id_])
            connection.execute("INSERT INTO terms (terms, rowid, text) VALUES ('delete', ?, ?)", [id_, _terms(*gone)])
        return bool(ids)

    @staticmethod
    def _add(connection: sqlite3.Connection, entry: Entry, edition: int) -> None:
        audience = None if entry.audience is None else orjson.dumps(sorted(entry.audience))
        if entry.passages is None:
            update = "UPDATE documents SET edition = ?, audience = ? WHERE id = ?"
            connection.execute(update, [edition, audience, entry.document_id])
            return
        layout = []
        for first_chunk, chunks, name_length, keys in entry.passages:
            id_ = connection.execute("INSERT INTO passages VALUES (NULL, ?, ?)", [name_length, keys]).lastrowid
            connection.execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", [id_, _terms(keys, name_length)])
            layout.append((id_, entry.document_id, first_chunk, chunks, name_length, len(keys) // 4 - name_length))
        row = [entry.document_id, edition, entry.digest, audience, np.array(layout, LAYOUT).tobytes()]
        connection.execute("REPLACE INTO documents VALUES (?, ?, ?, ?, ?)", row)

    def _read(self, query: str, *parameters: object) -> list[Any]:
        with self._connection() as connection:
            return connection.execute(query, parameters).fetchall()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection, connection:
            connection.execute(begin)
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            if self.is_replaced():
                raise sqlite3.DatabaseError("the keyword file was replaced") from None
            connection = sqlite3.connect(self._path, timeout=60, isolation_level=None, check_same_thread=False)
            connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON; PRAGMA cache_size=-8000")
        try:
            yield connection
        finally:
            self._idle.put(connection)


def _terms(keys: bytes, name_length: int) -> str:
    return term_counts(keys, name_length).tobytes().hex(" ", TERM.itemsize)
