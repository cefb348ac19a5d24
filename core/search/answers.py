"""Picks the sentences, table rows or code that answer a question out of a passage."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from core.search.arrays import Floats
from core.text import sentences

_WHOLE_UP_TO = 60
"""A passage this short is its own answer."""
_ENOUGH = 40
_EXPLANATION = 100
"""For a question of why, since the sentence that matches best often only restates the question."""
_AT_MOST = 400
_FAINT = 0.08
_ASKS_AMOUNT = re.compile(
    r"[几幾]|多[少久大长長远遠高]|何[时時]|[时時]候|哪一?[年天]|how (?:many|much|long|often)|\bwhen\b", re.I
)
_ASKS_EXPLANATION = re.compile(r"[为為]什[么麼]|为啥|原因|\bwhy\b", re.I)
_AMOUNT = re.compile(r"\d|[一二两三四五六七八九十百千万半][个天年月日周次元岁倍]")
_LEADS_ON = re.compile(r"[:：?？]\W{0,2}$|如下。$|^\*\*.*\*\*$")
_ITEM = re.compile(r"[-*+] |\d{1,3}[.)、]|[(（][\d一二三四五六七八九十]+[)）]")
_RULE = re.compile(r"\|(?: *:?-+:? *\|)+$")
_FENCES = ("```", "~~~")


class _Sentence(NamedTuple):
    text: str
    gap: str
    """The white space before it."""

    @property
    def is_row(self) -> bool:
        return self.text.startswith("|")

    @property
    def is_fence(self) -> bool:
        return self.text.startswith(_FENCES)


def extract(question: str, texts: Sequence[str], scores: Floats) -> str:
    """`texts` are the best chunk and those after it. `scores` say how much of the question its sentences hold."""
    if len(texts) == 1 and len(texts[0]) <= _WHOLE_UP_TO and not texts[0].startswith("|"):
        return texts[0]
    found = list(_sentences(texts[0]))
    worth: list[float] = scores[: len(found)].tolist()
    later = chain.from_iterable(map(_sentences, texts[1:]))
    if max(worth, default=0) < _FAINT:
        return _written(_extended(found, later)) if found and _LEADS_ON.search(found[-1].text) else texts[0]
    if _ASKS_AMOUNT.search(question):
        worth = [value * (1.5 if _AMOUNT.search(text) else 1) for (text, _), value in zip(found, worth, strict=True)]
    best = worth.index(max(worth))
    if found[best].is_row:
        return _rows(found, worth, best)
    if found[best].is_fence or sum(sentence.is_fence for sentence in found[:best]) % 2:
        return texts[0]
    close = [at for at, value in enumerate(worth) if value >= 0.7 * worth[best]]
    first, end = close[0], close[-1] + 1
    if any(sentence.is_row or sentence.is_fence for sentence in found[first:end]):
        first, end = best, best + 1
    least = _EXPLANATION if _ASKS_EXPLANATION.search(question) else 0
    return _written(_extended(found[first:end], chain(found[end:], later), least))


def joined(texts: Sequence[str]) -> str:
    return "\n\n".join(texts)


def _written(chosen: list[_Sentence]) -> str:
    return "".join(gap + text for text, gap in chosen).strip()


def _sentences(text: str) -> Iterator[_Sentence]:
    end = 0
    for sentence in sentences(text):
        start = text.index(sentence, end)
        yield _Sentence(sentence, text[end:start] if end else "\n\n")
        end = start + len(sentence)


def _extended(chosen: list[_Sentence], following: Iterator[_Sentence], least: int = 0) -> list[_Sentence]:
    """A question or a lead-in brings what it leads to, and a very short answer the rest of its line.

    Up to `least` characters, whatever prose follows is taken.
    """
    leads_on, own = _LEADS_ON.search(chosen[-1].text) is not None, len(chosen)
    size = sum(len(sentence.text) for sentence in chosen)
    for sentence in following:
        if sentence.is_fence:
            return [*chosen, sentence, *_up_to_fence(following)] if len(chosen) == own else chosen
        same_line = "\n" not in sentence.gap and not _LEADS_ON.search(sentence.text)
        is_led_to = len(chosen) == own or same_line or sentence.is_row or _ITEM.match(sentence.text)
        is_short = size < max(_ENOUGH * same_line, least * (not sentence.is_row))
        if not (is_short or (leads_on and is_led_to and size < _AT_MOST)):
            break
        chosen.append(sentence)
        size += len(sentence.text)
    return chosen


def _up_to_fence(following: Iterator[_Sentence]) -> Iterator[_Sentence]:
    for sentence in following:
        yield sentence
        if sentence.is_fence:
            return


def _rows(found: list[_Sentence], worth: list[float], best: int) -> str:
    """The rows that match best under their header; all of them if only the header does."""
    start, end = best, best + 1
    while start and found[start - 1].is_row and found[start].gap.count("\n") == 1:
        start -= 1
    while end < len(found) and found[end].is_row and found[end].gap.count("\n") == 1:
        end += 1
    body = start + 2 if end - start > 2 and _RULE.match(found[start + 1].text) else start
    top = max(worth[body:end])
    return "\n".join(found[at].text for at in range(start, end) if at < body or worth[at] >= 0.85 * top)
