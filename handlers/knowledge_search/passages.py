"""Shows one source of a stored answer at length, for a click or for words such as 第三条展开说说."""

import asyncio
import re
from dataclasses import dataclass

from core.access import OPERATOR
from core.errors import Refusal
from core.feedback import Answer, Feedback
from core.feedback.marks import Places
from core.knowledge import Knowledge
from core.search.answers import joined
from core.store.library import Library
from core.text import normalise
from handlers import Message, Reply
from handlers.knowledge_search.cards import passage_card
from handlers.numerals import HAN_NUMBER, value_of

_CHUNKS_AROUND = 5
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_WHICH = re.compile(
    rf"第 ?(?P<han>\d{{1,2}}|{HAN_NUMBER}) ?[条个点项篇份段]?|(?P<last>最后一?[条个点项篇份段]|\blast\b)"
    rf"|\b(?P<ordinal>{'|'.join(_ORDINALS)})\b|(?<![a-z\d])(?P<digit>\d)(?:st|nd|rd|th)?(?![a-z\d])"
)
_MORE = re.compile(r"展开|详细|具体|细说|详情|原文|全文|完整|多[说讲]|\b(?:expand|elaborate|more|details?|full)\b")
_SOURCE = re.compile(r"来源|出处|引用|原文|文档|资料|\[|\b(?:source|document|citation)\b")
_FILLER = re.compile(
    r"一[下点些]|内容|什么|可以|麻烦|[请帮我你给把能再就这那个条的是说讲看发点下些了吗呢吧啊呀\W]"
    r"|\b(?:please|can|could|you|tell|show|give|me|say|explain|about|on|of|in|the|one|it|that|this|item|point|text)\b"
)


@dataclass(frozen=True)
class Wish:
    """To see more of an answer."""

    number: int = 0
    """From 1; -1 for the last, and 0 for the answer itself."""
    names_source: bool = False
    is_explicit: bool = False
    """Otherwise it is a bare number, which means this only under a quoted card."""

    @classmethod
    def read(cls, text: str) -> Wish | None:
        """None if the words say anything else, as 劳动法第三条是什么 does."""
        text = normalise(text) if len(text) <= 80 else ""
        which, more, source = _WHICH.search(text), _MORE.search(text), _SOURCE.search(text)
        if not (which or more) or _FILLER.sub("", _SOURCE.sub(" ", _MORE.sub(" ", _WHICH.sub(" ", text, 1)))):
            return None
        return cls(_number(which) if which else 0, source is not None, bool(more or source))

    def source(self, answer: Answer) -> int:
        """An item of the answer's own list is in the passage that the answer came from."""
        if not self.number or (not self.names_source and answer.items and self.number <= answer.items):
            return answer.lead or 0
        if self.number > len(answer.shown):
            raise Refusal("answer.no_such_source", {"count": len(answer.shown)})
        return self.number - 1 if self.number > 0 else len(answer.shown) - 1


def _number(which: re.Match[str]) -> int:
    if which["ordinal"]:
        return _ORDINALS.index(which["ordinal"]) + 1
    return -1 if which["last"] else value_of(which["han"] or which["digit"])


class Passages:
    def __init__(self, feedback: Feedback, knowledge: Knowledge, library: Library, places: Places) -> None:
        self._feedback = feedback
        self._knowledge = knowledge
        self._library = library
        self._places = places

    async def show(self, message: Message, answer_id: str, wish: Wish) -> Reply:
        answer = await asyncio.to_thread(self._feedback.answer, answer_id)
        if answer is None or not answer.shown:
            raise Refusal("answer.expired" if answer is None else "answer.miss")
        source = wish.source(answer)
        mark = answer.shown[source]
        chunk_id = (await asyncio.to_thread(self._places.chunk_ids, [mark])).get(mark, -1)
        documents = await self._knowledge.documents(message.asker, [mark.document])
        if not documents or chunk_id not in (span := documents[0].chunk_ids):
            raise Refusal("answer.gone")
        # These ids belong to the very edition that was just proven readable.
        near = range(max(span.start, chunk_id - _CHUNKS_AROUND), min(span.stop, chunk_id + _CHUNKS_AROUND + 1))
        chunks = {chunk.id: chunk for chunk in await asyncio.to_thread(self._library.chunks, near, OPERATOR)}
        if chunk_id not in chunks:
            raise Refusal("answer.gone")
        section = [chunk for chunk in chunks.values() if chunk.section == chunks[chunk_id].section]
        is_whole = all(abs(chunk.id - chunk_id) < _CHUNKS_AROUND for chunk in section)
        await asyncio.to_thread(self._feedback.note_opened, answer.id, message.asker.user_id, source)
        text = joined([chunk.text for chunk in section])
        return passage_card(message, answer.id, source, documents[0], chunks[chunk_id], text, is_whole)
