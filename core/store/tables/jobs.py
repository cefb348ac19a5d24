"""The inbox, the outbox and background work, as one table of leased jobs."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text, text

from core.store.tables import Id, queue

_OPEN = text("state = 'open'")

jobs = Table(
    "jobs",
    queue,
    Column("id", Id, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("queue", Text, nullable=False),
    Column("lane", Text),
    Column("person", Text, nullable=False),
    Column("payload", Text, nullable=False),
    Column("state", Text, nullable=False),  # open, done or dead
    Column("attempts", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),  # while a worker holds the job, the end of its lease
    Column("error", Text),
    Index("ix_jobs_open", "queue", "id", sqlite_where=_OPEN, postgresql_where=_OPEN),
    Index("ix_jobs_lane", "lane", "queue", "id", sqlite_where=_OPEN, postgresql_where=_OPEN),
    sqlite_autoincrement=True,
)
