"""The usual way to build hybrid search, as a baseline: jieba, an FTS5 OR query, flat Faiss and a weighted sum."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

import faiss
import jieba
import numpy as np

_STOP_WORDS = {
    word
    for name in ("stop_words.txt", "question_words.txt")
    for line in (Path(__file__).parents[1] / "core" / "text" / name).read_text("utf-8").splitlines()
    if not line.startswith("#")
    for word in line.split()
}


def cut(text: str) -> str:
    return " ".join(word for word in jieba.cut(text.lower()) if word.isalnum() and word not in _STOP_WORDS)


class Recipe:
    def __init__(self, database: Path | str, rows: Iterable[tuple[str, str, str]], vectors: np.ndarray) -> None:
        """Each row is a cut title, a cut text and the text. A database that is already filled is used as it is."""
        self._database = sqlite3.connect(database)
        with self._database:
            self._database.execute("CREATE VIRTUAL TABLE IF NOT EXISTS chunks USING fts5(title, body, text UNINDEXED)")
            if not self._database.execute("SELECT 1 FROM chunks LIMIT 1").fetchall():
                self._database.executemany("INSERT INTO chunks VALUES (?, ?, ?)", rows)
                self._database.execute("INSERT INTO chunks (chunks) VALUES ('optimize')")
        self._index = faiss.IndexFlatIP(vectors.shape[1])
        self._index.add(vectors)

    def search(self, question: str, vector: np.ndarray, limit: int = 10) -> list[tuple[int, str]]:
        """Row numbers, from 0, with their texts."""
        terms = " OR ".join(f'"{word}"' for word in cut(question).split())
        query = "SELECT rowid - 1, -bm25(chunks, 3, 1) AS score FROM chunks(?) ORDER BY score DESC LIMIT 20"
        by_words = dict(self._database.execute(query, [terms])) if terms else {}
        low, high = min(by_words.values(), default=0), max(by_words.values(), default=0)
        scores = {row: 0.45 * ((score - low) / (high - low) if high > low else 1) for row, score in by_words.items()}
        cosines, rows = self._index.search(vector[None], 20)
        for row, cosine in zip(rows[0].tolist(), cosines[0].tolist(), strict=True):
            scores[row] = scores.get(row, 0) + 0.55 * (cosine + 1) / 2
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
        text = "SELECT text FROM chunks WHERE rowid = ?"
        return [(row, self._database.execute(text, [row + 1]).fetchone()[0]) for row in best]
