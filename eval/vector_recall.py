"""How many of the ten nearest chunks the vector index finds, for readers who may see a share of the documents.

    python -m eval.vector_recall DATA_DIR

DATA_DIR is a store that `larkwise add` filled. Only the vectors it has are used; the questions are its headings.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from core.access import OPERATOR
from core.encoder import Encoders
from core.services import Services
from core.store.library import Library
from core.vectors import Vectors
from eval.scratch import scratch_settings

SHARES = (1, 0.5, 0.2, 0.1, 0.05, 0.01)
ASKED_FOR = 10


def headings(library: Library, count: int) -> list[str]:
    chance = np.random.default_rng(0)
    ids = [id_ for document in library.documents(None, OPERATOR) for id_ in document.chunk_ids]
    chunks = library.chunks(chance.choice(ids, 10 * count), OPERATOR)
    found = dict.fromkeys(chunk.headings[-1] for chunk in chunks if chunk.headings)
    return [heading for heading in found if 6 <= len(heading) <= 40][:count]


def report(services: Services, count: int = 200) -> None:
    library, vectors = services.get(Library), services.get(Vectors)
    vectors.catch_up(limit=0)
    questions = services.get(Encoders).current.queries(headings(library, count))
    documents = library.documents(None, OPERATOR)
    size = max(document.chunk_ids.stop for document in documents)
    matrix = vectors.vectors(np.arange(size))
    embedded, cosines = matrix.any(axis=1), questions @ matrix.T
    print("| Documents the reader may see | Chunks | Recall@10 | p50 / p95 ms |\n|---|---|---|---|")
    for share in SHARES:
        allowed = np.zeros(size, bool)
        for number in np.random.default_rng(1).permutation(len(documents))[: round(share * len(documents))]:
            allowed[documents[number].chunk_ids] = True
        allowed &= embedded
        found, times = 0, []
        for question, exact in zip(questions, cosines, strict=True):
            started = time.perf_counter()
            ids = vectors.search(question, ASKED_FOR, allowed)[0]
            times.append(1000 * (time.perf_counter() - started))
            # By cosine rather than by id, since copies of one text tie.
            found += np.sum(allowed[ids] & (exact[ids] >= np.sort(exact[allowed])[-10] - 1e-6))
        latency = "{:.1f} / {:.1f}".format(*np.percentile(times, [50, 95]))
        print(f"| {share:.0%} | {allowed.sum():,} | {found / 10 / len(questions):.3f} | {latency} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    report(Services(scratch_settings(parser.parse_args().store)))


if __name__ == "__main__":
    main()
