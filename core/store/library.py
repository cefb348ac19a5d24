"""Documents and their chunks. Whatever returns text to a reader checks the audience stored beside it."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from types import EllipsisType
from typing import Any

import orjson
from sqlalchemy import Connection, delete, func, select

from core.access import Audience, Reader
from core.documents import Document, Section, sections_from
from core.priority import give_way
from core.store.database import Database, batches
from core.store.records import Change, Chunk, StoredDocument
from core.store.tables.documents import changes, clock, contents, documents
from core.store.tables.sources import sources
from core.store.writing import Prepared, Writing, prepare, storable

__all__ = ["Change", "Chunk", "Library", "StoredDocument"]

_CHUNKS_PER_TRANSACTION = 2000
# Every search runs these. With no parameters, each is one round trip to PostgreSQL instead of three.
_REVISION = "SELECT revision FROM clock"
_CHUNKS = "SELECT id, document_id, position, section, CAST(headings AS TEXT), page, text, digest FROM chunks"
_DOCUMENTS = """SELECT id, source_id, key, title, url, version, CAST(audience AS TEXT), CAST(aliases AS TEXT),
    CAST(details AS TEXT), checked_at, first_chunk, chunk_count FROM documents"""


def _document(row: Sequence[Any]) -> StoredDocument:
    *names, audience, aliases, details, checked_at, first, count = row
    id_, source_id, key, title, url, version = names
    decoded = (frozenset(orjson.loads(audience)), tuple(orjson.loads(aliases)), orjson.loads(details))
    return StoredDocument(id_, source_id, key, title, url, version, *decoded, checked_at, range(first, first + count))


def _chunk(row: Sequence[Any]) -> Chunk:
    give_way()
    id_, document_id, position, section, headings, page, text, digest = row
    return Chunk(id_, document_id, position, section, tuple(orjson.loads(headings)), page, text, digest)


def _among(connection: Connection, query: str, column: str, ids: Iterable[int]) -> Iterator[Sequence[Any]]:
    for batch in batches(ids):
        listed = ",".join([str(int(id_)) for id_ in batch])
        yield from connection.exec_driver_sql(f"{query} WHERE {column} IN ({listed}) ORDER BY id").all()


class Library:
    def __init__(self, database: Database) -> None:
        self._database = database

    @cached_property
    def identity(self) -> str:
        """Names this history of revisions. An index made under another identity must be rebuilt."""
        if not (rows := self._database.rows(select(clock.c.identity))):
            first = {"id": 1, "identity": secrets.token_hex(8), "revision": 0, "last_document": 0, "last_chunk": 0}
            with self._database.main.begin() as connection:
                connection.execute(self._database.insert(clock).values(first).on_conflict_do_nothing())
            rows = self._database.rows(select(clock.c.identity))
        return str(rows[0].identity)

    def put(self, source_id: int, document: Document, *, checked_at: float | None = None) -> int:
        """Add the document, or replace the one with its key, in one transaction. Returns its id."""
        return self.put_many(source_id, [document], checked_at=checked_at)[0]

    def put_many(self, source_id: int, new: Iterable[Document], *, checked_at: float | None = None) -> list[int]:
        """As `put`, with many documents to a transaction."""
        ids = []
        for group in _groups(map(prepare, new)):
            with self._writing() as writing:
                ids += [writing.put(source_id, prepared, checked_at) for prepared in group]
        return ids

    def update(
        self,
        document_id: int,
        *,
        audience: Audience | None = None,
        title: str | None = None,
        url: str | None = None,
        version: str | None = None,
        details: dict[str, Any] | None = None,
        checked_at: float | EllipsisType | None = ...,
    ) -> None:
        """Change what is given. Only a new audience or title counts as a change in the log."""
        given = {"title": title and storable(title), "url": url, "version": version, "details": details}
        values: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if audience is not None:
            values["audience"] = sorted(audience)
        if checked_at is not ...:
            values["checked_at"] = checked_at
        with self._writing() as writing:
            writing.update(document_id, values)

    def delete(self, document_ids: Iterable[int]) -> int:
        """Returns how many there were."""
        with self._writing() as writing:
            return writing.delete(document_ids)

    def remove_source(self, source_id: int) -> int:
        """Delete a source with its documents, and return their number."""
        with self._writing() as writing:
            held = select(documents.c.id).where(documents.c.source_id == source_id)
            count = writing.delete(writing.connection.scalars(held).all())
            writing.connection.execute(delete(sources).where(sources.c.id == source_id))
            return count

    def listing(self, source_id: int) -> dict[str, StoredDocument]:
        with self._database.main.connect() as connection:
            found = map(_document, _among(connection, _DOCUMENTS, "source_id", [source_id]))
            return {document.key: document for document in found}

    def documents(self, ids: Iterable[int] | None, reader: Reader) -> list[StoredDocument]:
        """Those the reader may see, in the order asked for; with None, all, oldest first."""
        with self._database.main.connect() as connection:
            if ids is None:
                found = list(map(_document, connection.exec_driver_sql(f"{_DOCUMENTS} ORDER BY id")))
            else:
                ids = list(ids)
                by_id = {row[0]: _document(row) for row in _among(connection, _DOCUMENTS, "id", ids)}
                found = [by_id[document_id] for document_id in ids if document_id in by_id]
        return [document for document in found if reader.may_read(document.audience)]

    def sections(self, document_id: int, reader: Reader) -> list[Section]:
        """The whole text; empty if the document is gone or the reader may not see it."""
        query = select(documents.c.audience, contents.c.sections).join_from(documents, contents)
        for row in self._database.rows(query.where(documents.c.id == int(document_id))):
            if reader.may_read(frozenset(row.audience)):
                return list(sections_from(row.sections))
        return []

    def chunks(self, ids: Iterable[int], reader: Reader) -> list[Chunk]:
        return [chunk for chunk, _ in self.cited(ids, reader)]

    def cited(self, ids: Iterable[int], reader: Reader) -> list[tuple[Chunk, StoredDocument]]:
        """The chunks the reader may see, in the order asked for, each with its document."""
        ids = list(map(int, ids))
        with self._database.main.connect() as connection:
            found = {row[0]: _chunk(row) for row in _among(connection, _CHUNKS, "id", ids)}
            owner_ids = {chunk.document_id for chunk in found.values()}
            owners = map(_document, _among(connection, _DOCUMENTS, "id", owner_ids))
            visible = {document.id: document for document in owners if reader.may_read(document.audience)}
        pairs = ((found[id_], visible.get(found[id_].document_id)) for id_ in ids if id_ in found)
        # A document replaced between the two reads has other ids: its new audience must not show its old text.
        return [(chunk, document) for chunk, document in pairs if document and chunk.id in document.chunk_ids]

    def revision(self) -> int:
        """The number of the latest change."""
        with self._database.main.connect() as connection:
            return connection.exec_driver_sql(_REVISION).scalar() or 0

    def changes(self, after: int, limit: int = 200) -> list[Change]:
        """The documents changed since a revision, oldest change first. For indexes: no audience is checked.

        A document that changes again meanwhile may come without its chunks; it comes once more, at its new revision.
        """
        with self._database.main.connect() as connection:
            log = select(changes).where(changes.c.revision > after).order_by(changes.c.revision).limit(limit)
            revisions = {row.document_id: row.revision for row in connection.execute(log)}
            standing = {row[0]: _document(row) for row in _among(connection, _DOCUMENTS, "id", revisions)}
            held = {row[0]: _chunk(row) for row in _among(connection, _CHUNKS, "document_id", standing)}
        found = []
        for document_id, revision in revisions.items():
            document = standing.get(document_id)
            its_chunks = [held[id_] for id_ in (document.chunk_ids if document else ()) if id_ in held]
            found.append(Change(revision, document_id, document, its_chunks))
        return found

    def counts(self, source_id: int | None = None) -> dict[str, int]:
        """How many `documents` and `chunks` there are, in all or in one source."""
        query = select(func.count(), func.coalesce(func.sum(documents.c.chunk_count), 0))
        [row] = self._database.rows(query if source_id is None else query.where(documents.c.source_id == source_id))
        return {"documents": int(row[0]), "chunks": int(row[1])}

    @contextmanager
    def _writing(self) -> Iterator[Writing]:
        _ = self.identity  # makes the clock's row
        with self._database.main.begin() as connection:
            writing = Writing(self._database, connection)
            yield writing
            writing.finish()


def _groups(prepared: Iterable[Prepared]) -> Iterator[list[Prepared]]:
    group: list[Prepared] = []
    size = 0
    for one in prepared:
        group.append(one)
        size += len(one.chunks) + 5
        if size >= _CHUNKS_PER_TRANSACTION:
            yield group
            group, size = [], 0
    if group:
        yield group
