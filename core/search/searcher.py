"""One search, from the question to the hits."""

import asyncio
import secrets
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.access import Reader
from core.encoder import Encoders
from core.search import answers, candidates, follow_ups, ranking, typos
from core.search.arrays import Floats, Ints, largest
from core.search.candidates import Candidates
from core.search.index import KeywordIndex, Progress
from core.search.matching import Lexical, match
from core.search.meaning import Backgrounds, Semantic, compare
from core.search.model import Model
from core.search.passages import Passage
from core.search.query import Query, question_runs
from core.search.results import Hit, Result
from core.search.snapshot import Snapshot
from core.search.word_lists import WordLists
from core.settings import Settings
from core.store.library import Library
from core.store.state import State
from core.text.forms import simplify
from core.vectors import Vectors

KEYWORD_CANDIDATES = 30
VECTOR_CANDIDATES = 30
_POLL_SECONDS = 0.25
_PURGE_REQUEST = "search.purge"


class _Stopwatch:
    def __init__(self) -> None:
        self.timings: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.timings[stage], self._last = self.timings.get(stage, 0) + now - self._last, now


@dataclass(frozen=True)
class Ranked:
    """All the candidates of a search with their features, before any text is loaded."""

    question: str
    corrections: dict[str, str]
    query: Query
    candidates: Candidates
    lexical: Lexical
    semantic: Semantic | None
    features: dict[str, Floats]
    scores: Floats
    confidences: Floats


