"""The tuned rankings: which one is live, which is on trial, and the way back."""

import hashlib
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import orjson
from sqlalchemy import func, insert, select

from core.feedback.steering import Steering
from core.search import Model
from core.settings import Settings
from core.store.database import Database
from core.store.state import State
from core.store.tables.feedback import tunings

_STATE = "feedback.versions"


@dataclass(frozen=True)
class Version:
    number: int
    """0 for the ranking that ships with Larkwise."""
    model: Model
    steering: Steering | None = None
    trial: int = 0
    """The version on trial, if there is one."""


@dataclass(frozen=True)
class Tuning:
    number: int
    at: float
    status: str
    """`live`, `on trial`, `replaced`, `withdrawn` or `not proven`."""
    proof: dict[str, Any] = field(default_factory=dict)


class Versions:
    def __init__(self, settings: Settings, database: Database, state: State) -> None:
        self._share = settings.search.trial_share
        self._database = database
        self._state = state
        self._loaded: dict[int, Version | None] = {}

    @cached_property
    def base(self) -> Model:
        """Where every tuning starts. Versions fitted from another base, as before an upgrade, are not used."""
        return Model.shipped()

    def live(self) -> Version:
        return self.for_person("")

    def for_person(self, person: str) -> Version:
        """Each trial draws its own share of people, and a person stays on their side throughout."""
        adopted, trial = self._read()
        trial = trial if self._share else 0
        draw = int.from_bytes(hashlib.sha256(f"{trial}:{person}".encode()).digest()[:4]) / 2**32
        for number in [trial] if trial and person and draw < self._share else adopted[-1:]:
            if version := self._load(number):
                return replace(version, trial=trial)
        return Version(0, self.base, trial=trial)

    def add(self, model: Model | None, proof: dict[str, Any], steering: Steering | None = None) -> int:
        """Keep a tuning's outcome. With a model, it goes on trial if trials are on, and otherwise live."""
        stored = model and {"weights": model.to_dict(), "steering": steering and steering.to_json()}
        row = {"at": time.time(), "base": self._fingerprint, "model": stored, "proof": proof}
        with self._database.main.begin() as connection:
            number: int = (connection.scalar(select(func.max(tunings.c.id))) or 0) + 1
            connection.execute(insert(tunings).values(id=number, **row))
        if model:
            adopted, _ = self._read()
            self._write(*((adopted, number) if self._share else ([*adopted, number], 0)))
        return number

    def on_trial(self) -> int:
        return self._read()[1]

    def promote(self) -> int:
        """Give everyone the version on trial. Returns its number, or 0 if there is none."""
        adopted, trial = self._read()
        if trial:
            self._write([*adopted, trial], 0)
        return trial

    def roll_back(self) -> int:
        """End the trial, or else return to the version before the live one. Returns the number withdrawn, or 0."""
        adopted, trial = self._read()
        self._write(adopted if trial else adopted[:-1], 0)
        return trial or (adopted[-1] if adopted else 0)

    def history(self) -> list[Tuning]:
        """Oldest first."""
        adopted, trial = self._read()
        statuses = dict.fromkeys(adopted, "replaced") | {self.live().number: "live", trial: "on trial"}
        columns = (tunings.c.id, tunings.c.at, tunings.c.model.is_not(None), tunings.c.proof)
        with self._database.main.connect() as connection:
            rows = connection.execute(select(*columns).order_by(tunings.c.id)).all()
        return [
            Tuning(number, at, statuses.get(number, "withdrawn" if proven else "not proven"), proof)
            for number, at, proven, proof in rows
        ]

    @cached_property
    def _fingerprint(self) -> str:
        return hashlib.sha256(orjson.dumps(self.base.to_dict())).hexdigest()[:16]

    def _load(self, number: int) -> Version | None:
        if number not in self._loaded:
            with self._database.main.connect() as connection:
                stored = connection.scalar(select(tunings.c.model).filter_by(id=number, base=self._fingerprint))
            self._loaded[number] = _from_json(number, stored) if stored else None
        return self._loaded[number]

    def _read(self) -> tuple[list[int], int]:
        adopted, trial = self._state.get(_STATE, [[], 0])
        return adopted, trial

    def _write(self, adopted: list[int], trial: int) -> None:
        self._state.put(_STATE, [adopted, trial])


def _from_json(number: int, stored: dict[str, Any]) -> Version:
    steering = stored["steering"] and Steering.from_json(stored["steering"])
    return Version(number, Model.from_dict(stored["weights"]), steering)
