"""One writer for each source, across processes and replicas. A lock ends with the process that holds it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from filelock import FileLock, Timeout
from sqlalchemy import func, select

from core.settings import Settings
from core.store.database import Database

_NAMESPACE = 0x4C57
_POLL_SECONDS = 0.05


class SourceLocks:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._folder = settings.data_dir / "locks"
        self._database = database

    @asynccontextmanager
    async def hold(self, source_id: int, *, wait: bool = True) -> AsyncIterator[bool]:
        """Yields whether the lock was had, which without `wait` it may not be."""
        attempt = self._advisory_lock if self._database.is_postgres else self._file_lock
        while True:
            async with AsyncExitStack() as stack:
                lock = attempt(source_id)
                held = await asyncio.to_thread(lock.__enter__)
                stack.push_async_callback(asyncio.to_thread, lock.__exit__, None, None, None)
                if held or not wait:
                    yield held
                    return
            await asyncio.sleep(_POLL_SECONDS)

    @contextmanager
    def _file_lock(self, source_id: int) -> Iterator[bool]:
        self._folder.mkdir(exist_ok=True)
        lock = FileLock(self._folder / f"source-{source_id}", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    @contextmanager
    def _advisory_lock(self, source_id: int) -> Iterator[bool]:
        with self._database.main.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            held = bool(connection.scalar(select(func.pg_try_advisory_lock(_NAMESPACE, source_id))))
            try:
                yield held
            finally:
                if held:
                    connection.execute(select(func.pg_advisory_unlock(_NAMESPACE, source_id)))
