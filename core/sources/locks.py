"""One writer for each source, across processes and replicas."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager

from core.store.database import Database

_POLL_SECONDS = 0.05


class SourceLocks:
    def __init__(self, database: Database) -> None:
        self._database = database

    @asynccontextmanager
    async def hold(self, source_id: int, *, wait: bool = True) -> AsyncIterator[bool]:
        """Yields whether the lock was had, which without `wait` it may not be."""
        thread = ThreadPoolExecutor(1, "source-lock")  # a lock is released by the thread that took it
        stack = ExitStack()

        def attempt() -> bool:
            stack.close()
            return stack.enter_context(self._database.lock(f"source-{source_id}", 0))

        try:
            while not (held := await asyncio.wrap_future(thread.submit(attempt))) and wait:  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
            yield held
        finally:
            released = asyncio.wrap_future(thread.submit(stack.close))
            thread.shutdown(wait=False)
            await asyncio.shield(released)
