"""Chooses the findings that a request asks for."""

import re
from dataclasses import dataclass

from core.text import normalise
from handlers import Message
from handlers.chat_digest.findings import Findings, terms
from handlers.people import Line

IN_LIST = 20
_IN_OVERVIEW = 6
_VIEWS = {
    "for_you": r"@我|艾特|[找问点]过?我|提到我|我(?:有关|相关|被|回复)|[给派]我(?:派|安排|的)|标记我"
    r"|(?:mention\w*|tagged|assigned to|for) me|was i tagged",
    "todos": r"[待代带]办|to-?dos?|action items?|next steps?|任务|分工|遗留|没完成|未关闭|后续|跟进|认领|还欠"
    r"|\btasks?\b",
    "unanswered": r"没有?人回|unanswered",
    "decisions": r"决定|决议|结论|[敲商]定|定[了的下]|拍板|共识|结果|谈妥|decid|decision|agree|settle|land on",
}
_WHO_SAID = re.compile(r"谁|有人(?:说|提)|关于|有关|只看|\bwho\b|\babout\b|\bany(?:one|body)\b")
_REQUEST_WORDS = re.compile(
    r"群[里聊内]?|聊天|记录|消息|总结|讨论|[说提讲聊发][过了到的]|[说提讲聊]|刚[才刚]|大家|有人|哪些|[那这]个"
    r"|来着|事儿?|帮我|翻翻|关于|有关|只看|最后|是谁|谁|还有|没完成|列"
    r"|\b(?:sa(?:id|ys?)|mention\w*|brought|posted|chat|group|messages?|earlier|any(?:one|body)|talk\w*"
    r"|discuss\w*|open|list)\b"
)


@dataclass(frozen=True)
class Part:
    name: str
    lines: list[Line]


def choose_parts(findings: Findings, request: str, message: Message, own_name: str) -> list[Part]:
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
        return [Part(name, _narrowed(found[name], pool if speakers else None, on_topic)) for name in views]
    if speakers or (wanted and _WHO_SAID.search(message.text.lower())):
        return [Part("said", findings.main_points(on_topic or (pool if speakers else []), IN_LIST))]
    parts, shown = [], set[str]()
    for name, lines in found.items():
        parts.append(Part(name, [line for line in lines if line.id not in shown]))
        shown.update(line.id for line in lines)
    rest = findings.main_points([line for line in findings.lines if line.id not in shown], _IN_OVERVIEW)
    return [part for part in (*parts, Part("also", rest)) if part.lines] or [Part("also", [])]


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
