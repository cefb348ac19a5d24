"""Turns what a search found into a card, and records what the card shows."""

import asyncio
import hashlib
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from core.feedback import Answer, Feedback
from core.feedback.finder import Finder, Found
from core.feedback.marks import Mark, Places
from core.feedback.records import QUESTION_CHARS
from core.feedback.suggestions import Suggestions
from core.feedback.versions import Versions
from core.knowledge import Knowledge
from core.llm import Llm
from core.metrics import observe
from core.search import Hit
from core.store.state import State
from handlers import Conversation, Message, Progress, Reply
from handlers.citations import CITATION, cited_numbers
from handlers.knowledge_search import cards
from handlers.written import write_answer

TOPIC = "answer"
"""In a conversation: the `id` and `question` of its last answer."""

_MOST_ROUNDS = 5
_SUGGESTIONS = 3
_LIST_ITEM = re.compile(r"^(?:[-*+] |\d{1,3}[.)、])", re.MULTILINE)


class Answering:
    def __init__(
        self,
        finder: Finder,
        knowledge: Knowledge,
        feedback: Feedback,
        suggestions: Suggestions,
        places: Places,
        versions: Versions,
        state: State,
        llm: Llm,
    ) -> None:
        self._finder, self._knowledge, self._feedback, self._suggestions = finder, knowledge, feedback, suggestions
        self._places, self._versions, self._state, self._llm = places, versions, state, llm

    async def search(self, message: Message, conversation: Conversation, previous: str | None = None) -> Found:
        """Records nothing. `previous` is by default the conversation's last question."""
        question = message.text
        previous = conversation.get(TOPIC, {}).get("question", "") if previous is None else previous
        if (quote := message.quote) and quote.answer_id:
            quoted = await asyncio.to_thread(self._feedback.answer, quote.answer_id)
            previous = quoted.question if quoted else ""
        elif quote and not quote.from_bot and quote.text.strip():
            question, previous = (question, quote.text) if question.strip() else (quote.text, "")
        found = await self._finder.find(question, message.asker, previous=previous)
        for stage, seconds in found.timings.items():
            observe(stage, seconds)
        return found

    async def answer(self, message: Message, conversation: Conversation, progress: Progress, found: Found) -> Reply:
        record = self._begin(message, found)
        note = cards.understood(message, found)
        return await self._present(message, conversation, progress, record, cards.sources_of(found.hits), note)

    async def miss(self, message: Message, conversation: Conversation, found: Found) -> Reply:
        """Only for a direct message."""
        if not found.hits and not await self._knowledge.sees_anything(message.asker):
            return Reply.of(message.say("answer.no_documents"))
        nearest = cards.nearest_of(found.hits)
        record = replace(self._begin(message, found), shown=_marks(nearest))
        readable, user_id = {hit.document.id for hit in found.hits}, message.asker.user_id
        earlier = await asyncio.to_thread(self._suggestions.like, record.question, user_id, readable, _SUGGESTIONS)
        similar = {answer.question: answer.document for answer in earlier}
        await self._keep(record, conversation)
        return cards.miss_card(message, record.id, nearest, similar, cards.understood(message, found))

    async def note_miss(self, message: Message, found: Found) -> None:
        """For a miss that gets no card of its own."""
        await asyncio.to_thread(self._feedback.record, self._begin(message, found))

    async def next_best(
        self, message: Message, conversation: Conversation, progress: Progress, before: Answer
    ) -> Reply | None:
        """The best passage not yet turned down, with sources not yet listed. None if that has been sent already."""
        lead = () if before.lead is None else (before.shown[before.lead],)
        record = replace(before, id=_digest(before.id), at=time.time(), round=before.round + 1, shown=(), lead=None)
        record = replace(record, refused=before.refused + lead, seen=before.seen + before.shown)
        if await asyncio.to_thread(self._feedback.answer, record.id):
            return None
        found = await self._finder.find(before.question, message.asker)
        chunk_ids = await asyncio.to_thread(self._places.chunk_ids, record.seen)
        left = _without(found.hits, {chunk_ids.get(mark) for mark in record.refused})
        left = [hit for hit in left if hit.confidence]
        if not left or record.round > _MOST_ROUNDS:
            await asyncio.to_thread(self._feedback.record, record)
            return Reply.of(message.say("answer.no_more"))
        sources = [left[0], *_without(left[1:], set(chunk_ids.values()))[: cards.SOURCES - 1]]
        is_sure = left[0].confidence >= self._versions.base.threshold
        note = message.say("answer.next" if is_sure else "answer.next_unsure")
        return await self._present(message, conversation, progress, record, sources, note)

    def _begin(self, message: Message, found: Found) -> Answer:
        asker = message.asker
        question = found.question[:QUESTION_CHARS].replace("\x00", "")
        person = self._state.person(asker.user_id)
        answer_id = _digest(self._state.person(f"{message.id} {asker.user_id} {question}"))
        return Answer(answer_id, person, time.time(), question, version=found.version, trial=found.trial)

    async def _present(
        self,
        message: Message,
        conversation: Conversation,
        progress: Progress,
        record: Answer,
        sources: list[Hit],
        note: str,
    ) -> Reply:
        started = time.perf_counter()
        written = await write_answer(self._llm, record.question, sources, message.language, progress)
        if self._llm.configured:
            observe("writing", time.perf_counter() - started)
        text = written or sources[0].answer
        first_citation = CITATION.search(written or "")
        lead = min(cited_numbers(first_citation[0]), default=1) - 1 if first_citation else 0
        items = len(_LIST_ITEM.findall(text))
        await self._keep(replace(record, shown=_marks(sources), lead=lead, items=items), conversation)
        return cards.answer_card(message, record.id, text, sources, note)

    async def _keep(self, record: Answer, conversation: Conversation) -> None:
        await asyncio.to_thread(self._feedback.record, record)
        await conversation.keep(TOPIC, {"id": record.id, "question": record.question})


def _digest(text: str) -> str:
    """Ids derive from their cause, so that a job that runs twice records one answer."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _marks(hits: Sequence[Hit]) -> tuple[Mark, ...]:
    return tuple(Mark.of(hit.chunk) for hit in hits)


def _without(hits: Sequence[Hit], chunk_ids: set[int | None]) -> list[Hit]:
    return [hit for hit in hits if chunk_ids.isdisjoint(hit.chunk_ids)]
