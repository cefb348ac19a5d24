"""Holds the shared questions in memory, and says which verdicts on them count for whom."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from core.feedback.likeness import Phrasing
from core.feedback.marks import Mark
from core.feedback.shared import Question, SharedQuestions
from core.feedback.trust import Trust

PEOPLE_TO_AGREE = 3
_POLL_SECONDS = 5


class Verdict(NamedTuple):
    at: float
    person: str
    by_admin: bool
    sign: int


@dataclass(frozen=True, eq=False)
class Lesson:
    """All the shared askings of one question, oldest first."""

    askings: tuple[Question, ...]

    @property
    def phrasing(self) -> Phrasing:
        return self.askings[-1].phrasing

    @property
    def question(self) -> str:
        return self.askings[-1].answer.question

    @cached_property
    def askers(self) -> frozenset[str]:
        return frozenset(asking.answer.person for asking in self.askings)

    @cached_property
    def verdicts(self) -> dict[Mark, list[Verdict]]:
        found = defaultdict(list)
        for asking in self.askings:
            for opinion in asking.opinions:
                for place, sign in opinion.verdicts(asking.answer).items():
                    found[asking.answer.shown[place]].append(
                        Verdict(opinion.at, opinion.person, opinion.by_admin, sign)
                    )
        return dict(found)


class Lessons:
    """Follows the database, whichever process wrote to it. Any number of threads may use it."""

    def __init__(self, shared: SharedQuestions) -> None:
        self._shared = shared
        self._lock = threading.Lock()
        self._revision = 0
        self._start((0, ""))

    def refresh(self) -> None:
        epoch, revision = self._shared.clock()
        with self._lock:
            if (era := (epoch, self._shared.encoder_identity())) != self._era:
                self._start(era)
            if revision > self._revision:
                self._take_in(self._shared.changed(self._revision))
                self._revision = revision

    async def run(self) -> None:
        """Reads ahead, so that the first question after a start or an erasure does not wait for it."""
        while True:
            await asyncio.to_thread(self.refresh)
            await asyncio.sleep(_POLL_SECONDS)

    def all(self) -> list[Lesson]:
        self.refresh()
        with self._lock:
            return list(self._by_key.values())

    def of(self, key: str) -> Lesson | None:
        return self._by_key.get(key)

    def about(self, document_ids: Iterable[int]) -> list[Lesson]:
        """Those with a verdict on one of the documents."""
        with self._lock:
            keys = {key for document_id in document_ids for key in self._by_document.get(document_id, ())}
            return [self._by_key[key] for key in keys]

    def doubts(self, person: str) -> bool:
        with self._lock:
            return self._trust.doubts(person)

    def standing(self, verdicts: Iterable[Verdict], person: str) -> tuple[int, int]:
        """What the verdicts on one passage come to for someone: above (0, 0) it rises, and below it falls.

        Their own verdict decides, else an admin's, else three people who outnumber the other side.
        """
        latest = {verdict.person: verdict for verdict in sorted(verdicts)}
        if own := latest.get(person):
            return 3 * own.sign, int(1000 * own.at)
        if admins := [verdict for verdict in latest.values() if verdict.by_admin]:
            return 2 * max(admins).sign, int(1000 * max(admins).at)
        if len(latest) >= PEOPLE_TO_AGREE:
            signs = [verdict.sign for verdict in latest.values() if not self.doubts(verdict.person)]
            side = 1 if sum(signs) > 0 else -1
            if sum(signs) and signs.count(side) >= PEOPLE_TO_AGREE:
                return side, sum(signs)
        return 0, 0

    def _start(self, era: tuple[int, str]) -> None:
        self._era = era
        self._revision = 0
        self._by_key: dict[str, Lesson] = {}
        self._key_of: dict[str, str] = {}
        self._by_document: defaultdict[int, set[str]] = defaultdict(set)
        self._trust = Trust()

    def _take_in(self, changed: dict[str, Question | None]) -> None:
        added: dict[str, list[Question]] = {self._key_of.pop(id_): [] for id_ in changed if id_ in self._key_of}
        for id_, question in changed.items():
            if question and (key := question.phrasing.key):
                self._key_of[id_] = key
                added.setdefault(key, []).append(question)
        for key, askings in added.items():
            if old := self._by_key.get(key):
                self._trust.count(old.askings, -1)
                for mark in old.verdicts:
                    self._by_document[mark.document].discard(key)
                askings += [asking for asking in old.askings if asking.answer.id not in changed]
            if not askings:
                self._by_key.pop(key, None)
                continue
            new = self._by_key[key] = Lesson(tuple(sorted(askings, key=lambda asking: asking.answer.at)))
            self._trust.count(new.askings, 1)
            for mark in new.verdicts:
                self._by_document[mark.document].add(key)
