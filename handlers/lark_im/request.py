"""Reads who is to be told what."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from core.text.forms import simplify

TITLES = "总监|总|经理|老师|主任|主管|教授|律师|师傅|先生|女士|姐|哥|工(?![作资单时具位])"
GROUP = r"(?:群(?:组|聊)?|\b(?:group|chat|channel)(?: chat)?)"

_POLITE = (
    r"(?:(?:能不能|可以|能|麻烦|烦请|劳驾|请你?|帮我|帮忙|替我|代我|你|快|对了|顺便|记得|私下|悄悄|分别|也|再|就|先|我想|我要|以我的名义"
    r"|@\S+ |去(?=[跟和问告给])|(?:please|pls|kindly|(?:can|could|would|will) you(?: mind)?|just)\b)\s*){0,6}"
)
_BIT = "(?: ?一下|一哈|一声|一?句话?|下(?![午周班个次月单])|声(?![音明]))?"
_NOTE = "(?:一?[个条句]群?(?:消息|信息|口信|通知|话|信|言|好消息)?|消息|信息|私信)"
_SAY = (
    rf"(?:说|讲|(?<![研开])[发回]{_NOTE}?|[带捎传递留去]{_NOTE}|[带捎传留][话言]"
    rf"|转达|通报|汇报|解释|确认|同步|通知|问|喊|吱|吼|约|言语|打声招呼){_BIT}"
)
_COURTESY = "(?:问个?好|带个好|道个?[歉谢]|请个?假|报个?平安)"
_TELL = (
    rf"(?:告诉|转告|转达给?|通知|告知|知会|私[信讯]|回复|答复|提醒|催催?|问(?!候)问?|叫|让|喊|[敲戳约](?=一?下)|(?:转发|私发|同步|传达|[发转带回报])[给到]|[发带捎传]{_NOTE}(?:给|告诉)"
    rf"|[带传]话给|(?:tell|ask|remind|message|msg|text|dm|ping|notify|inform|nudge|reply to|write to|relay to"
    rf"|check with|(?:post|announce|say) (?:in|to)"
    rf"|(?:send|get|leave|pass|shoot|drop) an? (?:message|note|dm) (?:to|for))\b){_BIT}"
)
_WHO = r"(?P<who>[^，,。：:！!？?]{1,30}?)"
_FRAMES = [
    re.compile(_POLITE + frame, re.IGNORECASE | re.DOTALL | re.ASCII)
    for frame in (
        r"把(?P<what>.+?)(?:(?:转发|同步|私发|[发转带])[给到]|告诉)" + _WHO + r"[去吧啊]?[。！!.\s]*$",
        rf"(?:这条|这段|这句|这个|上面)(?:[^，,]{{0,6}}?){_POLITE}(?:转发|[发转带])[给到]{_WHO}去?(?:$|[：:\s](?P<what>.*))",
        rf"[给跟和向]{_WHO}(?P<what>{_COURTESY}.*)",
        rf"[给跟和同对向与在到去往]{_WHO}(?:(?<=群)里|那边)?都?{_POLITE}(?P<verb>{_SAY})(?P<what>.*)",
        r"(?P<courtesy>谢谢|感谢|祝|恭喜|thank |congratulate )(?P<rest>.+)",
        r"let(?:ting)? " + _WHO + r" know\b(?P<what>.*)",
        rf"(?:send|drop|shoot|give|leave) (?!an? ){_WHO} an? (?:message|note|line|dm|heads.up)\b(?P<what>.*)",
        rf"(?P<verb>{_TELL})\s*(?P<rest>.+)",
        r"(?:send|forward|pass|relay|share) (?P<what>.+) (?:to|with) " + _WHO + r"[.!?\s]*$",
        rf"{_WHO}(?:那边|那儿|那里|(?<=群)里)[，,]?{_POLITE}(?P<verb>{_SAY})(?P<what>.*)",
    )
]
_GROUP_NAME = re.compile(rf"[^，,。：:！!？?]{{0,30}}?{GROUP}(?:里|的人|的各位)?", re.IGNORECASE | re.ASCII)
_TEAM_NAME = re.compile(r"[^，,。：:！!？?我]{2,8}?组(?![长织装])|(?:the|my|our) [\w -]{1,30}?\bteam\b", re.IGNORECASE)
_ONE = (
    rf"(?:@\S+|我们?(?:老板|领导|组长)|[他她]们?|(?:[一-鿿]{{2,4}}[的部])?"
    rf"(?:[小老阿][一-鿿]|[一-鿿]{{1,2}}?(?:{TITLES})|[一-鿿]{{2}})|(?:(?:mrs?|ms|dr)\.? |my |the )?[a-z][\w'-]*)"
)
_NAME = re.compile(rf"{_ONE}(?:(?:、|和(?=[小老阿])| and (?!say|tell|ask)){_ONE})*", re.IGNORECASE | re.ASCII)
_PAIR = re.compile(rf"{_ONE}和{_ONE}", re.IGNORECASE | re.ASCII)
_OPENING = re.compile(
    r"(?:[吧嘛吗哈](?=[，,？?]))?[\s，,：:。.？?—-]*(?:(?:[两三几]位|一声|一下|知道一?下?|就说|说(?![明好法服])|告诉[他她]们?|内容是|内容就?写|(?:让|请|问|叫)[他她]们?"
    r"|(?:for me|and say|that(?!'s| works| is)|saying)\b)[\s，,：:]*)*",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"(?:(?:[这那]些?|上面|你?刚才|我引用)[的这那]*[个条句段份]?(?:话|好?消息|内容|结论|回答|链接|地址|通知)?|同样的话|一遍|一份"
    r"|(?:this|that|it|the (?:message )?above)(?: message)?(?: on)?|an? message|[吧啊呀呗嘛哈吗不])?[。.!！?？]*",
    re.IGNORECASE,
)
_CLAUSE_START = re.compile(r"^|(?<=[，,。；;！!—\n])\s*|(?<=\. )|(?<= - )")
_PRONOUN = re.compile(r"[他她]们?|him|her|them|人|别人|同事|someone", re.IGNORECASE)
_ONESELF = re.compile(r"我(?!们?(?:老板|领导|组长|.{0,8}群)).{0,3}|你.?|me|us|you", re.IGNORECASE)
_SOME_VERB = re.compile(
    r"[带捎传]一?[个句条]?(?:话|口信)|发[一个条给到：:]|转[告达给发]|通知|\b(?:send|tell|pass on|relay)\b", re.I
)
_MANNERS = {"ask": "问|确认|ask", "remind": "提醒|催|remind|nudge", "request": "让|叫|喊$"}
_COURTESIES = {"谢谢": "谢谢你，", "感谢": "感谢你，", "祝": "祝你", "恭喜": "恭喜你，", "thank": "Thank you "}
_COURTESIES["congratulate"] = "Congratulations "
_QUOTED = re.compile(r"[“\"「‘]([^“”\"「」‘’]*)[”\"」’]")
_MOST_CLAUSES = 12
_GUESSED_STARTS = 16


@dataclass(frozen=True)
class Request:
    who: str = ""
    what: str = ""
    manner: str = "tell"
    runs_on: str = ""
    """The text from the name onwards, if nothing marks the name's end: 告诉张伟明天开会 may be for 张伟明."""
    before: str = ""
    """The words ahead of the request, which are the message if none follow the name."""
    is_guess: bool = False
    """The name counts only if someone has it."""


