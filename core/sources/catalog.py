"""The sources in the database, with the outcome of their last sync."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, delete, func, select, update

from core.errors import Refusal
from core.sources.connector import Gap, Skipped, Source
from core.store.database import Database, batches
from core.store.tables.documents import documents
from core.store.tables.sources import skips, sources


@dataclass(frozen=True)
class SourceState:
    source: Source
    documents: int
    skipped: tuple[Skipped, ...]
    synced_at: float | None
    gaps: tuple[Gap, ...]
    """Why the last sync was partial; empty after a complete one."""


@dataclass(frozen=True)
class Skip:
    """All that was skipped of one entry. With a `version`, the entry is not fetched again until that changes."""

    skipped: tuple[Skipped, ...]
    version: str | None = None

    def stored(self) -> dict[str, Any]:
        rows = [[item.key, item.title, _stored(item.reason), item.url] for item in self.skipped]
        return {"version": self.version, "skipped": rows}


def _stored(reason: Refusal) -> list[Any]:
    return [reason.key, {name: v if isinstance(v, int | float) else str(v) for name, v in reason.values.items()}]


def _source(row: Row[*tuple[Any, ...]]) -> Source:
    audience = None if row.audience is None else frozenset(row.audience)
    return Source(row.kind, row.locator, row.title, audience, tuple(row.suppliers), row.details, row.id, row.personal)


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, source_id: int) -> Source | None:
        return next(map(_source, self._database.rows(select(sources).where(sources.c.id == source_id))), None)

    def find(self, kind: str, locator: str) -> Source | None:
        query = select(sources).where(sources.c.kind == kind, sources.c.locator == locator)
        return next(map(_source, self._database.rows(query)), None)

    def all(self, kind: str | None = None) -> list[Source]:
        query = select(sources).order_by(sources.c.id)
        return list(map(_source, self._database.rows(query.where(sources.c.kind == kind) if kind else query)))

    def synced_before(self, moment: float) -> list[Source]:
        """Longest waiting first."""
        last = func.coalesce(sources.c.synced_at, 0)
        return list(map(_source, self._database.rows(select(sources).where(last < moment).order_by(last))))

    def state(self, source: Source) -> SourceState:
        count = select(func.count()).where(documents.c.source_id == source.id).scalar_subquery()
        rows = self._database.rows(select(count, sources.c.synced_at, sources.c.gaps).where(sources.c.id == source.id))
        held, synced_at, gaps = rows[0] if rows else (0, None, [])
        skipped = tuple(item for skip in self.skips(source.id).values() for item in skip.skipped)
        return SourceState(source, held, skipped, synced_at, tuple(Gap(title, Refusal(*why)) for title, why in gaps))

    def register(self, new: Source) -> Source:
        """Store a source, or add to the one with its locator: more suppliers, and the audience if one is declared."""
        here = (sources.c.kind == new.kind) & (sources.c.locator == new.locator)
        insert = self._database.insert(sources).values(kind=new.kind, locator=new.locator, personal=new.personal)
        with self._database.main.begin() as connection:
            connection.execute(insert.on_conflict_do_nothing())
            old = _source(connection.execute(select(sources).where(here).with_for_update()).one())
            audience = old.audience if new.audience is None else new.audience
            change = (
                update(sources)
                .where(here)
                .values(
                    title=new.title,
                    personal=old.personal and new.personal,
                    audience=None if audience is None else sorted(audience),
                    suppliers=[*(user for user in old.suppliers if user not in new.suppliers), *new.suppliers],
                    details=old.details | new.details,
                )
            )
            return _source(connection.execute(change.returning(sources)).one())

    def withdraw(self, source_id: int, supplier: str) -> bool:
        """Take someone off a source's suppliers. True, with nothing changed, if it is theirs alone and should go."""
        change = update(sources).where(sources.c.id == source_id)
        with self._database.main.begin() as connection:
            # Read by a write, which locks the row on SQLite too.
            for source in map(_source, connection.execute(change.values(id=sources.c.id).returning(sources)).all()):
                if source.personal and source.suppliers == (supplier,):
                    return True
                connection.execute(change.values(suppliers=[user for user in source.suppliers if user != supplier]))
        return False

    def keep_details(self, source_id: int, details: dict[str, Any]) -> None:
        self._update(source_id, details=details)

    def finish(self, source_id: int, gaps: Sequence[Gap]) -> None:
        self._update(source_id, synced_at=time.time(), gaps=[[gap.title, _stored(gap.reason)] for gap in gaps])

    def skips(self, source_id: int) -> dict[str, Skip]:
        rows = self._database.rows(select(skips).where(skips.c.source_id == source_id).order_by(skips.c.key))
        return {
            row.key: Skip(
                tuple(Skipped(k, title, Refusal(*why), url) for k, title, why, url in row.skipped), row.version
            )
            for row in rows
        }

    def set_skips(self, source_id: int, changed: Mapping[str, Skip | None]) -> None:
        rows = [{"source_id": source_id, "key": key, **skip.stored()} for key, skip in changed.items() if skip]
        with self._database.main.begin() as connection:
            for keys in batches(list(changed)):
                connection.execute(delete(skips).where(skips.c.source_id == source_id, skips.c.key.in_(keys)))
            if rows:
                connection.execute(skips.insert(), rows)

    def _update(self, source_id: int, **values: Any) -> None:
        with self._database.main.begin() as connection:
            connection.execute(update(sources).where(sources.c.id == source_id).values(values))
