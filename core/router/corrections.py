"""The clicks by which people chose another skill. Each counts for its clicker, and for all once enough agree."""

import hashlib
import time
from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import delete, func, select

from core.router.features import shingles, units
from core.store.database import Database
from core.store.state import State
from core.store.tables.skills import route_corrections as table

PEOPLE_TO_AGREE = 3
KEPT_PER_PERSON = 200
MAX_CHARS = 300
"""A longer message holds pasted text, which is not ours to keep."""
ALIKE = 0.6


@dataclass(frozen=True)
class Correction:
    digest: str
    text: str
    skill: str
    shingles: frozenset[str]


@dataclass(frozen=True)
class _Known:
    version: tuple[object, ...] = ()
    own: dict[str, list[Correction]] = field(default_factory=dict)
    agreed: list[Correction] = field(default_factory=list)


class Corrections:
    def __init__(self, database: Database, state: State) -> None:
        self._database = database
        self._state = state
        self._known = _Known()

    @property
    def agreed(self) -> list[Correction]:
        """Those that an admin made, or that three people made alike."""
        return self._known.agreed

    def add(self, user_id: str, text: str, skill: str, *, by_admin: bool = False) -> None:
        if len(text) > MAX_CHARS or not units(text):
            return
        person = self._state.person(user_id)
        digest = hashlib.sha256(" ".join(units(text)).encode()).hexdigest()[:32]
        row = {"text": text, "skill": skill, "by_admin": by_admin, "at": time.time()}
        insert = self._database.insert(table).values(person=person, digest=digest, **row)
        theirs = table.c.person == person
        latest = select(table.c.digest).where(theirs).order_by(table.c.at.desc()).limit(KEPT_PER_PERSON)
        with self._database.main.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["person", "digest"], set_=row))
            connection.execute(delete(table).where(theirs, table.c.digest.not_in(latest)))
        self.refresh()

    def skill_for(self, text: str, user_id: str) -> str:
        """The skill chosen for a message much like this one: by this person, or else by agreement."""
        known = self._known
        own = known.own.get(self._state.person(user_id), []) if user_id and known.own else []
        if len(text) > MAX_CHARS or not (own or known.agreed):
            return ""
        mine = shingles(text)
        for corrections in (own, known.agreed):
            alike = ((len(mine & c.shingles) / len(mine | c.shingles), c.skill) for c in corrections)
            likeness, skill = max(alike, default=(0.0, ""))
            if likeness >= ALIKE:
                return skill
        return ""

    def refresh(self) -> None:
        """Follow what any replica has added or erased. Cheap when nothing has changed."""
        with self._database.main.connect() as connection:
            version = tuple(connection.execute(select(func.count(), func.max(table.c.at))).one())
            if version == self._known.version:
                return
            rows = connection.execute(select(table).order_by(table.c.at, table.c.person)).all()
        own: dict[str, list[Correction]] = defaultdict(list)
        votes: dict[tuple[str, str], int] = defaultdict(int)
        agreed: dict[str, tuple[tuple[bool, int], Correction]] = {}
        for row in rows:
            correction = Correction(row.digest, row.text, row.skill, shingles(row.text))
            own[row.person].append(correction)
            votes[row.digest, row.skill] += 1
            weight = (True, 0) if row.by_admin else (False, votes[row.digest, row.skill])
            if weight >= (agreed[row.digest][0] if row.digest in agreed else (False, PEOPLE_TO_AGREE)):
                agreed[row.digest] = weight, correction
        self._known = _Known(version, dict(own), [correction for _, correction in agreed.values()])
