"""A durable queue. A key is accepted once, and the jobs of one lane run one at a time, in order."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import orjson
from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, literal_column, select, update
from sqlalchemy.exc import DBAPIError

from core.store.database import Database, batches
from core.store.engines import to_json
from core.store.group_commit import GroupCommit
from core.store.tables.jobs import jobs

Queue = Literal["inbox", "outbox", "work"]

LEASE_SECONDS = 15.0
KEEP_SECONDS = 8 * 86400
"""How long a key is remembered: past Feishu's last redelivery, and past the life of a button."""

_BURST_SIZE = 20
_BURST_SECONDS = 0.05
_BURST_PATIENCE = 2.0

# Written as a literal, since a bound value would keep the partial indexes from being used.
_OPEN: ColumnElement[str] = literal_column("'open'")
_other = jobs.alias("other")
_due = jobs.alias("due")
_FIRST_IN_LANE = ~exists().where(
    _other.c.state == _OPEN,
    _other.c.lane == _due.c.lane,
    _other.c.queue == _due.c.queue,
    # A later job may be running: this one was a dead letter, or another replica committed it late.
    (_other.c.id < _due.c.id) | (_other.c.due_at > bindparam("now")),
)
_NEXT = (
    select(_due.c.id)
    .where(_due.c.state == _OPEN, _due.c.queue == bindparam("name"), _due.c.due_at <= bindparam("now"), _FIRST_IN_LANE)
    .order_by(_due.c.id)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
    .cte("next", nesting=True)  # PostgreSQL may run a plain subquery again, and so claim more than was asked
)
_CLAIM = (
    update(jobs)
    .where(jobs.c.id.in_(select(_NEXT.c.id).scalar_subquery()))
    .values(due_at=bindparam("until"), attempts=jobs.c.attempts + 1)
    .returning(jobs.c.queue, jobs.c.key, jobs.c.payload, jobs.c.lane, jobs.c.person, jobs.c.attempts, jobs.c.created_at)
)
_CHANGE = update(jobs).where(jobs.c.key == bindparam("job"), jobs.c.state == _OPEN)
# SQLAlchemy would insert or return row by row, and at each row the writer would wait for the GIL.
_INSERT = """{verb} INTO jobs (key, queue, lane, person, payload, created_at, state, attempts, due_at)
    VALUES {rows} ON CONFLICT DO NOTHING"""
_ROW = "(?, ?, ?, ?, ?, ?, 'open', 0, 0)"


@dataclass(frozen=True)
class Job:
    queue: Queue
    key: str
    payload: Any
    lane: str | None = None
    person: str = ""
    attempts: int = 0
    created_at: float = 0.0


@dataclass(frozen=True)
class DeadLetter:
    """A job that was given up, without its text."""

    id: int
    queue: str
    created_at: float
    attempts: int
    error: str


