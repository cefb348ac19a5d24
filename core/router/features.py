"""A message as character and word n-grams."""

import re
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from core.text import normalise, words

_UNIT = re.compile(r"[a-z]+|\d+|[^\W_]|[?\U0001f300-\U0001faff]")
_LINK = re.compile(r"https?://([\w.-]*)[!-~]*", re.ASCII)
_LONGEST_WORD = 24


def units(text: str) -> list[str]:
    """Chinese characters, Latin words, numbers, question marks and emoji, in order."""
    return _UNIT.findall(normalise(text))


def shingles(text: str) -> frozenset[str]:
    """Units and their pairs, for telling whether two messages are nearly the same."""
    parts = [unit for unit in units(text) if unit != "?"]
    return frozenset([*parts, *map(" ".join, pairwise(parts))])


def grams(text: str) -> set[str]:
    text = _LINK.sub(r" http \1 ", text)
    parts = ["0" if unit.isdigit() else unit for unit in units(text) if unit != "?"]
    found = {*parts, *map(" ".join, pairwise(["^", *parts, "$"]))}
    for word in (f"<{part[:_LONGEST_WORD]}>" for part in parts if len(part) > 2):
        found.update(f"#{word[at : at + size]}" for size in (3, 4) for at in range(len(word) - size + 1))
    if not text.isascii():
        found.update(f"={word}" for word in words(text, stop_words=True) if len(word) > 1 and not word.isascii())
    return found


def gram_ids(text: str) -> NDArray[np.uint32]:
    """Hashed, so that a head needs no vocabulary to load."""
    return np.array(sorted({crc32(gram.encode()) for gram in grams(text)}), np.uint32)
