"""One search, from the question to the hits, and the upkeep of the index behind it."""

import asyncio
import secrets
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from core.access import Reader
from core.priority import urgent
from core.search import answers, follow_ups, typos
from core.search.arrays import Ints, largest
from core.search.index import KeywordIndex, Progress
from core.search.model import Model
from core.search.results import Hit, Result
from core.search.retrieval import Ranked, Request, Retriever
from core.search.word_lists import WordLists
from core.store.library import Library
from core.store.state import State

_POLL_SECONDS = 0.25
_PURGE_REQUEST = "search.purge"
_FITS_CONTEXT = 0.8
"""A question that may or may not be a follow-up is one if a passage holds this much of both it and the context."""
_MEANING_IN_CHUNK_CHOICE = 0.3
_OPENING_IN_CHUNK_CHOICE = 0.1
"""A question that the heading holds is best answered from the start."""


class Searcher:
    """Any number of threads may search at once."""

    def __init__(
        self, library: Library, index: KeywordIndex, word_lists: WordLists, retriever: Retriever, state: State
    ) -> None:
        self._library, self._index, self._word_lists = library, index, word_lists
        self._retriever, self._state = retriever, state

    @urgent()
    def search(
        self,
        question: str,
        reader: Reader,
        *,
        previous: str = "",
        limit: int = 10,
        only: Collection[int] | None = None,
        model: Model | None = None,
    ) -> Result:
        """`previous` is the conversation's last question, and `only` narrows the search to some documents."""
        request, ranked = self._in_context(_request(question, reader, limit, only, model), previous)
        if ranked is None:
            return Result(request.question, False, 0.0, [], request.watch.timings)
        hits: list[Hit] = []
        order = largest(ranked.scores, len(ranked.scores))
        while (wanted := limit - len(hits)) > 0 and len(order):
            hits += self._hits(ranked, order[:wanted], reader)
            order = order[wanted:]
        request.watch.lap("hits")
        terms = list(dict.fromkeys(word.text for word in ranked.query.words if word.weight))
        synonyms = [(each.said, each.text) for each in ranked.query.alternatives]
        empty = Result(request.question, False, 0.0, [], request.watch.timings, ranked.corrections, terms, synonyms)
        return replace(empty, subject=request.subject).with_hits(hits, request.model.threshold)

    def rank(
        self,
        question: str,
        reader: Reader,
        *,
        previous: str = "",
        limit: int = 10,
        only: Collection[int] | None = None,
        model: Model | None = None,
    ) -> Ranked | None:
        """`search` without loading any text, for fitting and evaluation. None if nothing matches."""
        return self._in_context(_request(question, reader, limit, only, model), previous)[1]

    def sees_anything(self, reader: Reader) -> bool:
        snapshot = self._index.current()
        if snapshot.revision < self._library.revision():
            return bool(self._library.documents(None, reader))
        return snapshot.visible(reader).size > 0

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
        with self._index.followed():
            while True:
                await asyncio.to_thread(self._keep_up)
                await asyncio.sleep(_POLL_SECONDS)

    def _keep_up(self) -> None:
        self._index.purge(self._state.get(_PURGE_REQUEST, ""))
        if self._index.is_cold:
            self.warm()

    def _in_context(self, request: Request, previous: str) -> tuple[Request, Ranked | None]:
        if previous and (reading := follow_ups.resolve(request.question, previous, self._word_lists.current())):
            filled = replace(request, question=reading.question, focus=reading.focus, subject=reading.subject)
            ranked = self._retriever.rank(filled)
            if reading.certain or (ranked and ranked.features["cover_words"][ranked.scores.argmax()] >= _FITS_CONTEXT):
                return filled, ranked
        return request, self._retriever.rank(request)

    def _hits(self, ranked: Ranked, chosen: Ints, reader: Reader) -> Iterator[Hit]:
        """The database checks the audience again, so a stale index can miss but never leak."""
        pool, lexical = ranked.candidates, ranked.lexical
        spans = [pool.chunk_ids(at) for at in chosen]
        cited = {pair[0].id: pair for pair in self._library.cited([id_ for span in spans for id_ in span], reader)}
        fit = lexical.chunk_scores + (_MEANING_IN_CHUNK_CHOICE * ranked.semantic.chunk_scores if ranked.semantic else 0)
        fit[pool.chunk_offsets] += _OPENING_IN_CHUNK_CHOICE * ranked.features["name_words"]
        values = np.array(list(ranked.features.values()))[:, chosen].T.tolist()
        for at, span, row in zip(chosen.tolist(), spans, values, strict=True):
            if all(id_ in cited for id_ in span):
                first = pool.chunk_offsets[at]
                best = int(fit[first : first + len(span)].argmax())
                texts = [cited[id_][0].text for id_ in span]
                scores = lexical.sentence_scores[lexical.chunk_starts[first + best] :]
                yield Hit(
                    *cited[span[best]],
                    score=float(ranked.scores[at]),
                    extract=partial(answers.extract, ranked.query.text, texts[best:], scores),
                    features=dict(zip(ranked.features, row, strict=True)),
                    text=answers.joined(texts),
                    confidence=float(ranked.confidences[at]),
                    chunk_ids=span,
                )


def _request(question: str, reader: Reader, limit: int, only: Collection[int] | None, model: Model | None) -> Request:
    return Request(question, reader, limit, None if only is None else frozenset(only), model or Model.shipped())
