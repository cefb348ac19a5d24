"""Fetches one Feishu document, and the tables it embeds, as documents for the store."""

import asyncio
from dataclasses import asdict, replace

from bot.feishu.client import Feishu
from bot.feishu.documents.blocks import Docx
from bot.feishu.documents.faults import reasons
from bot.feishu.documents.grids import read_bitable, read_spreadsheet
from bot.feishu.documents.metadata import Metadata, describe
from bot.feishu.grants import Target
from bot.feishu.people import FeishuPeople
from core import readers
from core.access import UNKNOWN
from core.budget import Purpose
from core.documents import Document, Section
from core.errors import Refusal
from core.readers.tables import sheet_sections
from core.settings import Settings
from core.sources.connector import Denied, Entry, Skipped, Unavailable

CALLS = {"docx": 1, "doc": 1, "file": 1, "sheet": 2, "bitable": 4}
"""The types that can be read, each with the fewest calls it takes."""


class Content:
    def __init__(self, settings: Settings, feishu: Feishu, people: FeishuPeople, purpose: Purpose = "sync") -> None:
        self._timezone = settings.timezone
        self._feishu = feishu
        self._people = people
        self._purpose = purpose

    async def fetch(self, entry: Entry) -> list[Document | Skipped]:
        target = Target.of(entry.details)
        document = Document(entry.key, entry.title, (), frozenset([UNKNOWN]), entry.url, details=entry.details)
        with reasons():
            if target.type == "docx":
                return await self._docx(document, target)
            if target.type == "file":
                return await self._file(document)
            if target.type == "doc":
                reply = await self._feishu.call("GET", f"/doc/v2/{target.token}/raw_content", purpose=self._purpose)
                return [replace(document, sections=(Section(reply.get("content", "").replace("\n", "\n\n")),))]
            return [replace(document, sections=await self.tables(target.type, target.token))]

    async def _file(self, document: Document) -> list[Document | Skipped]:
        data = await self._feishu.download(f"/drive/v1/files/{document.key}/download", purpose=self._purpose)
        read = await readers.read_async(document.title, data)
        found: list[Document | Skipped] = [
            replace(document, sections=read.sections, aliases=(read.title, *read.aliases))
        ]
        if omitted := readers.omission(read):
            found.append(Skipped(f"{document.key}/pages", document.title, omitted, document.url))
        return found

    async def _docx(self, document: Document, target: Target) -> list[Document | Skipped]:
        path = f"/docx/v1/documents/{target.token}/blocks"
        docx = Docx(
            [block async for block in self._feishu.pages(path, {"page_size": 500}, purpose=self._purpose)],
            self._timezone,
        )
        names = await self._people.names(docx.mentioned())
        sections = await asyncio.to_thread(docx.sections, document.title, names)
        embedded = docx.embedded()
        described = await describe(self._feishu, {token: kind for kind, token, _ in embedded}, self._purpose)
        parts = [await self._part(document, *table, described[table[1]]) for table in embedded]
        parts += [
            Skipped(f"{document.key}/{kind}", document.title, Refusal(f"feishu.unread_{kind}"), document.url)
            for kind in sorted(docx.unread())
        ]
        details = document.details | {
            "embeds": [[token, kind, edit_time(described[token])] for kind, token, _ in embedded]
        }
        return [replace(document, sections=sections, details=details), *parts]

    async def _part(
        self, host: Document, kind: str, token: str, table_id: str, about: Metadata | Refusal
    ) -> Document | Skipped:
        """Its readers may not be the host's, so it takes nothing from the host unless Feishu has no record of it."""
        key = f"{host.key}/{token}_{table_id}"
        try:
            sections = await self.tables(kind, token, table_id)
        except Refusal as reason:
            if isinstance(reason, Unavailable) and reason.key != "feishu.scope_missing":
                raise
            shown = Refusal("feishu.embedded_closed") if isinstance(reason, Denied) else reason
            return Skipped(key, host.title, shown, host.url)
        if isinstance(about, Metadata):
            own = about
        else:
            own = Metadata(host.title, "", "", host.url) if about.key == "feishu.gone" else Metadata("", "", "", "")
        target = Target(token, kind, owner=own.owner, host=Target.of(host.details))
        details = host.details | {"target": asdict(target), "edited": own.edited, "table": table_id}
        return Document(key, own.title or kind.title(), sections, host.audience, own.url, details=details)

    async def tables(self, kind: str, token: str, only: str = "") -> tuple[Section, ...]:
        with reasons():
            if kind == "sheet":
                tables = await read_spreadsheet(self._feishu, self._purpose, token, only)
            else:
                tables = await read_bitable(self._feishu, self._purpose, token, self._timezone, only)
        found = [await asyncio.to_thread(sheet_sections, rows, name) for name, rows in tables]
        return tuple(section for sections in found for section in sections)


def edit_time(about: Metadata | Refusal) -> str:
    return about.edited if isinstance(about, Metadata) else ""
