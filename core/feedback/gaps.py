"""Knowledge gaps: the shared questions that found nothing, grouped by meaning."""

from dataclasses import dataclass

from core.feedback.lessons import Lesson, Lessons
from core.feedback.likeness import ALIKE, Likeness

_LATEST = 500


@dataclass(frozen=True)
class Gap:
    questions: list[str]
    """The most asked first."""
    asked: int
    people: int
    reports: int
    at: float


class Gaps:
    def __init__(self, lessons: Lessons, likeness: Likeness) -> None:
        self._lessons = lessons
        self._likeness = likeness

    def all(self) -> list[Gap]:
        """Those that most people ran into come first."""
        missed = sorted(filter(_is_open, self._lessons.all()), key=lambda lesson: -lesson.askings[-1].answer.at)
        groups: list[list[Lesson]] = []
        for lesson in sorted(missed[:_LATEST], key=lambda lesson: -len(lesson.askings)):
            likeness = [self._likeness.between(lesson.phrasing, group[0].phrasing) for group in groups]
            if max(likeness, default=0) >= ALIKE:
                groups[likeness.index(max(likeness))].append(lesson)
            else:
                groups.append([lesson])
        return sorted(map(_gap, groups), key=lambda gap: (-gap.people, -gap.asked, -gap.at))


def _is_open(lesson: Lesson) -> bool:
    """Its latest asking missed and nothing was confirmed since, or every answer it got was mostly turned down."""
    last = lesson.askings[-1].answer
    if last.lead is None and not last.round:
        verdicts = (verdict for said in lesson.verdicts.values() for verdict in said)
        return not any(verdict.sign > 0 and verdict.at >= last.at for verdict in verdicts)
    is_disliked = any(opinion.rating < 0 for asking in lesson.askings for opinion in asking.opinions)
    return is_disliked and not any(sum(verdict.sign for verdict in said) > 0 for said in lesson.verdicts.values())


def _gap(lessons: list[Lesson]) -> Gap:
    askings = [asking for lesson in lessons for asking in lesson.askings]
    return Gap(
        questions=[lesson.question for lesson in lessons],
        asked=max(1, sum(not asking.answer.round for asking in askings)),
        people=len({asking.answer.person for asking in askings}),
        reports=sum(opinion.signal == "gap" for asking in askings for opinion in asking.opinions),
        at=max(asking.answer.at for asking in askings),
    )
