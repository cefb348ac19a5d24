"""Notes, files and pages that people saved in chat. Each person and each group has one source of them."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select

from core.access import Asker
from core.documents import Document
from core.errors import Refusal
from core.readers import read_async
from core.sources.catalog import Catalog
from core.sources.connector import Entry, Listed, Revision, Skipped, Source, Unavailable
from core.sources.locks import SourceLocks
from core.store.database import Database, batches
from core.store.library import Library, StoredDocument
from core.store.state import State
from core.store.tables.sources import originals

SAVED = "saved"
MAX_MEGABYTES = 2048


@dataclass(frozen=True)
class Item:
    name: str
    """A file name, whose suffix tells the format."""
    data: bytes
    title: str = ""
    """Overrides the title found in the content."""
    url: str = ""

    @classmethod
    def note(cls, text: str) -> Item:
        first = text.strip().partition("\n")[0].strip("# \t")
        return cls("note.txt", text.encode("utf-8-sig", "replace"), first if len(first) <= 30 else f"{first[:29]}…")


def _owner(asker: Asker) -> str:
    return f"chat:{asker.group_id}" if asker.group_id else asker.address


async def _document(item: Item, key: str, owner: str, details: dict[str, Any]) -> Document:
    document = await read_async(item.name, item.data)
    if item.title:
        document = replace(document, title=item.title, aliases=())
    return replace(document, key=key, url=item.url, audience=frozenset([owner]), details=document.details | details)


class Saved:
    """Keeps each original, so that it can be read again. As a connector it lists and fetches those."""

    concurrency = 2

    def __init__(
        self, database: Database, state: State, catalog: Catalog, library: Library, locks: SourceLocks
    ) -> None:
        self._database = database
        self._state = state
        self._catalog = catalog
        self._library = library
        self._locks = locks

    async def save(self, asker: Asker, item: Item) -> tuple[int, Document]:
        """Returns the document and its id. The same content, or the same link, is kept once."""
        version = hashlib.sha256(item.data).hexdigest()[:32]
        details = {"saved_by": await asyncio.to_thread(self._state.person, asker.user_id)}
        document = replace(await _document(item, item.url or version, _owner(asker), details), version=version)
        source = await asyncio.to_thread(self._catalog.register, Source(SAVED, _owner(asker), "", personal=True))
        async with self._locks.hold(source.id):
            return await asyncio.to_thread(self._store, source, item, document, details)

    def _store(self, source: Source, item: Item, document: Document, details: dict[str, Any]) -> tuple[int, Document]:
        others = (originals.c.source_id == source.id) & (originals.c.key != document.key)
        [[held]] = self._database.rows(select(func.coalesce(func.sum(func.length(originals.c.data)), 0)).where(others))
        if held + len(item.data) > MAX_MEGABYTES << 20:
            raise Refusal("saving.full", {"limit": MAX_MEGABYTES})
        row = vars(item) | {"version": document.version}
        insert = self._database.insert(originals).values(source_id=source.id, key=document.key, details=details, **row)
        upsert = insert.on_conflict_do_update(index_elements=["source_id", "key"], set_=row)
        with self._database.main.begin() as connection:
            first_saver = connection.execute(upsert.returning(originals.c.details)).scalar_one()
        document = replace(document, details=document.details | first_saver)
        return self._library.put(source.id, document), document

    def items(self, asker: Asker) -> list[StoredDocument]:
        """What was saved where the asker is now, newest first."""
        source = self._catalog.find(SAVED, _owner(asker))
        return list(reversed(self._library.listing(source.id).values())) if source else []

    def is_own(self, asker: Asker, document: StoredDocument) -> bool:
        return bool(document.details.get("saved_by") == self._state.person(asker.user_id))

    async def forget(self, asker: Asker, document_ids: Collection[int], *, anyones: bool = False) -> int:
        """Delete those of the documents that the asker saved here, or `anyones`, with their originals."""
        wanted = set(document_ids)
        chosen = [document for document in await asyncio.to_thread(self.items, asker) if document.id in wanted]
        chosen = [document for document in chosen if anyones or self.is_own(asker, document)]
        if not chosen:
            return 0
        async with self._locks.hold(chosen[0].source_id):
            return await asyncio.to_thread(self._delete, chosen)

    def _delete(self, chosen: list[StoredDocument]) -> int:
        with self._database.main.begin() as connection:
            for keys in batches([document.key for document in chosen]):
                connection.execute(delete(originals).where(_among(chosen[0].source_id, keys)))
        return self._library.delete(document.id for document in chosen)

    async def entries(
        self, source: Source, known: Mapping[str, StoredDocument], *, by_hand: bool
    ) -> AsyncIterator[Listed]:
        query = select(originals.c.key, originals.c.version).where(originals.c.source_id == source.id)
        for row in await asyncio.to_thread(self._database.rows, query):
            yield Entry(row.key, "", row.version)

    async def fetch(self, source: Source, entry: Entry, known: StoredDocument | None) -> Sequence[Document | Skipped]:
        [row] = await asyncio.to_thread(self._database.rows, select(originals).where(_among(source.id, [entry.key])))
        try:
            return [await _document(Item(row.name, row.data, row.title, row.url), row.key, source.locator, row.details)]
        except Refusal as refusal:  # it was read once, and its owner could not save it again
            raise Unavailable(refusal.key, refusal.values) from None

    def revise(self, source: Source, entry: Entry, stored: StoredDocument) -> Revision:
        return Revision()


def _among(source_id: int, keys: Sequence[str]) -> ColumnElement[bool]:
    return (originals.c.source_id == source_id) & originals.c.key.in_(keys)
