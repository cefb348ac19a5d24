"""An answer as it was shown, the signals people left on it, and what those add up to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from core.feedback.marks import Mark

QUESTION_CHARS = 500
"""A longer message holds pasted text, of which no more is kept."""


@dataclass(frozen=True)
class Answer:
    id: str
    person: str
    at: float
    question: str
    shown: tuple[Mark, ...] = ()
    """The card's sources, in order."""
    lead: int | None = None
    """Which of them the answer was taken from; None for a miss."""
    version: int = 0
    trial: int = 0
    """The version that was on trial, whichever side the asker was on."""
    round: int = 0
    """How many answers to this question the asker turned down before this one."""
    refused: tuple[Mark, ...] = ()
    seen: tuple[Mark, ...] = ()
    """The leads, and all the sources, of those earlier answers."""
    items: int = 0
    """How many list items the answer's text had."""

    @property
    def document(self) -> int:
        """The one that answered; 0 for a miss."""
        return 0 if self.lead is None else self.shown[self.lead].document

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {name: list(map(list, getattr(self, name))) for name in _MARKED}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Answer:
        marked: dict[str, Any] = {name: marks_from_json(values[name]) for name in _MARKED}
        return cls(**{**values, **marked})


_MARKED = ("shown", "refused", "seen")


def marks_from_json(rows: Iterable[list[Any]]) -> tuple[Mark, ...]:
    return tuple(Mark(document, chunk, headings, tuple(sketch)) for document, chunk, headings, sketch in rows)


@dataclass
class Opinion:
    """All that one person said of one answer. However many signals they left, they count once."""

    answer_id: str
    person: str
    at: float = 0.0
    rating: int = 0
    """1 or -1, by their latest vote; 0 if they only opened a source."""
    signal: str = ""
    """The name of that vote."""
    on_lead: int = 0
    """Their latest vote on the answer itself."""
    chosen: int | None = None
    """The source that they said was the answer."""
    opened: list[int] = field(default_factory=list)
    by_asker: bool = False
    by_admin: bool = False
    version: int = 0
    trial: int = 0

    @property
    def is_satisfied(self) -> bool:
        """Having to point at a later source, or turning the answer down first, is not."""
        return self.rating > 0 and self.on_lead >= 0 and not self.chosen

    def verdicts(self, answer: Answer) -> dict[int, int]:
        """1 or -1 for each source, by its place on the card, that they confirmed or rejected."""
        verdicts = {answer.lead: self.on_lead} if self.on_lead and answer.lead is not None else {}
        if self.chosen is None or (self.chosen == answer.lead and self.rating < 0):
            return verdicts
        passed_over = {} if answer.lead is None else {answer.lead: -1}
        return passed_over | verdicts | {self.chosen: 1}


def opinions(signals: Iterable[Any]) -> list[Opinion]:
    """From rows of the table `signals`."""
    rows_of = defaultdict(list)
    for row in signals:
        if not row.removed:
            rows_of[row.answer_id, row.person].append(row)
    return [_opinion(sorted(rows, key=lambda row: row.at)) for rows in rows_of.values()]


def _opinion(rows: list[Any]) -> Opinion:
    last = rows[-1]
    opinion = Opinion(last.answer_id, last.person, last.at, by_asker=last.by_asker, by_admin=last.by_admin)
    opinion.version, opinion.trial = last.version, last.trial
    for row in rows:
        if not row.rating:
            opinion.opened.append(row.source)
            continue
        opinion.rating, opinion.signal, opinion.at = row.rating, row.name, row.at
        if row.source is not None:
            opinion.chosen = row.source
        else:
            opinion.on_lead = row.rating
            if row.rating > 0:
                opinion.chosen = None
    return opinion
