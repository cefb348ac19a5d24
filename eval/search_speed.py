"""Search speed on a folder of Markdown, side by side with LanceDB and the recipe.

    python -m eval.search_speed MARKDOWN_FOLDER WORK_FOLDER --peers PYTHON

PYTHON has lancedb, sentence-transformers, faiss-cpu and jieba. The first run embeds the folder and builds every
index in WORK_FOLDER; later runs reuse them. The engines take turns on the same questions, so load on the machine
falls on all alike. One document in ten is hidden from Larkwise's reader; the peers search without a filter.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.access import EVERYONE, OPERATOR
from core.encoder import MULTILINGUAL, Encoders
from core.readers.markdown import read_markdown
from core.search.evaluation import Evaluation
from core.services import Services
from core.settings import Settings
from core.store.library import Library
from core.text import sentences
from core.vectors import Vectors
from core.vectors.stored import StoredVectors
from eval.scratch import scratch_settings
from eval.search_sets import copy_vectors

OURS = {"larkwise": "Larkwise", "unchecked": "Larkwise, no checker"}
ENGINES = OURS | {"lancedb": "LanceDB hybrid", "recipe": "The recipe"}
WARM_UP, TIMED, DURING_BULK, BATCH = 25, 400, 600, 25


class Engine:
    def __init__(self, python: str, name: str, store: Path) -> None:
        command = [python, "-m", "eval.search_engines", name, str(store), MULTILINGUAL]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, request: str | list[str]) -> list[list[float]]:
        """For each question, the seconds with the vector given and in all."""
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024

    def stop(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        self.stop()
        self._process.communicate()


def prepare(files: list[Path], folder: Path, store: Path, stand_ins: bool) -> int:
    """Index the files, and export the same chunks and vectors for the peers. Returns how many chunks there are."""
    services = Services(scratch_settings(store, encoder=MULTILINGUAL))
    library = services.get(Library)
    if not (store / "peers" / "vectors.npy").exists():
        if not library.counts()["documents"]:
            names = {path.relative_to(folder).as_posix(): path for path in files}
            read = (
                replace(read_markdown(name, path.read_text("utf-8-sig", "replace")), key=name)
                for name, path in names.items()
            )
            services.get(Evaluation).index(read)
        documents = library.documents(None, OPERATOR)
        for number, document in enumerate(documents):
            library.update(document.id, audience=frozenset([EVERYONE if number % 10 else "user:another"]))
        ids = [id_ for document in documents for id_ in document.chunk_ids]
        chunks = [
            (" ".join([document.title, *chunk.headings]), chunk.text)
            for chunk, document in library.cited(ids, OPERATOR)
        ]
        if stand_ins:
            fill_with_stand_ins(services, np.array(ids))
        services.get(Vectors).catch_up()
        (store / "peers").mkdir(exist_ok=True)
        (store / "peers" / "chunks.json").write_text(json.dumps(chunks))
        np.save(store / "peers" / "vectors.npy", services.get(Vectors).vectors(ids))
    return library.counts()["chunks"]


def fill_with_stand_ins(services: Services, ids: np.ndarray) -> None:
    """For a store that is only partly embedded: each other chunk gets a real vector with noise, for every engine."""
    encoder, stored, chance = services.get(Encoders).load(), services.get(StoredVectors), np.random.default_rng(0)
    _, real = stored.read(encoder.identity, encoder.dimension, ids)
    for batch in np.array_split(ids, len(ids) // 4000 + 1):
        if digests := list(stored.texts(encoder.identity, batch)):
            noise = chance.normal(0, 0.6 / encoder.dimension**0.5, (len(digests), encoder.dimension))
            made = real[chance.integers(len(real), size=len(digests))] + noise
            stored.write(encoder.identity, digests, made / np.linalg.norm(made, axis=1, keepdims=True))
    if len(real) < len(ids):
        note = f"{len(ids) - len(real):,} of the {len(ids):,} chunks in the whole corpus have stand-in vectors."
        (services.get(Settings).data_dir / "stand-ins.txt").write_text(note)


def questions(files: list[Path]) -> list[str]:
    """Distinct Chinese questions and headings that the documents' authors wrote, half of each."""
    asked, headings = set(), set()
    for path in files:
        for line in path.read_text("utf-8-sig", "replace").splitlines():
            if line.startswith("##"):
                headings.add(line.strip("# "))
            elif "？" in line:
                asked.update(sentence for sentence in sentences(line) if sentence.endswith("？"))
    chance, count = random.Random(0), (WARM_UP + TIMED + DURING_BULK) // 2 + 1
    plain = re.compile(r"(?=.*[\u4e00-\u9fff]{2})[\w ，、？]{4,60}")
    chosen = [
        text
        for kind in (asked, headings - asked)
        for text in chance.sample(sorted(filter(plain.fullmatch, kind)), count)
    ]
    chance.shuffle(chosen)
    return chosen


