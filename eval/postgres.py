"""The same stores on SQLite and on PostgreSQL: ranking quality, then latency and vector recall.

    python -m eval.postgres quality RETRIEVAL_FOLDER WORK_FOLDER
    python -m eval.postgres speed DATA_DIR REPLICA_DIR URL

RETRIEVAL_FOLDER holds BEIR folders. Each is indexed once into WORK_FOLDER, then restored into a throw-away PostgreSQL.
DATA_DIR is a SQLite store whose backup was restored with REPLICA_DIR as the data folder and URL as the database.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from core.access import OPERATOR
from core.encoder import MULTILINGUAL, Encoders
from core.search import Model, Searcher, beir
from core.search.evaluation import Evaluation, measures, ordered
from core.services import Services
from core.settings import Settings
from core.store.backup import back_up, restore
from core.store.database import Database
from core.store.library import Library
from core.vectors import Vectors
from eval import vector_recall
from eval.replicas import postgres
from eval.scratch import scratch_settings
from tests.databases import fresh_database

WARM_UP, TIMED = 25, 300


@contextmanager
def on_postgres(settings: Settings, server: str) -> Iterator[Services]:
    with TemporaryDirectory() as folder, fresh_database(server) as url:
        copy = scratch_settings(folder, encoder=settings.encoder, database_url=url)
        back_up(settings, backup := Path(folder, "backup.zip"))
        restore(copy, backup)
        services = Services(copy)
        with closing(services.get(Database)):
            yield services


def ndcg(services: Services, folder: Path, most: int) -> float:
    evaluation, searcher = services.get(Evaluation), services.get(Searcher)
    evaluation.index_folder(folder)
    questions = beir.questions(folder, "test")
    scores = []
    for question in questions[:: -(-len(questions) // most)]:
        ranked = searcher.rank(question.text, OPERATOR, model=Model.shipped())
        found = ordered(evaluation.keys(ranked), ranked.scores) if ranked else []
        scores.append(measures(found, question.grades)["nDCG@10"])
    return float(np.mean(scores))


def quality(options: argparse.Namespace) -> None:
    print("| nDCG@10 | SQLite | PostgreSQL |\n|---|---|---|")
    rows = []
    with postgres() as (server, _):
        for folder in sorted(path.parent for path in options.sets.glob("*/qrels")):
            settings = scratch_settings(options.work / folder.name, encoder=MULTILINGUAL)
            first = ndcg(Services(settings), folder, options.questions)
            with on_postgres(settings, server) as services:
                rows.append((first, ndcg(services, folder, options.questions)))
            print("| {} | {:.4f} | {:.4f} |".format(folder.name, *rows[-1]), flush=True)
    print("| mean | {:.4f} | {:.4f} |".format(*np.mean(rows, axis=0)))


def speed(options: argparse.Namespace) -> None:
    remote = Services(scratch_settings(options.replica, database_url=options.url))
    stores = {"SQLite": Services(scratch_settings(options.store)), "PostgreSQL": remote}
    for services in stores.values():
        services.get(Searcher).catch_up()
        services.get(Vectors).catch_up(limit=0)
        services.get(Searcher).warm()
    library, times = remote.get(Library), {name: [] for name in stores}
    for question in vector_recall.headings(library, WARM_UP + TIMED):
        for name, services in stores.items():
            started = time.perf_counter()
            services.get(Encoders).current.query(question)
            encoded = time.perf_counter()
            services.get(Searcher).search(question, OPERATOR)
            times[name].append(1000 * (time.perf_counter() - np.array([encoded, started])))
    print(f"{library.counts()['chunks']:,} chunks, {remote.get(Vectors).pending():,} of them without a vector\n")
    print("| | Vector given, p50 / p95 ms | Whole query, p50 / p95 ms |\n|---|---|---|")
    for name, measured in times.items():
        figures = np.percentile(measured[WARM_UP:], [50, 95], axis=0).T.ravel()
        print("| {} | {:.1f} / {:.1f} | {:.1f} / {:.1f} |".format(name, *figures))
    for name, services in stores.items():
        print(f"\n{name}\n")
        vector_recall.report(services, 100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    first, second = commands.add_parser("quality"), commands.add_parser("speed")
    first.add_argument("sets", type=Path)
    first.add_argument("work", type=Path)
    first.add_argument("--questions", type=int, default=200, help="at most so many of each set, evenly spaced")
    first.set_defaults(run=quality)
    second.add_argument("store", type=Path)
    second.add_argument("replica", type=Path)
    second.add_argument("url")
    second.set_defaults(run=speed)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
