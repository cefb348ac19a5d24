"""Opens the store: two SQLite files in the data folder, or one PostgreSQL database."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from sqlalchemy import URL, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite

from core.settings import Settings
from core.store.tables import all_tables

T = TypeVar("T")


def _to_json(value: Any) -> str:
    # A lone surrogate, which JSON from outside may hold, cannot be stored and becomes "?".
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": _to_json,
}


def batches(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """Lists short enough to be the parameters of one statement."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def _sqlite_engine(path: Path) -> Engine:
    path.touch(mode=0o600) if not path.exists() else None
    engine = create_engine(
        URL.create("sqlite", database=str(path)), connect_args={"timeout": 60}, max_overflow=-1, **_OPTIONS
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


class Database:
    """The engines `main` and `queue`. Every call on them blocks, so async code goes through a thread."""

    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = settings.data_dir
        url = settings.database_url.get_secret_value()
        self.is_postgres = url.startswith("postgres")
        if self.is_postgres:
            self.main = self.queue = create_engine(
                make_url(url).set(drivername="postgresql+pg8000"), pool_pre_ping=True, **_OPTIONS
            )
        else:
            self.main = _sqlite_engine(settings.data_dir / "larkwise.db")
            self.queue = _sqlite_engine(settings.data_dir / "queue.db")
        for name, metadata in all_tables().items():
            metadata.create_all(getattr(self, name))

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return postgresql.insert(table) if self.is_postgres else sqlite.insert(table)

    @contextmanager
    def lock(self, name: str, seconds: float | None = None) -> Iterator[bool]:
        """Exclude all other threads and processes of this store. Yields False if `seconds` passed first."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.folder / f"{name}.lock", mode=0o600).acquire(seconds or -1))
                ours = True
            except Timeout:
                ours = False
            yield ours

    def close(self) -> None:
        self.main.dispose()
        self.queue.dispose()
