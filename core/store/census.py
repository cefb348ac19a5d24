"""Which documents exist and which principals their audiences name, kept up to date from the change log."""

import threading
from dataclasses import dataclass

from sqlalchemy import bindparam, select

from core.access import Audience
from core.store.database import Database
from core.store.tables.documents import changes, documents

_CHANGED = (
    select(changes.c.document_id, changes.c.revision, documents.c.audience, documents.c.checked_at)
    .outerjoin_from(changes, documents, documents.c.id == changes.c.document_id)
    .where(changes.c.revision > bindparam("after"))
)


@dataclass(frozen=True)
class Holdings:
    principals: frozenset[str] = frozenset()
    local: frozenset[int] = frozenset()
    """The documents whose stored audience is the truth."""
    remote: frozenset[int] = frozenset()
    """The documents whose stored audience is only what the platform last said."""


class Census:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._revision = 0
        self._local: dict[int, Audience] = {}
        self._remote: dict[int, Audience] = {}
        self._audiences: dict[Audience, Audience] = {}
        self._holdings = Holdings()

    def id_of(self, source_id: int, key: str) -> int | None:
        query = select(documents.c.id).where(documents.c.source_id == source_id, documents.c.key == key)
        with self._database.main.connect() as connection:
            return connection.execute(query).scalar_one_or_none()

    def holdings(self) -> Holdings:
        with self._lock, self._database.main.connect() as connection:
            rows = connection.execute(_CHANGED, {"after": self._revision}).all()
            for document_id, revision, principals, checked_at in rows:
                self._revision = max(self._revision, revision)
                self._local.pop(document_id, None)
                self._remote.pop(document_id, None)
                if principals is not None:
                    audience = frozenset(principals)
                    held = self._local if checked_at is None else self._remote
                    held[document_id] = self._audiences.setdefault(audience, audience)
            if rows:
                self._audiences = {each: each for each in {*self._local.values(), *self._remote.values()}}
                named = frozenset[str]().union(*self._audiences)
                self._holdings = Holdings(named, frozenset(self._local), frozenset(self._remote))
            return self._holdings
