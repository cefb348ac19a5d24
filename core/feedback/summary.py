"""How much is asked, and how well it is answered. Counts only: no text and no names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from sqlalchemy import select

from core.feedback.records import opinions
from core.settings import Settings
from core.store.database import Database
from core.store.tables.feedback import daily_questions, signals

DAYS = 30


@dataclass(frozen=True)
class Usage:
    day: date
    """The first, if it covers several."""
    asked: int
    answered: int
    votes: int
    liked: int

    @property
    def answer_rate(self) -> float | None:
        return self.answered / self.asked if self.asked else None

    @property
    def satisfaction(self) -> float | None:
        return self.liked / self.votes if self.votes else None

    @classmethod
    def total(cls, days: Sequence[Usage]) -> Usage:
        counts = ((day.asked, day.answered, day.votes, day.liked) for day in days)
        return cls(days[0].day, *map(sum, zip(*counts, strict=True)))


class Summary:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._timezone = settings.timezone
        self._database = database

    def days(self) -> list[Usage]:
        """The last thirty, ending with today."""
        first = datetime.now(self._timezone).date() - timedelta(DAYS - 1)
        with self._database.queue.connect() as connection:
            rows = connection.execute(select(daily_questions).where(daily_questions.c.day >= first.isoformat()))
            asked = {date.fromisoformat(row.day): (row.asked, row.answered) for row in rows}
        since = datetime.combine(first, time(), self._timezone).timestamp()
        with self._database.main.connect() as connection:
            said = opinions(connection.execute(select(signals).where(signals.c.at >= since, signals.c.rating != 0)))
        votes = Counter((datetime.fromtimestamp(each.at, self._timezone).date(), each.is_satisfied) for each in said)
        return [
            Usage(day, *asked.get(day, (0, 0)), votes[day, True] + votes[day, False], votes[day, True])
            for day in (first + timedelta(step) for step in range(DAYS))
        ]


def percent(share: float | None) -> str:
    return "—" if share is None else f"{share:.0%}"
