"""Cuts normalised text into words, and says under which forms each is found."""

import re
import threading
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import Stemmer

from core.text.forms import normalise

_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_SIGN = rf"[^\W_{_UNSPACED}]"
_SUFFIX = r"(?:(?<=[a-z])\+\+|(?<=(?<![a-z0-9])[a-z])#)"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|((?:(?<![a-z0-9.])\.(?=[a-z]))?{_SIGN}+(?:[._-]{_SIGN}+)*{_SUFFIX}?)")
_PART = re.compile(rf"\d+(?:\.\d+)*|[^\W\d_]+{_SUFFIX}?")
_JOINER = re.compile(r"(?<!\d)[_-]|[_-](?!\d)|^v(?=\d+\.\d)")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_stemmers = threading.local()


def entries(text: str) -> list[str]:
    """The lines of a word list, normalised, without blanks and comments."""
    lines = (line.strip() for line in normalise(text).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _word_list(name: str) -> frozenset[str]:
    lines = (files("core.text") / name).read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


QUESTION_WORDS = _word_list("question_words.txt")
CHAT_WORDS = _word_list("chat_words.txt")
STOP_WORDS = _word_list("stop_words.txt") | QUESTION_WORDS


class Forms(NamedTuple):
    units: tuple[str, ...]
    """The smallest pieces, in order: Chinese characters, or the stems of a token's parts."""
    whole: str
    """The word as written. `HR-0217` and `hr0217` have the same."""
    inner: tuple[str, ...]
    """Shorter dictionary words inside a long Chinese one."""


def is_unspaced(word: str) -> bool:
    return _IS_UNSPACED.match(word) is not None


def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return str(_stemmers.english.stemWord(word))


class Analyser:
    def __init__(self, dictionary: Iterable[str] = ()) -> None:
        from core.text.lexicon import Lexicon

        self.dictionary = frozenset(word for word in dictionary if all(map(is_unspaced, word)))
        self.lexicon: Lexicon = Lexicon(sorted(self.dictionary, key=lambda word: (len(word), word)))

    def runs(self, normalised: str) -> list[list[str]]:
        """Every word, stop words too, grouped into runs that no space or punctuation breaks."""
        return [self.lexicon.cut(run) if run else [token] for run, token in _TOKEN.findall(normalised)]

    def tokens(self, normalised: str) -> list[str]:
        return [word for run in self.runs(normalised) for word in run]

    def units(self, normalised: str) -> tuple[str, ...]:
        """The units of the text, for which no dictionary is needed."""
        found = _TOKEN.findall(normalised)
        return tuple(unit for run, token in found for unit in run or self.forms(token).units)

    def forms(self, word: str) -> Forms:
        if is_unspaced(word):
            inner = (
                word[at : at + size] for size in (2, 3, 4) if size < len(word) for at in range(len(word) - size + 1)
            )
            known = (part for part in inner if self.lexicon.frequency(part) and part not in STOP_WORDS)
            return Forms(tuple(word), word, tuple(known))
        whole = _JOINER.sub("", word)
        parts = _PART.findall(whole if word[0] == "v" and whole[0].isdigit() else word)
        return Forms(tuple(stem(part) for part in parts if part not in STOP_WORDS), whole, ())


@cache
def _plain_analyser() -> Analyser:
    return Analyser()


def words(text: str, *, stop_words: bool = False) -> list[str]:
    """The normalised words in order, without stop words unless asked. `C++` and `HR-0217` stay whole."""
    return [word for word in _plain_analyser().tokens(normalise(text)) if stop_words or word not in STOP_WORDS]
