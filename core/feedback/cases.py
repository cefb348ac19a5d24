"""Turns the shared questions into cases to fit and to judge a ranking on."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from core.feedback.labels import Labels, draw
from core.feedback.lessons import PEOPLE_TO_AGREE, Lesson, Lessons
from core.feedback.marks import Mark, Places
from core.feedback.records import Answer, Opinion

_MOST_CASES = 3000
_HELD_OUT = 0.3
_CLICK = 0.3
"""What opening a source counts for, against 1 for confirming it."""
_FREE_CHOICES = 10


class Layout(NamedTuple):
    """All about a card, apart from its content, that sways which place is chosen."""

    is_miss: bool
    is_later: bool
    size: int


class Choice(NamedTuple):
    """One person preferred one of a card's sources to the others."""

    person: str
    by_admin: bool
    card: tuple[int, ...]
    """The chunks that it showed, in order."""
    place: int
    weight: float
    layout: Layout

    @property
    def chunk(self) -> int:
        return self.card[self.place]

    def worth(self, place: int) -> float:
        """Fewer people look at a later source or a later card, so choosing there counts for more."""
        return float(self.weight * (place + 1 + 2 * self.layout.is_later) ** 0.5)


@dataclass(frozen=True)
class Case:
    question: str
    is_held_out: bool
    """Decided by the question's words, so no version is ever fitted on it. The team's test set is held out too."""
    shown: frozenset[int]
    choices: list[Choice]


class Cases:
    def __init__(self, lessons: Lessons, places: Places, labels: Labels) -> None:
        self._labels = labels
        self._lessons = lessons
        self._places = places

    def gather(self) -> list[Case]:
        """The latest questions on which a trusted person made a choice, newest first."""
        lessons = [lesson for lesson in self._lessons.all() if any(asking.opinions for asking in lesson.askings)]
        lessons.sort(key=lambda lesson: -lesson.askings[-1].answer.at)
        marks = (mark for lesson in lessons for asking in lesson.askings for mark in asking.answer.shown)
        chunk_ids = self._places.chunk_ids(marks)
        labelled = set(self._labels.stored())
        cases = [case for lesson in lessons if (case := self._case(lesson, chunk_ids, labelled)).choices]
        return _balanced(cases[:_MOST_CASES])

    def _case(self, lesson: Lesson, chunk_ids: dict[Mark, int], labelled: set[str]) -> Case:
        shown: set[int] = set()
        choices: dict[str, Choice] = {}
        passed_over: defaultdict[int, set[str]] = defaultdict(set)
        for asking in lesson.askings:
            answer = asking.answer
            if not all(mark in chunk_ids for mark in answer.shown):
                continue
            card = tuple(chunk_ids[mark] for mark in answer.shown)
            layout = Layout(answer.lead is None, answer.round > 0, len(card))
            for opinion in asking.opinions:
                if opinion.by_admin or not self._lessons.doubts(opinion.person):
                    shown.update(card)
                    if preferred := _preference(opinion, answer):
                        choices[opinion.person] = Choice(opinion.person, opinion.by_admin, card, *preferred, layout)
                    above_choice = card[: preferred[0]] if preferred else card
                    for chunk_id in above_choice if opinion.rating else ():
                        passed_over[chunk_id].add(opinion.person)
        is_held_out = draw(lesson) < _HELD_OUT or any(asking.answer.id in labelled for asking in lesson.askings)
        return Case(lesson.question, is_held_out, frozenset(shown), _without_slips(choices.values(), passed_over))


def _preference(opinion: Opinion, answer: Answer) -> tuple[int, float] | None:
    if confirmed := [place for place, sign in opinion.verdicts(answer).items() if sign > 0]:
        return confirmed[-1], 1.0
    return (opinion.opened[-1], _CLICK) if opinion.opened and not opinion.rating else None


def _without_slips(choices: Collection[Choice], passed_over: Mapping[int, set[str]]) -> list[Choice]:
    """What only one person chose, and two others passed over, is more likely a slip than an answer."""
    counts = Counter(choice.chunk for choice in choices)
    return [
        choice
        for choice in choices
        if choice.by_admin or counts[choice.chunk] > 1 or len(passed_over[choice.chunk] - {choice.person}) < 2
    ]


def _balanced(cases: list[Case]) -> list[Case]:
    """Nobody but an admin weighs more than twice the usual voter, and fewer than three people weigh nothing."""
    choices = [choice for case in cases for choice in case.choices]
    counts = Counter(choice.person for choice in choices)
    most = max(_FREE_CHOICES, 2 * statistics.median(counts.values())) if len(counts) >= PEOPLE_TO_AGREE else 0

    def weighed(case: Case) -> Case:
        shares = [1 if choice.by_admin else min(1, most / counts[choice.person]) for choice in case.choices]
        pairs = zip(case.choices, shares, strict=True)
        each = len(case.choices) ** -0.5  # a popular question says little more about other questions than a rare one
        return replace(case, choices=[c._replace(weight=c.weight * share * each) for c, share in pairs if share])

    return [case for case in map(weighed, cases) if case.choices]
