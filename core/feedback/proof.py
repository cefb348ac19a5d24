"""Decides whether a candidate ranking is better than the current one, on feedback that neither was fitted on."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.feedback.cases import Case, Choice

FEWEST_QUESTIONS = 20
_Z95 = 1.96
_Z_BEYOND_POSITION = 2.6
"""Stricter, because a weekly test gets many tries at being lucky."""
_KEPT_IN_TEN = 0.9

Ranks = Mapping[int, int]
"""From 1, by chunk id. A chunk that was not found is absent."""


@dataclass(frozen=True)
class Proof:
    questions: int = 0
    held_out: int = 0
    people: int = 0
    before: float = 0.0
    after: float = 0.0
    """The mean reciprocal rank of the source that people chose, among those on their card."""
    low: float = 0.0
    high: float = 0.0
    """The 95% interval of the gain."""
    objection: str = ""
    """Why the candidate is not proven; empty if it is."""


class _Row(NamedTuple):
    case: int
    choice: Choice
    weight: float
    before: float
    gain: float
    beyond_position: float
    """The gain, less what people who choose by place alone would have given."""


def reciprocal_ranks(card: Sequence[int], ranks: Ranks) -> list[float]:
    order = [ranks.get(chunk_id, math.inf) for chunk_id in card]
    return [1 / sum(other <= rank for other in order) for rank in order]


def prove(cases: Sequence[Case], current: Sequence[Ranks], candidate: Sequence[Ranks]) -> Proof:
    """Random votes favour any ranking that lifts later places, so the gain must also go beyond position."""
    rows = _rows(cases, current, candidate)
    weight = sum(row.weight for row in rows)
    before = sum(row.before for row in rows) / weight
    gain, error = _mean(rows, [row.gain for row in rows])
    voters = Counter(row.choice.person for row in rows if not row.choice.by_admin)
    objection = _objection(rows)
    if not objection and any(_objection([row for row in rows if row.choice.person != voter]) for voter in voters):
        objection = "the gain rests on one person"
    if not objection and _in_ten(cases, candidate) < _KEPT_IN_TEN * _in_ten(cases, current):
        objection = "it loses confirmed answers from the first ten hits"
    interval = gain - _Z95 * error, gain + _Z95 * error
    return Proof(0, len(cases), 0, before, before + gain, *interval, objection)


def _objection(rows: Sequence[_Row]) -> str:
    if len({row.case for row in rows}) < FEWEST_QUESTIONS:
        return "too little feedback"
    gain, error = _mean(rows, [row.gain for row in rows])
    if gain <= _Z95 * error:
        return "no clear gain"
    gain, error = _mean(rows, [row.beyond_position for row in rows])
    return "" if gain > _Z_BEYOND_POSITION * error else "the gain is no more than position explains"


def _rows(cases: Sequence[Case], current: Sequence[Ranks], candidate: Sequence[Ranks]) -> list[_Row]:
    chosen: defaultdict[object, Counter[int]] = defaultdict(Counter)
    for case in cases:
        for choice in case.choices:
            chosen[choice.layout][choice.place] += 1
    rows = []
    for number, case in enumerate(cases):
        for choice in case.choices:
            before, after = (reciprocal_ranks(choice.card, ranks[number]) for ranks in (current, candidate))
            gains = [choice.worth(place) * (after[place] - before[place]) for place in range(len(choice.card))]
            places, worth = chosen[choice.layout], choice.worth(choice.place)
            expected = sum(count * gains[place] for place, count in places.items()) / places.total()
            gain = gains[choice.place]
            rows.append(_Row(number, choice, worth, worth * before[choice.place], gain, gain - expected))
    return rows


def _mean(rows: Sequence[_Row], values: Sequence[float]) -> tuple[float, float]:
    """The weighted mean and its standard error. Votes on one question are not independent, so they count together."""
    cases = [row.case for row in rows]
    totals, weights = np.bincount(cases, values), np.bincount(cases, [row.weight for row in rows])
    mean = totals.sum() / weights.sum()
    return float(mean), float(np.linalg.norm(totals - mean * weights) / weights.sum())


def _in_ten(cases: Sequence[Case], rankings: Sequence[Ranks]) -> float:
    return sum(
        choice.weight * (ranks.get(choice.card[choice.place], math.inf) <= 10)
        for case, ranks in zip(cases, rankings, strict=True)
        for choice in case.choices
    )
