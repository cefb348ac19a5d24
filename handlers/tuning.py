"""One round of learning, weekly or by hand: the trial, the ranking and the router."""

import time
from dataclasses import dataclass

from core.feedback.trials import Trials
from core.feedback.tuning import Progress, Tuner
from core.feedback.versions import Tuning, Versions
from core.router.tuning import Report, RouterTuning
from core.store.state import State
from handlers.skills import Skills

WEEK = 7 * 86400
_LAST = "feedback.last_tuning"
_ROUTER = "feedback.router_adoptions"
"""For each time that the router took in corrections, the newest ranking then."""


@dataclass(frozen=True)
class Round:
    trial: str
    """`promoted`, `withdrawn`, `running` or nothing."""
    ranking: Tuning | None
    """None while a trial runs, and just after one ends."""
    router: Report


class Learning:
    """Every method blocks."""

    def __init__(
        self,
        state: State,
        tuner: Tuner,
        trials: Trials,
        versions: Versions,
        skills: Skills,
        router: RouterTuning,
    ) -> None:
        self._state, self._tuner, self._trials = state, tuner, trials
        self._versions, self._skills, self._router = versions, skills, router

    def is_due(self) -> bool:
        """A week after the last round or roll-back, and so a week after the first start."""
        return bool(time.time() - self._state.setdefault(_LAST, time.time()) >= WEEK)

    def run(self, progress: Progress | None = None) -> Round:
        trial = self._trials.settle() or ("running" if self._versions.on_trial() else "")
        ranking = None if trial else self._tuner.tune(progress)
        self._skills.load()
        router = self._router.tune()
        if router.adopted:
            self._state.put(_ROUTER, [*self._state.get(_ROUTER, []), self._newest()])
        self._state.put(_LAST, time.time())
        return Round(trial, ranking, router)

    def roll_back(self) -> tuple[int, bool]:
        """Undo the latest change. Returns the version of the ranking that went, and whether the router went back."""
        adoptions: list[int] = self._state.get(_ROUTER, [])
        self._state.put(_LAST, time.time())
        if adoptions and adoptions[-1] >= self._newest():
            self._state.put(_ROUTER, adoptions[:-1])
            return 0, self._router.roll_back()
        return self._versions.roll_back(), False

    def _newest(self) -> int:
        return self._versions.on_trial() or self._versions.live().number
