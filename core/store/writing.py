"""One transaction that changes documents and logs each change."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import orjson
from sqlalchemy import Connection, delete, select, update

from core import chunker
from core.documents import Document, Section, section_rows, sections_from
from core.store.database import Database, batches
from core.store.tables.documents import changes, chunks, clock, contents, documents

# PostgreSQL refuses NUL, and UTF-8 has no lone surrogates.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Prepared:
    """A document with all the slow work done, so that the write lock is held briefly."""

    document: Document
    sections: list[list[Any]]
    chunks: list[dict[str, Any]]
    fingerprint: bytes


def storable(text: str) -> str:
    return _UNSTORABLE.sub(" ", text)


def prepare(document: Document) -> Prepared:
    document = replace(
        document,
        title=storable(document.title),
        aliases=tuple(map(storable, document.aliases)),
        sections=tuple(Section(storable(s.text), tuple(map(storable, s.headings)), s.page) for s in document.sections),
    )
    sections = section_rows(document.sections)
    rows = [
        {
            **piece._asdict(),
            "position": position,
            "digest": _digest(chunker.passage(document.title, piece.headings, piece.text).encode()),
        }
        for position, piece in enumerate(chunker.split(document))
    ]
    content = [document.title, document.aliases, sections, [row["digest"].hex() for row in rows]]
    return Prepared(document, sections, rows, _digest(orjson.dumps(content)))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


class Writing:
    """Holds the clock's lock from its construction until the transaction ends."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self._database = database
        self.connection = connection
        lock = (
            update(clock).values(id=clock.c.id).returning(clock.c.revision, clock.c.last_document, clock.c.last_chunk)
        )
        self._clock: dict[str, int] = connection.execute(lock).one()._asdict()
        self._changed: dict[int, None] = {}

    def put(self, source_id: int, prepared: Prepared, checked_at: float | None) -> int:
        document = prepared.document
        known = select(documents).where(documents.c.source_id == source_id, documents.c.key == document.key)
        old = self.connection.execute(known).first()
        row: dict[str, Any] = {
            "title": document.title,
            "url": document.url,
            "version": document.version,
            "audience": sorted(document.audience),
            "aliases": document.aliases,
            "details": document.details,
            "checked_at": checked_at,
        }
        document_id: int = old.id if old else self._take("last_document")
        rewritten = old is None or old.fingerprint != prepared.fingerprint
        if rewritten:
            row |= self._chunk_columns(prepared)
        if old:
            self.connection.execute(update(documents).where(documents.c.id == document_id), row)
        else:
            row |= {"id": document_id, "source_id": source_id, "key": document.key}
            self.connection.execute(documents.insert(), row)
        if rewritten:
            self._write_text(document_id, row["first_chunk"], prepared, replacing=old is not None)
        self._changed[document_id] = None
        return document_id

    def update(self, document_id: int, values: dict[str, Any]) -> None:
        old = self.connection.execute(select(documents).where(documents.c.id == document_id)).first()
        if old is None:
            return
        values = {name: value for name, value in values.items() if value != getattr(old, name)}
        if "title" in values:
            stored = self.connection.execute(select(contents.c.sections).filter_by(document_id=old.id)).scalar_one()
            prepared = prepare(Document(old.key, values["title"], sections_from(stored), aliases=old.aliases))
            values |= self._chunk_columns(prepared)
            self._write_text(document_id, values["first_chunk"], prepared, replacing=True)
        if values:
            self.connection.execute(update(documents).where(documents.c.id == document_id), values)
        if values.keys() & {"title", "audience"}:
            self._changed[document_id] = None

    def delete(self, document_ids: Iterable[int]) -> int:
        count = 0
        for batch in batches(document_ids):
            statement = delete(documents).where(documents.c.id.in_(batch)).returning(documents.c.id)
            gone = self.connection.scalars(statement).all()
            self._changed |= dict.fromkeys(gone)
            count += len(gone)
        return count

    def finish(self) -> None:
        if not self._changed:
            return
        insert = self._database.insert(changes)
        self.connection.execute(
            insert.on_conflict_do_update(index_elements=["document_id"], set_={"revision": insert.excluded.revision}),
            [{"document_id": document_id, "revision": self._take("revision")} for document_id in self._changed],
        )
        self.connection.execute(update(clock), self._clock)

    def _take(self, counter: str, count: int = 1) -> int:
        """The first of `count` new numbers."""
        self._clock[counter] += count
        return self._clock[counter] - count + 1

    def _chunk_columns(self, prepared: Prepared) -> dict[str, Any]:
        count = len(prepared.chunks)
        return {
            "first_chunk": self._take("last_chunk", count),
            "chunk_count": count,
            "fingerprint": prepared.fingerprint,
        }

    def _write_text(self, document_id: int, first_chunk: int, prepared: Prepared, *, replacing: bool) -> None:
        if replacing:
            for table in (chunks, contents):
                self.connection.execute(delete(table).where(table.c.document_id == document_id))
        self.connection.execute(contents.insert(), {"document_id": document_id, "sections": prepared.sections})
        if prepared.chunks:
            rows = [{**row, "id": first_chunk + row["position"], "document_id": document_id} for row in prepared.chunks]
            self.connection.execute(chunks.insert(), rows)
