"""The six retrieval sets, each in a store of its own that later runs reuse."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bot.demo.stage import HANDBOOK
from core.access import OPERATOR
from core.documents import Document
from core.encoder import MULTILINGUAL, Encoders
from core.readers.markdown import read_markdown
from core.search import Searcher, beir
from core.search.checker import Checker
from core.search.evaluation import Evaluation
from core.services import Services
from core.store.database import Database
from core.store.library import Library
from eval.scratch import scratch_settings

SETS = ("capretrieval", "cmrc2018", "drcd", "stard", "xquad_zh_en", "cranfield")
WITH_ARTICLES = ("cmrc2018", "drcd", "xquad_zh_en")
"""The sets whose titles name articles, and whose questions no other article answers."""


OWN_DATA = Path(__file__).parent / "data" / "search"


class Notice(NamedTuple):
    """A workplace document, with questions that it answers and near misses that no notice does."""

    title: str
    document: str
    answered: list[str]
    unanswered: list[str]

    def read(self) -> Document:
        return titled(self.title, self.document)


class Collection:
    def __init__(self, data: Path, stores: Path, name: str, encoder: str = MULTILINGUAL, checker: str = "") -> None:
        self.name, self.folder, self.store = name, data / "retrieval" / name, stores / name
        self.services = Services(scratch_settings(self.store, encoder=encoder, checker=checker))
        self.evaluation, self.searcher = self.services.get(Evaluation), self.services.get(Searcher)
        self.evaluation.index_folder(self.folder)
        self.searcher.warm()
        self._documents = {each.key: each for each in self.services.get(Library).documents(None, OPERATOR)}

    def models(self) -> tuple[Encoders, Checker]:
        """For another store's services, so that they are loaded once."""
        return self.services.get(Encoders), self.services.get(Checker)

    def fitting_questions(self) -> list[beir.Question]:
        """The train split; or the test split of a set that has no other, for rankers that are not scored on it."""
        return beir.questions(self.folder, "train" if (self.folder / "qrels" / "train.tsv").exists() else "test")

    def without_answer(self, question: beir.Question) -> set[int]:
        """The documents but for the relevant ones and, where the set has articles, the rest of their article."""
        if self.name not in WITH_ARTICLES:
            return {document.id for key, document in self._documents.items() if key not in question.grades}
        titles = {self._documents[key].title for key in question.grades}
        return {document.id for document in self._documents.values() if document.title not in titles}


def grades(keys: list[str], question: beir.Question) -> np.ndarray:
    return np.array([question.grades.get(key, 0) for key in keys], float)


def titled(title: str, text: str) -> Document:
    return read_markdown(title, f"# {title}\n\n{text}")


def notices(name: str) -> list[Notice]:
    return [Notice(**json.loads(line)) for line in (OWN_DATA / name).read_text("utf-8").splitlines()]


def handbook() -> list[Document]:
    return [read_markdown(path.name, path.read_text("utf-8")) for path in sorted(HANDBOOK.glob("*.md"))]


def copy_vectors(source: Path, target: Path) -> None:
    """Into a SQLite store that will hold some of the same chunks, so that they need no embedding."""
    Database(scratch_settings(target)).close()
    with closing(sqlite3.connect(target / "larkwise.db")) as database, database:
        database.execute("ATTACH ? AS source", [str(source / "larkwise.db")])
        database.execute("INSERT OR IGNORE INTO vectors SELECT * FROM source.vectors")
