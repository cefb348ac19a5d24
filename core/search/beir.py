"""Reads a test collection in the BEIR layout, and puts its corpus into a store."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from core.access import EVERYONE
from core.documents import Document, Section
from core.errors import LarkwiseError


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    grades: dict[str, int]
    """The relevant documents, by key."""


def corpus(folder: Path) -> Iterator[Document]:
    for row in _rows(folder / "corpus.jsonl"):
        sections = (Section(str(row["text"] or "")),)
        yield Document(str(row["_id"]), str(row.get("title") or ""), sections, frozenset([EVERYONE]))


def questions(folder: Path, split: str = "test") -> list[Question]:
    """Those with at least one relevant document in the split."""
    path = folder / "qrels" / f"{split}.tsv"
    grades: dict[str, dict[str, int]] = {}
    for number, line in _lines(path):
        fields = line.split("\t") if "\t" in line else line.split()
        try:
            question, *_, document, grade = (field.strip() for field in fields)
            if int(float(grade)) > 0:
                grades.setdefault(question, {})[document] = int(float(grade))
        except ValueError:
            if number > 1:
                raise LarkwiseError(f"{path}, line {number}: expected a query id, a document id and a grade.") from None
    texts = {str(row["_id"]): str(row["text"]) for row in _rows(folder / "queries.jsonl")}
    if unknown := grades.keys() - texts.keys():
        raise LarkwiseError(f"{path} judges the query {min(unknown)}, which queries.jsonl lacks.")
    if not grades:
        raise LarkwiseError(f"{path} marks no document as relevant.")
    return [Question(id_, texts[id_], relevant) for id_, relevant in grades.items()]


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    for number, line in _lines(path):
        try:
            row = orjson.loads(line)
        except orjson.JSONDecodeError:
            row = None
        if not (isinstance(row, dict) and "_id" in row and "text" in row):
            raise LarkwiseError(f'{path}, line {number}: expected a JSON object with "_id" and "text".')
        yield row


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as lines:
            yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    except OSError as error:
        layout = "A BEIR folder holds corpus.jsonl, queries.jsonl and qrels/test.tsv."
        raise LarkwiseError(f"Cannot read {path}: {error.strerror}. {layout}") from None
    except UnicodeDecodeError:
        raise LarkwiseError(f"{path} is not UTF-8.") from None
