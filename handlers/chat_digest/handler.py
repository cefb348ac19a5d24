"""Works out what is asked about this chat, reads its history, and lays out the answer."""

import asyncio
import re
import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from core.llm import Llm
from core.settings import Settings
from core.text import normalise
from handlers import Block, Fold, Later, Markdown, Message, Outcome, Person, Progress, Reply, Text, task
from handlers.chat_digest.findings import Findings, terms
from handlers.chat_digest.period import Period, period_in
from handlers.citations import relabelled
from handlers.people import History, Line, People, Transcript
from handlers.written import write_long

_MOST_MESSAGES = 500
_USUAL = (timedelta(days=7), 200)
_MISSED_AT_LEAST = 3
_IN_OVERVIEW = 6
_IN_LIST = 20
_LINE_CHARS = 160
_VIEWS = {
    "for_you": r"@我|艾特|[找问点]过?我|提到我|我(?:有关|相关|被|回复)|[给派]我(?:派|安排|的)|标记我"
    r"|(?:mention\w*|tagged|assigned to|for) me|was i tagged",
    "todos": r"[待代带]办|to-?dos?|action items?|next steps?|任务|分工|遗留|没完成|未关闭|后续|跟进|认领|还欠"
    r"|\btasks?\b",
    "unanswered": r"没有?人回|unanswered",
    "decisions": r"决定|决议|结论|[敲商]定|定[了的下]|拍板|共识|结果|谈妥|decid|decision|agree|settle|land on",
}
_MISSED = re.compile(r"错过|漏|不在的时候|未读|上次发言|\bmiss|catch (?:me )?up|unread")
_WHO_SAID = re.compile(r"谁|有人(?:说|提)|关于|有关|只看|\bwho\b|\babout\b|\bany(?:one|body)\b")
_REQUEST_WORDS = re.compile(
    r"群[里聊内]?|聊天|记录|消息|总结|讨论|[说提讲聊发][过了到的]|[说提讲聊]|刚[才刚]|大家|有人|哪些|[那这]个"
    r"|来着|事儿?|帮我|翻翻|关于|有关|只看|最后|是谁|谁|还有|没完成|列"
    r"|\b(?:sa(?:id|ys?)|mention\w*|brought|posted|chat|group|messages?|earlier|any(?:one|body)|talk\w*"
    r"|discuss\w*|open|list)\b"
)
_TASK = (
    "The passages are the messages of a work chat, in order. Answer the request from them as a short list that says"
    " who said what. For a general summary give the topics, then what was decided, then the to-dos still open with"
    " their owners. A later message overrides an earlier one."
)


@dataclass(frozen=True)
class _Section:
    name: str
    lines: list[Line]


async def handle(message: Message) -> Outcome:
    # A direct chat holds only this person's own talk with the bot, some of it private.
    if not message.in_group and not (message.quote and message.quote.text and not message.quote.from_bot):
        return Reply.of(message.say("digest.only_in_groups"))
    return Later("digest.write")


@task("digest.write")
async def write(
    message: Message, settings: Settings, history: History, people: People, llm: Llm, progress: Progress
) -> Outcome:
    await progress.show(message.say("digest.reading"))
    now = datetime.fromtimestamp(message.sent_at or time.time(), settings.timezone)
    request = normalise(message.text[-500:])
    period = period_in(request, now)
    if period and _MISSED.search(request):
        period = replace(period, end=now)
    transcript = await _transcript(message, period, now, history)
    lines = transcript.lines
    if not period and _MISSED.search(request):
        lines = _since_last_spoke(lines, message.asker.user_id)
    if not lines:
        return Reply.of(message.say("digest.empty", period=_range(period or _usual(now))))
    own_name = (await people.names([message.asker.user_id])).get(message.asker.user_id, "")
    findings = await asyncio.to_thread(Findings, lines)
    asked = request.replace(period.words, " ") if period else request
    sections = await asyncio.to_thread(_sections, findings, asked, message, own_name)
    layout = _Layout(message, now)
    blocks = layout.blocks(sections, findings)
    passages = [f"{layout.label(line)}: {line.text[:1000]}" for line in findings.lines]
    question = f"{own_name}: {message.text}" if own_name else message.text
    if written := await write_long(llm, _TASK, question, passages, message.language, progress):
        source = Fold(message.say("digest.original"), layout.markdown(sections))
        blocks = [Markdown(relabelled(written, [layout.label(line) for line in findings.lines])), source]
    is_cut = not transcript.complete and lines is transcript.lines and not (period and period.most)
    return Reply((*blocks, Text(layout.extent(lines, is_cut), "note")), message.say("digest.title"))


async def _transcript(message: Message, period: Period | None, now: datetime, history: History) -> Transcript:
    if not message.in_group:
        forwarded = message.quote.text.splitlines()[-_MOST_MESSAGES:] if message.quote else []
        return Transcript([Line(str(n), Person("", ""), text, 0) for n, text in enumerate(forwarded) if text.strip()])
    period = period or _usual(now)
    span = (period.start.timestamp(), period.end.timestamp(), min(period.most or _MOST_MESSAGES, _MOST_MESSAGES))
    if message.thread_id and not re.search(r"群|group|channel", message.text):
        thread = await history.read(message.chat_id, message.thread_id, *span)
        if thread.lines:  # in a topic group, the request itself opens a new thread
            return thread
    return await history.read(message.chat_id, "", *span)


