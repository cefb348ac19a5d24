"""A cache of the platform's answers that all replicas share, so that forgetting one forgets it everywhere."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from sqlalchemy import bindparam, delete, select

from core.store.database import Database
from core.store.tables.facts import facts

Fact = dict[str, Any]

_KEPT_SECONDS = 2 * 86_400
_PRUNE_SECONDS = 3600
_ROWS = select(facts).where(facts.c.key.in_(bindparam("keys", expanding=True)))


class Facts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading: dict[str, tuple[float, asyncio.Task[Fact]]] = {}
        self._pruned_at = 0.0

    async def known(self, keys: Collection[str], since: float) -> dict[str, Fact]:
        """The facts that were read at `since` or later."""
        rows = await asyncio.to_thread(self._rows, keys)
        return {key: value for key, (value, read_at) in rows.items() if value is not None and read_at >= since}

    async def get(self, key: str, since: float, read: Callable[[], Awaitable[Fact]]) -> Fact:
        """The fact as read at `since` or later. Callers who need it at the same time share one reading."""
        value, read_at = (await asyncio.to_thread(self._rows, [key])).get(key, (None, 0.0))
        if value is not None and read_at >= since:
            return value
        if key not in self._reading or self._reading[key][0] < max(since, read_at):
            now = time.time()
            self._reading[key] = now, asyncio.create_task(self._read(key, now, read))
        return await asyncio.shield(self._reading[key][1])

    async def forget(self, *keys: str) -> None:
        """Leaves a dated blank, so that a reading already under way cannot bring the old value back."""
        for key in keys:
            await asyncio.to_thread(self._store, key, None, time.time())

    async def _read(self, key: str, started: float, read: Callable[[], Awaitable[Fact]]) -> Fact:
        try:
            value = await read()
            await asyncio.to_thread(self._store, key, value, started)
            return value
        finally:
            if key in self._reading and self._reading[key][1] is asyncio.current_task():
                del self._reading[key]

    def _rows(self, keys: Collection[str]) -> dict[str, tuple[Fact | None, float]]:
        with self._database.queue.connect() as connection:
            return {row.key: (row.value, row.read_at) for row in connection.execute(_ROWS, {"keys": list(keys)})}

    def _store(self, key: str, value: Fact | None, read_at: float) -> None:
        row = {"value": value, "read_at": read_at}
        insert = self._database.insert(facts).values(key=key, **row)
        newer = None if value is None else facts.c.read_at < read_at
        with self._database.queue.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_=row, where=newer))
            if read_at > self._pruned_at + _PRUNE_SECONDS:
                self._pruned_at = read_at
                connection.execute(delete(facts).where(facts.c.read_at < read_at - _KEPT_SECONDS))
