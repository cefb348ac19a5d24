"""Small lasting values that all processes share."""

import hmac
import secrets
from functools import cached_property
from typing import Any

from sqlalchemy import delete, select

from core.store.database import Database
from core.store.tables.state import state


class State:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str, default: Any = None) -> Any:
        with self._database.main.connect() as connection:
            value = connection.scalar(select(state.c.value).where(state.c.key == key))
        return default if value is None else value

    def put(self, key: str, value: Any) -> None:
        insert = self._database.insert(state).values(key=key, value=value)
        with self._database.main.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_={"value": value}))

    def setdefault(self, key: str, value: Any) -> Any:
        """Store the value unless some process has stored one already; return the one that stands."""
        if (stored := self.get(key)) is not None:
            return stored
        with self._database.main.begin() as connection:
            connection.execute(self._database.insert(state).values(key=key, value=value).on_conflict_do_nothing())
        return self.get(key)

    def remove(self, key: str) -> None:
        with self._database.main.begin() as connection:
            connection.execute(delete(state).where(state.c.key == key))

    def person(self, user_id: str) -> str:
        """The keyed hash that stored rows carry in place of someone's id."""
        return hmac.digest(self._person_key, user_id.encode(), "sha256")[:16].hex()

    @cached_property
    def _person_key(self) -> bytes:
        return bytes.fromhex(self.setdefault("person_key", secrets.token_hex(32)))
