"""jieba, with its dictionary read one initial character at a time, so that a single search starts at once."""

import threading
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import jieba
import numpy as np

from core.priority import give_way

TOTAL_FREQUENCY = 60_101_967
"""The sum of the counts in jieba's dictionary."""


@cache
def _dictionary() -> tuple[bytes, dict[bytes, list[slice]]]:
    """The file, and where the runs of lines with each initial lie in it. A Chinese character is three bytes."""
    data = (files("jieba") / "dict.txt").read_bytes()
    codes = np.frombuffer(data, np.uint8)
    starts = np.append(0, np.flatnonzero(codes[:-1] == ord("\n")) + 1)
    changed = np.logical_or.reduce([np.diff(codes[starts + offset]) != 0 for offset in range(3)])
    bounds = [0, *starts[1:][changed].tolist(), len(data)]
    runs: dict[bytes, list[slice]] = {}
    for run in map(slice, bounds, bounds[1:], strict=False):
        runs.setdefault(data[run.start : run.start + 3], []).append(run)
    return data, runs


class Lexicon:
    """Cuts runs of Chinese characters into words, and knows how common each word is."""

    total = TOTAL_FREQUENCY

    def __init__(self, extra_words: Iterable[str] = ()) -> None:
        self._jieba = jieba.Tokenizer()
        self._jieba.total, self._jieba.initialized = TOTAL_FREQUENCY, True
        self._counts: dict[str, int] = self._jieba.FREQ
        self._loaded: set[str] = set()
        self._lock = threading.Lock()
        for word in extra_words:
            self.load(word)
            self._add(word, self._jieba.suggest_freq(word))

    def cut(self, run: str) -> list[str]:
        """Guessing at unknown words is off: a guess depends on its context, so index and query would disagree."""
        self.load(run)
        return list(self._jieba.cut(run, HMM=False))

    def frequency(self, word: str) -> int:
        """Occurrences among `TOTAL_FREQUENCY` words of general Chinese; 0 for what is no word."""
        if word[0] not in self._loaded:
            self.load(word[0])
        return self._counts.get(word, 0)

    def known(self, words: list[str]) -> list[str]:
        self.load({word[0] for word in words})
        return list(filter(self._counts.get, words))

    def part_of_speech(self, word: str) -> str:
        return next((tag for entry, _, tag in self._entries(word[0]) if entry == word), "")

    def load(self, initials: Iterable[str]) -> None:
        if self._loaded.issuperset(initials):
            return
        for initial in set(initials) - self._loaded:
            give_way()
            with self._lock:
                for word, count, _ in () if initial in self._loaded else self._entries(initial):
                    self._add(word, int(count))
                self._loaded.add(initial)

    def _add(self, word: str, count: int) -> None:
        for end in range(1, len(word)):
            self._counts.setdefault(word[:end], 0)
        self._counts[word] = count

    @staticmethod
    def _entries(initial: str) -> list[list[str]]:
        data, runs = _dictionary()
        return [line.split() for run in runs.get(initial.encode(), ()) for line in data[run].decode().splitlines()]
