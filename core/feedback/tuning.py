"""Fits a candidate ranking on the feedback, and keeps it only if it is proven."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from core.access import OPERATOR
from core.errors import LarkwiseError
from core.feedback.cases import Case, Cases
from core.feedback.proof import FEWEST_QUESTIONS, Proof, merits, prove
from core.feedback.steering import STEERED, Steerer
from core.feedback.versions import Tuning, Version, Versions
from core.search import Model, Searcher, fitting
from core.search.arrays import largest
from core.search.retrieval import Ranked
from core.settings import Settings
from core.store.database import Database

PARAMETERS = {"k1": (0.6, 1.6), "b": (0.6, 1.25), "title_weight": (0.5, 2.0), "vector_weight": (0.6, 1.4)}
"""The factors by which each is tried, apart from its present value."""
_AT_MOST = {"b": 1.0, "vector_weight": 1.0, "k1": 4.0, "title_weight": 16.0}
_GRID_CASES = 200
_STIFFNESS = 0.3

Progress = Callable[[int, int], None]


class Tuner:
    """Ranks as the operator: no text comes out of it, only weights."""

    def __init__(
        self,
        database: Database,
        cases: Cases,
        searcher: Searcher,
        versions: Versions,
        steerer: Steerer,
        settings: Settings,
    ) -> None:
        self._steerer = steerer
        self._is_learned = settings.search.ranking == "learned"
        self._database = database
        self._cases = cases
        self._searcher = searcher
        self._versions = versions

    def tune(self, progress: Progress | None = None) -> Tuning:
        """Blocks. With too little feedback, nothing is fitted or kept, and the outcome has the number 0."""
        with self._database.lock("tuning", 0) as is_ours:
            if not is_ours:
                raise LarkwiseError("Another tuning is running. Try again when it has ended.")
            cases = self._cases.gather()
            fitted, held_out = ([case for case in cases if case.is_held_out == side] for side in (False, True))
            people = len({choice.person for case in cases for choice in case.choices})
            if min(len(fitted), len(held_out)) < FEWEST_QUESTIONS:
                proof = Proof(len(cases), len(held_out), people, objection="too little feedback")
                return Tuning(0, 0.0, "not proven", asdict(proof))
            grid, current = fitted[:_GRID_CASES], self._versions.live()
            walk = _Walk(len(grid) + len(cases), progress)
            candidate = self._fit(walk(fitted), self._choose_parameters(walk(grid), current.model))
            ranks = [[self._ranks(case, each) for each in (current, candidate)] for case in walk(held_out)]
            proof = replace(prove(held_out, *zip(*ranks, strict=True)), questions=len(cases), people=people)
            details = asdict(proof) | {"parameters": {name: getattr(candidate.model, name) for name in PARAMETERS}}
            self._versions.add(None if proof.objection else candidate.model, details, candidate.steering)
            return self._versions.history()[-1]

    def _choose_parameters(self, cases: Iterator[Case], current: Model) -> Model:
        """Each parameter moves one step from its present value, if that helps by two standard errors."""
        steps = [
            (name, round(min(getattr(current, name) * factor, _AT_MOST[name]), 3))
            for name, factors in PARAMETERS.items()
            for factor in factors
        ]
        models = [current, *(_with(current, {name: value}) for name, value in steps)]
        table = np.array([[_merit(case, self._ranks(case, Version(0, model))) for model in models] for case in cases])
        gains = table[:, 1:] - table[:, :1]
        is_clear = gains.mean(0) > 2 * gains.std(0) / len(gains) ** 0.5
        moves = dict(steps[at] for at in gains.mean(0).argsort() if is_clear[at])
        return _with(self._versions.base, {name: getattr(current, name) for name in PARAMETERS} | moves)

    def _fit(self, cases: Iterator[Case], model: Model) -> Version:
        """Only passages that were shown are compared. The others could not be chosen, so they are not wrong."""
        examples, samples = [], []
        for case in cases:
            ranked = self._searcher.rank(case.question, OPERATOR, model=model)
            if ranked is None:
                continue
            places = _places(ranked, case)
            grades = np.zeros(len(ranked.scores))
            for choice in case.choices:
                if (at := places.get(choice.chunk)) is not None:
                    grades[at] += choice.worth(choice.place)
            if len(shown := sorted(set(places.values()))) > 1 and grades.any():
                features = {name: values[shown] for name, values in ranked.features.items()}
                examples.append(fitting.Example(features, grades[shown], float(grades.sum())))
                if sample := self._steerer.sample(case.question, _spans(ranked, shown), examples[-1]):
                    samples.append(sample)
        model = fitting.tune(model, examples, _STIFFNESS)
        return Version(0, model, self._steerer.fit(model.ranker, samples) if self._is_learned else None)

    def _ranks(self, case: Case, version: Version) -> dict[int, int]:
        ranked = self._searcher.rank(case.question, OPERATOR, model=version.model)
        if ranked is None:
            return {}
        scores = ranked.scores.copy()
        if version.steering:
            first = largest(scores, STEERED)
            pushes = self._steerer.pushes(version.steering, case.question, _spans(ranked, first))
            scores[first] += pushes - pushes.min()
        return {id_: int((scores >= scores[at]).sum()) for id_, at in _places(ranked, case).items()}


class _Walk:
    """Counts the cases of several passes towards one total."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self._done, self._total, self._progress = 0, total, progress

    def __call__(self, cases: Sequence[Case]) -> Iterator[Case]:
        for case in cases:
            yield case
            self._done += 1
            if self._progress:
                self._progress(self._done, self._total)


def _with(model: Model, parameters: dict[str, float]) -> Model:
    return replace(model, **parameters)  # type: ignore[arg-type]


def _spans(ranked: Ranked, candidates: Iterable[int]) -> list[range]:
    return [ranked.candidates.chunk_ids(at) for at in candidates]


def _places(ranked: Ranked, case: Case) -> dict[int, int]:
    """For each chunk that was shown, the candidate that holds it."""
    firsts = ranked.candidates.first_chunks
    ends = firsts + ranked.candidates.chunk_counts
    return {id_: int(at) for id_ in case.shown for at in np.flatnonzero((firsts <= id_) & (id_ < ends))}


def _merit(case: Case, ranks: dict[int, int]) -> float:
    of_chunk = merits(case, ranks)
    return sum(choice.worth(choice.place) * of_chunk[choice.chunk] for choice in case.choices)
