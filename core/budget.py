"""Counts API calls against the monthly quota, and keeps a share of it for replies."""

import asyncio
import threading
from collections import Counter
from datetime import datetime
from typing import Literal

from sqlalchemy import select

from core.settings import Settings
from core.store.database import Database
from core.store.state import State
from core.store.tables.calls import calls

Purpose = Literal["reply", "check", "sync"]

# The share of the quota that each purpose must leave unspent.
_RESERVE: dict[Purpose, float] = {"reply": 0.0, "check": 0.2, "sync": 0.4}


class Budget:
    def __init__(self, settings: Settings, database: Database, state: State) -> None:
        self.quota = settings.feishu.monthly_calls
        self._timezone = settings.timezone
        self._database = database
        self._state = state
        self._lock = threading.Lock()
        self._unsaved: Counter[str] = Counter()
        self._saved: Counter[str] = Counter()
        self.save()

    def spend(self, purpose: Purpose) -> None:
        with self._lock:
            self._unsaved[purpose] += 1

    def used(self) -> dict[str, int]:
        """This month's calls by purpose."""
        with self._lock:
            return dict(self._saved + self._unsaved)

    def remaining(self, purpose: Purpose) -> int | None:
        """How many more calls this purpose may make; None without a quota."""
        if not self.quota:
            return None
        return max(0, int(self.quota * (1 - _RESERVE[purpose])) - sum(self.used().values()))

    def mark_spent(self) -> None:
        """Feishu said that the quota is gone, whatever our own count says."""
        self._state.put("quota_spent", self._month())

    def is_spent(self) -> bool:
        return bool(self._state.get("quota_spent") == self._month())

    def save(self) -> None:
        """Add this process's calls to the shared count, and read the others'."""
        month = self._month()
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
        return datetime.now(self._timezone).strftime("%Y-%m")
