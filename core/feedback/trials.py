"""The A/B test: how satisfied the people on a candidate ranking are, against everyone else."""

import statistics
import time
from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import select

from core.feedback.records import opinions
from core.feedback.versions import Versions
from core.store.database import Database
from core.store.tables.feedback import signals

LONGEST_DAYS = 28
_FEWEST_PEOPLE = 3


@dataclass(frozen=True)
class Side:
    people: int
    votes: int
    satisfaction: float | None
    """The mean, over people, of the share of their own first answers that they liked."""


@dataclass(frozen=True)
class Trial:
    version: int
    candidate: Side
    control: Side
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    """The 95% interval. All three are None until each side has three people."""


class Trials:
    def __init__(self, database: Database, versions: Versions) -> None:
        self._database = database
        self._versions = versions

    def all(self) -> list[Trial]:
        """Those with votes, and the one that is running; oldest first."""
        with self._database.main.connect() as connection:
            said = opinions(connection.execute(select(signals).where(signals.c.trial != 0, signals.c.by_asker)))
        liked: defaultdict[tuple[int, bool], defaultdict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        for opinion in said:
            if opinion.rating:
                liked[opinion.trial, opinion.version == opinion.trial][opinion.person].append(opinion.is_satisfied)
        numbers = {number for number, _ in liked} | {self._versions.on_trial()}
        return [_compare(number, liked[number, True], liked[number, False]) for number in sorted(numbers - {0})]

    def running(self) -> Trial | None:
        number = self._versions.on_trial()
        return next((trial for trial in self.all() if trial.version == number), None) if number else None

    def settle(self) -> str:
        """End the running trial if its outcome is clear or its time is up. Says `promoted`, `withdrawn` or nothing.

        The candidate was proven on held-out feedback, so it goes live unless the trial shows it to be worse.
        """
        trial = self.running()
        if trial is None:
            return ""
        if trial.high is not None and trial.high < 0:
            self._versions.roll_back()
            return "withdrawn"
        began = next(tuning.at for tuning in self._versions.history() if tuning.number == trial.version)
        if (trial.low or 0) > 0 or time.time() - began > LONGEST_DAYS * 86400:
            self._versions.promote()
            return "promoted"
        return ""


def _compare(version: int, *sides: dict[str, list[bool]]) -> Trial:
    """Welch's interval over people, since one person's votes are not independent."""
    means = [[statistics.fmean(votes) for votes in side.values()] for side in sides]
    candidate, control = (
        Side(len(side), sum(map(len, side.values())), statistics.fmean(each) if each else None)
        for side, each in zip(sides, means, strict=True)
    )
    if min(candidate.people, control.people) < _FEWEST_PEOPLE:
        return Trial(version, candidate, control)
    from scipy.special import stdtrit

    # A few people who happen to agree are no certainty: their spread is at least that of so many coin flips.
    floors = [1 / (4 * side.votes) for side in (candidate, control)]
    errors = [max(statistics.variance(each) / len(each), floor) for each, floor in zip(means, floors, strict=True)]
    freedom = sum(errors) ** 2 / sum(error**2 / (len(each) - 1) for error, each in zip(errors, means, strict=True))
    margin = float(stdtrit(freedom, 0.975) * sum(errors) ** 0.5)
    difference = statistics.fmean(means[0]) - statistics.fmean(means[1])
    return Trial(version, candidate, control, difference, max(difference - margin, -1), min(difference + margin, 1))
