"""A sample of the shared questions, and the passages that an admin says answer them: the team's own test set."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import select

from core.feedback.lessons import Lesson, Lessons
from core.feedback.marks import Mark
from core.feedback.records import marks_from_json
from core.store.database import Database
from core.store.tables.feedback import labels

SAMPLE = 100


@dataclass(frozen=True)
class Sampled:
    id: str
    question: str
    marks: tuple[Mark, ...] | None
    """None until it is labelled; empty if nothing answers it."""


def draw(lesson: Lesson) -> float:
    """From 0 to 1, at random but for good. Tuning holds out the low draws, and the sample takes the lowest."""
    return zlib.crc32(lesson.phrasing.key.encode()) / 2**32


class Labels:
    def __init__(self, database: Database, lessons: Lessons) -> None:
        self._database = database
        self._lessons = lessons

    def stored(self) -> dict[str, tuple[Mark, ...]]:
        """By the id of the answer whose question was labelled."""
        with self._database.main.connect() as connection:
            return {row.question_id: marks_from_json(row.marks) for row in connection.execute(select(labels))}

    def sample(self) -> list[Sampled]:
        """Distinct questions. A labelled one never leaves the sample, unless its asker takes it back."""
        stored = self.stored()
        found = []
        for lesson in sorted(self._lessons.all(), key=draw):
            answer = next((each for each in lesson.askings if each.answer.id in stored), lesson.askings[0]).answer
            found.append(Sampled(answer.id, answer.question, stored.get(answer.id)))
        chosen = {each.id for each in sorted(found, key=lambda each: each.marks is None)[:SAMPLE]}
        return [each for each in found if each.id in chosen]

    def put(self, question_id: str, marks: Iterable[Mark]) -> None:
        row = {"marks": list(map(list, marks))}
        insert = self._database.insert(labels).values(question_id=question_id, **row)
        with self._database.main.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["question_id"], set_=row))
