"""Mends the typos that pinyin input makes: one character swapped for another of the same sound."""

import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import orjson

from core.search.passages import word_key
from core.search.snapshot import Snapshot, Visible
from core.search.word_lists import Vocabulary
from core.text.lexicon import Lexicon
from core.text.tokens import STOP_WORDS

_WORDS_CHECKED = 40
_MARGIN = 100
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
    lexicon = vocabulary.analyser.lexicon

    def passages(word: str) -> int:
        return int(visible.slots.take(snapshot.postings(word_key(word)).slots).sum())

    found: dict[str, str] = {}
    if sum(map(len, runs)) <= _WORDS_CHECKED:
        for typed, pieces in sorted(_suspects(runs), key=lambda suspect: -len(suspect[0])):
            if not any(set(typed) & set(earlier) for earlier in found) and (
                meant := _meant(typed, pieces, lexicon, passages)
            ):
                found[typed] = meant
    return found


def _suspects(runs: list[list[str]]) -> Iterator[tuple[str, list[str]]]:
    """Neighbours of which one is a lone character. A dictionary word is taken to be meant, however rare."""
    for run in runs:
        for size in (3, 2):
            for pieces in (run[at : at + size] for at in range(len(run) - size + 1)):
                if 1 in map(len, pieces) and len(typed := "".join(pieces)) <= 4 and STOP_WORDS.isdisjoint(pieces):
                    yield typed, pieces


def _meant(typed: str, pieces: list[str], lexicon: Lexicon, passages: Callable[[str], int]) -> str | None:
    """The correction must be likelier, in general Chinese, than the pieces as typed by a wide margin."""
    as_typed = float(max(lexicon.frequency(pieces[0]), 1))
    for piece in pieces[1:]:
        as_typed *= max(lexicon.frequency(piece), 1) / lexicon.total
    least = max(_MARGIN * as_typed, 1)
    sounds = homophones()
    variants = (typed[:at] + other + typed[at + 1 :] for at, own in enumerate(typed) for other in sounds.get(own, ""))
    words = [word for word in variants if lexicon.frequency(word) >= least and word not in STOP_WORDS]
    if not words or passages(typed):
        return None
    count, meant = max((passages(word), word) for word in words)
    return meant if count else None
