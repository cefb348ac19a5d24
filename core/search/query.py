"""What a question asks for, as weighted keys, and how rare each is in the index."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from core.search.passages import loose_pairs, unit_key, word_key
from core.search.snapshot import Postings, Snapshot
from core.search.word_lists import Vocabulary
from core.text.forms import simplify
from core.text.lexicon import TOTAL_FREQUENCY
from core.text.tokens import CHAT_WORDS, QUESTION_WORDS, STOP_WORDS, Forms, is_unspaced

FAMILIES = ("words", "units", "pairs", "rare")
"""Four ways to weigh what a passage matches: by words, by units, by pairs of units, and by words' general rarity."""
WORDS, UNITS, PAIRS, RARE = range(len(FAMILIES))
CORE_WORDS = 32
SYNONYM_CREDIT = 0.85
UNIT_WEIGHT = 0.25
"""What characters count for in BM25, beside words."""
_CHARS_READ = 2000
_ALTERNATIVES_AT_MOST = 16
_PRIOR_PASSAGES = 30
"""A small library says little about how common a word is, so general usage counts as this many passages."""
_WORDS_PER_PASSAGE = 100
_LATIN_FREQUENCY = 3000
_GENERIC = 20_000
"""Words as common as 公司 say little about what is meant."""
_CODE = re.compile(r"[a-z].*\d|\d.*[a-z]|[_+#]|^\.|\d\.\d+\.\d")
_AMOUNT = re.compile(r"[\d一二两三四五六七八九十百千万半]个?[块元天年月日周次岁人]")
_CAPITALS = re.compile(r"(?<![A-Za-z])[A-Z]{2,}(?![A-Za-z])")


class Word(NamedTuple):
    text: str
    forms: Forms
    weight: float
    """0 for a stop word."""


class Alternative(NamedTuple):
    """A synonym: where its units stand in a row, the question's own columns are credited."""

    units: list[int]
    columns: list[int]
    said: tuple[str, ...]
    """The question's words that it stands for."""
    text: str


class Runs(NamedTuple):
    question: str
    runs: list[list[str]]
    ignored: frozenset[str]


def question_runs(question: str, vocabulary: Vocabulary) -> Runs:
    """The question's words, and those among them to ignore. `IT` in capitals is no stop word."""
    half = _CHARS_READ // 2
    text = simplify(question if len(question) <= _CHARS_READ else f"{question[:half]} {question[-half:]}")
    runs = vocabulary.analyser.runs(text.casefold())
    ignored = STOP_WORDS.intersection(word for run in runs for word in run)
    if not (text.isupper() and text.isascii() and " " in text):
        ignored -= {word.lower() for word in _CAPITALS.findall(text)}
    return Runs(question, runs, ignored)


