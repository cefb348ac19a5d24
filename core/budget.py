"""Counts API calls against the monthly quota. Syncs leave calls for checks, and both leave calls for replies."""

import asyncio
import calendar
import threading
import time
from collections import Counter
from datetime import datetime
from typing import Literal

from sqlalchemy import select

from core.settings import Settings
from core.store.database import Database
from core.store.state import State
from core.store.tables.calls import calls

Purpose = Literal["reply", "check", "sync"]

# The share of the quota that each purpose must leave unspent: at the start of the month, and at its end.
_RESERVE: dict[Purpose, tuple[float, float]] = {"reply": (0.0, 0.0), "check": (0.25, 0.03), "sync": (0.6, 0.06)}
_SPARE = 0.15
_SAVE_EVERY = 100


class Budget:
    def __init__(self, settings: Settings, database: Database, state: State) -> None:
        self.quota = settings.feishu.monthly_calls
        self._timezone = settings.timezone
        self._database = database
        self._state = state
        self._lock = threading.Lock()
        self._unsaved: Counter[str] = Counter()
        self._saved: Counter[str] = Counter()
        self._saving = threading.Lock()
        self.save()

    def spend(self, purpose: Purpose) -> None:
        with self._lock:
            self._unsaved[purpose] += 1
            if self._unsaved.total() == _SAVE_EVERY:  # a command has no `run` loop, and may be killed
                threading.Thread(target=self.save).start()

    def used(self) -> dict[str, int]:
        """This month's calls by purpose."""
        with self._lock:
            return dict(self._saved + self._unsaved)

    def remaining(self, purpose: Purpose) -> int | None:
        """How many more calls this purpose may make; None without a quota."""
        if not self.quota:
            return None
        first, last = _RESERVE[purpose]
        reserve = last + (first - last) * self._month_left()
        return max(0, int(self.quota * (1 - reserve)) - sum(self.used().values()))

    def affords(self, purpose: Purpose, count: float) -> bool:
        remaining = self.remaining(purpose)
        return remaining is None or remaining >= count

    def has_spare(self) -> bool:
        """Whether there are calls for work that is nice to have, even after syncs have taken some."""
        return self.affords("sync", self.quota * _SPARE)

    def mark_spent(self) -> None:
        """Feishu said that the quota is gone, whatever our own count says."""
        self._state.put("quota_spent", self._month())

    def is_spent(self) -> bool:
        return bool(self._state.get("quota_spent") == self._month())

    def save(self) -> None:
        """Add this process's calls to the shared count, and read the others'."""
        with self._saving:
            self._save(self._month())

    def _save(self, month: str) -> None:
        with self._lock:
            fresh = self._unsaved.copy()
        with self._database.main.begin() as connection:
            for purpose, count in fresh.items():
                insert = self._database.insert(calls).values(month=month, purpose=purpose, count=count)
                total = {"count": calls.c["count"] + count}
                connection.execute(insert.on_conflict_do_update(index_elements=["month", "purpose"], set_=total))
            rows = connection.execute(select(calls.c.purpose, calls.c["count"]).where(calls.c.month == month)).all()
        with self._lock:
            self._unsaved -= fresh
            self._saved = Counter({row[0]: row[1] for row in rows})

    async def run(self) -> None:
        while True:
            await asyncio.sleep(5)
            await asyncio.to_thread(self.save)

    def close(self) -> None:
        self.save()

    def _month(self) -> str:
        return self._now().strftime("%Y-%m")

    def _month_left(self) -> float:
        now = self._now()
        days = calendar.monthrange(now.year, now.month)[1]
        return 1 - (now.day - 1 + now.hour / 24) / days

    def _now(self) -> datetime:
        return datetime.fromtimestamp(time.time(), self._timezone)