def measure(store: Path, texts: list[str], peers: str, bulk: bool) -> None:
    with ExitStack() as stack:
        engines = {}
        for name in ENGINES:
            engines[name] = stack.enter_context(closing(Engine(sys.executable if name in OURS else peers, name, store)))
            engines[name].ask(texts[:WARM_UP])
        times = {name: [] for name in engines}
        for start in range(WARM_UP, WARM_UP + TIMED, BATCH):
            for name, engine in engines.items():
                times[name] += engine.ask(texts[start : start + BATCH])
        ours = _percentiles(times["larkwise"])
        print("| | Vector given, p50 / p95 | Whole query, p50 / p95 | Memory |\n|---|---|---|---|")
        for name, label in ENGINES.items():
            cells = _cells(_percentiles(times[name]), None if name == "larkwise" else ours)
            print(f"| {label} | {cells} | {engines[name].megabytes():,.0f} MB |")
        if bulk:
            engines["unchecked"].stop()  # it would follow the bulk index too
            engines["larkwise"].ask("start bulk")
            busy = _percentiles(engines["larkwise"].ask(texts[WARM_UP + TIMED :]))
            print(
                f"| Larkwise during a bulk index | {_cells(busy, ours)} | {engines['larkwise'].megabytes():,.0f} MB |"
            )
            engines["larkwise"].ask("undo bulk")


def _percentiles(times: list[list[float]]) -> np.ndarray:
    return np.percentile(times, [50, 95], axis=0).T * 1000


def _cells(measured: np.ndarray, ours: np.ndarray | None) -> str:
    cells = ["{:.1f} / {:.1f} ms".format(*row) for row in measured]
    ratios = ["", ""] if ours is None else [" ({:.1f}x / {:.1f}x)".format(*row) for row in measured / ours]
    return " | ".join(cell + ratio for cell, ratio in zip(cells, ratios, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--peers", required=True, metavar="PYTHON")
    parser.add_argument("--only", choices=["all", "tenth"])
    parser.add_argument("--stand-ins", action="store_true", help="embed nothing more in a store left partly embedded")
    arguments = parser.parse_args()
    files = sorted(arguments.folder.rglob("*.md"))
    texts = questions(files)
    for name, step in (("all", 1), ("tenth", 10)):
        if not (arguments.work / name).exists() and step > 1:
            copy_vectors(arguments.work / "all", arguments.work / name)
        chunks = prepare(files[::step], arguments.folder, arguments.work / name, arguments.stand_ins)
        if arguments.only in (None, name):
            print(f"\n{len(files[::step]):,} documents, {chunks:,} chunks\n")
            measure(arguments.work / name, texts, arguments.peers, bulk=step == 1)
    for note in arguments.work.glob("all/stand-ins.txt"):
        print(f"\n{note.read_text()}")


if __name__ == "__main__":
    main()
