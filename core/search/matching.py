"""Finds a question's columns in all the candidates at once, and measures how well each passage matches."""

from typing import NamedTuple

import numpy as np

from core.search.arrays import Floats, Ints
from core.search.candidates import Candidates, saturated
from core.search.model import Model
from core.search.passages import CHUNK_MARK, MARKS, PASSAGE_MARK
from core.search.query import FAMILIES, PAIRS, RARE, SYNONYM_CREDIT, UNITS, WORDS, Query

_TINY = np.float32(1e-6)


class Lexical(NamedTuple):
    features: dict[str, Floats]
    """One value for each passage."""
    chunk_scores: Floats
    sentence_scores: Floats
    """The share of the question that each sentence holds, mostly of what its passage's names lack."""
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
    all_places, all_columns = [places, places[neighbours[pairs > 0]]], [columns, pairs[pairs > 0]]
    exact = sum(map(len, all_places))
    for units, credited in query.alternatives:
        starts = np.flatnonzero(keys[: max(len(keys) - len(units) + 1, 0)] == units[0])
        for offset, unit in enumerate(units[1:], 1):
            starts = starts[keys[starts + offset] == unit]
        all_places.append(starts.repeat(len(credited)))
        all_columns.append(np.tile(np.array(credited, np.intp), len(starts)))
    places = np.concatenate(all_places)
    credits = np.ones(len(places), np.float32)
    credits[exact:] = SYNONYM_CREDIT
    return places, np.concatenate(all_columns), credits


def match(query: Query, candidates: Candidates, mean_length: float, model: Model) -> Lexical:
    """A segment is a name or a sentence."""
    starts = np.flatnonzero(candidates.keys < len(MARKS))
    marks = candidates.keys[starts]
    passage_of = np.cumsum(marks == PASSAGE_MARK) - 1
    chunk_of = np.cumsum(marks == CHUNK_MARK) - 1
    passage_starts = np.flatnonzero(marks == PASSAGE_MARK)
    is_name = marks < CHUNK_MARK
    sizes = np.diff(starts, append=len(candidates.keys))
    count, width = len(passage_starts), len(query.weights)

    places, columns, credits = _occurrences(query, candidates.keys)
    segments = np.arange(len(starts), dtype=np.int32).repeat(sizes).take(places)
    in_name, passages = is_name[segments], passage_of[segments]
    counts = np.bincount((passages + count * in_name) * width + columns, credits, 2 * count * width)
    body, names = counts.astype(np.float32).reshape(2, count, width)
    totals = query.weights.sum(0)
    shares = query.weights / (totals + _TINY)
    if not totals[PAIRS]:
        shares[:, PAIRS] = shares[:, UNITS]
    named, present = np.minimum(names, 1), np.minimum(body + names, 1)
    name_cover = named @ shares

    def cover(groups: Ints, size: int, worth: Floats) -> Floats:
        held = np.zeros((size, width), np.float32)
        held[groups[::-1], columns[::-1]] = worth[::-1]
        return held @ shares

    beyond_names = credits * (1 - named[passages, columns])
    sentence_cover = cover(segments, len(starts), beyond_names)
    chunk_count = int(candidates.chunk_counts.sum())
    chunk_cover = cover(np.where(in_name, chunk_count, chunk_of[segments]), chunk_count + 1, beyond_names)[:-1]
    first_chunks = candidates.chunk_offsets
    bm25 = saturated(body, names, (candidates.lengths / mean_length).astype(np.float32)[:, None], model)
    tables = {
        "bm25": bm25 @ shares,
        "cover": present @ shares,
        "chunk": name_cover + np.maximum.reduceat(chunk_cover, first_chunks),
        "sentence": name_cover + np.maximum.reduceat(sentence_cover, passage_starts),
        "name": name_cover,
    }
    features = {f"{kind}_{name}": table[:, at] for kind, table in tables.items() for at, name in enumerate(FAMILIES)}
    # What few candidates hold tells them apart, whatever its frequency in the library.
    telling = shares.sum(1) * np.log((count + 1) / (present.sum(0) + 0.5))
    features["telling"] = present @ telling / (telling.sum() + _TINY)
    matched = np.bincount(segments, credits * (columns < len(query.keys)), len(starts)) / np.maximum(sizes - 1, 1)
    features["name_matched"] = np.minimum(np.maximum.reduceat(matched * is_name, passage_starts), 1)
    features["length"] = np.log((candidates.lengths + 10) / (mean_length + 10)).clip(-2, 2) / 2
    features["keyword"] = tables["bm25"][:, WORDS] * totals[WORDS] + 0.25 * tables["bm25"][:, UNITS] * totals[UNITS]
    features["evidence"] = np.log1p(tables["cover"][:, RARE] * totals[RARE]) / 3
    features["lacking"] = ((1 - present) * query.weights[:, RARE]).max(1) / 8
    features["opening"] = (name_cover + sentence_cover[np.flatnonzero(marks == CHUNK_MARK)[first_chunks]]).mean(1)
    sentence_scores = (sentence_cover + 0.2 * cover(segments, len(starts), credits)).mean(1)
    chunk_starts = np.flatnonzero(marks == CHUNK_MARK)
    return Lexical(features, chunk_cover.mean(1), sentence_scores, chunk_starts, present[:, list(query.codes.values())])
