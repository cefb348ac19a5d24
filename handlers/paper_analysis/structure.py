"""Finds a paper's sections and what each is for, and cuts them into sentences and tables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from core.documents import Section
from core.text import normalise, sentences
from handlers.numerals import value_of
from handlers.paper_analysis.cleaning import HAN, Line, lines_of, mended, vocabulary_of

_ROLES = {
    "abstract": "abstract|摘要|内容提要",
    "end": "references|bibliography|acknowledge?ments?|appendix|keywords|index terms|参考文献|致谢|附录|关键词",
    "limits": "limitations?|threats to validity|局限性?|不足",
    "conclusion": "conclusions?|concluding remarks|summary|future work|结论|结束语|结语|总结|展望",
    "intro": "introduction|motivation|引言|绪论|前言|导论|问题的?提出",
    "related": "related works?|prior work|previous work|background|preliminaries|literature review"
    "|相关[工研]|综述|现状|简介|背景",
    "discussion": "discussion|讨论",
    "results": "results?|findings|ablation|结果|实证分析",
    "setup": "experiment(?:s|al setup)?|evaluation|benchmark|case study|实验|试验|评测|评估|仿真",
    "method": "methods?|methodology|materials and methods|approach|方法",
}
_ANY_ROLE = "|".join(_ROLES.values())
_NAME_ALONE = re.compile(rf"(?:{_ANY_ROLE})(?:(?: and | & |[与和及])(?:{_ANY_ROLE}|analysis|分析))?[:：.]?", re.I)
_RUN_IN = re.compile(
    r"[\[【]?(摘 ?要|abstract|关键词|key ?words|index terms)(?:[\]】:：.—–-]| ?(?=[一-鿿].{20})| (?=[一-鿿])) ?", re.I
)
_NUMBERED = re.compile(
    r"(?:(?P<number>\d{1,2}(?:\.\d{1,2}){0,3})(?:\.? |[.、]?(?=[一-鿿《]))|(?P<roman>[IVX]{1,4})\. "
    r"|第?(?P<han>[一二三四五六七八九十]{1,2})[、章] ?)"
    r"(?P<title>[A-Z《一-鿿].*)"
)
_STRAY_WORDS = re.compile(rf"^[^\d]{{1,20}} (?=\d{{1,2}}\.? (?:{_ANY_ROLE})$)", re.IGNORECASE)
_ROMAN = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]
_CAPTION = re.compile(r"(?:(?:table|fig(?:ure|\.)) ?\d+(?:[:.]|$)|[表图] ?\d+[ :：.])", re.IGNORECASE)
_FOOTNOTE = re.compile(
    r"\d ?[A-Z][a-z]* .{20,}|[*†‡] ?.*|.*(?:e-?mail|corresponding author|doi:|©).*"
    r"|(?:Institute|Department|School) of .*",
    re.I,
)
_ABBREVIATION = re.compile(r"\b(?:Figs?|Eqs?|Sec|Tab|cf|resp|approx)\.$|\([^()]{0,100}$")


@dataclass(frozen=True)
class Heading:
    title: str
    role: str
    number: str = ""


@dataclass(frozen=True)
class Sentence:
    text: str
    page: int | None
    heading: Heading


@dataclass(frozen=True)
class Table:
    caption: str
    rows: list[str]
    page: int | None
    heading: Heading


@dataclass
class Paper:
    sentences: list[Sentence] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    is_structured: bool = False


def is_paper(sections: Iterable[Section]) -> bool:
    return _is_structured(_parts(lines_of(sections)))


def parse(sections: Iterable[Section]) -> Paper:
    lines = lines_of(sections)
    parts, vocabulary = list(_parts(lines)), vocabulary_of(lines)
    paper = Paper(is_structured=_is_structured(parts))
    for heading, body in parts:
        if heading.role != "end":
            paper.sentences += _sentences(heading, body, vocabulary)
            paper.tables += _tables(heading, body)
    # A Chinese paper repeats its abstract in English.
    if sum(bool(HAN.search(sentence.text)) for sentence in paper.sentences) > len(paper.sentences) / 2:
        paper.sentences = [sentence for sentence in paper.sentences if HAN.search(sentence.text)]
    return paper


def _is_structured(parts: Iterable[tuple[Heading, list[Line]]]) -> bool:
    roles = {heading.role for heading, _ in parts}
    return bool(roles & {"abstract", "intro"}) and len(roles - {"front", "method"}) >= 3


def _parts(lines: list[Line]) -> Iterator[tuple[Heading, list[Line]]]:
    outline = _Outline(is_numbered=sum(bool(_numbered(line)) for line in lines) >= 3)
    heading, body = Heading("", "front"), list[Line]()
    for line in _with_keywords_apart(lines):
        if opened := outline.opening(line):
            yield heading, body
            heading, body = opened[0], [Line(opened[1], line.page)] if opened[1] else []
        else:
            body.append(line)
    yield heading, body


def _with_keywords_apart(lines: list[Line]) -> Iterator[Line]:
    for line in lines:
        for text in re.split(r"(?<=[。.]) ?(?=关键词|Key ?words:)", line.text):
            yield Line(text, line.page, line.is_heading)


def _numbered(line: Line) -> tuple[str, str, str] | None:
    """The number and title of what looks like a heading, and any text that runs on after it."""
    match = _NUMBERED.fullmatch(_STRAY_WORDS.sub("", line.text))
    if not match or (match["roman"] and match["roman"] not in _ROMAN):
        return None
    number = match["number"] or str(_ROMAN.index(match["roman"]) + 1 if match["roman"] else value_of(match["han"]))
    title, rest = match["title"], ""
    if HAN.search(title) and "." in number and len(title) > 30:
        title, _, rest = title.partition(" ")
    is_short = len(title) <= 30 if HAN.search(title) else len(title.split()) <= 12
    is_prose = re.search(r"[，。；=]|[.,;:]$|\d$", title) or title.startswith(("期", "年", "月"))
    return (number, title, rest) if is_short and not is_prose and len(title) > 1 else None


class _Outline:
    """Tells headings from list items and table cells by their numbers, which only ever step forward."""

    def __init__(self, is_numbered: bool) -> None:
        self._is_numbered = is_numbered
        self._top = 0
        self._role = "front"
        self._seen: set[str] = set()

    def opening(self, line: Line) -> tuple[Heading, str] | None:
        """The heading that a line opens, and the rest of the line."""
        if (run_in := _RUN_IN.match(line.text)) and not self._seen - {"abstract", "end"}:
            return self._enter(run_in[1], _role_of(run_in[1]) or "end"), line.text[run_in.end() :]
        if (numbered := _numbered(line)) and (heading := self._by_number(*numbered[:2], line.is_heading)):
            return heading, numbered[2]
        name = re.sub("(?<=[一-鿿]) ", "", line.text)
        role = _role_of(name) if _NAME_ALONE.fullmatch(name) or (line.is_heading and len(name) < 60) else None
        if self._is_numbered:  # there, "Method" alone is a table's column
            is_unnumbered = role in ("abstract", "end", "limits", "conclusion", "intro") and _NAME_ALONE.fullmatch(name)
            return (self._enter(name, role), "") if role and is_unnumbered else None
        if role:
            return self._enter(name, role), ""
        if line.is_heading and len(name) < 60:
            return self._enter(name, self._role if self._role in ("front", "end") else self._by_place()), ""
        return None

    def _by_number(self, number: str, title: str, is_heading: bool) -> Heading | None:
        top, role = int(number.split(".")[0]), _role_of(title)
        if "." in number and self._top - 1 <= top <= self._top and self._top:
            is_finer = role == "limits" or (self._role, role) in (("setup", "results"), ("intro", "related"))
            return Heading(title, role if role and is_finer else self._role, number)
        reach = 3 if role or is_heading else 1
        if not (self._top < top <= self._top + reach or (top == 0 and role == "intro")):
            return None
        if self._role == "end" and self._top and not role:  # a reference's own number
            return None
        self._top = top
        return self._enter(title, role or (self._by_place() if top > 1 else "intro"), number)

    def _by_place(self) -> str:
        return "results" if self._seen & {"setup", "results"} else "method"

    def _enter(self, title: str, role: str, number: str = "") -> Heading:
        self._role = role
        self._seen.add(role)
        return Heading(title, role, number)


def _role_of(title: str) -> str | None:
    title = re.sub("(?<=[一-鿿]) |(?<=key) ", "", normalise(title))
    roles = [role for role, names in _ROLES.items() if re.search(rf"(?<![a-z])(?:{names})(?![a-z])", title)]
    # "Conclusions and limitations" holds more conclusions; 关键词抽取方法 and "Abstract syntax" are no front matter.
    if "conclusion" in roles:
        return "conclusion"
    return next((role for role in roles if role not in ("abstract", "end") or _NAME_ALONE.fullmatch(title)), None)


def _is_prose(line: Line) -> bool:
    text = line.text
    if text.startswith("|") or _CAPTION.match(text):
        return False
    letters = len(re.findall(r"[^\W\d]", text))
    is_stray = len(text) < (12 if HAN.search(text) else 30) and not text.endswith(tuple(".。；;:：-"))
    is_note = not re.match(r"\d\. ", text) and len(text) < 400 and _FOOTNOTE.fullmatch(text) and text[1:2] != "%"
    return letters > len(text) * 0.4 and not (is_stray and not text[0].islower()) and not is_note


def _sentences(heading: Heading, body: list[Line], vocabulary: set[str]) -> Iterator[Sentence]:
    """A sentence that runs over a page break belongs to the page it starts on."""
    opening: Sentence | None = None
    for page, lines in groupby(filter(_is_prose, body), key=lambda line: line.page):
        text = " ".join([opening.text if opening else "", *(line.text for line in lines)])
        pieces = _split(mended(text.strip(), vocabulary))
        found = [
            Sentence(piece, opening.page if opening and not n else page, heading) for n, piece in enumerate(pieces)
        ]
        opening = found.pop() if found and not re.search(r"[.。!?！？；][”\")）]?$", found[-1].text) else None
        yield from found
    if opening:
        yield opening


def _split(text: str) -> list[str]:
    pieces: list[str] = []
    for piece in sentences(text):
        if pieces and len(pieces[-1]) < 1000 and (_ABBREVIATION.search(pieces[-1][-120:]) and not HAN.search(piece)):
            pieces[-1] += " " + piece
        else:
            pieces.append(piece)
    return pieces


def _tables(heading: Heading, body: list[Line]) -> Iterator[Table]:
    runs = [list(run) for _, run in groupby(body, key=lambda line: line.text.startswith("|") and (line.page or 1))]
    for place, run in enumerate(runs):
        if run[0].text.startswith("|") and len(run) > 2:
            above, below = runs[place - 1][-1:] if place else [], runs[place + 1][:1] if place + 1 < len(runs) else []
            # Chinese captions stand above their table, and those of most English papers below.
            near = above + below if above and HAN.search(above[0].text) else below + above
            caption = next((line.text for line in near if re.match(r"table ?\d|表 ?\d", line.text, re.I)), "")
            yield Table(caption, [line.text for line in run], run[0].page, heading)
