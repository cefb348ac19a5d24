"""Backup, restore, and the move from SQLite to PostgreSQL.

A backup is a ZIP archive: the main schema as one SQLite file, whichever database it came from, and the files that the
operator wrote. Indexes are derived and the queue is short-lived, so neither is in it.
"""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from core.errors import LarkwiseError
from core.search.word_lists import DICTIONARY, SYNONYMS
from core.settings import Settings
from core.store.copying import Progress, copy_rows, snapshot
from core.store.database import MAIN_FILE, Database
from core.store.engines import driver_message
from core.store.tables import all_tables
from core.store.tables.sources import sources

_OPERATOR_FILES = (DICTIONARY, SYNONYMS, "skills")
_SCRATCH = ".larkwise-"


def back_up(settings: Settings, target: Path, progress: Progress | None = None) -> None:
    """Write one moment of the store, which may be serving. An earlier backup is replaced only by a complete one."""
    if not settings.database_url.get_secret_value() and not (settings.data_dir / MAIN_FILE).exists():
        raise LarkwiseError(f"There is no store in {settings.data_dir}. Check LARKWISE_DATA_DIR.")
    with _failing_as(f"Cannot write {target}"), closing(Database(settings)) as database:
        if target.exists() and not _is_backup(target):
            raise LarkwiseError(f"{target} exists and is no Larkwise backup. Choose another name.")
        with _scratch(target.parent) as scratch:
            _export(database, scratch, progress)
            packed = scratch / "backup.zip"
            packed.touch(mode=0o600)
            with packed.open("wb") as file:
                with zipfile.ZipFile(
                    file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
                ) as archive:
                    archive.write(scratch / MAIN_FILE, MAIN_FILE)
                    for path in _operator_files(settings.data_dir):
                        archive.write(path, path.relative_to(settings.data_dir))
                file.flush()
                os.fsync(file.fileno())
            packed.replace(target)


def restore(settings: Settings, backup: Path, progress: Progress | None = None) -> None:
    """Fill an empty store of either kind, in one transaction. A backup of an older release is migrated."""
    if not _is_backup(backup):
        raise LarkwiseError(f"{backup} is no Larkwise backup, or is cut short.")
    with _failing_as(f"Cannot restore {backup}"), closing(Database(settings)) as target:
        _require_empty(target)
        for left_by_a_kill in settings.data_dir.glob(f"{_SCRATCH}*"):
            shutil.rmtree(left_by_a_kill)
        with _scratch(settings.data_dir) as scratch:
            with zipfile.ZipFile(backup) as archive:
                archive.extractall(scratch)
            with closing(_sqlite_store(scratch)) as source:
                _copy(source, target, ["main"], progress)
            for path in _operator_files(scratch):
                place = settings.data_dir / path.relative_to(scratch)
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, place)


def move(settings: Settings, url: str, progress: Progress | None = None) -> None:
    """Copy the data folder's SQLite store, queue included, to an empty PostgreSQL database. The files stay."""
    if not (settings.data_dir / MAIN_FILE).exists():
        raise LarkwiseError(f"There is no SQLite store in {settings.data_dir}. Check LARKWISE_DATA_DIR.")
    with _failing_as("Cannot move the store"), closing(_sqlite_store(settings.data_dir)) as source:
        if source.is_in_use():
            raise LarkwiseError("Stop the server first: what it wrote from now on would be left behind.")
        with closing(Database(settings.model_copy(update={"database_url": SecretStr(url)}))) as target:
            _require_empty(target)
            _copy(source, target, ["main", "queue"], progress)


def _export(database: Database, folder: Path, progress: Progress | None) -> None:
    if database.is_postgres:
        with closing(_sqlite_store(folder)) as copy:
            _copy(database, copy, ["main"], progress)
    else:
        with database.main.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(folder / MAIN_FILE),))


def _copy(source: Database, target: Database, schemas: list[str], progress: Progress | None) -> None:
    """The queue is only ever copied to PostgreSQL, where one transaction covers both schemas."""
    with target.main.begin() as writing:
        for name in schemas:
            with snapshot(getattr(source, name)) as reading:
                copy_rows(reading, writing, all_tables()[name], progress)
        if target.is_postgres:
            writing.exec_driver_sql("ANALYZE")


def _require_empty(database: Database) -> None:
    """A store that was only started, and holds nothing of anyone's, counts as empty."""
    if database.is_in_use():
        raise LarkwiseError("Another Larkwise process is using this store. Stop it first.")
    kept = [table for table in all_tables()["main"].sorted_tables if table is sources or "person" in table.c]
    with database.main.connect() as connection:
        if any(connection.scalar(select(select(table).exists())) for table in kept):
            raise LarkwiseError("This store is not empty, and nothing was changed. Use a new data folder or database.")


def _sqlite_store(folder: Path) -> Database:
    return Database(Settings.model_construct(data_dir=folder))


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MAIN_FILE in archive.namelist()
    except OSError, zipfile.BadZipFile:
        return False


def _operator_files(folder: Path) -> Iterator[Path]:
    for name in _OPERATOR_FILES:
        for path in (folder / name, *sorted((folder / name).rglob("*"))):
            if path.is_file() and "__pycache__" not in path.parts:
                yield path


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Beside its destination: /tmp is often too small for a copy of the store."""
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=parent) as name:
        yield Path(name)


@contextmanager
def _failing_as(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, DBAPIError, zipfile.BadZipFile, zlib.error) as error:
        raise LarkwiseError(f"{failure}: {driver_message(error)}") from error
