"""Opens the store: two SQLite files in the data folder, or one PostgreSQL database."""

import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import batched
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, Executable, Row, Table, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, OperationalError

from core.errors import LarkwiseError
from core.settings import Settings
from core.store import migrations
from core.store.engines import BUSY_SECONDS, driver_message, postgres_engine, sqlite_engine

MAIN_FILE = "larkwise.db"
QUEUE_FILE = "queue.db"
_POLL_SECONDS = 0.05
_SCRUB_SECONDS = 600
_OTHER_CONNECTIONS = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'larkwise' AND pid <> pg_backend_pid()"""


def batches[T](items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """Lists short enough to be the parameters of one statement."""
    return map(list, batched(items, size, strict=False))


class Database:
    """The store's engines. Every call on them blocks, so async code goes through a thread."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.data_dir
        url = settings.database_url.get_secret_value()
        self.is_postgres = bool(url)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.main = postgres_engine(url) if url else sqlite_engine(self.folder / MAIN_FILE)
            self.queue = self.main if url else sqlite_engine(self.folder / QUEUE_FILE)
            self.queue_appends = (
                self.main if url else sqlite_engine(self.folder / QUEUE_FILE, isolation_level="AUTOCOMMIT")
            )
            """For inserts alone. On SQLite it saves the waits for the GIL at BEGIN and COMMIT."""
            self._migrate()
        except (DBAPIError, OSError) as error:
            place = "the PostgreSQL database" if url else f"the store in {self.folder}"
            raise LarkwiseError(f"Cannot open {place}: {driver_message(error)}") from error

    def rows(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        """All that a query of the main database returns."""
        with self.main.connect() as connection:
            return connection.execute(query).all()

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return postgresql.insert(table) if self.is_postgres else sqlite.insert(table)

    @contextmanager
    def lock(self, name: str, seconds: float | None = None) -> Iterator[bool]:
        """Exclude all other threads, processes and replicas. Yields False if `seconds` passed first."""
        with ExitStack() as held:
            if self.is_postgres:
                ours = held.enter_context(_advisory_lock(self.main, name, seconds))
            else:
                try:
                    file = FileLock(self.folder / f"{name}.lock", mode=0o600)
                    held.enter_context(file.acquire(-1 if seconds is None else seconds))
                    ours = True
                except Timeout:
                    ours = False
            yield ours

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the data folder. Readers go on meanwhile; writers wait.

        `secure_delete` alone is not enough: a row that once moved between pages leaves a copy behind.
        """
        for engine in () if self.is_postgres else (self.main, self.queue):
            with engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")
                _empty_log(connection)

    def is_in_use(self) -> bool:
        """Whether another process, such as a server, has the store open."""
        deadline = time.monotonic() + 1
        while self._has_other_connections():
            if time.monotonic() > deadline:
                return True
            time.sleep(_POLL_SECONDS)
        return False

    def close(self) -> None:
        self.main.dispose()
        self.queue.dispose()
        self.queue_appends.dispose()

    def _has_other_connections(self) -> bool:
        self.close()
        with self.main.connect() as connection:
            if self.is_postgres:
                return bool(connection.exec_driver_sql(_OTHER_CONNECTIONS).scalar())
            try:
                for statement in ("PRAGMA busy_timeout=0", "PRAGMA locking_mode=EXCLUSIVE", "BEGIN EXCLUSIVE"):
                    connection.exec_driver_sql(statement)
            except OperationalError:
                return True
            finally:
                connection.invalidate()
        return False

    def _migrate(self) -> None:
        engines: dict[str, Engine] = {"main": self.main, "queue": self.queue}
        try:
            if behind := [schema for schema, engine in engines.items() if not migrations.is_current(engine, schema)]:
                with self.lock("migration"):
                    for schema in behind:
                        migrations.upgrade(engines[schema], schema)
        except BaseException:
            self.close()
            raise


@contextmanager
def _advisory_lock(engine: Engine, name: str, seconds: float | None) -> Iterator[bool]:
    """Held outside any transaction, since an open one would hold up vacuuming and index builds."""
    key = zlib.crc32(f"larkwise {name}".encode())
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        while not (ours := connection.scalar(select(func.pg_try_advisory_lock(key)))) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        try:
            yield bool(ours)
        finally:
            if ours:
                connection.execute(select(func.pg_advisory_unlock(key)))


def _empty_log(connection: Connection) -> None:
    """In short tries, because a checkpoint that waits for a reader holds up every writer."""
    deadline = time.monotonic() + _SCRUB_SECONDS
    connection.exec_driver_sql("PRAGMA busy_timeout=100")
    try:
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            if time.monotonic() > deadline:
                raise LarkwiseError("Another program keeps reading the database, so its log still holds deleted rows.")
            time.sleep(4 * _POLL_SECONDS)
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
