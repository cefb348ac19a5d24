"""A passage is what gets ranked: neighbouring chunks of one section, with their text as a stream of 32-bit keys.

The stream holds the passage's names (title, aliases, headings), then its sentences. Each of these starts with a mark,
lists its units in order, and ends with its words.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from core.priority import give_way
from core.search.arrays import Ints, Mask
from core.store.library import Chunk, StoredDocument
from core.text import normalise, sentences
from core.text.tokens import STOP_WORDS, Analyser, is_unspaced

CHUNKS_PER_PASSAGE = 8
NAME_CHARS = 300
PASSAGE_MARK, NAME_MARK, CHUNK_MARK, SENTENCE_MARK = MARKS = range(4)

ECHO = len(MARKS)
"""Follows the mark of a sentence that names a subject and says nothing of it, as in a list of questions."""

_ITEM = re.compile(r"[-*+] |\d+[.、]")
_LINK_TARGET = re.compile(r"\]\([^\s)]{1,500}\)")


class Passage(NamedTuple):
    first_chunk: int
    chunks: int
    name_length: int
    """How many of the keys belong to the names."""
    keys: bytes


def unit_key(unit: str) -> int:
    return ord(unit) if is_unspaced(unit) else zlib.crc32(unit.encode()) | 0x80000000


def is_character(keys: Ints) -> Mask:
    """Which keys are characters of Chinese, or of another script without spaces."""
    return (keys > ECHO) & (keys < 0x40000000)


def word_key(word: str) -> int:
    """A word of one Chinese character is the same as that unit."""
    if len(word) == 1 and is_unspaced(word):
        return ord(word)
    return zlib.crc32(word.encode()) & 0x7FFFFFFF | 0x40000000


def loose_pairs(run: list[str]) -> list[str]:
    """Neighbouring characters that the dictionary left single: they may be a word it lacks."""
    return [a + b for a, b in pairwise(run) if len(a) == len(b) == 1 and not (a in STOP_WORDS or b in STOP_WORDS)]


class PassageMaker:
    def __init__(self, analyser: Analyser) -> None:
        self._analyser = analyser
        self._word_keys = lru_cache(50_000)(self._keys_of_word)
        self._name_keys = lru_cache(100)(self._keys_of_sentence)

    def passages(self, document: StoredDocument, chunks: Sequence[Chunk]) -> Iterator[Passage]:
        """The chunks are the document's, in order. A long section is cut into even parts."""
        for _, grouped in groupby(chunks, lambda chunk: chunk.section):
            section = list(grouped)
            parts = -(-len(section) // CHUNKS_PER_PASSAGE)
            for start, end in pairwise(len(section) * part // parts for part in range(parts + 1)):
                yield self.passage(document, section[start:end])

    def passage(self, document: StoredDocument, chunks: Sequence[Chunk]) -> Passage:
        keys: list[int] = []
        for name in dict.fromkeys([document.title, *document.aliases[:20], *chunks[0].headings]):
            keys += [NAME_MARK if keys else PASSAGE_MARK, *self._name_keys(name[:NAME_CHARS])]
        name_length = len(keys)
        texts = [sentences(chunk.text) or [""] for chunk in chunks]
        echoes = _echoes([sentence for text in texts for sentence in text])
        for text in texts:
            for number, sentence in enumerate(text):
                keys.append(SENTENCE_MARK if number else CHUNK_MARK)
                keys += [ECHO] * next(echoes) + self._keys_of_sentence(sentence)
        return Passage(chunks[0].id, len(chunks), name_length, np.array(keys, "<u4").tobytes())

    def _keys_of_sentence(self, sentence: str) -> list[int]:
        give_way()
        units: list[int] = []
        words: list[int] = []
        for run in self._analyser.runs(normalise(_LINK_TARGET.sub("]", sentence))):
            for word in run:
                its_units, its_words = self._word_keys(word)
                units += its_units
                words += its_words
            if len(run) > 1:
                words += map(word_key, loose_pairs(run))
        return units + words

    def _keys_of_word(self, word: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """English stop words keep their exact form, for the sake of `IT` and `NOT`."""
        forms = self._analyser.forms(word)
        is_listed = not is_unspaced(word) or (len(word) > 1 and word not in STOP_WORDS)
        words = (forms.whole, *forms.inner) if is_listed else ()
        return tuple(map(unit_key, forms.units)), tuple(map(word_key, words))


def _echoes(texts: list[str]) -> Iterator[bool]:
    """Which sentences are in a list of three or more questions with no answers between."""
    for asks, grouped in groupby(texts, lambda text: text.rstrip("*").endswith(("?", "？"))):
        run = list(grouped)
        is_list = asks and len(run) >= 3 and any(map(_ITEM.match, run[1:]))
        yield from [is_list] * len(run)


def term_counts(keys: bytes, name_length: int) -> np.ndarray:
    """One row for each distinct key: the key, and how often it is in the body and in the names."""
    give_way()
    stream = np.frombuffer(keys, "<u4")
    distinct, which = np.unique(stream, return_inverse=True)
    counts = np.empty(len(distinct), TERM)
    counts["key"] = distinct
    counts["body"] = np.bincount(which[name_length:], minlength=len(distinct)).clip(max=255)
    counts["names"] = np.bincount(which[:name_length], minlength=len(distinct)).clip(max=255)
    return counts.compress(distinct > ECHO)


TERM = np.dtype([("key", ">u4"), ("body", "u1"), ("names", "u1")])
