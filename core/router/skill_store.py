"""What admins have done to the skills from chat, kept where every replica sees it."""

import time

from sqlalchemy import Executable, delete, select

from core.store.database import Database
from core.store.tables.skills import disabled_skills, installed_skills


class SkillStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def installed(self) -> dict[str, str]:
        """The SKILL.md text of each skill installed from chat, by name."""
        query = select(installed_skills.c.name, installed_skills.c.manifest).order_by(installed_skills.c.name)
        with self._database.main.connect() as connection:
            return {row.name: row.manifest for row in connection.execute(query)}

    def disabled(self) -> frozenset[str]:
        with self._database.main.connect() as connection:
            return frozenset(connection.scalars(select(disabled_skills.c.name)))

    def install(self, name: str, manifest: str) -> None:
        row = {"manifest": manifest, "at": time.time()}
        insert = self._database.insert(installed_skills).values(name=name, **row)
        self._write(insert.on_conflict_do_update(index_elements=["name"], set_=row), _enabling(name))

    def remove(self, name: str) -> None:
        self._write(delete(installed_skills).where(installed_skills.c.name == name), _enabling(name))

    def switch(self, name: str, *, on: bool) -> None:
        disabling = self._database.insert(disabled_skills).values(name=name).on_conflict_do_nothing()
        self._write(_enabling(name) if on else disabling)

    def _write(self, *statements: Executable) -> None:
        with self._database.main.begin() as connection:
            for statement in statements:
                connection.execute(statement)


def _enabling(name: str) -> Executable:
    return delete(disabled_skills).where(disabled_skills.c.name == name)
