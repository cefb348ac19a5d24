"""Works out which paper a message means, and gets its text."""

import asyncio
import html
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from core.access import OPERATOR, Asker
from core.documents import Document, Section, section_rows, sections_from
from core.errors import Refusal
from core.knowledge import Knowledge
from core.readers import read_async
from core.settings import Settings
from core.sources import Sources, web
from core.sources.service import FEISHU
from core.store.library import Library
from core.store.memory import Memory
from core.text import words
from handlers import Attachment, Attachments, Message
from handlers.paper_analysis.structure import is_paper

Reference = dict[str, Any]
"""One of `attachment`, `url` and `document`, with its value."""

KEPT_SECONDS = 3600
MAX_CHARS = 1_000_000

_ID = r"\d\d(?:0[1-9]|1[0-2])\.\d{4,5}|[a-z]+(?:-[a-z]+)?(?:\.[A-Z]{2})?/\d{7}"
ARXIV = re.compile(
    rf"(?:(?:https?://)?(?:www\.|export\.)?arxiv\.org/\w+/|(?<![\w./-]))({_ID})(v\d+)?(?:\.pdf)?(?![\w])", re.ASCII
)
_PDF_LINK = re.compile(rb"<meta\b(?=[^<>]{0,500}citation_pdf_url)[^<>]{0,500}?content=[\"']([^\"']+)", re.IGNORECASE)
_CANDIDATES = 3


@dataclass(frozen=True)
class PaperText:
    title: str
    sections: tuple[Section, ...]
    url: str = ""
    document_id: int | None = None


class Papers:
    def __init__(
        self,
        settings: Settings,
        attachments: Attachments,
        knowledge: Knowledge,
        library: Library,
        sources: Sources,
        memory: Memory,
    ) -> None:
        self._arxiv = settings.arxiv_url.rstrip("/")
        self._attachments = attachments
        self._knowledge = knowledge
        self._library = library
        self._sources = sources
        self._memory = memory

    def given_in(self, message: Message) -> Reference | None:
        """The file, link or arXiv id in a message, or else in the one it quotes."""
        given, quote = self._given(message.attachments, message.text, message.links), message.quote
        if given or not quote or quote.from_bot:
            return given
        return self._given(quote.attachments, quote.text, re.findall(r"https?://[!-~]*[\w/]", quote.text, re.ASCII))

    def _given(self, attachments: Sequence[Attachment], text: str, links: Sequence[str]) -> Reference | None:
        if files := [file for file in attachments if file.kind == "file"]:
            return {"attachment": asdict(files[0])}
        if (arxiv := ARXIV.search(text)) and (not links or "arxiv" in links[0]):
            return {"url": f"{self._arxiv}/pdf/{arxiv[1]}{arxiv[2] or ''}"}
        return {"url": links[0]} if links else None

    async def titled(self, name: str, asker: Asker, *, by_content: bool) -> Reference | None:
        """The indexed paper with these words in its title, or else the one that they surely find."""
        result, wanted = await self._knowledge.find(name, asker), set(words(name))
        documents = list({hit.document.id: hit.document for hit in result.hits}.values())
        shared = {d.id: len(wanted.intersection(words(" ".join((d.title, *d.aliases))))) for d in documents}
        for document in sorted(documents, key=lambda document: -shared[document.id])[:_CANDIDATES]:
            is_named = shared[document.id] > len(wanted) / 2
            is_meant = by_content and (shared[document.id] or (result.confident and document is documents[0]))
            if (is_named or is_meant) and is_paper(await self._knowledge.sections(document.id, asker)):
                return {"document": document.id}
        return None

    async def text(self, reference: Reference, asker: Asker) -> PaperText | None:
        """None for an indexed paper that is gone, or that the asker may not read."""
        if "document" in reference:
            return await self._indexed([reference["document"]], asker)
        if "url" in reference and self._sources.kind_of(reference["url"]) == FEISHU:
            # That the bot could open it says nothing of the sender, so it is read only as an indexed document.
            return await self._indexed(await asyncio.to_thread(self._ids_at, reference["url"]), asker)
        scope = f"paper:{asker.user_id}:{asker.group_id}"
        kept = (await self._memory.recall(scope)).get("text")
        if kept and kept["reference"] == reference:
            return PaperText(kept["title"], sections_from(kept["sections"]), reference.get("url", ""))
        document = await self._fetched(reference)
        _check_size(document.sections)
        kept = {"reference": reference, "title": document.title, "sections": section_rows(document.sections)}
        await self._memory.keep(scope, "text", kept, KEPT_SECONDS, owner=asker.user_id)
        return PaperText(document.title, document.sections, reference.get("url", ""))

    async def _indexed(self, ids: list[int], asker: Asker) -> PaperText | None:
        for document in await self._knowledge.documents(asker, ids):
            if sections := tuple(await self._knowledge.sections(document.id, asker)):
                _check_size(sections)
                return PaperText(document.title, sections, document.url, document.id)
        return None

    def _ids_at(self, url: str) -> list[int]:
        token = _token(url)
        documents = self._library.documents(None, OPERATOR) if token else []
        return [document.id for document in documents if token in (document.key, _token(document.url))]

    async def _fetched(self, reference: Reference) -> Document:
        if "attachment" in reference:
            attachment = Attachment(**reference["attachment"])
            return await read_async(attachment.name, await self._attachments.fetch(attachment))
        page = await web.fetch(reference["url"])
        # A publisher's landing page names its PDF this way, for Google Scholar.
        if not page.data.startswith(b"%PDF") and (link := _PDF_LINK.search(page.data[:200_000])):
            with suppress(Refusal):
                pdf = await web.fetch(urljoin(page.url, html.unescape(link[1].decode(errors="replace"))))
                page = pdf if pdf.data.startswith(b"%PDF") else page
        return await read_async(page.name, page.data)


def _token(url: str) -> str:
    return urlsplit(url).path.rstrip("/").rpartition("/")[2]


def _check_size(sections: tuple[Section, ...]) -> None:
    if sum(len(section.text) for section in sections) > MAX_CHARS:
        raise Refusal("paper.too_long", {"limit": MAX_CHARS})
