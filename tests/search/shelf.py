"""A store with a searcher, as one process has them."""

from pathlib import Path

from sqlalchemy import insert

from core.access import EVERYONE, OPERATOR
from core.documents import Document
from core.readers.markdown import sections
from core.search import Model, Searcher
from core.search.checker import Checker
from core.search.index import KeywordIndex
from core.services import Services
from core.store.database import Database
from core.store.library import Library
from core.store.tables.sources import sources
from core.vectors import Vectors

HERE = Path(__file__).parent


def table(name):
    lines = (HERE / name).read_text("utf-8").splitlines()
    return [line.replace("\\n", "\n").split(" :: ") for line in lines if not line.startswith("#")]


def document(title, text, audience=EVERYONE, **more):
    return Document(title, title, tuple(sections(text, title)), frozenset([audience]), **more)


class Shelf:
    def __init__(self, settings):
        self.settings = settings
        self.services = Services(settings)
        self.library, self.searcher = self.services.get(Library), self.services.get(Searcher)
        self.source = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.services.get(KeywordIndex).close()
        self.services.get(Database).close()

    def put(self, title, text, audience=EVERYONE, **more):
        return self.put_many([document(title, text, audience, **more)])[0]

    def put_many(self, documents):
        if self.source is None:
            with self.services.get(Database).main.begin() as connection:
                new = insert(sources).values(kind="test", locator=str(id(self))).returning(sources.c.id)
                self.source = connection.scalar(new)
        return self.library.put_many(self.source, documents)

    def embed(self):
        self.services.get(Vectors).catch_up()

    def search(self, question, reader=OPERATOR, **options):
        result = self.searcher.search(question, reader, **options)
        return self.services.get(Checker).check(result, options.get("model") or Model.shipped())

    def titles(self, question, reader=OPERATOR, **options):
        return [hit.document.title for hit in self.search(question, reader, **options).hits]
