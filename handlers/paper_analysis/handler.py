"""Takes up a paper, and stays on it for follow-ups."""

import asyncio
import re
from dataclasses import replace

from core.errors import Refusal
from core.llm import Llm
from core.text import normalise
from handlers import (
    Claim,
    Conversation,
    Later,
    Link,
    Message,
    Outcome,
    Payload,
    Progress,
    Reply,
    Text,
    action,
    task,
)
from handlers.knowledge_save.handler import LAST_FILE
from handlers.paper_analysis.extraction import Reading
from handlers.paper_analysis.finding import ARXIV, KEPT_SECONDS, Papers, PaperText, Reference
from handlers.paper_analysis.questions import THE_PAPER, Question, without_title
from handlers.paper_analysis.report import Report
from handlers.paper_analysis.structure import parse
from handlers.questions import is_lookup
from handlers.written import Silence

TOPIC = "paper"
_KEYWORDS = 80
_FOLLOW_UP_CHARS = 200
_READ_IT = re.compile(r"总结|分析|解读|概括|讲[了的]|\b(?:summar|analy[sz]|explain|tldr)")
_SOMETHING_ELSE = re.compile(r"存|删|发给|转给|告诉(?!我)|报销|\b(?:save|send|forward|forget|tell (?!me))")
_A_PAPER = re.compile(
    r"[论文献]《|》这?篇?[论文]|篇(?:论文|文献)"
    r"|\bthe (?:(?!(?:in|of|for) an? )\S+ ){0,8}paper\b(?=\W*$| on | about | called )"
)
_HOW_TO = re.compile(r"怎么|如何|在哪|谁|\b(?:how|where|who)\b")
_A_PART = re.compile(r"部分|章节|\bsection\b")
_ANOTHER = re.compile(r"《|[^这一]篇|的论文|论文的|\bpaper (?:on|about|called)\b|\bthe \w+(?: \w+)* paper\b")


def claims(message: Message, conversation: Conversation) -> Claim | None:
    if len(message.text) > _FOLLOW_UP_CHARS or _SOMETHING_ELSE.search(text := normalise(message.text)):
        return None
    files = (*message.attachments, *(message.quote.attachments if message.quote else ()))
    has_pdf = any(file.name.lower().endswith(".pdf") for file in files)
    # Left to the router, a request for an indexed paper would be answered by a search that finds its title.
    names_one = _A_PAPER.search(text) and not _HOW_TO.search(text)
    if ARXIV.fullmatch(message.text) or ((has_pdf or names_one) and _READ_IT.search(text)):
        return Claim.CERTAIN
    current = conversation.get(TOPIC)
    if not current or not text or files or message.links:
        return None
    question = Question.of(text)
    if THE_PAPER.search(text) or (question.aspects and _A_PART.search(text)):
        return Claim.CERTAIN
    if not question.subject:
        return Claim.CERTAIN if question.aspects or question.table or question.section else None
    known = [notion for notion in question.notions if notion.intersection(current["keywords"])]
    return Claim.FOLLOW_UP if len(known) > len(question.notions) / 2 or re.search("他们|they|their", text) else None


async def handle(message: Message, conversation: Conversation, papers: Papers) -> Outcome:
    current, last_file = conversation.get(TOPIC), conversation.get(LAST_FILE)
    question = Question.of(message.text)
    if given := papers.given_in(message):
        return await _take_up(given, conversation)
    has_new_file = last_file and (not current or current["last_file"] != last_file)
    if not (current or has_new_file or _READ_IT.search(normalise(message.text))) and is_lookup(message.text):
        return None
    may_be_title = question.subject and (not (current or has_new_file) or _ANOTHER.search(normalise(message.text)))
    if may_be_title:
        by_content = not (current or has_new_file)
        if named := await papers.titled(question.subject, message.asker, by_content=by_content):
            return await _take_up(named, conversation)
        if message.in_group and by_content:
            return [Reply.of(message.say("paper.not_here")), Later("paper.seek", {"name": question.subject})]
    if has_new_file:
        return await _take_up({"attachment": last_file}, conversation)
    if current and "《" not in message.text:
        return _later(current["reference"], follow_up=True)
    return Reply.of(message.say("paper.which"))


@action("paper.analyse")
async def analyse(conversation: Conversation, data: Payload) -> Outcome:
    return await _take_up({"attachment": data["attachment"]}, conversation)


@task("paper.seek")
async def seek_privately(message: Message, data: Payload, papers: Papers) -> Outcome:
    """After the group has had its line, so that not even a delay tells it whether there is such a paper."""
    found = await papers.titled(data["name"], message.asker.alone(), by_content=True)
    return _later(found, privately=True) if found else []


@task("paper.read")
async def read(
    message: Message, conversation: Conversation, data: Payload, papers: Papers, llm: Llm, progress: Progress
) -> Outcome:
    reference, privately = data["reference"], data["privately"]
    if privately:  # the group sees no progress, which would tell it that there is such a paper
        message = replace(message, asker=message.asker.alone())
        conversation, progress = await conversation.in_private(), Silence()
    if "attachment" in reference or "url" in reference:
        await progress.show(message.say("paper.fetching"))
    try:
        paper = await papers.text(reference, message.asker)
    except Refusal as refusal:
        if not privately:
            raise
        return Reply.of(refusal.text(message.language), to=message.asker.address)
    if paper is None and message.in_group:
        return [Reply.of(message.say("paper.not_here")), _later(reference, privately=True)]
    if paper is None:
        return [] if privately else Reply.of(message.say("paper.unavailable"))
    reading = await asyncio.to_thread(lambda: Reading(parse(paper.sections), paper.title))
    if privately or conversation.get(TOPIC, {}).get("reference") == reference:
        await _remember(reference, conversation, reading.keywords(_KEYWORDS))
    reply = await _reply(message, paper, reading, data["follow_up"], llm, progress)
    return replace(reply, to=message.asker.address) if privately else reply


async def _take_up(reference: Reference, conversation: Conversation) -> Later:
    """Remembered before it is read, so that a follow-up sent at once finds it."""
    await _remember(reference, conversation, [])
    return _later(reference)


async def _remember(reference: Reference, conversation: Conversation, keywords: list[str]) -> None:
    current = {"reference": reference, "keywords": keywords, "last_file": conversation.get(LAST_FILE)}
    await conversation.keep(TOPIC, current, KEPT_SECONDS)


def _later(reference: Reference, *, follow_up: bool = False, privately: bool = False) -> Later:
    return Later("paper.read", {"reference": reference, "follow_up": follow_up, "privately": privately})


async def _reply(
    message: Message, paper: PaperText, reading: Reading, is_follow_up: bool, llm: Llm, progress: Progress
) -> Reply:
    question = Question.of(message.text)
    if not is_follow_up:  # the other words of a first request name the paper, or are mere courtesy
        question = Question.of(without_title(message.text, paper.title))
        question = replace(question, subject="" if _names_it(question, paper, reading) else question.subject)
    blocks = await Report(message, reading, question).blocks(llm, progress)
    pages = message.say("paper.pages") if any(section.page for section in paper.sections) else ""
    hint = [Text(message.say("paper.hint") + pages, "note")] if question.is_general else []
    documents = (paper.document_id,) if paper.document_id else ()
    title = re.sub(r"(?<=[一-鿿])[1*]$", "", paper.title)  # a footnote's mark
    return Reply((Link(title, paper.url), *blocks, *hint), message.say("paper.title"), documents=documents)


def _names_it(question: Question, paper: PaperText, reading: Reading) -> bool:
    return bool(paper.document_id) or not reading.about(question.notions, 1)
