"""Writes feedback as JSON lines, and the labelled sample as a BEIR folder."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import select

from core.access import OPERATOR
from core.errors import LarkwiseError
from core.feedback.labels import Labels
from core.feedback.marks import Mark, Places
from core.feedback.records import opinions
from core.feedback.shared import SharedQuestions
from core.sources.catalog import Catalog
from core.store.database import Database
from core.store.library import Library
from core.store.tables.feedback import signals

_MARKER = "larkwise-test-set"


def json_line(row: object) -> str:
    """Chinese stays readable; whatever could steer a terminal, or pass for the end of a line, is escaped."""
    line = json.dumps(row, ensure_ascii=False)
    return line if line.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)


class Export:
    """For the operator. What people saved for themselves or their group is left out even so."""

    def __init__(
        self,
        database: Database,
        shared: SharedQuestions,
        labels: Labels,
        library: Library,
        places: Places,
        catalog: Catalog,
    ) -> None:
        self._database, self._shared, self._labels = database, shared, labels
        self._library, self._places, self._catalog = library, places, catalog

    def votes(self) -> Iterator[dict[str, object]]:
        """One row for each person and answer, oldest first. A question that was not shared is null, with no hits."""
        with self._database.main.connect() as connection:
            said = opinions(connection.execute(select(signals)))
        answers = {id_: question.answer for id_, question in self._shared.changed().items() if question}
        hits = self._describe(mark for answer in answers.values() for mark in answer.shown)
        for opinion in sorted(filter(lambda opinion: opinion.rating, said), key=lambda opinion: opinion.at):
            answer = answers.get(opinion.answer_id)
            verdicts = opinion.verdicts(answer) if answer else {}
            yield {
                "rating": opinion.rating,
                "question": answer and answer.question,
                "hits": [
                    hits[mark] | {"verdict": verdicts.get(place, 0), "opened": place in opinion.opened}
                    for place, mark in enumerate(answer.shown if answer else ())
                ],
                "confident": answer and answer.lead is not None,
                "signal": opinion.signal,
                "at": datetime.fromtimestamp(opinion.at, UTC).isoformat(timespec="seconds"),
                "answer": opinion.answer_id,
                "person": opinion.person,
                "by_asker": opinion.by_asker,
                "version": opinion.version,
            }

    def test_set(self, folder: Path) -> tuple[int, int]:
        """Each section is one entry of the corpus. Returns the number of questions and of entries."""
        labelled = [each for each in self._labels.sample() if each.marks]
        hits = self._describe(mark for each in labelled for mark in each.marks or ())
        judged = {each.id: {str(hits[mark]["id"] or "") for mark in each.marks or ()} - {""} for each in labelled}
        questions = [{"_id": each.id, "text": each.question} for each in labelled if judged[each.id]]
        if not questions:
            raise LarkwiseError("No question has a labelled answer yet. Label some on the admin page.")
        try:
            if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
                raise LarkwiseError(f"{folder} holds other files. Give a new or empty folder.")
            (folder / "qrels").mkdir(parents=True, exist_ok=True)
            (folder / _MARKER).touch()
            pairs = (f"{question}\t{entry}\t1" for question, entries in judged.items() for entry in sorted(entries))
            _write(folder / "qrels" / "test.tsv", ["query-id\tcorpus-id\tscore", *pairs])
            _write(folder / "queries.jsonl", map(json_line, questions))
            return len(questions), _write(folder / "corpus.jsonl", map(json_line, self._corpus()))
        except OSError as error:
            raise LarkwiseError(f"Cannot write to {folder}: {error.strerror}.") from None

    def _corpus(self) -> Iterator[dict[str, str]]:
        common = self._common_sources()
        for document in self._library.documents(None, OPERATOR):
            sections = self._library.sections(document.id, OPERATOR) if document.source_id in common else []
            for number, section in enumerate(sections):
                title = " > ".join((document.title, *section.headings))
                yield {"_id": f"{document.id}-{number}", "title": title, "text": section.text}

    def _describe(self, marks: Iterable[Mark]) -> dict[Mark, dict[str, object]]:
        """All is null for a passage that is gone or personal."""
        described: dict[Mark, dict[str, object]] = {
            mark: dict.fromkeys(("id", "title", "source", "headings", "page")) for mark in marks
        }
        chunk_ids, common = self._places.chunk_ids(described), self._common_sources()
        cited = {pair[0].id: pair for pair in self._library.cited(set(chunk_ids.values()), OPERATOR)}
        for mark, chunk_id in chunk_ids.items():
            if chunk_id in cited and cited[chunk_id][1].source_id in common:
                chunk, document = cited[chunk_id]
                described[mark] = {
                    "id": f"{document.id}-{chunk.section}",
                    "title": document.title,
                    "source": document.url or document.key,
                    "headings": chunk.headings,
                    "page": chunk.page,
                }
        return described

    def _common_sources(self) -> set[int]:
        return {source.id for source in self._catalog.all() if not source.personal}


def _write(path: Path, lines: Iterable[str]) -> int:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        return sum(bool(file.write(f"{line}\n")) for line in lines)
