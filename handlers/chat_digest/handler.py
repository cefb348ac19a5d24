"""Reads the stretch of this chat that is asked about, and answers from it."""

import asyncio
import re
import time
from dataclasses import replace
from datetime import datetime, timedelta

from core.llm import Llm
from core.settings import Settings
from core.text import normalise
from handlers import Claim, Conversation, Fold, Later, Markdown, Message, Outcome, Person, Progress, Reply, Text, task
from handlers.chat_digest.choosing import choose_parts
from handlers.chat_digest.findings import Findings
from handlers.chat_digest.layout import Layout
from handlers.chat_digest.period import Period, period_in
from handlers.citations import relabelled
from handlers.people import History, Line, People, Transcript
from handlers.questions import is_lookup
from handlers.written import write_long

_MOST_MESSAGES = 500
_USUAL = (timedelta(days=7), 200)
_MISSED_AT_LEAST = 3
_MISSED = re.compile(r"错过|漏|不在的时候|未读|上次发言|\bmiss|catch (?:me )?up|unread")
_SUM_UP_A_TALK = re.compile(r"(?:总结|概括|梳理|summar).{0,20}(?:聊天|对话|\bchat\b|conversation)", re.IGNORECASE)
_TASK = (
    "The passages are the messages of a work chat, in order. Answer the request from them as a short list that says"
    " who said what. For a general summary give the topics, then what was decided, then the to-dos still open with"
    " their owners. A later message overrides an earlier one."
)


def claims(message: Message, conversation: Conversation) -> Claim | None:
    """The router cannot see the forward, and takes 总结一下这段… for a request about pasted text."""
    return Claim.FOLLOW_UP if _has_forward(message) and _SUM_UP_A_TALK.search(message.text[:200]) else None


async def handle(message: Message) -> Outcome:
    # A direct chat holds only this person's own talk with the bot, some of it private.
    if not message.in_group and not _has_forward(message):
        return None if is_lookup(message.text) else Reply.of(message.say("digest.only_in_groups"))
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
    parts = await asyncio.to_thread(choose_parts, findings, asked, message, own_name)
    layout = Layout(message, now)
    blocks = layout.blocks(parts, findings)
    passages = [f"{layout.label(line)}: {line.text[:1000]}" for line in findings.lines]
    question = f"{own_name}: {message.text}" if own_name else message.text
    if written := await write_long(llm, _TASK, question, passages, message.language, progress):
        source = Fold(message.say("digest.original"), layout.markdown(parts))
        blocks = [Markdown(relabelled(written, [layout.label(line) for line in findings.lines])), source]
    is_cut = not transcript.complete and lines is transcript.lines and not (period and period.most)
    return Reply((*blocks, Text(layout.extent(lines, is_cut), "note")), message.say("digest.title"))


def _has_forward(message: Message) -> bool:
    return bool(not message.in_group and message.quote and message.quote.text and not message.quote.from_bot)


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