class Jobs:
    def __init__(self, database: Database) -> None:
        self._engine = database.queue
        # With OR FAIL, SQLite keeps no journal for undoing the one statement.
        self._verb, mark = ("INSERT", "%s") if database.is_postgres else ("INSERT OR FAIL", "?")
        self._row = _ROW.replace("?", mark)
        self._commits: GroupCommit[Job] = GroupCommit(database, self._store)
        self._unstored = 0
        self._burst_until = 0.0
        self.changed: defaultdict[Queue, asyncio.Event] = defaultdict(asyncio.Event)

    async def add(self, job: Job) -> None:
        """Return once the job is on disk. One whose key is already known is dropped."""
        self._unstored += 1
        try:
            await self._commits.store(job)
        finally:
            if self._unstored >= _BURST_SIZE:
                self._burst_until = time.monotonic() + _BURST_SECONDS
            self._unstored -= 1
        self.changed[job.queue].set()

    async def add_if_new(self, job: Job) -> bool:
        """Like `add`, but takes a statement of its own in order to tell whether the key was new."""
        stored = await self._commits.run(lambda connection: self._store(connection, [job]))
        self.changed[job.queue].set()
        return bool(stored)

    async def claim(self, queue: Queue, most: int) -> list[Job]:
        """During a burst of new jobs this waits, then takes one: storing them has a deadline, doing them has none."""
        patience = time.monotonic() + _BURST_PATIENCE
        while self._is_bursting() and time.monotonic() < patience:  # noqa: ASYNC110
            await asyncio.sleep(_BURST_SECONDS)
        most = 1 if self._is_bursting() else most

        def claim(connection: Connection) -> list[Job]:
            now = time.time()
            rows = connection.execute(_CLAIM, {"name": queue, "now": now, "most": most, "until": now + LEASE_SECONDS})
            return [Job(row[0], row[1], orjson.loads(row[2]), *row[3:]) for row in rows]

        return await self._commits.run(claim)

    async def finish(self, job: Job, then: Sequence[Job] = (), *, error: str | None = None) -> None:
        """End a job and add those that follow from it, together. With an error it stays as a dead letter."""
        ending = {"state": "dead", "error": error} if error else {"state": "done", "payload": "", "lane": None}

        def finish(connection: Connection) -> None:
            if connection.execute(_CHANGE, {"job": job.key, **ending}).rowcount:
                self._store(connection, then)

        await self._commits.run(finish)
        for follower in then:
            self.changed[follower.queue].set()

    async def hold(self, keys: Collection[str], seconds: float) -> None:
        """Keep jobs from being claimed for a while: to renew their leases, or to wait before another try."""

        def hold(connection: Connection) -> None:
            # A locked row is being finished or claimed by another replica, and waiting for it could deadlock.
            free = (
                select(_due.c.id).where(_due.c.key.in_(keys), _due.c.state == _OPEN).with_for_update(skip_locked=True)
            )
            connection.execute(update(jobs).where(jobs.c.id.in_(free)).values(due_at=time.time() + seconds))

        if keys:
            await self._commits.run(hold)

    def release_all(self) -> None:
        """End every lease and wait. Only for a server that is alone on its store."""
        with self._engine.begin() as connection:
            connection.execute(update(jobs).where(jobs.c.state == _OPEN).values(due_at=0))

    def is_reachable(self) -> bool:
        try:
            with self._engine.connect() as connection:
                connection.execute(select(jobs.c.id).limit(1))
        except DBAPIError, OSError:
            return False
        return True

    def counts(self) -> dict[str, int]:
        """Open jobs by queue, and dead letters under `dead`."""
        query = select(jobs.c.state, jobs.c.queue, func.count()).where(jobs.c.state != "done")
        counts = dict.fromkeys(("inbox", "outbox", "work", "dead"), 0)
        with self._engine.connect() as connection:
            for state, queue, count in connection.execute(query.group_by(jobs.c.state, jobs.c.queue)):
                counts["dead" if state == "dead" else queue] += count
        return counts

    def dead_letters(self) -> list[DeadLetter]:
        query = select(jobs.c.id, jobs.c.queue, jobs.c.created_at, jobs.c.attempts, jobs.c.error)
        with self._engine.connect() as connection:
            rows = connection.execute(query.where(jobs.c.state == "dead").order_by(jobs.c.id))
            return [DeadLetter(*row) for row in rows]

    def retry(self, letter_id: int | None = None) -> int:
        """Open one dead letter again, or all of them; return how many."""
        statement = update(jobs).where(jobs.c.state == "dead").values(state="open", attempts=0, due_at=0, error=None)
        with self._engine.begin() as connection:
            chosen = statement if letter_id is None else statement.where(jobs.c.id == letter_id)
            return connection.execute(chosen).rowcount

    def prune(self) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(jobs).where(jobs.c.state != _OPEN, jobs.c.due_at < time.time() - KEEP_SECONDS))

    def close(self) -> None:
        self._commits.close()

    def _is_bursting(self) -> bool:
        return self._unstored >= _BURST_SIZE or time.monotonic() < self._burst_until

    def _store(self, connection: Connection, new: Sequence[Job]) -> int:
        """Return how many had a new key."""
        now, stored = time.time(), 0
        for batch in batches(new, 1000):
            values = tuple(v for j in batch for v in (j.key, j.queue, j.lane, j.person, to_json(j.payload), now))
            insert = _INSERT.format(verb=self._verb, rows=", ".join([self._row] * len(batch)))
            stored += connection.exec_driver_sql(insert, values).rowcount
        return stored
