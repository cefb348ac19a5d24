"""Search as people get it: with their version of the ranking, what feedback has taught, and the first hit checked."""

import asyncio
import time
from dataclasses import dataclass, replace

from core.access import Asker, Reader
from core.feedback.reordering import Reordering
from core.feedback.steering import STEERED, Steerer
from core.feedback.versions import Version, Versions
from core.knowledge import Knowledge
from core.search import Model, Result, Searcher
from core.search.checker import Checker
from core.services import Services
from core.settings import Settings
from core.store.state import State

_DEPTH = 10
"""So many hits are reordered, however few are wanted."""


@dataclass(frozen=True)
class Found(Result):
    version: int = 0
    trial: int = 0
    previous: str = ""
    """The earlier question that it was asked after."""


class Finder:
    """`Knowledge` is looked up late, so that the operator's `search` needs no connection to a platform."""

    def __init__(
        self,
        services: Services,
        state: State,
        searcher: Searcher,
        versions: Versions,
        reordering: Reordering,
        steerer: Steerer,
        checker: Checker,
        settings: Settings,
    ) -> None:
        self._steerer = steerer
        self._checker = checker
        self._is_learned = settings.search.ranking == "learned"
        self._services = services
        self._state = state
        self._searcher = searcher
        self._versions = versions
        self._reordering = reordering

    async def find(self, question: str, asker: Asker, *, previous: str = "", limit: int = _DEPTH) -> Found:
        """`Knowledge.find`, so every hit is one that the asker may read."""
        person, version, model = await asyncio.to_thread(self._prepare, question, asker.user_id)
        knowledge, depth = self._services.get(Knowledge), _depth(version, limit)
        result = await knowledge.find(question, asker, previous=previous, limit=depth, model=model)
        if result.question != question:
            _, version, filled = await asyncio.to_thread(self._prepare, result.question, asker.user_id)
            if filled.boosts != model.boosts:
                model = filled
                result = await knowledge.find(question, asker, previous=previous, limit=depth, model=model)
        return replace(await asyncio.to_thread(self._finish, result, person, version, model, limit), previous=previous)

    def search(self, question: str, reader: Reader, *, limit: int = _DEPTH) -> Found:
        """What someone who has never voted would get, if they could read as much as `reader`. Blocks."""
        person, version, model = self._prepare(question, "")
        result = self._searcher.search(question, reader, limit=_depth(version, limit), model=model)
        return self._finish(result, person, version, model, limit)

    def _prepare(self, question: str, user_id: str) -> tuple[str, Version, Model]:
        person = user_id and self._state.person(user_id)
        version = self._versions.for_person(person)
        boosts = self._reordering.boosts(question, person)
        return person, version, replace(version.model, boosts=boosts) if boosts else version.model

    def _finish(self, result: Result, person: str, version: Version, model: Model, limit: int) -> Found:
        started = time.perf_counter()
        if version.steering and result.hits and self._is_learned:
            pushes = self._steerer.pushes(version.steering, result.question, [hit.chunk_ids for hit in result.hits])
            result = _pushed(result, pushes.tolist(), model, max(limit, _DEPTH))
        result = self._reordering.apply(result, model, person)
        timings = result.timings | {"feedback": time.perf_counter() - started}
        result = self._checker.check(replace(result, timings=timings), model)
        found = Found(**vars(result), version=version.number, trial=version.trial)
        return replace(found, hits=result.hits[:limit])


def _depth(version: Version, limit: int) -> int:
    return max(limit, STEERED if version.steering else _DEPTH)


def _pushed(result: Result, pushes: list[float], model: Model, limit: int) -> Result:
    hits = [replace(hit, score=hit.score + push) for hit, push in zip(result.hits, pushes, strict=True)]
    hits.sort(key=lambda hit: -hit.score)
    return result.with_hits(hits[:limit], model.threshold)
