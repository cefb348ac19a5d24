"""Reads the shared questions, each with what people said of its answer."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from sqlalchemy import bindparam, select

from core.encoder import Encoders
from core.feedback.likeness import Phrasing
from core.feedback.records import Answer, Opinion, opinions
from core.store.database import Database
from core.store.tables.feedback import feedback_clock, shared_questions, signals

_CLOCK = select(feedback_clock.c.epoch, feedback_clock.c.revision)
_CHANGED = shared_questions.c.revision > bindparam("after")
_QUESTIONS = select(shared_questions).where(_CHANGED)
_SIGNALS = select(signals).where(signals.c.answer_id.in_(select(shared_questions.c.id).where(_CHANGED)))


@dataclass(frozen=True)
class Question:
    answer: Answer
    phrasing: Phrasing
    opinions: list[Opinion]


class SharedQuestions:
    def __init__(self, database: Database, encoders: Encoders) -> None:
        self._database = database
        self._encoders = encoders

    def clock(self) -> tuple[int, int]:
        """The epoch and the revision."""
        with self._database.main.connect() as connection:
            row = connection.execute(_CLOCK).first()
        return (row.epoch, row.revision) if row else (0, 0)

    def changed(self, after: int = 0) -> dict[str, Question | None]:
        """Since a revision, by id; None for one that is no longer shared."""
        with self._database.main.connect() as connection:
            rows = connection.execute(_QUESTIONS, {"after": after}).all()
            said = defaultdict(list)
            for opinion in opinions(connection.execute(_SIGNALS, {"after": after})):
                said[opinion.answer_id].append(opinion)
        identity = self.encoder_identity()
        found: dict[str, Question | None] = dict.fromkeys(row.id for row in rows)
        for row in filter(lambda row: row.answer, rows):
            answer = Answer.from_json(row.answer)
            vector = np.frombuffer(row.vector, "<f2").astype("f4") if row.vector and row.encoder == identity else None
            found[row.id] = Question(answer, Phrasing(answer.question, vector), said[row.id])
        return found

    def encoder_identity(self) -> str:
        return encoder.identity if (encoder := self._encoders.current) else ""
