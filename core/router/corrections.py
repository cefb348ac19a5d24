"""The clicks by which people chose another skill. Each counts for its clicker, and for all once enough agree."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import delete, func, select

from core.router.features import shingles
from core.store.database import Database
from core.store.state import State
from core.store.tables.skills import route_corrections as table

PEOPLE_TO_AGREE = 3
KEPT_PER_PERSON = 200
MAX_CHARS = 300
"""A longer message holds pasted text, which is not ours to keep."""
ALIKE = 0.6
VERSIONS_KEPT = 20
_ADOPTED = "router_adopted"


@dataclass(frozen=True)
class Correction:
    id: str
    """The time of the click: unlike a digest, it says nothing of a text that has been erased."""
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

    def adopted(self) -> list[Correction]:
        """The agreed corrections that are fitted into the head. One that is erased drops out by itself."""
        latest = set(self._state.get(_ADOPTED, [[]])[-1]) if self.agreed else set()
        return [correction for correction in self.agreed if correction.id in latest]

    def adopt(self, corrections: Sequence[Correction]) -> None:
        versions = [*self._state.get(_ADOPTED, [[]]), [correction.id for correction in corrections]]
        self._state.put(_ADOPTED, versions[-VERSIONS_KEPT:])

    def roll_back(self) -> bool:
        if earlier := self._state.get(_ADOPTED, [[]])[:-1]:
            self._state.put(_ADOPTED, earlier)
        return bool(earlier)

    def add(self, user_id: str, text: str, skill: str, *, by_admin: bool = False) -> None:
        if len(text) > MAX_CHARS or not shingles(text):
            return
        person = self._state.person(user_id)
        digest = hashlib.sha256("|".join(sorted(shingles(text))).encode()).hexdigest()[:32]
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
            correction = Correction(repr(row.at), row.text, row.skill, shingles(row.text))
            own[row.person].append(correction)
            votes[row.digest, row.skill] += 1
            weight = (True, 0) if row.by_admin else (False, votes[row.digest, row.skill])
            standing, held = agreed.get(row.digest, ((False, PEOPLE_TO_AGREE), correction))
            if weight >= standing:
                agreed[row.digest] = weight, held if held.skill == row.skill else correction
        self._known = _Known(version, dict(own), [correction for _, correction in agreed.values()])
