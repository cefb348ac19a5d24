"""From a question to its candidate passages, each with features, a score and a confidence."""

import sqlite3
import time
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from core.access import Reader
from core.encoder import Encoders
from core.search import candidates, ranking, typos
from core.search.arrays import Floats, Ints
from core.search.candidates import Candidates
from core.search.index import KeywordIndex
from core.search.matching import Lexical, match
from core.search.meaning import Backgrounds, Semantic, compare
from core.search.model import Model
from core.search.passages import Passage
from core.search.query import Query, question_runs
from core.search.snapshot import Snapshot, Visible
from core.search.word_lists import WordLists
from core.settings import Settings
from core.store.library import Library
from core.text.forms import simplify
from core.vectors import Vectors

KEYWORD_CANDIDATES = 25
VECTOR_CANDIDATES = 20
_ATTEMPTS = 4


class Stopwatch:
    def __init__(self) -> None:
        self.timings: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.timings[stage], self._last = self.timings.get(stage, 0) + now - self._last, now


@dataclass(frozen=True)
class Request:
    question: str
    reader: Reader
    limit: int
    only: frozenset[int] | None
    model: Model
    focus: frozenset[str] = frozenset()
    """The words that a follow-up added."""
    subject: str = ""
    watch: Stopwatch = field(default_factory=Stopwatch)


@dataclass(frozen=True)
class Ranked:
    """All the candidates of a search, before any text is loaded."""

    corrections: dict[str, str]
    query: Query
    candidates: Candidates
    lexical: Lexical
    semantic: Semantic | None
    features: dict[str, Floats]
    scores: Floats
    confidences: Floats


class Retriever:
    def __init__(
        self,
        settings: Settings,
        library: Library,
        index: KeywordIndex,
        word_lists: WordLists,
        encoders: Encoders,
        vectors: Vectors,
        backgrounds: Backgrounds,
    ) -> None:
        self._ranking = settings.search.ranking
        self._library, self._index, self._word_lists = library, index, word_lists
        self._encoders, self._vectors, self._backgrounds = encoders, vectors, backgrounds

    def rank(self, request: Request) -> Ranked | None:
        """None if nothing matches. Starts again if the file turns out damaged, or loses passages meanwhile."""
        for _ in range(_ATTEMPTS - 1):
            snapshot = self._index.current()
            try:
                ranked = self._rank(request, snapshot)
                if not self._index.has_lost_passages(snapshot):
                    return ranked
            except sqlite3.DatabaseError as error:
                self._index.report(snapshot, error)
        return self._rank(request, self._index.current())

    def _rank(self, request: Request, snapshot: Snapshot) -> Ranked | None:
        model, visible = request.model, snapshot.visible(request.reader, request.only)
        query, corrections = self._understand(request, snapshot, visible)
        request.watch.lap("analysis")
        if not query.terms or not (visible.size or snapshot.is_partial):
            return None
        slots = candidates.by_keywords(query, snapshot, visible.slots, model, max(KEYWORD_CANDIDATES, request.limit))
        if boosted := [id_ for id_ in model.boosts if 0 <= id_ < len(visible.chunks) and visible.chunks[id_]]:
            slots = np.union1d(slots, snapshot.slot_of_chunk[boosted])
        request.watch.lap("keywords")
        unindexed: list[Passage] = []
        if encoder := self._encoders.current if self._vectors.ready else None:
            vector = encoder.query(query.text)
            request.watch.lap("encoding")
            slots = self._with_nearest(slots, vector, snapshot, visible, max(VECTOR_CANDIDATES, request.limit))
            unindexed = self._unindexed(vector, snapshot, request) if snapshot.is_partial else []
            request.watch.lap("vectors")
        if not (passages := candidates.load(snapshot, slots) + unindexed):
            return None
        pool = Candidates.of(passages)
        lexical, semantic = match(query, pool, snapshot.mean_length, model), None
        if encoder:
            background = self._backgrounds.get(encoder, snapshot)
            semantic = compare(vector, pool, self._vectors, background, lexical.features["keyword"])
        readable = snapshot.visible(request.reader).size + len(unindexed)
        features = ranking.features_of(query, lexical, semantic, readable)
        scores = ranking.scores(features, model, model.ranking or self._ranking)
        features |= ranking.leads(features, scores)
        scores = scores + ranking.boosts(pool, model)
        confidences = ranking.confidences(features, model) * query.has_subject
        request.watch.lap("ranking")
        return Ranked(corrections, query, pool, lexical, semantic, features, scores, confidences)

    def _understand(self, request: Request, snapshot: Snapshot, visible: Visible) -> tuple[Query, dict[str, str]]:
        vocabulary, text = self._word_lists.current(), request.question
        runs = question_runs(text, vocabulary)
        if corrections := typos.corrections(runs.runs, vocabulary, snapshot, visible):
            text = simplify(text)
            for typed, meant in corrections.items():
                text = text.replace(typed, meant)
            runs = question_runs(text, vocabulary)
        return Query(runs, vocabulary, snapshot, request.focus), corrections

    def _with_nearest(
        self, slots: Ints, vector: NDArray[np.float32], snapshot: Snapshot, visible: Visible, count: int
    ) -> Ints:
        chunk_ids, _ = self._vectors.search(vector, 2 * count, visible.chunks)
        nearest = list(dict.fromkeys(snapshot.slot_of_chunk[chunk_ids].tolist()))[:count]
        return np.array(sorted({*slots.tolist(), *nearest}), np.intp)

    def _unindexed(self, vector: NDArray[np.float32], snapshot: Snapshot, request: Request) -> list[Passage]:
        """While the keyword file is being built, vectors reach the chunks it lacks."""
        spans = [document.chunk_ids for document in self._library.documents(request.only, request.reader)]
        allowed = np.zeros(max([len(snapshot.slot_of_chunk), *(span.stop for span in spans)]), bool)
        for span in spans:
            allowed[span.start : span.stop] = True
        allowed[: len(snapshot.slot_of_chunk)] &= snapshot.slot_of_chunk < 0
        ids, _ = self._vectors.search(vector, VECTOR_CANDIDATES, allowed)
        maker = self._word_lists.current().maker
        return [maker.passage(document, [chunk]) for chunk, document in self._library.cited(ids, request.reader)]
