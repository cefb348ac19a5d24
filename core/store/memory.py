"""Short-lived values, such as what a conversation was about. They expire and are never backed up."""

import asyncio
import time
from typing import Any

from sqlalchemy import Executable, delete, select

from core.store.database import Database
from core.store.state import State
from core.store.tables.state import memories


class Memory:
    def __init__(self, database: Database, state: State) -> None:
        self._database = database
        self._state = state

    async def recall(self, scope: str) -> dict[str, Any]:
        """All that a scope holds, by topic."""
        query = select(memories.c.topic, memories.c.value).where(
            memories.c.scope == scope, memories.c.expires_at > time.time()
        )

        def read() -> dict[str, Any]:
            with self._database.queue.connect() as connection:
                return {row.topic: row.value for row in connection.execute(query)}

        return await asyncio.to_thread(read)

    async def keep(self, scope: str, topic: str, value: Any, seconds: float, *, owner: str = "") -> None:
        """Keep JSON for a while. `owner` is the user whose erasure removes it."""
        row = {"value": value, "expires_at": time.time() + seconds, "person": owner and self._state.person(owner)}
        insert = self._database.insert(memories).values(scope=scope, topic=topic, **row)
        await self._write(insert.on_conflict_do_update(index_elements=["scope", "topic"], set_=row))

    async def forget(self, scope: str, topic: str | None = None) -> None:
        statement = delete(memories).where(memories.c.scope == scope)
        await self._write(statement if topic is None else statement.where(memories.c.topic == topic))

    async def prune(self) -> None:
        await self._write(delete(memories).where(memories.c.expires_at <= time.time()))

    async def _write(self, statement: Executable) -> None:
        def write() -> None:
            with self._database.queue.begin() as connection:
                connection.execute(statement)

        await asyncio.to_thread(write)
