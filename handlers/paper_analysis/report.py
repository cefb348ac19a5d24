"""Lays out what was found in a paper, each statement with its page."""

import asyncio
import re
from dataclasses import dataclass
from itertools import groupby

from core.llm import Llm
from handlers import Block, Fold, Markdown, Message, Progress, Text
from handlers.citations import relabelled
from handlers.paper_analysis.extraction import Reading
from handlers.paper_analysis.questions import ASPECT_WORDS, Question
from handlers.paper_analysis.structure import Sentence, Table
from handlers.written import write_long

_PARTS = {name: ("setup", "results") if name == "experiments" else (name,) for name in ASPECT_WORDS}
_IN_DEPTH = 8
_ON_A_MATTER = 4
_TABLE_ROWS = 20
_PASSAGE_SENTENCES = 5
_OVERVIEW = (
    "The passages are parts of a research paper. Under these bold headings give one to four list items each:"
    " {headings}. Give the experiments' key numbers. Leave out a heading that the passages say nothing on."
)
_FOLLOW_UP = "The passages are parts of a research paper. Answer the request about it briefly, with its numbers."


@dataclass(frozen=True)
class _Excerpt:
    heading: str
    sentences: list[Sentence]


@dataclass(frozen=True)
class Report:
    message: Message
    reading: Reading
    question: Question

    async def blocks(self, llm: Llm, progress: Progress) -> list[Block]:
        excerpts = await asyncio.to_thread(self._excerpts)
        tables = [self._table(table) for table in self._tables()]
        if written := await self._written(excerpts, llm, progress):
            quoted = "\n\n".join(f"**{e.heading}**\n\n{self._list(e, '- ')}" for e in excerpts if e.sentences)
            original = [Fold(self.message.say("paper.original"), quoted)] if quoted else []
            return [Markdown(written), *original, *tables]
        blocks: list[Block] = [] if self.reading.paper.is_structured else [Text(self.message.say("paper.unstructured"))]
        for excerpt in excerpts:
            blocks += [Text(excerpt.heading, "bold"), Text(self._list(excerpt, "• ") or self.message.say("paper.none"))]
        return [*blocks, *tables]

    def _excerpts(self) -> list[_Excerpt]:
        question, reading = self.question, self.reading
        if question.section:
            return [self._excerpt("relevant", reading.gist(_IN_DEPTH, question.section))]
        if question.table:
            mention = re.compile(rf"(?:表|table) ?{question.table}(?!\d)", re.IGNORECASE)
            return [
                self._excerpt("relevant", [s for s in reading.paper.sentences if mention.search(s.text)][:_IN_DEPTH])
            ]
        if question.subject and ((found := reading.about(question.notions, _ON_A_MATTER)) or not question.aspects):
            return [self._excerpt("relevant", found)]
        if not reading.paper.is_structured:
            return [self._excerpt("gist", reading.gist(_IN_DEPTH))]
        if question.is_general:
            overview = reading.overview()
            return [
                self._excerpt(name, [s for part in parts for s in overview[part]]) for name, parts in _PARTS.items()
            ]
        return [self._excerpt(name, reading.in_depth(_PARTS[name], _IN_DEPTH)) for name in question.aspects]

    def _excerpt(self, name: str, sentences: list[Sentence]) -> _Excerpt:
        return _Excerpt(self.message.say(f"paper.{name}"), sentences)

    def _tables(self) -> list[Table]:
        if self.question.table:
            named = re.compile(rf"(?:表|table) ?{self.question.table}(?!\d)", re.IGNORECASE)
            return [table for table in self.reading.paper.tables if named.match(table.caption)][:1]
        is_wanted = self.question.is_general or "experiments" in self.question.aspects
        return [table] if is_wanted and (table := self.reading.main_table()) else []

    def _table(self, table: Table) -> Fold:
        title = f"{table.caption[:70] or self.message.say('paper.table')} ({self._place(table)})"
        return Fold(title, "\n".join([*table.rows[:_TABLE_ROWS], "", self.message.say("paper.table_note")]))

    def _list(self, excerpt: _Excerpt, bullet: str) -> str:
        items = (self.message.say("paper.item", text=s.text[:700], place=self._place(s)) for s in excerpt.sentences)
        return "\n".join(bullet + item for item in items)

    def _place(self, part: Sentence | Table) -> str:
        if part.page:
            return self.message.say("paper.page", page=part.page)
        return f"{part.heading.number} {part.heading.title[:30]}".strip() or self.message.say("paper.opening")

    async def _written(self, excerpts: list[_Excerpt], llm: Llm, progress: Progress) -> str | None:
        """A follow-up is answered from the sections that its excerpts came from, or else from the whole paper."""
        if not llm.configured:
            return None
        paper, is_general = self.reading.paper, self.question.is_general
        near = set() if is_general else {sentence.heading for excerpt in excerpts for sentence in excerpt.sentences}
        passages: list[tuple[str, str]] = []
        for (heading, _), run in groupby(paper.sentences, key=lambda sentence: (sentence.heading, sentence.page)):
            sentences = list(run) if heading in near or not near else []
            for start in range(0, len(sentences), _PASSAGE_SENTENCES):
                text = " ".join(sentence.text for sentence in sentences[start : start + _PASSAGE_SENTENCES])
                passages.append((f"{heading.title}\n{text}", self._place(sentences[0])))
        passages += [("\n".join([t.caption, *t.rows[:_TABLE_ROWS]]), self._place(t)) for t in self._tables()]
        headings = ", ".join(self.message.say(f"paper.{name}") for name in _PARTS)
        task = _OVERVIEW.format(headings=headings) if is_general and paper.is_structured else _FOLLOW_UP
        request = self.message.say("paper.request") if is_general else self.message.text
        written = await write_long(llm, task, request, [text for text, _ in passages], self.message.language, progress)
        return written and relabelled(written, [place for _, place in passages])