def _usual(now: datetime) -> Period:
    return Period(now - _USUAL[0], now, "", _USUAL[1])


def _range(period: Period) -> str:
    return f"{period.start:%m-%d %H:%M} – {period.end:%m-%d %H:%M}"


def _since_last_spoke(lines: list[Line], user_id: str) -> list[Line]:
    """A "back now" just before the request does not count as having followed the talk."""
    spoke = [place for place, line in enumerate(lines[:-_MISSED_AT_LEAST]) if line.sender.id == user_id]
    return lines[spoke[-1] + 1 :] if spoke else lines


def _sections(findings: Findings, request: str, message: Message, own_name: str) -> list[_Section]:
    found = {
        "for_you": findings.for_person(message.asker.user_id, own_name),
        "decisions": findings.decisions,
        "todos": findings.todos,
        "unanswered": findings.unanswered,
    }
    speakers = _speakers(findings.lines, request, message)
    views = [name for name, pattern in _VIEWS.items() if re.search(pattern, request)]
    for pattern in (*_VIEWS.values(), *(re.escape(normalise(name)) for name in speakers.values())):
        request = re.sub(pattern, " ", request)
    wanted = terms(_REQUEST_WORDS.sub(" ", request))
    pool = [line for line in findings.lines if not speakers or line.sender.id in speakers]
    on_topic = findings.about(wanted, pool)
    if views:
        return [_Section(name, _narrowed(found[name], pool if speakers else None, on_topic)) for name in views]
    if speakers or (wanted and _WHO_SAID.search(message.text.lower())):
        return [_Section("said", findings.main_points(on_topic or (pool if speakers else []), _IN_LIST))]
    sections, shown = [], set[str]()
    for name, lines in found.items():
        sections.append(_Section(name, [line for line in lines if line.id not in shown]))
        shown.update(line.id for line in lines)
    rest = findings.main_points([line for line in findings.lines if line.id not in shown], _IN_OVERVIEW)
    return [section for section in (*sections, _Section("also", rest)) if section.lines] or [_Section("also", [])]


def _narrowed(lines: list[Line], by_speakers: list[Line] | None, on_topic: list[Line]) -> list[Line]:
    """Words that match nothing were most likely no topic, so they narrow nothing."""
    if by_speakers is not None:
        senders = {line.sender for line in by_speakers}
        lines = [line for line in lines if line.sender in senders or senders.intersection(line.mentions)]
    return [line for line in lines if line in on_topic] or lines


def _speakers(lines: list[Line], request: str, message: Message) -> dict[str, str]:
    """The people that the request names, as their id and what it calls them."""
    named = {person.id: person.name for person in message.mentions}
    if re.search(r"^我[^,]{0,8}(?:说|答应)了|did i (?:say|promise)", request):
        named[message.asker.user_id] = "我"
    for sender in {line.sender for line in lines if len(line.sender.name) > 1}:
        name = normalise(sender.name)
        first = re.escape(name.split()[0] if name.isascii() else name[0])
        short = rf"\b{first}\b" if name.isascii() else f"[小老]{first}|{first}(?:总|经理|老师|姐|哥)"
        if called := re.search(f"{re.escape(name)}|{short}", request, re.ASCII):
            named[sender.id] = called[0]
    return named


@dataclass(frozen=True)
class _Layout:
    message: Message
    now: datetime

    def label(self, line: Line) -> str:
        if not line.at:
            return self.message.say("digest.forwarded")
        return f"{line.sender.name or self.message.say('digest.someone')} {self._time(line)}"

    def blocks(self, sections: list[_Section], findings: Findings) -> list[Block]:
        blocks: list[Block] = []
        if len(sections) > 1 and (topics := findings.topics(6)):
            blocks.append(Text(self.message.say("digest.topics", words=" · ".join(topics))))
        for section in sections:
            blocks += [Text(self._heading(section), "bold"), Text("\n".join(self._items(section, "• ")))]
        return blocks

    def markdown(self, sections: list[_Section]) -> str:
        parts = (f"**{self._heading(section)}**\n\n" + "\n".join(self._items(section, "- ")) for section in sections)
        return "\n\n".join(parts)

    def extent(self, lines: list[Line], is_cut: bool) -> str:
        if not lines[0].at:
            return self.message.say("digest.extent_forwarded")
        people = len({line.sender.id for line in lines})
        period = f"{self._time(lines[0])} – {self._time(lines[-1])}"
        text = self.message.say("digest.extent", period=period, count=len(lines), people=people)
        return text + (self.message.say("digest.cut") if is_cut else "")

    def _heading(self, section: _Section) -> str:
        return self.message.say(f"digest.{section.name}")

    def _items(self, section: _Section, bullet: str) -> list[str]:
        items = [bullet + self._item(line) for line in section.lines[-_IN_LIST:]]
        if len(section.lines) > _IN_LIST:
            items.insert(0, bullet + self.message.say("digest.earlier", count=len(section.lines) - _IN_LIST))
        return items or [self.message.say("digest.none")]

    def _item(self, line: Line) -> str:
        text = " ".join(line.text.split())
        text = text if len(text) <= _LINE_CHARS else text[:_LINE_CHARS] + "…"
        return self.message.say("digest.line", label=self.label(line), text=text) if line.at else text

    def _time(self, line: Line) -> str:
        at = datetime.fromtimestamp(line.at, self.now.tzinfo)
        return f"{at:%H:%M}" if at.date() == self.now.date() else f"{at:%m-%d %H:%M}"
