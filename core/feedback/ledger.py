"""Records answers and the signals left on them. A question outlives its few days only by its asker's consent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, exists, select, update

from core.admins import Admins
from core.encoder import Encoders
from core.feedback.records import Answer
from core.settings import Settings
from core.store.database import Database
from core.store.state import State
from core.store.tables.feedback import daily_questions, feedback_clock, labels, recent_answers, sharers, signals
from core.store.tables.feedback import shared_questions as shared

_EMBEDDED_AT_ONCE = 100


class Feedback:
    """Every method blocks, and doing one twice is the same as doing it once."""

    def __init__(
        self, settings: Settings, database: Database, state: State, admins: Admins, encoders: Encoders
    ) -> None:
        self._settings = settings
        self._database = database
        self._state = state
        self._admins = admins
        self._encoders = encoders

    def record(self, answer: Answer) -> bool:
        """False if it was recorded before."""
        row = {"id": answer.id, "person": answer.person, "at": answer.at, "answer": answer.to_json()}
        insert = self._database.insert(recent_answers).on_conflict_do_nothing().returning(recent_answers.c.id)
        with self._database.queue.begin() as connection:
            is_new = connection.execute(insert, row).first() is not None
            if not is_new:
                connection.execute(update(recent_answers).filter_by(id=answer.id).values(row))
            elif not answer.round:
                self._count(connection, answer)
        if self._shares_all(answer.person):
            vector = self._vector(answer.question)
            with self._writing() as (connection, revision):
                self._share(connection, answer, vector | {"revision": revision, "standing": True})
        return is_new

    def answer(self, answer_id: str) -> Answer | None:
        """None once it has expired or been erased."""
        query = select(recent_answers.c.answer).filter_by(id=answer_id).where(recent_answers.c.at > self._horizon())
        with self._database.queue.connect() as connection:
            stored = connection.scalar(query)
        if stored is None:
            with self._database.main.connect() as connection:
                stored = connection.scalar(select(shared.c.answer).filter_by(id=answer_id))
        return Answer.from_json(stored) if stored else None

    def recent(self, user_id: str, most: int) -> list[Answer]:
        """Someone's own answers, newest first."""
        own = select(recent_answers.c.answer).filter_by(person=self._state.person(user_id))
        query = own.where(recent_answers.c.at > self._horizon()).order_by(recent_answers.c.at.desc()).limit(most)
        with self._database.queue.connect() as connection:
            return list(map(Answer.from_json, connection.scalars(query)))

    def react(
        self, answer_id: str, user_id: str, *, emoji: str, rating: int, at: float, removed: bool = False
    ) -> Answer | None:
        """`at` orders a reaction and its removal, whichever arrives first."""
        return self._signal(answer_id, user_id, f"emoji:{emoji}", rating, at=at, removed=removed)

    def rate(self, answer_id: str, user_id: str, rating: int) -> Answer | None:
        return self._signal(answer_id, user_id, "button", rating)

    def choose(self, answer_id: str, user_id: str, source: int) -> Answer | None:
        return self._signal(answer_id, user_id, "source", 1, source=source)

    def report_gap(self, answer_id: str, user_id: str) -> Answer | None:
        return self._signal(answer_id, user_id, "gap", -1)

    def note_opened(self, answer_id: str, user_id: str, source: int) -> Answer | None:
        """A click is no vote, and shares nothing."""
        return self._signal(answer_id, user_id, f"open:{source}", 0, source=source)

    def shares_all(self, user_id: str) -> bool:
        return self._shares_all(self._state.person(user_id))

    def share_all(self, user_id: str) -> None:
        """From now on."""
        insert = self._database.insert(sharers).values(person=self._state.person(user_id))
        with self._database.main.begin() as connection:
            connection.execute(insert.on_conflict_do_nothing())

    def stop_sharing(self, user_id: str) -> None:
        """Also takes back every question that they did not rate."""
        person = self._state.person(user_id)
        with self._writing() as (connection, revision):
            connection.execute(delete(sharers).filter_by(person=person))
            connection.execute(update(shared).filter_by(person=person).values(standing=False))
            _unshare_unrated(connection, shared.c.person == person, revision)

    def count_shared(self, user_id: str) -> int:
        query = select(shared.c.id).filter_by(person=self._state.person(user_id)).where(shared.c.answer.is_not(None))
        with self._database.main.connect() as connection:
            return len(connection.scalars(query).all())

    def expire(self) -> None:
        """Delete the questions that nobody shared. Votes on them stay, as bare counts."""
        with self._database.queue.begin() as connection:
            connection.execute(delete(recent_answers).where(recent_answers.c.at <= self._horizon()))
        is_shared = exists().where(shared.c.id == signals.c.answer_id, shared.c.answer.is_not(None))
        useless = signals.c.removed | ((signals.c.rating == 0) & ~is_shared)
        with self._database.main.begin() as connection:
            connection.execute(delete(signals).where(signals.c.at <= self._horizon(), useless))

    def embed_missing(self) -> None:
        """Give a vector to the questions that were shared under another encoder, or none."""
        while encoder := self._encoders.current:
            stale = (shared.c.encoder != encoder.identity) & shared.c.answer.is_not(None)
            with self._database.main.connect() as connection:
                rows = connection.execute(select(shared).where(stale).limit(_EMBEDDED_AT_ONCE)).all()
            if not rows:
                return
            vectors = encoder.queries([row.answer["question"] for row in rows]).astype("<f2")
            with self._writing() as (connection, revision):
                for row, vector in zip(rows, vectors, strict=True):
                    values = {"encoder": encoder.identity, "vector": vector.tobytes(), "revision": revision}
                    connection.execute(update(shared).where(stale, shared.c.id == row.id).values(values))

    def _signal(
        self,
        answer_id: str,
        user_id: str,
        name: str,
        rating: int,
        *,
        source: int | None = None,
        at: float | None = None,
        removed: bool = False,
    ) -> Answer | None:
        answer = self.answer(answer_id)
        if answer is None or (source is not None and not 0 <= source < len(answer.shown)):
            return None
        person, at = self._state.person(user_id), at or time.time()
        by_asker = person == answer.person
        row = {"rating": rating, "source": source, "at": at, "removed": removed}
        row |= {"by_asker": by_asker, "by_admin": user_id in self._admins}
        row |= {"version": answer.version, "trial": 0 if answer.round else answer.trial}
        insert = self._database.insert(signals).values(answer_id=answer_id, person=person, name=name, **row)
        newer = signals.c.at <= at if removed else signals.c.at < at
        upsert = insert.on_conflict_do_update(index_elements=["answer_id", "person", "name"], set_=row, where=newer)
        vector = self._vector(answer.question) if by_asker and rating and not removed else None
        with self._writing() as (connection, revision):
            if connection.execute(upsert.returning(signals.c.at)).first() and vector:
                self._share(connection, answer, vector | {"revision": revision, "standing": False})
            else:
                connection.execute(update(shared).filter_by(id=answer_id).values(revision=revision))
            if by_asker and removed:
                _unshare_unrated(connection, shared.c.id == answer_id, revision)
        return answer

    def _share(self, connection: Connection, answer: Answer, values: dict[str, Any]) -> None:
        values = values | {"answer": answer.to_json()}
        insert = self._database.insert(shared).values(id=answer.id, person=answer.person, at=answer.at, **values)
        changed = values | {"standing": shared.c.standing | insert.excluded.standing}
        connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=changed))

    def _vector(self, question: str) -> dict[str, Any]:
        if encoder := self._encoders.current:
            return {"encoder": encoder.identity, "vector": encoder.query(question).astype("<f2").tobytes()}
        return {"encoder": "", "vector": None}

    def _count(self, connection: Connection, answer: Answer) -> None:
        day = datetime.fromtimestamp(answer.at, self._settings.timezone).date().isoformat()
        answered = int(answer.lead is not None)
        insert = self._database.insert(daily_questions).values(day=day, asked=1, answered=answered)
        more = {"asked": daily_questions.c.asked + 1, "answered": daily_questions.c.answered + answered}
        connection.execute(insert.on_conflict_do_update(index_elements=["day"], set_=more))

    def _shares_all(self, person: str) -> bool:
        with self._database.main.connect() as connection:
            return connection.scalar(select(sharers.c.person).filter_by(person=person)) is not None

    def _horizon(self) -> float:
        return time.time() - self._settings.question_days * 86400

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, int]]:
        first = self._database.insert(feedback_clock).values(id=1, revision=1, epoch=0)
        tick = first.on_conflict_do_update(index_elements=["id"], set_={"revision": feedback_clock.c.revision + 1})
        with self._database.main.begin() as connection:
            yield connection, connection.execute(tick.returning(feedback_clock.c.revision)).scalar_one()


def _unshare_unrated(connection: Connection, which: Any, revision: int) -> None:
    vote = (signals.c.answer_id == shared.c.id, signals.c.by_asker, signals.c.rating != 0, ~signals.c.removed)
    unrated = which & ~shared.c.standing & ~exists().where(*vote)
    connection.execute(delete(labels).where(labels.c.question_id.in_(select(shared.c.id).where(unrated))))
    connection.execute(update(shared).where(unrated).values(answer=None, vector=None, encoder="", revision=revision))