def readings(text: str) -> list[Request]:
    """The ways to understand a request, likeliest first; none if it asks for nothing to be passed on."""
    text = text.strip()
    folded = _folded(text)
    clauses = [start.end() for start in _CLAUSE_START.finditer(folded)]
    found = _read_at(text, folded, sorted({*clauses[:_MOST_CLAUSES], *clauses[-_MOST_CLAUSES:]}))
    found = found or [replace(request, is_guess=True) for request in _read_at(text, folded, range(_GUESSED_STARTS))]
    others = [request for request in found if not _ONESELF.fullmatch(request.who)]
    if named := [request for request in others if not _PRONOUN.fullmatch(request.who)]:
        return list(dict.fromkeys(named))
    if others and (name := _NAME.match(folded)):  # 沈悦，跟她说……
        return [replace(others[0], who=text[: name.end()], runs_on="", is_guess=True)]
    if found:
        return [Request(what=other.what) for other in others[:1]]
    return [Request(is_guess=True)] if _SOME_VERB.search(folded) else []


def _read_at(text: str, folded: str, starts: Iterable[int]) -> list[Request]:
    matches = (
        frame.match(folded, start) for start in starts if not folded.endswith("不是", 0, start) for frame in _FRAMES
    )
    return [request for match in matches if match for request in _requests(text, match)]


def content(text: str) -> str:
    """The words to pass on, without what introduces them; nothing if they only point at another message."""
    opening = _OPENING.match(_folded(text))
    text = text[opening.end() if opening else 0 :].strip(" \n，,—-")
    if quoted := _QUOTED.fullmatch(text.rstrip("。.")):
        return quoted[1]
    return "" if _REFERENCE.fullmatch(text) else text


def _folded(text: str) -> str:
    """Simplified for matching, one character for one, so that the words passed on can be cut from the original."""
    table = {ord(mark): plain for mark in set(text) if len(plain := simplify(mark)) == 1 and mark.isalpha()}
    return text.translate(table)


def _whole_clauses(text: str) -> str:
    return text[: max(map(text.rfind, "，,。；;！!—\n.-")) + 1]


def _requests(text: str, match: re.Match[str]) -> Iterator[Request]:
    parts = {name: text[slice(*match.span(name))] for name, part in match.groupdict().items() if part}
    verb = match.groupdict().get("verb") or ""
    manner = next((name for name, verbs in _MANNERS.items() if re.match(verbs, verb, re.IGNORECASE)), "tell")
    before = _whole_clauses(text[: match.start()]).strip(" \n，,。—-")

    def request(who: str, what: str, runs_on: str = "") -> Request:
        what = content(what) or content(before)
        if courtesy := match.groupdict().get("courtesy"):
            what = _COURTESIES[courtesy.strip().lower()] + what
        if wish := re.match(r"(?:to) (?=\w)", what) if manner != "tell" else None:
            return Request(who.strip(), what[wish.end() :], "request" if manner == "ask" else manner, runs_on)
        return Request(who.strip(), what.rstrip("， "), manner, runs_on, content(before))

    if "rest" not in parts:
        yield request(parts["who"], parts.get("what", ""))
        return
    rest = parts["rest"]
    for pattern in (_GROUP_NAME, _TEAM_NAME, _PAIR, _NAME):
        if name := pattern.match(_folded(rest)):
            yield request(rest[: name.end()], rest[name.end() :], rest if pattern is _NAME else "")
