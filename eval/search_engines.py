"""One engine of the speed benchmark, in a process of its own. It times the questions that it reads, a batch a line."""

import asyncio
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

SHOWN = 3
"""Of the ten hits, so many have their answers extracted, as for a card."""
PAUSE_SECONDS = 0.01
"""Between questions, so that background work gets to run."""

Encode = Callable[[str], np.ndarray]
Search = Callable[[str, np.ndarray], list]


def larkwise(
    store: Path, model: str, commands: dict[str, Callable[[], None]], checker_name: str = ""
) -> tuple[Encode, Search]:
    """As the server runs it, with both background loops. The encoder remembers the vector that it was asked for."""
    from core.access import EVERYONE, Reader
    from core.encoder import Encoders
    from core.search import Model, Searcher
    from core.search.checker import Checker
    from core.services import Services
    from core.vectors import Vectors
    from eval.scratch import scratch_settings

    services = Services(scratch_settings(store, encoder=model, checker=checker_name))
    searcher, vectors, checker = services.get(Searcher), services.get(Vectors), services.get(Checker)
    searcher.catch_up()
    vectors.catch_up(limit=0)
    checker.load()
    searcher.warm()

    async def loops() -> None:
        await asyncio.gather(searcher.run(), vectors.run())

    threading.Thread(target=asyncio.run, args=[loops()], daemon=True).start()
    commands.update(_bulk_commands(services))
    reader = Reader.holding(EVERYONE, "user:reader")

    def search(question: str, _: np.ndarray) -> list:
        result = checker.check(searcher.search(question, reader), Model.shipped())
        return [hit.answer for hit in result.hits[:SHOWN]]

    return services.get(Encoders).current.query, search


def _bulk_commands(services) -> dict[str, Callable[[], None]]:
    """Start adding renamed copies of the store's documents, which need chunking, keywords and vectors; and undo it."""
    from core.access import OPERATOR
    from core.documents import Document
    from core.search import Searcher
    from core.store.library import Library

    library, stop = services.get(Library), threading.Event()
    originals = library.documents(None, OPERATOR)

    def copies() -> Iterator[Document]:
        for stored in originals:
            if stop.is_set():
                return
            sections = (replace(part, text=f"副本 {part.text}") for part in library.sections(stored.id, OPERATOR))
            yield Document(f"copy:{stored.key}", f"副本 {stored.title}", tuple(sections), stored.audience)

    adding = threading.Thread(target=lambda: library.put_many(originals[0].source_id, copies()))

    def undo() -> None:
        stop.set()
        adding.join()
        library.delete(each.id for each in library.documents(None, OPERATOR) if each.key.startswith("copy:"))
        services.get(Searcher).purge()

    return {"start bulk": adding.start, "undo bulk": undo}


def _exported(store: Path) -> tuple[list[list[str]], np.ndarray]:
    """The chunks that Larkwise has, as cut title, cut text and text, with the same vectors."""
    from eval.recipe import cut

    if not (path := store / "peers" / "cut.json").exists():
        chunks = json.loads((store / "peers" / "chunks.json").read_text("utf-8"))
        path.write_text(json.dumps([(cut(title), cut(text), text) for title, text in chunks]))
    return json.loads(path.read_text()), np.load(store / "peers" / "vectors.npy")


def _sentence_transformer(model: str) -> Encode:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(model, device="cpu")
    return lambda question: encoder.encode(question, normalize_embeddings=True, show_progress_bar=False)


def recipe(store: Path, model: str, _: object) -> tuple[Encode, Search]:
    from eval.recipe import Recipe

    return _sentence_transformer(model), Recipe(store / "peers" / "recipe.db", *_exported(store)).search


def lancedb(store: Path, model: str, _: object) -> tuple[Encode, Search]:
    """Hybrid search with its default vector index and fusion, and a full-text index over the words that jieba cut."""
    os.environ["LANCEDB_LOG"] = "error"  # two warnings for each query would be timed too
    import lancedb
    import pyarrow as pa
    from lancedb.index import FTS, IvfPq

    from eval.recipe import cut

    database = lancedb.connect(store / "peers" / "lance")
    if not (built := store / "peers" / "lance.built").exists():
        rows, vectors = _exported(store)
        columns = {"words": [f"{title} {body}" for title, body, _ in rows], "text": [row[2] for row in rows]}
        columns["vector"] = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        table = database.create_table("chunks", pa.table(columns), mode="overwrite")
        table.create_index("words", config=FTS(base_tokenizer="whitespace"))
        table.create_index("vector", config=IvfPq(distance_type="cosine"))
        built.touch()
    table = database.open_table("chunks")

    def search(question: str, vector: np.ndarray) -> list:
        query = table.search(query_type="hybrid").vector(vector).text(cut(question) or question)
        return query.distance_type("cosine").select(["text"]).limit(10).to_list()

    return _sentence_transformer(model), search


def main(engine: str, store: str, model: str) -> None:
    commands: dict[str, Callable[[], None]] = {}
    engines = {"larkwise": larkwise, "unchecked": partial(larkwise, checker_name="none")}
    encode, search = (engines | {"recipe": recipe, "lancedb": lancedb})[engine](Path(store), model, commands)
    for request in map(json.loads, sys.stdin):
        times = []
        if isinstance(request, str):
            commands[request]()
        for question in request if isinstance(request, list) else ():
            time.sleep(PAUSE_SECONDS)
            started = time.perf_counter()
            vector = encode(question)
            encoded = time.perf_counter()
            assert search(question, vector), question
            finished = time.perf_counter()
            times.append((finished - encoded, finished - started))
        print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
