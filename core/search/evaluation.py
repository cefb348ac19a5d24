"""Scores search on a labelled collection, indexed the way any source is."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select

from core.access import OPERATOR
from core.documents import Document
from core.encoder import Encoders
from core.search import beir, ranking
from core.search.arrays import Floats, largest
from core.search.checker import Checker
from core.search.index import Progress
from core.search.model import Model, Ranking
from core.search.results import Result
from core.search.retrieval import Ranked
from core.search.searcher import Searcher
from core.store.database import Database
from core.store.library import Library
from core.store.tables.sources import sources
from core.vectors import Vectors

RUN_DEPTH = 100
SWEEP = [step / 10 for step in range(11)]
BASELINES: dict[str, tuple[Ranking, float | None]] = {
    "weighted fusion": ("weighted", None),
    "RRF": ("rrf", None),
    "keywords alone": ("weighted", 0.0),
    "vectors alone": ("weighted", 1.0),
}


def measures(found: Sequence[str], grades: Mapping[str, int]) -> dict[str, float]:
    """As trec_eval computes them: the gain is the grade itself."""
    gains = [grades.get(key, 0) for key in found[:10]]
    first = next((rank for rank, gain in enumerate(gains, 1) if gain), math.inf)
    return {
        "top-1": float(first == 1),
        "nDCG@10": _discounted(gains) / _discounted(sorted(grades.values(), reverse=True)[:10]),
        "MRR@10": 1 / first,
        "recall@10": sum(map(bool, gains)) / len(grades),
    }


def _discounted(gains: Iterable[int]) -> float:
    return sum(gain / math.log2(rank) for rank, gain in enumerate(gains, 2))


def mean(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]}


@dataclass
class Report:
    rankings: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    """Each question's measures under the ranking in use, called `default`, and under the baselines."""
    sweep: dict[float, list[float]] = field(default_factory=dict)
    """Each question's nDCG@10 by the weight of vectors in the fusion."""
    run: dict[str, list[str]] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    confident: list[bool] = field(default_factory=list)


class Evaluation:
    """Belongs with a scratch store: `index` makes the library hold the given documents and nothing else."""

    def __init__(
        self,
        database: Database,
        library: Library,
        encoders: Encoders,
        vectors: Vectors,
        searcher: Searcher,
        checker: Checker,
    ) -> None:
        self._database, self._library, self._encoders = database, library, encoders
        self._vectors, self._searcher, self._checker = vectors, searcher, checker
        self._first_chunks = np.empty(0, np.int64)
        self._keys: list[str] = []

    def index(self, documents: Iterable[Document], progress: Progress | None = None) -> None:
        source = self._source()
        before = {document.id for document in self._library.listing(source).values()}
        self._library.delete(before.difference(self._library.put_many(source, documents)))
        self._searcher.catch_up(progress)
        if self._encoders.load():
            self._vectors.catch_up(progress)
        stored = [document for document in self._library.listing(source).values() if document.chunk_ids]
        stored.sort(key=lambda document: document.chunk_ids.start)
        self._first_chunks = np.array([document.chunk_ids.start for document in stored])
        self._keys = [document.key for document in stored]

    def index_folder(self, folder: Path, progress: Progress | None = None) -> None:
        self.index(beir.corpus(folder), progress)

    def keys(self, ranked: Ranked) -> list[str]:
        """The document of each candidate."""
        return [self._keys[at - 1] for at in self._first_chunks.searchsorted(ranked.candidates.first_chunks, "right")]

    def checked(self, question: str, model: Model, only: set[int] | None = None) -> Result:
        return self._checker.check(self._searcher.search(question, OPERATOR, only=only, model=model), model)

    def score(
        self,
        questions: Sequence[beir.Question],
        model: Model,
        *,
        deep: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> Report:
        """With `deep`, a wider search fills the run to 100 documents, below those that the usual search ranks."""
        report = Report()
        self._searcher.warm()
        if self._encoders.current:
            self._checker.load()
        for done, question in enumerate(questions, 1):
            started = time.perf_counter()
            report.confident.append(self.checked(question.text, model).confident)
            report.seconds.append(time.perf_counter() - started)
            found = self._compare(question, model, report)
            if deep and (wider := self._searcher.rank(question.text, OPERATOR, limit=RUN_DEPTH, model=model)):
                found = list(dict.fromkeys(found + ordered(self.keys(wider), wider.scores)))
            report.run[question.id] = found[:RUN_DEPTH]
            if progress:
                progress(done, len(questions))
        return report

    def _compare(self, question: beir.Question, model: Model, report: Report) -> list[str]:
        ranked = self._searcher.rank(question.text, OPERATOR, model=model)
        keys = self.keys(ranked) if ranked else []

        def measured(kind: Ranking, weight: float | None) -> dict[str, float]:
            return measures(rescored(ranked, keys, model, kind, weight), question.grades)

        found = ordered(keys, ranked.scores) if ranked else []
        report.rankings.setdefault("default", []).append(measures(found, question.grades))
        for name, baseline in BASELINES.items():
            if self._encoders.current or name == "keywords alone":
                report.rankings.setdefault(name, []).append(measured(*baseline))
        for weight in SWEEP if self._encoders.current else ():
            report.sweep.setdefault(weight, []).append(measured("weighted", weight)["nDCG@10"])
        return found

    def _source(self) -> int:
        with self._database.main.begin() as connection:
            known = connection.scalar(select(sources.c.id).where(sources.c.kind == "evaluation"))
            new = insert(sources).values(kind="evaluation", locator="").returning(sources.c.id)
            return int(known or connection.execute(new).scalar_one())


def rescored(
    ranked: Ranked | None, keys: Sequence[str], model: Model, kind: Ranking, weight: float | None
) -> list[str]:
    """The documents of the same candidates under a baseline. Keywords alone find nothing where no word matches."""
    if ranked is None:
        return []
    scores = ranking.scores(ranked.features, model if weight is None else replace(model, vector_weight=weight), kind)
    matching = np.flatnonzero(scores > 0)
    return ordered([keys[at] for at in matching.tolist()], scores[matching])


def ordered(keys: Sequence[str], scores: Floats) -> list[str]:
    """The documents by their best passage."""
    return list(dict.fromkeys(keys[at] for at in largest(scores, len(scores)).tolist()))
