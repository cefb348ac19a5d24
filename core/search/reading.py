"""Which first hits are worth a cross-encoder's reading, and what it is given to read."""

import re
from collections.abc import Mapping, Sequence

from core.encoder.cross_encoder import CrossEncoder
from core.search.results import Hit, Result
from core.text import normalise
from core.text.forms import simplify

_FAINT = 0.01
"""Below this confidence a reading seldom changes the verdict."""
_WHOLE = 0.95
_LONGEST_BYTES = 120
"""40 Chinese characters, or about 20 English words."""
_REPEATS = re.compile(rb"(.{12}).*\1", re.DOTALL)
_TABLE_MARKS = re.compile(r"\|(?: *:?-+:? *\|)*")
_EDGE = r"(?:(?<![a-z])|(?![a-z]))"
"""Anywhere but inside a Latin word."""


def is_doubtful(confidence: float, features: Mapping[str, float], threshold: float) -> bool:
    """A confident hit that holds every word is not: a reading hardly ever overturns it."""
    is_plain = confidence >= threshold and features["chunk_words"] >= _WHOLE
    return "cosine" in features and confidence >= _FAINT and not is_plain


def is_readable(question: str) -> bool:
    """The model learnt from short queries. A preamble sinks its score, and repeated text makes any passage relevant."""
    encoded = question.encode(errors="replace")
    return len(encoded) <= _LONGEST_BYTES and not _REPEATS.search(encoded)


def relevance(cross_encoder: CrossEncoder, result: Result, hit: Hit) -> float:
    """Of the answer that would be shown, under its title and headings."""
    names = dict.fromkeys([hit.document.title, *hit.chunk.headings])
    passage = " ".join([*names, *_TABLE_MARKS.sub(" ", hit.answer).split()])
    question = _in_words_of(normalise(passage), result.subject or result.understood, result.synonyms)
    return cross_encoder.relevance(question, passage)


def _in_words_of(passage: str, question: str, synonyms: list[tuple[tuple[str, ...], str]]) -> str:
    """The model knows nothing of the team's synonyms."""
    for words, synonym in sorted(synonyms, key=lambda pair: -len(pair[1])):
        said = _pattern(words)
        if _pattern(normalise(synonym).split()).search(passage) and not said.search(passage):
            question = synonym.join(said.split(simplify(question)))
    return question


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    return re.compile(_EDGE + r"\W?".join(map(re.escape, words)) + _EDGE, re.IGNORECASE)