class Searcher:
    """Any number of threads may search at once."""

    def __init__(
        self,
        settings: Settings,
        library: Library,
        index: KeywordIndex,
        word_lists: WordLists,
        encoders: Encoders,
        vectors: Vectors,
        backgrounds: Backgrounds,
        state: State,
    ) -> None:
        self._ranking = settings.search.ranking
        self._library, self._index, self._word_lists = library, index, word_lists
        self._encoders, self._vectors, self._backgrounds = encoders, vectors, backgrounds
        self._state = state

    def search(
        self,
        question: str,
        reader: Reader,
        *,
        previous: str = "",
        limit: int = 10,
        only: set[int] | None = None,
        model: Model | None = None,
    ) -> Result:
        """`previous` is the conversation's last question, and `only` narrows the search to some documents."""
        model, watch = model or Model.shipped(), _Stopwatch()
        ranked = self.rank(question, reader, previous=previous, limit=limit, only=only, model=model, watch=watch)
        if ranked is None:
            return Result(question, False, 0.0, [], watch.timings)
        hits: list[Hit] = []
        order = largest(ranked.scores, len(ranked.scores))
        while len(hits) < limit and len(order):
            batch, order = np.split(order, [limit - len(hits)])
            hits += self._hits(ranked, batch, reader)
        watch.lap("hits")
        confidence = hits[0].confidence if hits else 0.0
        terms = [word.text for word in ranked.query.words if word.weight]
        return Result(
            ranked.question, confidence >= model.threshold, confidence, hits, watch.timings, ranked.corrections, terms
        )

    def rank(
        self,
        question: str,
        reader: Reader,
        *,
        previous: str = "",
        limit: int = 10,
        only: set[int] | None = None,
        model: Model | None = None,
        watch: _Stopwatch | None = None,
    ) -> Ranked | None:
        """The part of `search` that fitting and evaluation need. None if nothing matches."""
        arguments = (question, reader, previous, limit, only, model or Model.shipped(), watch or _Stopwatch())
        snapshot, complete = self._index.current()
        try:
            return self._rank(snapshot, complete, *arguments)
        except sqlite3.DatabaseError as error:
            self._index.report(snapshot, error)
            return self._rank(*self._index.current(), *arguments)

    def sees_anything(self, reader: Reader) -> bool:
        snapshot, complete = self._index.current()
        return snapshot.visible(reader).size > 0 if complete else bool(self._library.documents(None, reader))

    def catch_up(self, progress: Progress | None = None) -> None:
        self._index.catch_up(progress)

    def rebuild(self, progress: Progress | None = None) -> None:
        self._index.rebuild(progress)

    def purge(self) -> None:
        """Leave no trace of deleted documents in the keyword file. Other replicas do the same within seconds."""
        self._state.put(_PURGE_REQUEST, request := secrets.token_hex(8))
        self._index.purge(request)

    def warm(self) -> None:
        """Load ahead what a process that searches only once is better off loading on demand."""
        self._word_lists.current().analyser.lexicon.load(typos.homophones())
        self._index.warm()

    async def run(self) -> None:
        self._index.has_background = True
        self._index.stopping.clear()
        try:
            while True:
                await asyncio.to_thread(self._keep_up)
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            self._index.has_background = False
            self._index.stopping.set()

    def _keep_up(self) -> None:
        self._index.purge(self._state.get(_PURGE_REQUEST, ""))
        if self._index.is_cold:
            self.warm()

    def _rank(
        self,
        snapshot: Snapshot,
        complete: bool,
        question: str,
        reader: Reader,
        previous: str,
        limit: int,
        only: set[int] | None,
        model: Model,
        watch: _Stopwatch,
    ) -> Ranked | None:
        vocabulary, visible = self._word_lists.current(), snapshot.visible(reader, only)
        question, focus = follow_ups.resolve(question, previous, vocabulary)
        corrections = typos.corrections(question_runs(question, vocabulary)[0], vocabulary, snapshot, visible)
        text = simplify(question) if corrections else question
        for typed, meant in corrections.items():
            text = text.replace(typed, meant)
        query = Query(text, vocabulary, snapshot, focus)
        watch.lap("analysis")
        if not query.terms or (complete and not visible.size):
            return None
        slots = candidates.by_keywords(query, snapshot, visible.slots, model, max(KEYWORD_CANDIDATES, limit))
        watch.lap("keywords")
        passages: list[Passage] = []
        if encoder := self._encoders.current if self._vectors.ready else None:
            vector = encoder.query(text)
            watch.lap("encoding")
            if visible.size:
                near = snapshot.slot_of_chunk[self._vectors.search(vector, 2 * VECTOR_CANDIDATES, visible.chunks)[0]]
                slots = np.union1d(slots, list(dict.fromkeys(near.tolist()))[:VECTOR_CANDIDATES]).astype(np.intp)
            if not complete:
                passages += self._not_yet_indexed(vector, snapshot, reader, only)
            watch.lap("vectors")
        passages += candidates.load(snapshot, slots)
        if not passages:
            return None
        pool = Candidates.of(passages)
        lexical, semantic = match(query, pool, snapshot.mean_length, model), None
        if encoder:
            background = self._backgrounds.get(encoder, snapshot)
            semantic = compare(vector, pool, self._vectors, background, lexical.features["keyword"])
        features = ranking.features_of(query, lexical, semantic, visible.size, model)
        scores = ranking.scores(features, model, model.ranking or self._ranking)
        confidences = ranking.confidences(features, model) * query.has_subject
        watch.lap("ranking")
        return Ranked(question, corrections, query, pool, lexical, semantic, features, scores, confidences)

    def _not_yet_indexed(
        self, vector: Floats, snapshot: Snapshot, reader: Reader, only: set[int] | None
    ) -> list[Passage]:
        """While the keyword file is being built, vectors reach the chunks it lacks."""
        readable = self._library.documents(only, reader)
        allowed = np.zeros(max((document.chunk_ids.stop for document in readable), default=0), bool)
        for document in readable:
            allowed[document.chunk_ids.start : document.chunk_ids.stop] = True
        indexed = snapshot.slot_of_chunk[: len(allowed)] >= 0
        allowed[: len(indexed)] &= ~indexed
        ids = self._vectors.search(vector, VECTOR_CANDIDATES, allowed)[0] if allowed.any() else []
        maker = self._word_lists.current().maker
        return [maker.passage(document, [chunk]) for chunk, document in self._library.cited(ids, reader)]

    def _hits(self, ranked: Ranked, chosen: Ints, reader: Reader) -> Iterator[Hit]:
        """The database checks the audience again, so a stale index can miss but never leak."""
        pool, lexical = ranked.candidates, ranked.lexical
        spans = [
            range(first, first + size)
            for first, size in zip(pool.first_chunks[chosen].tolist(), pool.chunk_counts[chosen].tolist(), strict=True)
        ]
        cited = {
            chunk.id: (chunk, document)
            for chunk, document in self._library.cited([id_ for span in spans for id_ in span], reader)
        }
        fit = (lexical.chunk_scores + (0.3 * ranked.semantic.chunk_scores if ranked.semantic else 0)).tolist()
        offsets = (np.cumsum(pool.chunk_counts) - pool.chunk_counts).tolist()
        values = np.array(list(ranked.features.values()))[:, chosen].T.tolist()
        for at, span, row in zip(chosen.tolist(), spans, values, strict=True):
            if not all(id_ in cited for id_ in span):
                continue
            best = max(range(len(span)), key=lambda chunk: fit[offsets[at] + chunk])
            texts = [cited[id_][0].text for id_ in span]
            start = lexical.chunk_starts[offsets[at]]
            answer = answers.extract(
                ranked.question, texts, lexical.sentence_scores[start : start + 200].tolist(), best
            )
            features = dict(zip(ranked.features, row, strict=True))
            yield Hit(
                *cited[span[best]],
                float(ranked.scores[at]),
                answer,
                features,
                answers.joined(texts),
                float(ranked.confidences[at]),
            )
