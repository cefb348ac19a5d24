"""Brings a schema to this release's revision. Alembic is imported only when an older store needs it.

Revisions are numbered files in `versions/`, each with `upgrade_main` and `upgrade_queue`. The two schemas record
their revisions apart, since on SQLite either file may be new.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Column, Connection, Engine, MetaData, String, Table, inspect, select
from sqlalchemy.exc import DBAPIError

from core.errors import LarkwiseError
from core.store.engines import driver_message
from core.store.tables import all_tables

FOLDER = Path(__file__).parent


def revisions() -> list[str]:
    return sorted(path.name[:4] for path in FOLDER.glob("versions/[0-9][0-9][0-9][0-9]_*.py"))


def version_table(schema: str) -> Table:
    return Table(f"version_{schema}", MetaData(), Column("version_num", String(32), primary_key=True))


def is_current(engine: Engine, schema: str) -> bool:
    """Writes nothing. Raises LarkwiseError for a store of a newer release."""
    with engine.connect() as connection:
        return _revision(connection, schema) in revisions()[-1:]


def upgrade(engine: Engine, schema: str) -> None:
    """In one transaction. A new store is made straight from the tables' definitions."""
    with changing(engine) as connection:
        if revision := _revision(connection, schema):
            if revision != revisions()[-1]:  # another process may have been first
                run_revisions(connection, schema, "head")
        else:
            all_tables()[schema].create_all(connection)
            for latest in revisions()[-1:]:
                (table := version_table(schema)).create(connection, checkfirst=True)
                connection.execute(table.insert().values(version_num=latest))


def run_revisions(connection: Connection, schema: str, target: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "schema": schema})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, target)


@contextmanager
def changing(engine: Engine) -> Iterator[Connection]:
    """A transaction that covers changes of the schema too."""
    with engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            # With foreign keys on, remaking a table would empty those that refer to it.
            for statement in ("PRAGMA journal_mode=WAL", "PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE"):
                connection.exec_driver_sql(statement)
        else:
            _add_pgvector(connection)
        try:
            yield connection
            connection.commit()
        finally:
            connection.invalidate()


def _add_pgvector(connection: Connection) -> None:
    try:
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    except DBAPIError as error:
        raise LarkwiseError(
            f"PostgreSQL needs pgvector 0.8 or later ({driver_message(error)}). "
            "Install it, and run CREATE EXTENSION vector in this database as a superuser."
        ) from None
    version = connection.exec_driver_sql("SELECT extversion FROM pg_extension WHERE extname = 'vector'").scalar_one()
    if [int(part) for part in version.split(".")[:2]] < [0, 8]:
        raise LarkwiseError(
            f"pgvector {version} is too old. Install 0.8 or later and run ALTER EXTENSION vector UPDATE."
        )


def _revision(connection: Connection, schema: str) -> str | None:
    table = version_table(schema)
    revision: str | None = connection.scalar(select(table)) if inspect(connection).has_table(table.name) else None
    if revision and revision not in revisions():
        raise LarkwiseError(
            f"This store was written by a newer Larkwise (schema {revision}) and was left untouched. Upgrade Larkwise."
        )
    return revision
