"""Labelled first hits for fitting the confidence: in whole sets, small libraries cut from them, and workplace rules."""

import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from core.access import OPERATOR
from core.search import Searcher, beir, ranking
from core.search.checker import Checker
from core.search.evaluation import Evaluation
from core.search.fitting import fit_confidence
from core.search.model import Linear, Model
from core.search.reading import is_doubtful, is_readable, relevance
from core.services import Services
from eval.scratch import scratch_settings
from eval.search_sets import OWN_DATA, WITH_ARTICLES, Collection, copy_vectors, handbook, notices, titled

FEATURES = [
    *("chunk_words", "chunk_units", "chunk_pairs", "name_words", "evidence", "library_size", "chunk_units_lead"),
    *("closeness", "unmatched", "unmatched_closeness", "closeness_lead"),
]
WEIGHTS = {
    "whole": {"answered": 1000, "removed": 1000, "off topic": 500},
    "small": {"answered": 1000, "removed": 300, "off topic": 1000},
    "workplace": {"answered": 600, "removed": 350},
}
"""Of each kind of question, in each kind of library."""
CHECKED_FEATURES = ["relevance", "chunk_words", "closeness_lead", "fine_meaning", "mean_fine_meaning", "library_size"]
"""Few, since with all the others the fit learns to tell the sets apart, and does worse on one left out."""
CHECKED_WEIGHTS = WEIGHTS | {
    "workplace": {"answered": 1200, "removed": 350},
    "notices": {"answered": 1000, "removed": 650},
    "few notices": {"answered": 200, "removed": 200},
    "twins": {"answered": 200, "removed": 400},
}
"""Without the checker the notices' near misses look much like answers, so only its fit has them."""
FIRST_SHARE = 0.2
"""The first estimate keeps this much say, which helps on tables and lists: the fit sees hardly any."""
FUSION = Model(*[Linear({"keyword": 0})] * 5, ranking="weighted")
PER_KIND = 250
WORKPLACE = OWN_DATA / "workplace.jsonl"
SMALL_LIBRARIES = ((1, 12), (3, 8), (40, 2))
"""How many questions' documents a library holds, and how many such libraries are made of each set."""


class FirstHit(NamedTuple):
    features: dict[str, float]
    kind: str
    """`answered`, or why it is not: `removed` or `off topic`."""
    set_name: str
    library: str


def first_hits(data: Path, collections: Sequence[Collection]) -> list[FirstHit]:
    """Off-topic messages are training messages of the intent sets, two thirds in the language of the questions."""
    chinese, english = (
        [json.loads(line)["text"] for line in (data / "intent" / name / "train.jsonl").read_text("utf-8").splitlines()]
        for name in ("smp2017", "clinc150")
    )
    found = []
    for collection in collections:
        same, other = (english, chinese) if collection.name == "cranfield" else (chinese, english)
        chance = random.Random(0)
        off_topic = chance.sample(chance.sample(same, 200) + chance.sample(other, 100), 300)
        found += _whole(collection, off_topic)
        found += _small(collection, off_topic)
    encoders, checker = collections[0].models()
    return [*found, *_workplace([encoders, checker]), *(_notices([encoders, checker]) if checker.enabled else ())]


def fit(hits: Sequence[FirstHit]) -> Linear:
    hits = [hit for hit in hits if hit.library in WEIGHTS]
    return _fit([name for name in FEATURES if name in hits[0].features], hits, _weights(hits, WEIGHTS))


def fit_checked(hits: Sequence[FirstHit], confidence: Linear) -> Linear:
    """On the hits that `confidence` leaves in doubt."""
    unchecked = replace(FUSION, confidence=confidence, checked_confidence=confidence)
    hits = [hit for hit in hits if "relevance" in hit.features]
    doubtful = [
        is_doubtful(float(ranking.confidences(hit.features, unchecked)), hit.features, unchecked.threshold)
        for hit in hits
    ]
    weights = [weight * doubt for weight, doubt in zip(_weights(hits, CHECKED_WEIGHTS), doubtful, strict=True)]
    shares = ((confidence, FIRST_SHARE), (_fit(CHECKED_FEATURES, hits, weights), 1 - FIRST_SHARE))
    names = dict.fromkeys(name for part, _ in shares for name in part.weights)
    blended = {name: round(sum(share * part.weights.get(name, 0) for part, share in shares), 4) for name in names}
    return Linear(blended, round(sum(share * part.bias for part, share in shares), 4))


def _weights(hits: Sequence[FirstHit], totals: dict[str, dict[str, int]]) -> list[float]:
    sizes = Counter((hit.library, hit.kind) for hit in hits)
    return [totals[hit.library][hit.kind] / sizes[hit.library, hit.kind] for hit in hits]


