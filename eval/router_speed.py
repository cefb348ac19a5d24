"""Routing time against the semantic-router library, on the same model and examples.

    python -m eval.router_speed --peer PYTHON        PYTHON has semantic-router, transformers and torch

The two take turns on batches of messages that neither has seen, so that load on the machine falls on both alike.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from core.encoder import MULTILINGUAL, Encoders
from core.router.evaluation import read_split
from core.router.router import Router
from core.services import Services
from eval.scratch import scratch_settings
from handlers.skills import Skills

ROOT = Path(__file__).parents[1]
BATCH = 10
PEER = """
import json, sys, time
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import HuggingFaceEncoder
model, examples = json.loads(input())
encoder = HuggingFaceEncoder(name=model)
def router(most):
    routes = [Route(name=name, utterances=texts[:most]) for name, texts in examples.items()]
    return IndexedRouter(encoder=encoder, routes=routes)
routers = [router(None), router(20)]
def timed(route, text):
    started = time.perf_counter()
    route(text)
    return time.perf_counter() - started
for line in sys.stdin:
    print(json.dumps([[timed(route, text) for text in json.loads(line)] for route in routers]), flush=True)
"""


def timed(skills: Skills, text: str) -> float:
    started = time.perf_counter()
    skills.route(text)
    return time.perf_counter() - started


def race(skills: Skills, peer: subprocess.Popen, texts: list[str]) -> np.ndarray:
    """Milliseconds for each text: ours, the peer's, and the peer's with few examples."""
    times = []
    for batch in (texts[at : at + BATCH] for at in range(0, len(texts), BATCH)):
        print(json.dumps(batch), file=peer.stdin, flush=True)
        theirs = json.loads(peer.stdout.readline())
        time.sleep(0.3)  # PyTorch's threads spin for a while after their work
        times.append([[timed(skills, text) for text in batch], *theirs])
    return np.concatenate(times, axis=1) * 1000


def main(python: str, model: str, folder: Path) -> None:
    services = Services(scratch_settings(folder, encoder=model))
    skills = services.get(Skills)
    skills.load()
    services.get(Encoders).load()
    services.get(Router).fit()
    examples = {skill.name: skill.examples for skill in skills.all() if skill.examples}
    short = [row.text for row in read_split(ROOT / "eval/data/router/val.jsonl")]
    handbook = "\n".join(path.read_text("utf-8") for path in sorted((ROOT / "bot/demo/handbook").glob("*.md"))) * 2
    pasted = [f"{handbook[97 * at :][:2000]}\n请看：{text}" for at, text in enumerate(short[:30])]
    with subprocess.Popen([python, "-c", PEER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        print(json.dumps([model, examples]), file=peer.stdin, flush=True)
        race(skills, peer, [f"热身 warm-up {number}" for number in range(BATCH)])
        print("| Messages | Router | p50 ms | p95 ms | p50 against ours |\n|---|---|---|---|---|")
        for title, texts in ((f"{len(short)} ordinary", short), (f"{len(pasted)} of 2,000 characters", pasted)):
            times = race(skills, peer, texts)
            names = ("Larkwise", "semantic-router, same examples", "semantic-router, 20 examples a skill")
            for name, row in zip(names, times, strict=True):
                p50, p95 = np.percentile(row, [50, 95])
                print(f"| {title} | {name} | {p50:.1f} | {p95:.1f} | {p50 / np.median(times[0]):.1f}x |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--encoder", default=MULTILINGUAL)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.peer, options.encoder, Path(scratch))
