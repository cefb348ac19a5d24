"""A database of its own for each test, on the PostgreSQL server that TEST_DATABASE_URL names."""

import os
import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import make_url

from core.store.engines import postgres_engine

SERVER = os.environ.get("TEST_DATABASE_URL", "")

needs_postgres = pytest.mark.skipif(not SERVER, reason="needs TEST_DATABASE_URL; see .ci/postgres")
sqlite_only = pytest.mark.skipif(bool(SERVER), reason="is about SQLite's files")


@contextmanager
def fresh_database(server=SERVER):
    """Yields the URL of an empty database and drops it afterwards. With no server it yields "", which means SQLite."""
    if not server:
        yield ""
        return
    name = f"larkwise_{secrets.token_hex(6)}"
    engine = postgres_engine(server)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
    finally:
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
        engine.dispose()
