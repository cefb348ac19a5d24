"""Earlier questions that found an answer, to offer after a miss."""

from collections.abc import Collection

from core.feedback.ledger import Feedback
from core.feedback.lessons import PEOPLE_TO_AGREE, Lessons
from core.feedback.likeness import Likeness, Phrasing
from core.feedback.records import Answer
from core.store.state import State

_RELATED = 0.35
_OWN_QUESTIONS = 50
_LONGEST = 40


class Suggestions:
    def __init__(self, state: State, feedback: Feedback, lessons: Lessons, likeness: Likeness) -> None:
        self._state = state
        self._feedback = feedback
        self._lessons = lessons
        self._likeness = likeness

    def like(self, question: str, user_id: str, documents: Collection[int], most: int) -> list[Answer]:
        """Those that one of the documents answered, nearest first.

        Sharing shows a question to admins, not to colleagues. So these are the reader's own, and those that three
        people shared in the same words.
        """
        person, asked = self._state.person(user_id), self._likeness.phrasing(question)
        own = reversed(self._feedback.recent(user_id, _OWN_QUESTIONS))
        earlier = [(Phrasing(answer.question), answer) for answer in own]
        refused = {asked.key}
        for lesson in self._lessons.about(documents):
            if all(verdict.sign < 0 for said in lesson.verdicts.values() for verdict in said):
                refused.add(lesson.phrasing.key)
            elif person in lesson.askers or len(lesson.askers) >= PEOPLE_TO_AGREE:
                earlier.append((lesson.phrasing, lesson.askings[-1].answer))
        scored = {
            phrasing.key: (self._likeness.between(asked, phrasing), answer)
            for phrasing, answer in earlier
            if answer.document in documents and len(answer.question) <= _LONGEST and phrasing.key not in refused
        }
        nearest = sorted(scored.values(), key=lambda pair: -pair[0])[:most]
        return [answer for likeness, answer in nearest if likeness >= _RELATED]
