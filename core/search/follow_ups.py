"""Fills in a question that leans on the one before it, such as 那病假呢 or "how do I apply for it"."""

import re
from typing import NamedTuple

from core.search.query import question_runs
from core.search.word_lists import Vocabulary
from core.text.forms import simplify
from core.text.lexicon import Lexicon
from core.text.tokens import is_unspaced

_SWAP = re.compile(
    r"(?:那么|那|还有|另外)?[, ]?(?:如果是|要是|换成)?(?P<a>.{1,12}?)(?:的话)?呢"
    r"|(?:那么|那)(?![个些里种样])[, ]?(?P<b>.{1,6}?)"
    r"|(?:and |so )?(?:what|how) about (?P<c>.{1,40})|and (?:for |in )?(?P<d>\S+(?: \S+)?)",
    re.I,
)
_ASKS = re.compile(
    r"[怎咋啥么哪几谁何吗]|多[少久长]|(.)[不没]\1|\b(?:how|why|when|where|who|what|can|is|do|does)\b", re.I
)
_POINTS_BACK = re.compile(r"(?<!其)它|上述|[这那]个(?=[怎能可要有是在多])|\b(?:it|its|them|that one)\b")
_COURTESY = re.compile(r"[你您谢在]|\byou\b", re.I)
_SUBJECT_WORDS = 2
"""A question with more words of its own stands alone, and so many of the earlier one's are taken for its subject."""
_PREVIOUS_CHARS = 200


class Reading(NamedTuple):
    question: str
    """As it would be asked alone."""
    focus: frozenset[str]
    """The words that name its new subject."""
    certain: bool
    """If not, it may as well be a new question, and the documents decide."""
    subject: str = ""
    """The new subject, if it found no place in the earlier question and stands before it."""


def resolve(question: str, previous: str, vocabulary: Vocabulary) -> Reading | None:
    """None for a question that stands alone."""
    text = simplify(question).strip(" \n?!.。~") if len(question) < 80 else ""
    previous = simplify(previous[:_PREVIOUS_CHARS])
    new, old = _content(text, vocabulary), _content(previous, vocabulary)
    if not (text and old):
        return None
    replaced = _counterpart(new, old, vocabulary.analyser.lexicon) if new else None
    swap = _SWAP.fullmatch(text)
    if swap and new and not _ASKS.search(subject := swap[swap.lastgroup or 0]):
        if replaced and (place := re.search(re.escape(replaced), previous, re.I)):
            return Reading(previous[: place.start()] + subject + previous[place.end() :], frozenset(new), True)
        return Reading(f"{subject} {previous}", frozenset(new), True, subject)
    context = [word for word in old[:_SUBJECT_WORDS] if word not in new]
    if len(new) > _SUBJECT_WORDS or replaced or not context or not (_ASKS.search(text) or _POINTS_BACK.search(text)):
        return None
    certain = _POINTS_BACK.search(text) is not None or not (new or _COURTESY.search(text))
    return Reading(" ".join([*context, question]), frozenset(), certain) if new or certain else None


def _content(text: str, vocabulary: Vocabulary) -> list[str]:
    _, runs, ignored = question_runs(text, vocabulary)
    return list(dict.fromkeys(word for run in runs for word in run if word not in ignored))


def _counterpart(new: list[str], old: list[str], lexicon: Lexicon) -> str | None:
    """The earlier word that the new one takes the place of: 年假 for 病假, 北京 for 上海, `annual` for `sick`."""
    for word in new:
        if word in old and old.index(word) and new.index(word):
            return f"{old[old.index(word) - 1]} {word}" if not is_unspaced(word) else old[old.index(word) - 1] + word
    last = new[-1]
    for alike in (
        lambda word: is_unspaced(word) and word[-1] == last[-1],
        lambda word: any(map(str.isdigit, word)) and any(map(str.isdigit, last)),
        lambda word: is_unspaced(word) and len(word) > 1 and word[0] == last[0],
        lambda word: lexicon.part_of_speech(word) == lexicon.part_of_speech(last) in ("ns", "nr", "nt", "t", "m"),
    ):
        if found := next(filter(alike, old), None):
            return found
    return None
