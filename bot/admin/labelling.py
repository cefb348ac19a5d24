"""The page on which an admin says which passages answer each question of the sample."""

import asyncio
from collections.abc import Iterable

from aiohttp import web

from bot.admin.gate import field, fields
from bot.admin.html import Html, Page, see_other, tag
from core.access import OPERATOR, Asker
from core.admins import Admins
from core.feedback.labels import Labels, Sampled
from core.feedback.marks import Mark, Places
from core.feedback.records import QUESTION_CHARS
from core.feedback.versions import Versions
from core.knowledge import Knowledge
from core.sources.catalog import Catalog
from core.store.library import Chunk, Library, StoredDocument

_MOST_TICKS = 50
_COMMANDS = "larkwise feedback testset DIR && larkwise eval retrieval DIR"

Passage = tuple[Chunk, StoredDocument, str]


class Labelling:
    """The token names no person, so the page shows only what every admin may read, and nothing that anyone saved."""

    def __init__(
        self,
        labels: Labels,
        knowledge: Knowledge,
        library: Library,
        catalog: Catalog,
        places: Places,
        versions: Versions,
        admins: Admins,
    ) -> None:
        self._labels, self._knowledge, self._library, self._catalog = labels, knowledge, library, catalog
        self._places, self._versions, self._admins = places, versions, admins

    async def show(self, request: web.Request, page: Page) -> web.Response:
        sample = await asyncio.to_thread(self._labels.sample)
        if not sample:
            return page.respond("labelling", tag("section", tag("p", page.say("label_empty")), class_="wide"))
        asked_for = next((each for each in sample if each.id == request.query.get("id")), None)
        current = asked_for or next((each for each in sample if each.marks is None), sample[0])
        words = request.query.get("words", "").strip()[:QUESTION_CHARS]
        ticked = set((await asyncio.to_thread(self._places.chunk_ids, current.marks or ())).values())
        passages = await self._passages(words or current.question, ticked)
        box = tag("input", type="search", name="words", value=words, aria_label=page.say("other_words"))
        search = [tag("input", type="hidden", name="id", value=current.id), box, tag("button", page.say("other_words"))]
        save = tag("footer", tag("button", page.say("save"), class_="primary"), tag("span", page.say("save_hint")))
        sheet = [
            tag("h2", current.question, class_="question"),
            tag("p", page.say("label_about"), class_="note"),
            tag("form", search, action="label", class_="search"),
            page.form("label", [_choice(page, each, each[0].id in ticked) for each in passages], save, id=current.id),
        ]
        return page.respond("labelling", _contents(page, sample, current), tag("section", sheet))

    async def save(self, request: web.Request, page: Page) -> web.Response:
        question_id, ticks = await field(request, "id"), await fields(request, "chunk")
        if len(ticks) > _MOST_TICKS or not all(tick.isdecimal() and len(tick) < 19 for tick in ticks):
            raise web.HTTPBadRequest(text="These are not the passages of the page.")
        cited = await asyncio.to_thread(self._library.cited, map(int, ticks), OPERATOR)
        readable = await self._readable(document for _, document in cited)
        chunks = [chunk for chunk, document in cited if document.id in readable]
        is_sampled = any(each.id == question_id for each in await asyncio.to_thread(self._labels.sample))
        if len(chunks) < len(ticks) or not is_sampled:
            raise web.HTTPConflict(text="The question or a document has changed. Go back and reload the page.")
        await asyncio.to_thread(self._labels.put, question_id, map(Mark.of, chunks))
        return see_other("label")

    async def _passages(self, question: str, ticked: set[int]) -> list[Passage]:
        """What was ticked before stays on the page, whatever is searched for."""
        model = (await asyncio.to_thread(self._versions.live)).model
        hits = (await self._knowledge.find(question, (await self._askers())[0], model=model)).hits
        earlier = await asyncio.to_thread(self._library.cited, sorted(ticked), OPERATOR)
        texts = {chunk_id: hit.text for hit in hits for chunk_id in hit.chunk_ids}
        passages = [(chunk, document, texts.get(chunk.id, chunk.text)) for chunk, document in earlier]
        passages += [(hit.chunk, hit.document, hit.text) for hit in hits if ticked.isdisjoint(hit.chunk_ids)]
        readable = await self._readable(document for _, document, _ in passages)
        return [passage for passage in passages if passage[1].id in readable]

    async def _readable(self, documents: Iterable[StoredDocument]) -> set[int]:
        sources = await asyncio.to_thread(self._catalog.all)
        common = {source.id for source in sources if not source.personal}
        ids = {document.id for document in documents if document.source_id in common}
        for asker in await self._askers():
            ids = {document.id for document in await self._knowledge.documents(asker, ids)}
        return ids

    async def _askers(self) -> list[Asker]:
        """With no admins, someone in the tenant who belongs to nothing."""
        return list(map(Asker.named, await asyncio.to_thread(self._admins.all) or ("nobody",)))


def _contents(page: Page, sample: list[Sampled], current: Sampled) -> Html:
    done = sum(each.marks is not None for each in sample)
    links = [
        tag(
            "li",
            tag("a", each.question, href=f"label?id={each.id}", aria_current=each is current and "true"),
            class_=None if each.marks is None else "done",
        )
        for each in sample
    ]
    return tag(
        "section",
        tag("h2", page.say("labelled", done=done, total=len(sample))),
        tag("progress", value=done, max=len(sample)),
        tag("ul", links, class_="sample"),
        tag("p", page.say("label_export"), " ", tag("code", _COMMANDS), class_="note"),
    )


def _choice(page: Page, passage: Passage, is_ticked: bool) -> Html:
    chunk, document, text = passage
    place = [*chunk.headings, *([page.say("answer.page", page=chunk.page)] if chunk.page else [])]
    heading = [tag("b", document.title), " ", tag("span", " › ".join(place), class_="note")]
    box = tag("input", type="checkbox", name="chunk", value=chunk.id, checked=is_ticked and "")
    return tag("label", box, tag("div", heading, tag("p", text)), class_="passage")
