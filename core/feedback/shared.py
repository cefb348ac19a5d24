"""Reads the shared questions, each with what people said of its answer."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from core.encoder import Encoders
from core.feedback.likeness import Phrasing
from core.feedback.records import Answer, Opinion, opinions
from core.store.database import Database
from core.store.tables.feedback import feedback_clock, shared_questions, signals

_CLOCK = select(feedback_clock.c.epoch, feedback_clock.c.revision)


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
        """Since a revision, by id, oldest first; None for one that is no longer shared."""
        recent = shared_questions.c.revision > after
        theirs = select(signals).join(shared_questions, shared_questions.c.id == signals.c.answer_id)
        with self._database.main.connect() as connection:
            rows = connection.execute(select(shared_questions).where(recent).order_by(shared_questions.c.at)).all()
            said = defaultdict(list)
            for opinion in opinions(connection.execute(theirs.where(recent))):
                said[opinion.answer_id].append(opinion)
        identity = self.encoder_identity()
        found: dict[str, Question | None] = dict.fromkeys(row.id for row in rows)
        phrasings: dict[tuple[str, bool], Phrasing] = {}
        for row in filter(lambda row: row.answer, rows):
            answer = Answer.from_json(row.answer)
            text = answer.question, bool(row.vector) and row.encoder == identity
            if text not in phrasings:
                vector = np.frombuffer(row.vector, "<f2").astype(np.float32) if text[1] else None
                phrasings[text] = Phrasing.of(answer.question, vector)
            found[row.id] = Question(answer, phrasings[text], said[row.id])
        return found

    def encoder_identity(self) -> str:
        return encoder.identity if (encoder := self._encoders.current) else ""
