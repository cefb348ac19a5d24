"""Embedding speed side by side with sentence-transformers, on chunks from a folder of Markdown.

    python -m eval.embedding MARKDOWN_FOLDER --peers PYTHON

PYTHON has sentence-transformers. Each runs with its defaults in a process of its own, and they take turns, so load on
the machine falls on both alike.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

ROUNDS, CHUNKS, QUESTIONS = 3, 256, 50


def serve(engine: str, model: str) -> None:
    """Answers each line of standard input, a job and its texts, with a line of measurements."""
    if engine == "larkwise":
        from core.encoder.models import open_model
        from core.settings import Settings

        encoder = open_model(model, Settings().models_dir)
        passages, query = encoder.passages, encoder.query
    else:
        from sentence_transformers import SentenceTransformer

        peer = SentenceTransformer(model, device="cpu")
        passages = query = lambda texts: peer.encode(texts, normalize_embeddings=True, show_progress_bar=False)

    def latencies(questions: list[str]) -> list[float]:
        times = []
        for question in questions:
            time.sleep(0.02)
            started = time.perf_counter()
            query(question)
            times.append(time.perf_counter() - started)
        return times

    for chunks, questions in map(json.loads, sys.stdin):
        idle = latencies(questions[::2])
        started, used = time.perf_counter(), time.process_time()
        vectors = passages(chunks)
        result = {"seconds": [time.perf_counter() - started], "cpu": [time.process_time() - used], "idle": idle}
        bulk = threading.Thread(target=passages, args=[chunks[: len(chunks) // 2]])
        bulk.start()
        result["busy"] = [seconds for text in questions[1::2] if bulk.is_alive() for seconds in latencies([text])]
        bulk.join()
        peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
        print(json.dumps(result | {"vectors": vectors.tolist(), "peak": [peak]}), flush=True)


def sample(folder: Path) -> tuple[list[str], list[str]]:
    """Chunks as the product embeds them, and headings for questions."""
    from core import chunker
    from core.readers.markdown import read_markdown

    chance = random.Random(0)
    files = sorted(folder.rglob("*.md"))
    documents = [
        read_markdown(path.name, path.read_text("utf-8-sig")) for path in chance.sample(files, min(200, len(files)))
    ]
    pieces = [(document.title, piece) for document in documents for piece in chunker.split(document)]
    headings = sorted(
        {piece.headings[-1] for _, piece in pieces if piece.headings and 8 <= len(piece.headings[-1]) <= 40}
    )
    chunks = [
        chunker.passage(title, piece.headings, piece.text) for title, piece in chance.sample(pieces, ROUNDS * CHUNKS)
    ]
    return chunks, chance.sample(headings, 2 * ROUNDS * QUESTIONS)


def measure(pythons: dict[str, str], model: str, chunks: list[str], questions: list[str]) -> dict[str, dict[str, list]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    engines = {
        name: subprocess.Popen([python, "-m", "eval.embedding", "serve", name, model], **pipes)
        for name, python in pythons.items()
    }

    def ask(name: str, *job: list[str]) -> dict[str, list]:
        print(json.dumps(job), file=engines[name].stdin, flush=True)
        return json.loads(engines[name].stdout.readline())

    results = {name: {key: [] for key in ask(name, ["warm up"] * 8, ["warm", "up"])} for name in engines}
    for turn in range(ROUNDS):
        for name in engines:
            for key, values in ask(name, chunks[turn::ROUNDS], questions[turn::ROUNDS]).items():
                results[name][key] += values
    for engine in engines.values():
        engine.communicate()
    return results


def main() -> None:
    from core.encoder import MULTILINGUAL

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", required=True, metavar="PYTHON")
    parser.add_argument("--encoder", default=MULTILINGUAL)
    options = parser.parse_args()
    chunks, questions = sample(options.folder)
    pythons = {"larkwise": sys.executable, "sentence-transformers": options.peers}
    ours, theirs = measure(pythons, options.encoder, chunks, questions).values()
    rows = {
        "Milliseconds a chunk": lambda result: 1000 * sum(result["seconds"]) / len(chunks),
        "CPU milliseconds a chunk": lambda result: 1000 * sum(result["cpu"]) / len(chunks),
        "One question, p50 ms": lambda result: 1000 * np.percentile(result["idle"], 50),
        "One question, p95 ms": lambda result: 1000 * np.percentile(result["idle"], 95),
        "One question during bulk embedding, p95 ms": lambda result: 1000 * np.percentile(result["busy"], 95),
        "Peak memory, MB": lambda result: max(result["peak"]),
    }
    print("| | Larkwise | sentence-transformers | Ratio |\n|---|---|---|---|")
    for name, figure in rows.items():
        print(f"| {name} | {figure(ours):,.1f} | {figure(theirs):,.1f} | {figure(theirs) / figure(ours):.2f}x |")
    cosines = (np.array(ours["vectors"]) * theirs["vectors"]).sum(axis=1)
    print(f"\nTheir cosine over {len(chunks)} chunks: median {np.median(cosines):.4f}, mean {cosines.mean():.4f}")


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1:2] == ["serve"] else main()
