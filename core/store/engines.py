"""How each kind of database is connected to."""

import getpass
import json
import math
import socket
import sqlite3
import ssl
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, InvalidatePoolError, OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from core.errors import LarkwiseError

BUSY_SECONDS = 60
_IDLE_SECONDS = 0.5


def to_json(value: Any) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY).decode()
    except TypeError:  # a named tuple, or a lone surrogate, which no database stores and which becomes "?"
        return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace").decode()


def _from_json(stored: str | bytes | float) -> Any:
    """SQLite keeps a bare number as a number."""
    return stored if isinstance(stored, int | float) else orjson.loads(stored)


_OPTIONS: dict[str, Any] = {"hide_parameters": True, "json_serializer": to_json, "json_deserializer": _from_json}


def sqlite_engine(path: Path, **options: Any) -> Engine:
    # Closing a file that this process has open in SQLite would drop its locks, so an existing one is left alone.
    if not path.exists():
        path.touch(mode=0o600)
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1, **_OPTIONS, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=67108864"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def postgres_engine(text: str) -> Engine:
    """From a URL as libpq reads it; the parameters `sslmode`, `sslrootcert` and `host` are understood."""
    try:
        url = make_url(text)
    except ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise LarkwiseError("The database URL must look like postgresql://user:password@host/name. SQLite needs none.")
    query = {name: values[-1] for name, values in url.normalized_query.items()}
    arguments: dict[str, Any] = {"application_name": "larkwise"}
    arguments["ssl_context"] = _tls(query.pop("sslmode", None), query.pop("sslrootcert", None))
    host = query.pop("host", None) or url.host or "localhost"
    if host.startswith("/"):  # PostgreSQL never speaks TLS on a socket file
        arguments |= {"unix_sock": f"{host}/.s.PGSQL.{url.port or 5432}", "ssl_context": False}
    if query:
        raise LarkwiseError(f"The database URL has a parameter that Larkwise does not know: {', '.join(query)}.")
    try:
        engine = create_engine(
            url.set(drivername="postgresql+pg8000", username=url.username or getpass.getuser(), host=host, query={}),
            connect_args=arguments,
            pool_size=10,
            max_overflow=15,
            pool_use_lifo=True,
            **_OPTIONS,
        )
    except ImportError:
        raise LarkwiseError('PostgreSQL needs the postgres extra: pip install ".[postgres]"') from None
    # Many rows in one INSERT. Left to itself, pg8000 makes three round trips for each.
    engine.dialect.use_insertmanyvalues_wo_returning = True
    engine.dialect.do_close = _close  # type: ignore[method-assign]
    if "unix_sock" not in arguments:
        event.listen(engine, "connect", _send_at_once)
    event.listen(engine, "checkin", _note_use)
    event.listen(engine, "checkout", _ping_if_idle)
    event.listen(engine, "handle_error", _notice_lost_server)
    return engine


def _close(dbapi_connection: Any) -> None:
    """Saying goodbye to a server that is gone fails, which is not worth a traceback in the log."""
    with suppress(Exception):
        dbapi_connection.close()


def _send_at_once(connection: Any, _: Any) -> None:
    """pg8000 writes a long statement in pieces, and without this the last one waits 40 ms for an acknowledgement."""
    connection._usock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _note_use(_: Any, entry: ConnectionPoolEntry) -> None:
    entry.info["used_at"] = time.monotonic()


def _ping_if_idle(connection: Any, entry: ConnectionPoolEntry, _: Any) -> None:
    """In place of `pool_pre_ping`, which with pg8000 leaves a transaction open and so defeats AUTOCOMMIT."""
    if time.monotonic() - entry.info.pop("used_at", math.inf) > _IDLE_SECONDS:
        try:
            connection.execute_simple("SELECT 1")
        except Exception as error:
            raise InvalidatePoolError from error


def _notice_lost_server(context: ExceptionContext) -> None:
    """pg8000 lets some socket errors through as they are. Callers expect a DBAPIError, and the pool must be told."""
    error = context.original_exception
    fields = error.args[0] if error.args else None
    if isinstance(error, OSError) or (isinstance(fields, dict) and fields.get("V") == "FATAL"):
        context.is_disconnect = True
    if isinstance(error, OSError):
        raise OperationalError(None, None, error, connection_invalidated=True) from error


def _tls(mode: str | None, authority: str | None) -> ssl.SSLContext | bool | None:
    mode = mode or ("verify-full" if authority == "system" else "prefer")
    if (authority == "system" and mode != "verify-full") or (mode == "verify-ca" and not authority):
        # Anyone can get a certificate from a public authority, so it proves nothing without its name.
        raise LarkwiseError("The database URL needs sslmode=verify-full, or an sslrootcert file of your own.")
    unverified = {"disable": False, "allow": None, "prefer": None, "require": True}
    if mode in unverified and not (mode == "require" and authority):
        return unverified[mode]
    if mode not in ("require", "verify-ca", "verify-full"):
        raise LarkwiseError(f"The database URL has an unknown sslmode: {mode}.")
    try:
        context = ssl.create_default_context(cafile=None if authority == "system" else authority)
    except OSError as error:
        raise LarkwiseError(f"Cannot read the sslrootcert of the database URL: {error}") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # on since Python 3.13; it refuses authorities that libpq takes
    context.check_hostname = mode == "verify-full"
    return context


def driver_message(error: Exception) -> str:
    """The driver's own words; pg8000 gives the server's message as a table of fields."""
    cause = getattr(error, "orig", None) or error
    fields = cause.args[0] if cause.args else None
    return str(fields.get("M") if isinstance(fields, dict) else cause)