def _fit(features: Sequence[str], hits: Sequence[FirstHit], weights: Sequence[float]) -> Linear:
    return fit_confidence(features, [hit.features for hit in hits], [hit.kind == "answered" for hit in hits], weights)


def _whole(collection: Collection, off_topic: list[str]) -> Iterator[FirstHit]:
    probe = _Probe(collection.services, collection.name, "whole")
    for question in random.Random(0).sample(questions := collection.fitting_questions(), min(PER_KIND, len(questions))):
        yield from probe.answered(question)
        if collection.name in WITH_ARTICLES:
            yield from probe.unanswered(question.text, "removed", collection.without_answer(question))
    for text in off_topic[: PER_KIND // 2]:
        yield from probe.unanswered(text, "off topic")


def _small(collection: Collection, off_topic: list[str]) -> Iterator[FirstHit]:
    chance, questions = random.Random(1), collection.fitting_questions()
    corpus = {document.key: document for document in beir.corpus(collection.folder)}
    with tempfile.TemporaryDirectory() as folder:
        copy_vectors(collection.store, Path(folder))
        models = collection.models()
        services = Services(scratch_settings(folder), *models)
        probe = _Probe(services, collection.name, "small")
        for size in (size for size, libraries in SMALL_LIBRARIES for _ in range(libraries)):
            asked = chance.sample(questions, size)
            keys = {max(question.grades, key=question.grades.__getitem__) for question in asked}
            services.get(Evaluation).index(corpus[key] for key in sorted(keys) if key in corpus)
            for question in asked:
                yield from probe.answered(question)
            for text in chance.sample(off_topic, size + 3):
                yield from probe.unanswered(text, "off topic")
            if collection.name in WITH_ARTICLES:
                titles = {corpus[key].title for key in keys}
                for other in chance.sample(questions, size):
                    if not any(corpus[key].title in titles for key in other.grades):
                        yield from probe.unanswered(other.text, "removed")


def _workplace(models: Sequence[object]) -> Iterator[FirstHit]:
    """Beside the demo's handbook: all the rules, then each third, which leaves the other thirds' questions open."""
    rows = [json.loads(line) for line in WORKPLACE.read_text("utf-8").splitlines()]
    rules = [row for row in rows if "title" in row]
    with tempfile.TemporaryDirectory() as folder:
        services = Services(scratch_settings(folder), *models)
        probe = _Probe(services, "workplace", "workplace")
        for held, asked in [(rules, rows), *((rules[first::3], rules) for first in range(3))]:
            documents = [titled(row["title"], row["document"]) for row in held]
            services.get(Evaluation).index([*handbook(), *documents])
            for row in asked:
                if row in held:
                    yield from probe.answered(beir.Question("", row["text"], {row["title"]: 1}))
                else:
                    yield from probe.unanswered(row["text"], "removed")


def _notices(models: Sequence[object]) -> Iterator[FirstHit]:
    """Short questions and near misses: with all the notices beside the handbook, then in libraries of one and five.

    A twin's near misses ask for the same fact about another thing.
    """
    every = notices("notices.jsonl")
    libraries = [("notices", handbook(), every)]
    libraries += [("few notices", [], every[at : at + size]) for size in (1, 5) for at in range(0, len(every), 5)]
    libraries += [("twins", [], [twin]) for twin in notices("twins.jsonl")]
    with tempfile.TemporaryDirectory() as folder:
        services = Services(scratch_settings(folder), *models)
        for library, others, held in libraries:
            probe = _Probe(services, "notices", library)
            services.get(Evaluation).index([*others, *(notice.read() for notice in held)])
            for notice in held:
                for text in notice.answered:
                    yield from probe.answered(beir.Question("", text, {notice.title: 1}))
                for text in notice.unanswered:
                    yield from probe.unanswered(text, "removed")


class _Probe:
    """The first hit is that of weighted fusion, so that no fitted ranker carries one set's labels into another's."""

    def __init__(self, services: Services, name: str, library: str) -> None:
        self._searcher, self._cross_encoder = services.get(Searcher), services.get(Checker).load()
        self._name, self._library = name, library

    def answered(self, question: beir.Question) -> Iterator[FirstHit]:
        yield from (hit for key, hit in self._first(question.text, "answered") if key in question.grades)

    def unanswered(self, text: str, kind: str, only: set[int] | None = None) -> Iterator[FirstHit]:
        yield from (hit for _, hit in self._first(text, kind, only))

    def _first(self, text: str, kind: str, only: set[int] | None = None) -> Iterator[tuple[str, FirstHit]]:
        result = self._searcher.search(text, OPERATOR, only=only, model=FUSION)
        if result.confidence:  # 0 for a question with no subject
            hit = result.hits[0]
            is_read = self._cross_encoder and is_readable(text)
            read = {"relevance": relevance(self._cross_encoder, result, hit)} if is_read else {}
            yield hit.document.key, FirstHit(hit.features | read, kind, self._name, self._library)
