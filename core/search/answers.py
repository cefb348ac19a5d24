"""Picks the sentences, table rows or code that answer a question out of a passage."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from core.text import sentences

WHOLE_UP_TO = 60
"""A passage this short is its own answer."""
_ENOUGH = 40
_AT_MOST = 400
_FAINT = 0.08
_ASKS_AMOUNT = re.compile(
    r"[几幾]|多[少久大长長远遠高]|何[时時]|[时時]候|哪[一]?[年天]|标准|上限|电话|how (?:many|much|long|often)|\bwhen\b",
    re.I,
)
_AMOUNT = re.compile(r"\d|[一二两三四五六七八九十百千万半][个天年月日周次元岁倍]")
_LEADS_ON = re.compile(r"(?:[:：?？]|如下。|\*\*)\W{0,2}$")
_ITEM = re.compile(r"(?:[-*+] |\d{1,3}[.)、]|[(（][\d一二三四五六七八九十]+[)）])")
_RULE = re.compile(r"\|(?: *:?-+:? *\|)+$")
_FENCES = ("```", "~~~")


class _Sentence(NamedTuple):
    text: str
    chunk: int
    start: int
    """In its chunk's text."""
    score: float

    @property
    def is_row(self) -> bool:
        return self.text.startswith("|")


def extract(question: str, texts: Sequence[str], scores: Sequence[float], best_chunk: int) -> str:
    """`texts` are the passage's chunks, and `scores` say how much of the question each of their sentences holds."""
    if len(texts) == 1 and len(texts[0]) <= WHOLE_UP_TO and not texts[0].startswith("|"):
        return texts[0]
    found = _sentences(texts, scores, bool(_ASKS_AMOUNT.search(question)))
    inside = [at for at, sentence in enumerate(found) if sentence.chunk == best_chunk]
    if not inside or found[best := max(inside, key=lambda at: found[at].score)].score < _FAINT:
        return texts[best_chunk]
    if found[best].is_row:
        return _rows(found, best)
    fences = sum(found[at].text.startswith(_FENCES) for at in inside if at < best)
    if fences % 2 or found[best].text.startswith(_FENCES):
        return texts[best_chunk]
    close = [at for at in inside if found[at].score >= 0.7 * found[best].score and _is_prose(found[at : at + 1])]
    first, last = min(close, default=best), max(close, default=best)
    if not _is_prose(found[first : last + 1]):
        first = last = best
    return _written(found[first : _end(found, first, last)], texts)


def joined(texts: Sequence[str]) -> str:
    return "\n\n".join(texts)


def _sentences(texts: Sequence[str], scores: Sequence[float], wants_amount: bool) -> list[_Sentence]:
    found: list[_Sentence] = []
    remaining = iter(scores)
    for chunk, text in enumerate(texts):
        start = 0
        for sentence in sentences(text):
            start = text.index(sentence, start)
            boost = 1.5 if wants_amount and _AMOUNT.search(sentence) else 1
            found.append(_Sentence(sentence, chunk, start, next(remaining, 0) * boost))
            start += len(sentence)
    return found


def _is_prose(found: Sequence[_Sentence]) -> bool:
    return not any(sentence.is_row or sentence.text.startswith(_FENCES) for sentence in found)


def _end(found: list[_Sentence], first: int, last: int) -> int:
    """A question or a lead-in brings what follows it, and a very short answer its next sentence."""
    end = last + 1
    size = sum(len(sentence.text) for sentence in found[first:end])
    leads_on = _LEADS_ON.search(found[last].text) is not None
    while end < len(found) and size < _AT_MOST:
        following = found[end]
        if following.text.startswith(_FENCES):
            closing = (at for at in range(end + 1, len(found)) if found[at].text.startswith(_FENCES))
            return next(closing, len(found) - 1) + 1
        in_list = leads_on and (end == last + 1 or following.is_row or _ITEM.match(following.text))
        continues = (
            following.chunk == found[end - 1].chunk and not following.is_row and not _LEADS_ON.search(following.text)
        )
        if not (in_list or (continues and (size < _ENOUGH or leads_on))):
            break
        size += len(following.text)
        end += 1
    return end


def _written(found: Sequence[_Sentence], texts: Sequence[str]) -> str:
    """A run of sentences with the line breaks and markup that they have in the document."""
    spans: dict[int, tuple[int, int]] = {}
    for sentence in found:
        spans[sentence.chunk] = spans.get(sentence.chunk, (sentence.start,))[0], sentence.start + len(sentence.text)
    return joined([texts[chunk][start:end] for chunk, (start, end) in spans.items()])


def _rows(found: list[_Sentence], best: int) -> str:
    """The rows that match best under their header; all of them if only the header does."""
    start, end = best, best + 1
    while start and found[start - 1].is_row and found[start - 1].chunk == found[best].chunk:
        start -= 1
    while end < len(found) and found[end].is_row and found[end].chunk == found[best].chunk:
        end += 1
    table = found[start:end]
    header = table[:2] if len(table) > 2 and _RULE.match(table[1].text) else []
    rows = table[len(header) :]
    top = max(row.score for row in rows)
    return "\n".join(row.text for row in [*header, *(row for row in rows if row.score >= 0.85 * top)])
