"""Erased means erased: from the database, the indexes, and the free space and logs of their files."""

from sqlalchemy import Connection, MetaData, delete, update

from core.search import Searcher
from core.sources.catalog import Catalog
from core.store.database import Database
from core.store.library import Library
from core.store.state import State
from core.store.tables import all_tables
from core.store.tables.feedback import feedback_clock
from core.store.tables.jobs import jobs
from core.vectors import Vectors


class Erasure:
    """Both methods block for about as long as it takes to copy the database."""

    def __init__(
        self, database: Database, state: State, catalog: Catalog, library: Library, searcher: Searcher, vectors: Vectors
    ) -> None:
        self._database = database
        self._state = state
        self._catalog = catalog
        self._library = library
        self._searcher = searcher
        self._vectors = vectors

    def erase(self, user_id: str) -> int:
        """Erase what someone saved for themselves and every row that is theirs. Returns the number of documents.

        What they saved in a group belongs to the group, and stays.
        """
        person = self._state.person(user_id)
        count = 0
        for source in self._catalog.all():
            is_own_shelf = source.personal and source.locator == f"user:{user_id}"
            if is_own_shelf or (user_id in source.suppliers and self._catalog.withdraw(source.id, user_id)):
                count += self._library.remove_source(source.id)
        schemas = all_tables()
        with self._database.main.begin() as connection:
            _delete_rows(connection, schemas["main"], person)
            # A new epoch makes every process drop the questions and votes that it holds in memory.
            connection.execute(update(feedback_clock).values(epoch=feedback_clock.c.epoch + 1))
        with self._database.queue.begin() as connection:
            _delete_rows(connection, schemas["queue"], person)
            # Open jobs are still to be answered, and the keys of the others keep a redelivery from being answered.
            ended = update(jobs).where(jobs.c.person == person, jobs.c.state != "open")
            connection.execute(ended.values(state="done", person="", payload="", lane=None, error=None))
        self.scrub()
        return count

    def scrub(self) -> None:
        """Leave no trace of whatever has been deleted so far."""
        self._searcher.purge()
        self._vectors.scrub()
        self._database.scrub()


def _delete_rows(connection: Connection, schema: MetaData, person: str) -> None:
    for table in reversed(schema.sorted_tables):
        if "person" in table.c and table is not jobs:
            connection.execute(delete(table).where(table.c.person == person))
