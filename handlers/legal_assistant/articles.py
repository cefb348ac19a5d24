"""Cuts a statute or a contract into its numbered articles."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from core.documents import Section
from core.text import normalise
from handlers.numerals import NUMBER, value_of

_NAMED = (
    rf"第\s*(?P<han>{NUMBER})\s*条(?:之(?P<part>{NUMBER}))?|(?:article|section|clause|§)\s*(?P<latin>\d+(?:\.\d+)*)"
)
_REFERENCE = re.compile(rf"{_NAMED}|(?P<dotted>\d+(?:\.\d+)+) ?[条款]", re.ASCII)
_OPENING = re.compile(
    rf"(?:{_NAMED})(?!规定|的|所|第|[至和、])|(?P<dotted>\d{{1,2}}(?:\.\d{{1,2}})+)(?![\d%.]|\s*[倍元万个天])"
)
_MARKUP = re.compile(r"^[\s#>*_-]+|\*\*|\\(?=\.)")


@dataclass(frozen=True)
class Article:
    number: str
    """Such as `38` or `4.2`; empty for text that is under no article."""
    text: str
    headings: tuple[str, ...]
    page: int | None


def number_in(question: str) -> str:
    """The article that a question asks for by number."""
    return _number(_REFERENCE.search(normalise(question)))


def articles(sections: Iterable[Section]) -> list[Article]:
    """An article opens a line or is a heading, and runs over page breaks to the next article or heading."""
    found: list[tuple[str, list[str], Section]] = []
    headings: tuple[str, ...] | None = None
    for section in sections:
        if section.headings != headings:
            headings = section.headings
            number = _opening(headings[-1]) if headings else ""
            found.append((number, [headings[-1]] if number else [], section))
        for line in filter(str.strip, section.text.splitlines()):
            if number := _opening(line):
                found.append((number, [], section))
            found[-1][1].append(_MARKUP.sub("", line))
    return [Article(number, "\n".join(lines), at.headings, at.page) for number, lines, at in found if lines]


def holding(quotation: str, candidates: list[Article]) -> Article | None:
    """The article that has most of a passage."""
    pieces = [piece for piece in re.split(r"[\s*#|…。；;]+", quotation) if len(piece) > 1]

    def shared(article: Article) -> int:
        return sum(len(piece) for piece in pieces if piece in article.text)

    best = max(candidates, key=shared, default=None)
    return best if best and shared(best) else None


def _opening(line: str) -> str:
    return _number(_OPENING.match(normalise(_MARKUP.sub("", line[:40]))))


def _number(match: re.Match[str] | None) -> str:
    if match is None:
        return ""
    if match["han"]:
        return "-".join(str(value_of(part)) for part in (match["han"], match["part"]) if part)
    return match["latin"] or match["dotted"]