class Query:
    """A column is one thing to look for: the keys in ascending order, then the pairs of units."""

    def __init__(self, question: Runs, vocabulary: Vocabulary, snapshot: Snapshot, focus: frozenset[str]) -> None:
        """`focus` holds the words that a follow-up added. They count triple, to outweigh an old subject of two."""
        self._vocabulary, self._snapshot = vocabulary, snapshot
        self.postings: dict[int, Postings] = {}
        self._idf: dict[int, float] = {}
        self.text, runs, ignored = question
        tokens = [word for run in runs for word in run]
        core = self._core([word for word in tokens if word not in ignored])
        self.has_subject = self._names_something(core - CHAT_WORDS)
        self.is_unspaced = any(map(is_unspaced, tokens))
        core = core or set(tokens[:CORE_WORDS])
        forms = vocabulary.analyser.forms
        self.words = [Word(word, forms(word), (word in core) * (1 + 2 * (word in focus))) for word in tokens]
        self._weights: dict[tuple[int, ...], list[float]] = {}
        self.terms: dict[int, float] = {}
        """What each key adds to the BM25 that finds candidates."""
        self._add_words(pair for run in runs for pair in loose_pairs(run) if core.issuperset(pair))
        self._add_units(keep_stop_words=len(tokens) <= 2 * CORE_WORDS)
        self._arrange()

    def _core(self, content: list[str]) -> set[str]:
        """Of a long question, the rarest words that the index has."""
        distinct = list(dict.fromkeys(content))
        if len(distinct) > CORE_WORDS:
            rarity = {word: self._rarity_if_indexed(word) * content.count(word) ** 0.5 for word in distinct}
            distinct = sorted(distinct, key=rarity.__getitem__, reverse=True)[:CORE_WORDS]
        return set(distinct)

    def _names_something(self, words: set[str]) -> bool:
        """One common character, as in 怎么写, does not."""
        return len(words) > 1 or any(len(word) > 1 or self._general_frequency(word) < _GENERIC for word in words)

    def _rarity_if_indexed(self, word: str) -> float:
        text, key, _ = next(_word_terms(word, self._vocabulary.analyser.forms(word)))
        return self._rarity(key, text) * bool(len(self.postings[key].slots))

    def _rarity(self, key: int, text: str) -> float:
        """Inverse document frequency."""
        if key not in self._idf:
            postings = self.postings[key] = self._snapshot.postings(key)
            expected = 1 - math.exp(-_WORDS_PER_PASSAGE * self._general_frequency(text) / TOTAL_FREQUENCY)
            holding = self._snapshot.frequency(key, postings) + _PRIOR_PASSAGES * expected
            self._idf[key] = math.log((self._snapshot.size + _PRIOR_PASSAGES + 1) / (holding + 0.5))
        return self._idf[key]

    def _general_frequency(self, text: str) -> int:
        if not is_unspaced(text):
            return _LATIN_FREQUENCY
        return self._vocabulary.analyser.lexicon.frequency(text) * (3 if len(text) == 1 else 1)

    def _weigh(self, column: tuple[int, ...], family: int, weight: float) -> None:
        weights = self._weights.setdefault(column, [0.0] * len(FAMILIES))
        weights[family] = max(weights[family], weight) + 0.3 * min(weights[family], weight)

    def _add_words(self, pairs: Iterator[str]) -> None:
        terms = [
            (text, key, share * word.weight)
            for word in self.words
            if word.weight
            for text, key, share in _word_terms(word.text, word.forms)
        ]
        terms += [(pair, word_key(pair), 0.6) for pair in pairs if self._rarity_if_indexed(pair)]
        for text, key, weight in terms:
            self._weigh((key,), WORDS, weight * self._rarity(key, text))
            general = math.log(TOTAL_FREQUENCY / _WORDS_PER_PASSAGE / (self._general_frequency(text) + 100))
            self._weigh((key,), RARE, weight * max(general, 0.5))

    def _add_units(self, keep_stop_words: bool) -> None:
        """A Chinese stop word may be part of a name that the dictionary lacks, so its characters count a little."""
        row: list[tuple[int, float] | None] = []
        for word in self.words:
            weight = word.weight or 0.3 * (keep_stop_words and word.text not in QUESTION_WORDS)
            for unit in word.forms.units:
                key = unit_key(unit)
                row.append((key, weight * self._rarity(key, unit)) if weight else None)
        for key, weight in filter(None, row):
            self._weigh((key,), UNITS, weight)
        for first, second in pairwise(row):
            if first and second:
                self._weigh((first[0], second[0]), PAIRS, (first[1] + second[1]) / 2)

    def _arrange(self) -> None:
        columns = sorted(self._weights, key=lambda column: (len(column), column))
        self._number = number = {column: at for at, column in enumerate(columns)}
        self.keys = np.array([column[0] for column in columns if len(column) == 1], np.uint32)
        self.weights = np.array([self._weights[column] for column in columns], np.float32).reshape(-1, len(FAMILIES))
        self.pair_columns = np.zeros((len(self.keys),) * 2, np.int16)
        """The column of two keys in a row, or 0."""
        for at, (first, second) in enumerate(columns[len(self.keys) :], len(self.keys)):
            self.pair_columns[number[first,], number[second,]] = at
        for column in columns[: len(self.keys)]:
            weights = self._weights[column]
            self.terms[column[0]] = weights[WORDS] or UNIT_WEIGHT * weights[UNITS]
        codes = {word.forms.whole for word in self.words if word.weight and _CODE.search(word.text)}
        self.codes = {code: number[word_key(code),] for code in codes}
        self.owner = self._columns_of(self._owner())
        self.alternatives = list(self._synonyms())[:_ALTERNATIVES_AT_MOST]

    def _owner(self) -> list[Word]:
        """The words before the first 的, which say whose thing is asked about; none if vague or an amount."""
        end = next((at for at, word in enumerate(self.words) if word.text == "的"), 0)
        owner = list(takewhile(lambda word: word.weight, self.words[:end][::-1]))[::-1]
        is_specific = any(len(word.text) > 1 and self._general_frequency(word.text) < _GENERIC for word in owner)
        return owner if is_specific and not _AMOUNT.search("".join(word.text for word in owner)) else []

    def _synonyms(self) -> Iterator[Alternative]:
        analyser = self._vocabulary.analyser
        for start, first in enumerate(self.words):
            phrase: tuple[str, ...] = ()
            for end in range(start, min(start + self._vocabulary.longest_synonym, len(self.words))):
                phrase += self.words[end].forms.units
                has_edges = first.forms.units and self.words[end].forms.units
                if has_edges and phrase in self._vocabulary.synonyms:
                    columns = self._columns_of(self.words[start : end + 1])
                    for synonym in self._vocabulary.synonyms[phrase] if columns else ():
                        if self._add_synonym_terms(synonym):
                            said = tuple(word.text for word in self.words[start : end + 1])
                            yield Alternative(list(map(unit_key, analyser.units(synonym))), columns, said, synonym)

    def _add_synonym_terms(self, synonym: str) -> bool:
        """Let the synonym find candidates too, if the index has all its words."""
        analyser = self._vocabulary.analyser
        words = [word for word in analyser.tokens(synonym) if word not in STOP_WORDS]
        if not all(map(self._rarity_if_indexed, words)):
            return False
        for word in words:
            _, key, _ = next(_word_terms(word, analyser.forms(word)))
            self.terms.setdefault(key, SYNONYM_CREDIT * self._idf[key] / len(words))
        return True

    def _columns_of(self, words: list[Word]) -> list[int]:
        units = [unit_key(unit) for word in words for unit in word.forms.units]
        keys = [key for word in words for _, key, _ in _word_terms(word.text, word.forms)]
        keys += map(word_key, loose_pairs([word.text for word in words]))
        columns = {*zip([*keys, *units]), *pairwise(units)}
        return [self._number[column] for column in columns if column in self._number]


def _word_terms(word: str, forms: Forms) -> Iterator[tuple[str, int, float]]:
    """The terms that stand for a word, the chief one first, each with its key and its share of the weight."""
    whole = forms.whole, word_key(forms.whole)
    if is_unspaced(word):
        yield *whole, 0.6 if len(word) == 1 else 0.7 if forms.inner else 1.0
        yield from ((inner, word_key(inner), 0.4) for inner in forms.inner)
    elif not forms.units or _CODE.search(word):
        yield *whole, 1.0
        yield from ((unit, unit_key(unit), 0.3) for unit in forms.units)
    else:
        yield from ((unit, unit_key(unit), 0.75) for unit in forms.units)
        yield *whole, 0.25
