"""Writes to the queue that arrive together share one transaction, and so one flush to disk."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any

from sqlalchemy import Connection

from core.store.database import Database

type Change[T] = Callable[[Connection], T]


class GroupCommit[Row]:
    """For one event loop. The writer takes its next batch itself, so it need not wait while the loop is busy."""

    def __init__(self, database: Database, insert: Callable[[Connection, Sequence[Row]], object]) -> None:
        self._database = database
        self._insert = insert
        self._writer = ThreadPoolExecutor(1, "commits")
        self._lock = threading.Lock()
        self._waiting: list[tuple[Row | Change[Any], asyncio.Future[Any]]] = []

    def store(self, row: Row) -> Awaitable[None]:
        """Writes keep their order, and neighbouring rows go to `insert` together. One that fails may yet be stored."""
        return self._submit(row)

    def run[T](self, change: Change[T]) -> Awaitable[T]:
        return self._submit(change)

    def close(self) -> None:
        self._writer.shutdown()

    def _submit(self, write: Row | Change[Any]) -> asyncio.Future[Any]:
        future = asyncio.get_running_loop().create_future()
        with self._lock:
            if not self._waiting:
                self._writer.submit(self._flush)
            self._waiting.append((write, future))
        return future

    def _flush(self) -> None:
        with self._lock:
            batch, self._waiting = self._waiting, []
        writes, futures = zip(*batch, strict=True)
        outcome: list[Any] | Exception
        try:
            outcome = self._commit(writes)
        except Exception as error:
            outcome = error
        futures[0].get_loop().call_soon_threadsafe(_settle, futures, outcome)

    def _commit(self, writes: Sequence[Any]) -> list[Any]:
        results: list[Any] = []
        engine = self._database.queue if any(map(callable, writes)) else self._database.queue_appends
        with engine.begin() as connection:
            for are_changes, group in groupby(writes, callable):
                if are_changes:
                    results += [change(connection) for change in group]
                else:
                    self._insert(connection, rows := list(group))
                    results += [None] * len(rows)
        return results


def _settle(futures: Sequence[asyncio.Future[Any]], outcome: list[Any] | Exception) -> None:
    for position, future in enumerate(futures):
        if future.cancelled():
            continue
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome[position])
