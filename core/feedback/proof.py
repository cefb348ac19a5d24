"""Decides whether a candidate ranking is better than the current one, on feedback that neither was fitted on."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.feedback.cases import Case, Choice, Layout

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
    """The reciprocal rank of the source that people chose, among those shown for its question; a geometric mean."""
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


def merits(case: Case, ranks: Ranks) -> dict[int, float]:
    """For each chunk that was shown, the logarithm of its reciprocal rank among them."""
    order = {chunk_id: ranks.get(chunk_id, math.inf) for chunk_id in case.shown}
    return {id_: -math.log(sum(other <= rank for other in order.values())) for id_, rank in order.items()}


def prove(cases: Sequence[Case], current: Sequence[Ranks], candidate: Sequence[Ranks]) -> Proof:
    """Certainty is asked of the gain beyond position, which random votes cannot give. The plain gain need only be
    positive: people stop at the first good source, so it understates a ranking that lifts another good one."""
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
    start, after, low, high = np.exp(before + np.array([0, gain, gain - _Z95 * error, gain + _Z95 * error])).tolist()
    return Proof(0, len(cases), 0, start, after, low - start, high - start, objection)


def _objection(rows: Sequence[_Row]) -> str:
    if len({row.case for row in rows}) < FEWEST_QUESTIONS:
        return "too little feedback"
    if sum(row.gain for row in rows) <= 0:
        return "no clear gain"
    gain, error = _mean(rows, [row.beyond_position for row in rows])
    return "" if gain > _Z_BEYOND_POSITION * error else "the gain is no more than position explains"


def _rows(cases: Sequence[Case], current: Sequence[Ranks], candidate: Sequence[Ranks]) -> list[_Row]:
    chosen: defaultdict[Layout, Counter[int]] = defaultdict(Counter)
    for case in cases:
        for choice in case.choices:
            chosen[choice.layout][choice.place] += 1
    rows = []
    for number, case in enumerate(cases):
        before, after = (merits(case, ranks[number]) for ranks in (current, candidate))
        for choice in case.choices:
            gains = [choice.worth(place) * (after[id_] - before[id_]) for place, id_ in enumerate(choice.card)]
            places, worth = chosen[choice.layout], choice.worth(choice.place)
            expected = sum(count * gains[place] for place, count in places.items()) / places.total()
            gain = gains[choice.place]
            rows.append(_Row(number, choice, worth, worth * before[choice.chunk], gain, gain - expected))
    return rows


def _mean(rows: Sequence[_Row], values: Sequence[float]) -> tuple[float, float]:
    """The weighted mean and its standard error. Votes on one question are not independent, so they count together."""
    cases = [row.case for row in rows]
    totals, weights = np.bincount(cases, values), np.bincount(cases, [row.weight for row in rows])
    mean = totals.sum() / weights.sum()
    return float(mean), float(np.linalg.norm(totals - mean * weights) / weights.sum())


def _in_ten(cases: Sequence[Case], rankings: Sequence[Ranks]) -> float:
    return sum(
        choice.weight * (ranks.get(choice.chunk, math.inf) <= 10)
        for case, ranks in zip(cases, rankings, strict=True)
        for choice in case.choices
    )
