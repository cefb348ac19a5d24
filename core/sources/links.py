"""A web page, or a file behind a link, as a source of one document."""

import hashlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace

from core.access import Audience
from core.documents import Document
from core.errors import Refusal
from core.readers import read_async
from core.sources import web
from core.sources.connector import SPACE, Entry, Listed, Preview, Revision, Skipped, Source, Unavailable
from core.sources.folder import audience_of, with_omissions
from core.store.records import StoredDocument


class Links:
    kind = "web"
    concurrency = 1

    def claims(self, locator: str) -> bool:
        return "://" in locator

    async def locate(self, locator: str, audience: Audience | None) -> Source:
        if audience and SPACE in audience:
            raise Refusal("sources.no_space")
        page = await web.fetch(locator)
        return Source(self.kind, web.address(locator), (await read_async(page.name, page.data)).title, audience)

    async def preview(self, source: Source) -> Preview:
        return Preview(1)

    async def entries(
        self, source: Source, known: Mapping[str, StoredDocument], *, by_hand: bool
    ) -> AsyncIterator[Listed]:
        try:
            page = await web.fetch(source.locator)
        except Unavailable:
            raise
        except Refusal as refusal:
            yield Skipped(source.locator, source.title, refusal, source.locator)
        else:
            yield Entry(
                source.locator, source.title, hashlib.sha256(page.data).hexdigest(), source.locator, {"page": page}
            )

    async def fetch(self, source: Source, entry: Entry, known: StoredDocument | None) -> Sequence[Document | Skipped]:
        page: web.Page = entry.details["page"]
        document = await read_async(page.name, page.data)
        return with_omissions(replace(document, key=entry.key, url=entry.url, audience=audience_of(source)))

    def revise(self, source: Source, entry: Entry, stored: StoredDocument) -> Revision:
        return Revision(audience=audience_of(source))
