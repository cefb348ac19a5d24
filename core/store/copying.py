"""Copies every row of a schema from one database to another, of either kind."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import JSON, Connection, Engine, MetaData, Table, delete, func, null, select, text, tuple_, update
from sqlalchemy.dialects.postgresql import REGCLASS

from core.store.tables.documents import clock

Progress = Callable[[int, int], None]

_ROWS_AT_A_TIME = {"originals": 1, "contents": 20}
"""For the tables whose rows hold whole files."""


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """A connection that sees one moment of the database, however long it reads."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def copy_rows(source: Connection, target: Connection, schema: MetaData, progress: Progress | None = None) -> None:
    """Replace the target's rows with the source's, within the target's transaction."""
    tables = schema.sorted_tables
    total = sum(source.scalar(select(func.count()).select_from(table)) or 0 for table in tables)
    done = 0
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        for rows in _pages(source, table):
            target.execute(table.insert(), rows)
            done += len(rows)
            if progress:
                progress(done, total)
        if table.autoincrement_column is not None and (last := _last_id(source, table)):
            _set_last_id(target, table, last)
    if clock in tables:
        # The copy goes its own way from here, so no index made for the original may follow it.
        target.execute(update(clock).values(identity=secrets.token_hex(8)))


def _pages(source: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    """By primary key, since pg8000 would hold a whole result in memory."""
    # Python reads both JSON's null and SQL's NULL as None.
    nullable = [column for column in table.c if isinstance(column.type, JSON) and column.nullable]
    key = list(table.primary_key)
    size = _ROWS_AT_A_TIME.get(table.name, 500)
    query = first = select(table, *(column.is_(None) for column in nullable)).order_by(*key).limit(size)
    while found := source.execute(query).all():
        rows = [
            dict(zip(table.c.keys(), row, strict=False))
            | {column.key: null() for column, absent in zip(nullable, row[len(table.c) :], strict=True) if absent}
            for row in found
        ]
        query = first.where(tuple_(*key) > tuple(rows[-1][column.key] for column in key))
        yield rows


def _sequence(table: Table) -> Any:
    assert table.autoincrement_column is not None
    return func.pg_get_serial_sequence(table.name, table.autoincrement_column.name).cast(REGCLASS)


def _last_id(connection: Connection, table: Table) -> int:
    """The highest id ever given out, which a button in some chat may still name."""
    if connection.dialect.name == "sqlite":
        given = connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
    else:
        given = connection.scalar(select(func.pg_sequence_last_value(_sequence(table))))
    return int(max(given or 0, connection.scalar(select(func.max(table.autoincrement_column))) or 0))


def _set_last_id(connection: Connection, table: Table, last: int) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
        connection.execute(
            text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), {"name": table.name, "last": last}
        )
    else:
        connection.execute(select(func.setval(_sequence(table), last)))
