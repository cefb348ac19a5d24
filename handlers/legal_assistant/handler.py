"""Finds the articles that bear on a question, and quotes them whole."""

import asyncio
import re
from dataclasses import dataclass, replace

from core.access import Asker
from core.knowledge import Knowledge
from core.llm import Llm
from core.search import Hit, Model
from core.search.checker import Checker
from core.store.library import StoredDocument
from core.text import normalise
from handlers import (
    Block,
    Conversation,
    Fold,
    Later,
    Link,
    Markdown,
    Message,
    Outcome,
    Payload,
    Progress,
    Reply,
    Text,
    task,
)
from handlers.legal_assistant.articles import Article, articles, holding, number_in
from handlers.reply import clipped
from handlers.written import Silence, write_from

TOPIC = "legal"

_SEARCHED = 30
_QUOTED = 3
_DOCUMENTS_READ = 5
_OPEN_CHARS = 600
_ARTICLE_CHARS = 4000
_LEGAL_TITLE = re.compile(
    r"(?<![方算做写用语想看说玩])法(?![人务语国])|条例|规定|细则|解释|合同|协议|章程|条款|公约|契约"
    r"|\b(?:act|law|code of|civil code|statute|regulations?|contract|agreement|terms|bylaws|licen[cs]e|nda)\b"
)
_ARTICLE = re.compile(r"第\s*[\d一二三四五六七八九十百千零〇]+\s*条|\b(?:article|clause) \d", re.IGNORECASE)
_TASK = (
    "The passages are articles of statutes and contracts. Say in a few plain sentences what they provide on the"
    " request, naming the article and its conditions and exceptions. Do not predict outcomes or advise."
)


@dataclass(frozen=True)
class _Quotation:
    document: StoredDocument
    article: Article


@dataclass(frozen=True)
class _Found:
    question: str
    quotations: list[_Quotation]
    confident: bool


async def handle(
    message: Message, conversation: Conversation, knowledge: Knowledge, checker: Checker, llm: Llm, progress: Progress
) -> Outcome:
    if not message.text:
        return None
    previous = conversation.get(TOPIC, "")
    found = await _find(message.text, previous, message.asker, knowledge, checker)
    await conversation.keep(TOPIC, found.question)
    if found.confident or (found.quotations and not message.in_group):
        return await _answer(message, found, llm, progress)
    if not message.in_group:
        sees_any = await knowledge.sees_anything(message.asker)
        return Reply((Text(message.say("legal.nothing" if sees_any else "legal.no_documents")), _notice(message)))
    # The same line whether or not there is a private answer, and no delay or progress that could give it away.
    neutral = Reply((Text(message.say("legal.not_here")), _notice(message)))
    return [neutral, Later("legal.privately", {"question": message.text, "previous": previous})]


@task("legal.privately")
async def answer_privately(
    message: Message, data: Payload, knowledge: Knowledge, checker: Checker, llm: Llm
) -> Outcome:
    found = await _find(data["question"], data.get("previous", ""), message.asker.alone(), knowledge, checker)
    if not found.confident:
        return []
    return replace(await _answer(message, found, llm, Silence()), to=message.asker.address)


async def _find(question: str, previous: str, asker: Asker, knowledge: Knowledge, checker: Checker) -> _Found:
    result = await knowledge.find(question, asker, previous=previous, limit=_SEARCHED)
    hits = [hit for hit in result.hits if _is_legal(hit)]
    documents = list({hit.document.id: hit.document for hit in hits}.values())[:_DOCUMENTS_READ]
    cut: dict[int, list[Article]] = {}

    async def articles_of(document: StoredDocument) -> list[Article]:
        if document.id not in cut:
            cut[document.id] = await asyncio.to_thread(articles, await knowledge.sections(document.id, asker))
        return cut[document.id]

    if number := number_in(question):
        named = _named(documents, question) or _named(documents, previous)
        asked = [_Quotation(d, a) for d in named or documents for a in await articles_of(d) if a.number == number]
        if asked or named:  # a named text that lacks the article is not answered from another
            return _Found(result.question, asked[:_QUOTED], confident=bool(asked))
    quotations: list[_Quotation] = []
    for hit in hits[: _QUOTED * 2]:
        article = holding(hit.answer or hit.chunk.text, await articles_of(hit.document))
        if article is None or not article.number:
            article = Article("", hit.text, hit.chunk.headings, hit.chunk.page)
        is_close = not quotations or hit.confidence >= hits[0].confidence / 2
        if is_close and (quotation := _Quotation(hit.document, article)) not in quotations:
            quotations.append(quotation)
    if hits and hits[0] is result.hits[0]:
        confident = (await asyncio.to_thread(checker.check, result, Model.shipped())).confident
    else:
        confident = bool(hits) and result.confident and hits[0].confidence >= result.confidence * 0.8
    return _Found(result.question, quotations[:_QUOTED], confident)


def _is_legal(hit: Hit) -> bool:
    names = normalise(" ".join((hit.document.title, *hit.document.aliases)))
    return bool(_LEGAL_TITLE.search(names) or _ARTICLE.search(" ".join((*hit.chunk.headings, hit.text))))


def _named(documents: list[StoredDocument], question: str) -> list[StoredDocument]:
    """Those whose title the question gives, the longest one winning."""
    question = normalise(question)

    def given(document: StoredDocument) -> int:
        title = re.sub(r"中华人民共和国|[《》]|\(.*\)|^the ", "", normalise(document.title)).strip()
        return next((size for size in range(len(title), 2, -1) if title[-size:] in question), 0)

    longest = max(map(given, documents), default=0)
    return [document for document in documents if longest and given(document) == longest]


async def _answer(message: Message, found: _Found, llm: Llm, progress: Progress) -> Reply:
    blocks: list[Block] = [] if found.confident else [Text(message.say("legal.nearest"))]
    passages = [f"{quotation.document.title}\n{quotation.article.text}" for quotation in found.quotations]
    if found.confident and (
        written := await write_from(llm, _TASK, found.question, passages, message.language, progress)
    ):
        blocks.append(Markdown(written))
    for number, quotation in enumerate(found.quotations, 1):
        blocks += _quoted(message, number, quotation)
    documents = tuple({quotation.document.id for quotation in found.quotations})
    return Reply((*blocks, _notice(message)), message.say("legal.title"), documents=documents)


def _quoted(message: Message, number: int, quotation: _Quotation) -> list[Block]:
    document, article = quotation.document, quotation.article
    page = [message.say("legal.page", page=article.page)] if article.page else []
    source = Link(f"[{number}] {document.title}", document.url, " · ".join([*article.headings[-2:], *page]))
    if len(article.text) <= _OPEN_CHARS:
        return [source, Text(article.text)]
    whole = Fold(message.say("legal.whole"), clipped(article.text, _ARTICLE_CHARS))
    return [source, Text(clipped(article.text, _OPEN_CHARS)), whole]


def _notice(message: Message) -> Text:
    return Text(message.say("legal.not_advice"), "note")
