"""`larkwise eval`: scores retrieval and routing on labelled sets."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click
from rich.table import Table

from bot.cli.common import console, progress_bar
from bot.cli.route import router
from core.errors import LarkwiseError

if TYPE_CHECKING:
    from core.search import Model
    from core.search.beir import Question
    from core.search.evaluation import Report
    from core.settings import Settings

_MARKER = "evaluation-store"
_FOLDER = click.Path(file_okay=False, path_type=Path)
_OUTPUT = click.File("w", encoding="utf-8", lazy=False)


@click.group("eval")
def evaluate() -> None:
    """Score retrieval or routing on a labelled set."""


evaluate.add_command(router)


@evaluate.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.option("--run", type=_OUTPUT, help="Write a TREC run: the first 100 document ids for each query.")
@click.option("--plot", type=_OUTPUT, help="Write the fusion-weight sweep as an SVG file.")
@click.option("--split", default="test", show_default=True, help="Which file in qrels/ to score.")
@click.option(
    "--misses", default=5, show_default=True, type=click.IntRange(0), help="How many wrong first hits to list."
)
@click.option("--store", type=_FOLDER, help="Keep the scratch store here, so that the next run embeds nothing again.")
def retrieval(
    folder: Path, run: IO[str] | None, plot: IO[str] | None, split: str, misses: int, store: Path | None
) -> None:
    """Index a BEIR folder in a scratch store and score search on it. Your own documents are not touched."""
    from core.encoder import Encoders
    from core.search import beir
    from core.search.evaluation import Evaluation, mean
    from core.search.index import KeywordIndex
    from core.services import Services
    from core.settings import load_settings
    from core.store.database import Database

    settings, questions = load_settings(), beir.questions(folder, split)
    with ExitStack() as stack:
        store = store or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="larkwise-")))
        services = Services(_scratch(settings, store))
        stack.callback(services.get(Database).close)
        stack.callback(services.get(KeywordIndex).close)
        evaluation = services.get(Evaluation)
        with progress_bar("Indexing") as progress:
            evaluation.index_folder(folder, progress)
        with progress_bar("Searching") as progress:
            report = evaluation.score(questions, _live_model(settings), deep=run is not None, progress=progress)
        console.print(f"{len(questions):,} queries. Encoder: {services.get(Encoders).status()}", soft_wrap=True)
    if run:
        _write_run(report, run)
    _print_measures(report, settings.search.ranking)
    sweep = {weight: sum(values) / len(values) for weight, values in report.sweep.items()}
    _print_sweep(sweep)
    if plot:
        plot.write(_svg(sweep, mean(report.rankings["default"])["nDCG@10"], settings.search.ranking))
    _print_misses(report, questions, misses)


def _live_model(settings: Settings) -> Model:
    """The one tuned on the team's feedback, if there is a store."""
    from core.feedback.versions import Versions
    from core.search import Model
    from core.services import Services
    from core.store.database import MAIN_FILE, Database

    if not (settings.database_url.get_secret_value() or (settings.data_dir / MAIN_FILE).exists()):
        return Model.shipped()
    services = Services(settings)
    with closing(services.get(Database)):
        return services.get(Versions).live().model


def _scratch(settings: Settings, store: Path) -> Settings:
    """The same settings and word lists, with a store of their own."""
    from pydantic import SecretStr

    from core.search.word_lists import DICTIONARY, SYNONYMS

    if store.exists() and any(store.iterdir()) and not (store / _MARKER).exists():
        raise LarkwiseError(f"{store} is in use for something else. Give --store a new or empty folder.")
    store.mkdir(parents=True, exist_ok=True)
    (store / _MARKER).touch()
    for name in (DICTIONARY, SYNONYMS):
        if store.resolve() != settings.data_dir.resolve() and (settings.data_dir / name).exists():
            shutil.copy(settings.data_dir / name, store)
    return settings.model_copy(update={"data_dir": store, "database_url": SecretStr("")})


def _write_run(report: Report, file: IO[str]) -> None:
    """Scorers sort by score, so it is made from the rank."""
    for question, keys in report.run.items():
        file.writelines(f"{question} Q0 {key} {rank} {1 / rank:.6f} larkwise\n" for rank, key in enumerate(keys, 1))


def _print_measures(report: Report, ranking: str) -> None:
    import numpy as np

    from core.search.evaluation import mean

    table = Table("ranking", *report.rankings["default"][0], box=None, pad_edge=False)
    for name, rows in report.rankings.items():
        table.add_row(f"{ranking} (in use)" if name == "default" else name, *(f"{v:.3f}" for v in mean(rows).values()))
    console.print(table)
    p50, p95 = np.percentile(report.seconds, [50, 95]) * 1000
    console.print(f"\nLatency, encoding included: p50 {p50:.1f} ms, p95 {p95:.1f} ms")
    right = [sure for sure, row in zip(report.confident, report.rankings["default"], strict=True) if row["top-1"]]
    console.print(
        f"Confident: {sum(report.confident):,} queries, {sum(right):,} of the {len(right):,} with a right first hit"
    )


def _print_sweep(sweep: dict[float, float]) -> None:
    if sweep:
        console.print("\nnDCG@10 of weighted fusion, by the weight of vectors")
    for weight, value in sweep.items():
        console.print(f"  {weight:.1f}  {value:.3f}  {'#' * round(50 * value)}")


def _print_misses(report: Report, questions: Sequence[Question], count: int) -> None:
    missed = [question for question in questions if question.grades.keys().isdisjoint(report.run[question.id][:1])]
    console.print(f"\nWrong first hits: {len(missed):,}")
    for question in missed[:count]:
        found = report.run[question.id]
        rank = next((f"at rank {rank}" for rank, key in enumerate(found, 1) if key in question.grades), "not found")
        wanted = max(question.grades, key=question.grades.__getitem__)
        console.print(f"  {question.id}  {question.text[:200]}", soft_wrap=True)
        console.print(
            f"    first: {found[0] if found else 'nothing'}; wanted: {wanted}; a right one {rank}", soft_wrap=True
        )


def _svg(sweep: dict[float, float], in_use: float, ranking: str) -> str:
    def point(weight: float, value: float) -> tuple[int, int]:
        return round(50 + 500 * weight), round(330 - 300 * value)

    def label(x: int, y: int, text: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="middle">{text}</text>'

    curve = " ".join("{},{}".format(*point(*item)) for item in sweep.items())
    level = point(0, in_use)[1]
    parts = [
        '<rect width="600" height="380" fill="white"/><path d="M50 30V330H550" fill="none" stroke="gray"/>',
        f'<path d="M50 {level}H550" stroke="darkorange" stroke-dasharray="6 4"/>',
        f'<polyline points="{curve}" fill="none" stroke="steelblue" stroke-width="2"/>',
        *(label(point(step / 5, 0)[0], 348, f"{step / 5:.1f}") for step in range(6)),
        *(label(30, point(0, step / 5)[1] + 4, f"{step / 5:.1f}") for step in range(6)),
        label(300, 16, f"nDCG@10 of weighted fusion (line) and of the {ranking} ranking, {in_use:.3f} (dashed)"),
        label(300, 370, "weight of vectors"),
    ]
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 380" font-family="sans-serif" font-size="12">'
    return "\n".join([opening, *parts, "</svg>\n"])
