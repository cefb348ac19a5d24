"""Notices voters who agree with the others no more often than chance would have it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import permutations

from core.feedback.shared import Question

_ENOUGH_COMPARISONS = 30
_LEAST_AGREEMENT = 0.65
"""Coin flips agree half the time; two people who are each wrong one time in ten agree 82% of the time."""
_LATEST_VOTERS = 12


class Trust:
    """Counts, for each pair of people, how often they judged the same answer to the same question alike."""

    def __init__(self) -> None:
        self._met: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._agreed: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def count(self, askings: Iterable[Question], step: int) -> None:
        """Add the askings of one question, or with a step of -1 take them away."""
        votes: defaultdict[int, dict[str, bool]] = defaultdict(dict)
        for question in askings:
            answer = question.answer
            first = answer.lead or 0
            for opinion in question.opinions:
                if opinion.rating and answer.shown:
                    votes[answer.shown[first].chunk][opinion.person] = opinion.verdicts(answer).get(first) == 1
        for verdicts in votes.values():
            for (one, said), (other, replied) in permutations(list(verdicts.items())[-_LATEST_VOTERS:], 2):
                self._met[one][other] += step
                self._agreed[one][other] += step * (said == replied)

    def doubts(self, person: str) -> bool:
        """Their worst opponent is left out, so that one hostile voter cannot discredit anyone."""
        met, agreed = self._met.get(person, Counter()), self._agreed.get(person, Counter())
        margins = {other: agreed[other] - _LEAST_AGREEMENT * count for other, count in met.items()}
        if met.total() < _ENOUGH_COMPARISONS:
            return False
        worst = min(margins, key=margins.__getitem__)
        return met.total() - met[worst] >= _ENOUGH_COMPARISONS and sum(margins.values()) < margins[worst]
