"""Finds a question's columns in all the candidates at once, and measures how well each passage matches."""

from typing import NamedTuple

import numpy as np

from core.search.arrays import Floats, Ints
from core.search.candidates import Candidates, saturated
from core.search.model import Model
from core.search.passages import CHUNK_MARK, ECHO, MARKS, PASSAGE_MARK, is_character
from core.search.query import FAMILIES, PAIRS, SYNONYM_CREDIT, UNIT_WEIGHT, UNITS, WORDS, Query

_TINY = np.float32(1e-6)
_ECHO_CREDIT = np.float32(0.2)
_OUTER_NAME_CREDIT = 0.5


class Lexical(NamedTuple):
    features: dict[str, Floats]
    """One value for each passage."""
    chunk_scores: Floats
    sentence_scores: Floats
    """The share of the question that each sentence holds, beyond what its passage's names do."""
    chunk_starts: Ints
    """Each chunk's first sentence."""
    codes: Floats
    """Whether each passage holds each of the question's codes."""


def _occurrences(query: Query, keys: Ints) -> tuple[Ints, Ints, Floats]:
    """Where in the stream each column occurs, and for how much."""
    low_bits = np.zeros(1 << 16, bool)
    low_bits[query.keys & 0xFFFF] = True
    places = np.flatnonzero(low_bits.take(keys.view("<u2")[::2]))
    found = keys[places]
    columns = query.keys.searchsorted(found)
    is_real = query.keys.take(columns, mode="clip") == found if len(places) else places.astype(bool)
    places, columns = places[is_real], columns[is_real]
    neighbours = np.flatnonzero(places[1:] - places[:-1] == 1)
    pairs = query.pair_columns[columns[neighbours], columns[neighbours + 1]]
    all_places = [places, places[neighbours[pairs > 0]]]
    all_columns: list[Ints] = [columns, pairs[pairs > 0]]
    exact = sum(map(len, all_places))
    for units, credited, *_ in query.alternatives:
        starts = np.flatnonzero(keys[: max(len(keys) - len(units) + 1, 0)] == units[0])
        for offset, unit in enumerate(units[1:], 1):
            starts = starts[keys[starts + offset] == unit]
        all_places.append(starts.repeat(len(credited)))
        all_columns.append(np.tile(np.array(credited, np.intp), len(starts)))
    places = np.concatenate(all_places)
    credits = np.ones(len(places), np.float32)
    credits[exact:] = SYNONYM_CREDIT
    return places, np.concatenate(all_columns, dtype=np.intp), credits


class _Segments:
    """The names and sentences in the candidates' stream."""

    def __init__(self, keys: Ints) -> None:
        self.starts = starts = np.flatnonzero(keys < len(MARKS))
        marks = keys[starts]
        self.count = len(starts)
        self.sizes = np.append(starts[1:], len(keys)) - starts
        self.is_name = marks < CHUNK_MARK
        self.credit = np.where(keys.take(starts + 1, mode="clip") == ECHO, _ECHO_CREDIT, np.float32(1))
        self.passage, self.chunk = (np.cumsum(marks == mark) - 1 for mark in (PASSAGE_MARK, CHUNK_MARK))
        self.passage_starts, self.chunk_starts = (np.flatnonzero(marks == mark) for mark in (PASSAGE_MARK, CHUNK_MARK))
        self.by_place = np.arange(self.count, dtype=np.int32).repeat(self.sizes)


def match(query: Query, candidates: Candidates, mean_length: float, model: Model) -> Lexical:
    segments = _Segments(candidates.keys)
    places, columns, credits = _occurrences(query, candidates.keys)
    segment = segments.by_place.take(places).astype(np.intp)
    credits *= segments.credit[segment]
    in_name, passage = segments.is_name[segment], segments.passage[segment]
    count, width, chunks = len(candidates.lengths), len(query.weights), len(segments.chunk_starts)

    cell = passage * width + columns
    counts = np.bincount(cell + in_name * (count * width), credits, 2 * count * width)
    body, names = counts.astype(np.float32).reshape(2, count, width)
    named, present = np.minimum(names, 1), np.minimum(body + names, 1)
    beyond_names = credits * (1 - named.take(cell))
    totals = query.weights.sum(0)
    shares = query.weights / (totals + _TINY)
    if not totals[PAIRS]:
        shares[:, PAIRS] = shares[:, UNITS]

    def cover(group: Ints, groups: int, worth: Floats) -> Floats:
        """The share of the question in each group. Written in reverse, so a word overwrites its synonym."""
        held = np.zeros(groups * width, np.float32)
        held[(group * width + columns)[::-1]] = worth[::-1]
        return np.asarray(held.reshape(groups, width) @ shares)

    by_name, by_sentence = named @ shares, cover(segment, segments.count, beyond_names)
    by_chunk = cover(np.where(in_name, chunks, segments.chunk[segment]), chunks + 1, beyond_names)[:-1]
    tables = {
        "bm25": saturated(body, names, (candidates.lengths / mean_length).astype(np.float32)[:, None], model) @ shares,
        "cover": present @ shares,
        "chunk": by_name + np.maximum.reduceat(by_chunk, candidates.chunk_offsets),
        "sentence": by_name + np.maximum.reduceat(by_sentence, segments.passage_starts),
    }
    features = {f"{kind}_{name}": table[:, at] for kind, table in tables.items() for at, name in enumerate(FAMILIES)}
    # What few candidates hold tells them apart, whatever its frequency in the library.
    telling = shares.sum(1) * np.log((count + 1) / (present.sum(0) + 0.5))
    matched = np.bincount(segment, credits * (in_name & (columns < len(query.keys))), segments.count).astype(np.float32)
    matched[:-1][segments.is_name[1:]] *= _OUTER_NAME_CREDIT
    name_matched = np.maximum.reduceat(matched / np.maximum(segments.sizes - 1, 1), segments.passage_starts)
    characters = np.add.reduceat(
        is_character(candidates.keys), segments.starts[segments.passage_starts], dtype=np.int32
    )
    features |= {
        "owner_missing": 1 - present[:, query.owner].max(1, initial=not query.owner),
        "foreign": ((20 * characters > candidates.lengths) != query.is_unspaced).astype(np.float32),
        "keyword": tables["bm25"][:, WORDS] * totals[WORDS] + tables["bm25"][:, UNITS] * (UNIT_WEIGHT * totals[UNITS]),
        "telling": present @ telling / (telling.sum() + _TINY),
        "name_words": by_name[:, WORDS],
        "name_fit": np.minimum(name_matched, 1) * by_name[:, UNITS],
        "length": np.log((candidates.lengths + 10) / (mean_length + 10)) / 2,
    }
    evenly = np.full(len(FAMILIES), 1 / len(FAMILIES), np.float32)
    codes = present[:, list(query.codes.values())]
    return Lexical(features, by_chunk @ evenly, by_sentence @ evenly, segments.chunk_starts, codes)
