"""People take the secrets out of a page and then share it. Its new readers must not be shown our older copy."""

import asyncio
from dataclasses import asdict, replace

from bot.feishu.client import Feishu
from bot.feishu.documents.content import Content
from bot.feishu.documents.metadata import Metadata, describe
from bot.feishu.grants import Target
from bot.feishu.people import FeishuPeople
from core.documents import Document
from core.errors import Refusal
from core.search import Searcher
from core.settings import Settings
from core.sources.connector import Entry, Unavailable
from core.store.library import Library, StoredDocument


class Refresher:
    def __init__(
        self, settings: Settings, feishu: Feishu, people: FeishuPeople, library: Library, searcher: Searcher
    ) -> None:
        self._feishu = feishu
        self._content = Content(settings, feishu, people, "check")
        self._library = library
        self._searcher = searcher

    async def refresh(self, stored: StoredDocument) -> bool:
        """Fetch the document again if it was edited. Returns whether the store now has what Feishu has."""
        target = Target.of(stored.details)
        try:
            about = (await describe(self._feishu, {target.token: target.type}, "check"))[target.token]
            if not isinstance(about, Metadata):  # only an embedded table may never have had any
                return not stored.details["edited"] and not isinstance(about, Unavailable)
            if about.edited == stored.details["edited"] and about.title in ("", stored.title):
                return True
            if target.host:
                sections = await self._content.tables(target.type, target.token, stored.details["table"])
                fetched = Document(stored.key, about.title or stored.title, sections, url=stored.url)
            else:
                entry = Entry(stored.key, about.title or stored.title, "", stored.url, {"target": asdict(target)})
                fetched = next(each for each in await self._content.fetch(entry) if isinstance(each, Document))
        except Refusal:
            return False
        await asyncio.to_thread(self._store, stored, fetched, about.edited)
        return True

    def _store(self, stored: StoredDocument, fetched: Document, edited: str) -> None:
        """It keeps its version, so the next sync still sees the edit and deals with whatever it embeds."""
        details = stored.details | {"edited": edited}
        document = replace(fetched, audience=stored.audience, version=stored.version, details=details)
        self._library.put(stored.source_id, document, checked_at=stored.checked_at)
        self._searcher.catch_up()
