"""Mends the typos that pinyin input makes: one character swapped for another of the same sound."""

import math
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import orjson

from core.search.passages import word_key
from core.search.snapshot import Snapshot, Visible
from core.search.word_lists import Vocabulary
from core.text.tokens import STOP_WORDS

_WORDS_CHECKED = 40
_MARGIN = 100
_GRAMMAR = STOP_WORDS.union("不没别未无非")
_TONELESS = dict.fromkeys(map(ord, "\u0300\u0301\u0304\u030c"))


@cache
def homophones() -> dict[str, str]:
    """For each of the 6,763 characters in everyday use, all that share its chief reading, whatever the tone."""
    # Importing pypinyin would also load its phrases, which takes longer than a search.
    spec = find_spec("pypinyin")
    assert spec and spec.origin
    readings = orjson.loads(Path(spec.origin).with_name("pinyin_dict.json").read_bytes())
    codes = bytes(byte for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF) for byte in (row, cell))
    by_sound: dict[str, str] = {}
    for character in codes.decode("gbk", errors="ignore"):
        if reading := readings.get(str(ord(character))):
            sound = unicodedata.normalize("NFD", reading.partition(",")[0]).translate(_TONELESS)
            by_sound[sound] = by_sound.get(sound, "") + character
    return {character: group for group in by_sound.values() for character in group}


def corrections(runs: list[list[str]], vocabulary: Vocabulary, snapshot: Snapshot, visible: Visible) -> dict[str, str]:
    """What no visible passage has, mapped to a word of the same sound that some do."""

    def passages(word: str) -> int:
        return int(np.count_nonzero(visible.slots.take(snapshot.postings(word_key(word)).slots)))

    found: dict[str, str] = {}
    for pieces in _suspects(runs) if sum(map(len, runs)) <= _WORDS_CHECKED else ():
        typed = "".join(pieces)
        if set(typed).isdisjoint("".join(found)) and not passages(typed):
            count, meant = max(((passages(word), word) for word in _alike(pieces, vocabulary)), default=(0, ""))
            if count:
                found[typed] = meant
    return found


def _suspects(runs: list[list[str]]) -> Iterator[list[str]]:
    """Neighbours of which one is a lone character. A dictionary word is taken to be meant, however rare."""
    for size in (3, 2):
        for pieces in (run[at : at + size] for run in runs for at in range(len(run) - size + 1)):
            if 1 in map(len, pieces) and sum(map(len, pieces)) <= 4 and _GRAMMAR.isdisjoint(pieces):
                yield pieces


def _alike(pieces: list[str], vocabulary: Vocabulary) -> list[str]:
    """Words of the same sound: the team's own, or those far likelier in general Chinese than the pieces as typed."""
    lexicon, typed, sounds = vocabulary.analyser.lexicon, "".join(pieces), homophones()
    as_typed = lexicon.total * math.prod(max(lexicon.frequency(piece), 1) / lexicon.total for piece in pieces)
    variants = [typed[:at] + other + typed[at + 1 :] for at, own in enumerate(typed) for other in sounds.get(own, "")]
    return [
        word
        for word in lexicon.known(variants)
        if word in vocabulary.analyser.dictionary
        or (lexicon.frequency(word) >= _MARGIN * as_typed and word not in STOP_WORDS)
    ]
