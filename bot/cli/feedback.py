"""`larkwise feedback` and `larkwise tune`."""

from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from bot.cli.common import progress_bar

if TYPE_CHECKING:
    from core.feedback.trials import Trial
    from core.feedback.versions import Tuning
    from core.services import Services


def _services() -> "Services":
    from core.services import Services
    from core.settings import load_settings

    return Services(load_settings())


@click.group()
def feedback() -> None:
    """Export feedback."""


@feedback.command()
@click.argument("file", type=click.File("w", encoding="utf-8"), default="-")
def export(file: IO[str]) -> None:
    """Write each vote as a line of JSON, to FILE or to standard output."""
    from core.feedback.export import Export, json_line

    file.writelines(f"{json_line(row)}\n" for row in _services().get(Export).votes())


@feedback.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def testset(folder: Path) -> None:
    """Write the questions labelled on the admin page, and the documents, as a BEIR folder."""
    from core.feedback.export import Export

    questions, sections = _services().get(Export).test_set(folder)
    click.echo(f"Wrote {questions:,} questions and {sections:,} sections. Score them: larkwise eval retrieval {folder}")


@click.command()
@click.option("--roll-back", is_flag=True, help="Undo the latest change, or end the A/B test.")
@click.option("--promote", is_flag=True, help="End the A/B test and give everyone the candidate.")
@click.option("--history", is_flag=True, help="List the versions and A/B tests.")
def tune(roll_back: bool, promote: bool, history: bool) -> None:
    """Learn from feedback. A candidate goes live only if it wins on feedback that it was not fitted on."""
    from core.feedback.versions import Versions
    from handlers.tuning import Learning

    if roll_back + promote + history > 1:
        raise click.UsageError("Give only one of --roll-back, --promote and --history.")
    services = _services()
    versions = services.get(Versions)
    if roll_back:
        version, router = services.get(Learning).roll_back()
        undone = f"Withdrew version {version}." if version else "Nothing to roll back."
        click.echo("The router went back to before its last corrections." if router else undone)
    elif promote and not versions.promote():
        raise click.ClickException("No A/B test is running.")
    elif history:
        _print_history(services)
    elif not promote:
        _learn(services)
    click.echo(f"Live ranking: {f'version {live}' if (live := versions.live().number) else 'as shipped'}.")


def _learn(services: "Services") -> None:
    from core.feedback.trials import Trials
    from core.search import Searcher
    from core.store.library import Library
    from core.vectors import Vectors
    from handlers.tuning import Learning

    with progress_bar("Tuning") as progress:
        services.get(Searcher).catch_up(progress)
        if services.get(Library).revision():
            services.get(Vectors).catch_up(limit=0)
        outcome = services.get(Learning).run(progress)
    if outcome.trial:
        click.echo(f"{_trial_line(services.get(Trials).all()[-1])} It is {outcome.trial}.")
    if outcome.ranking:
        click.echo(_tuning_line(outcome.ranking))
    router = outcome.router
    scores = f", right on held-out ones {router.before:.0%} -> {router.after:.0%}" if router.after else ""
    click.echo(
        f"Router: {router.corrections} new corrections{scores}; {'refitted' if router.adopted else 'unchanged'}."
    )


def _print_history(services: "Services") -> None:
    from datetime import datetime

    from core.feedback.trials import Trials
    from core.feedback.versions import Versions
    from core.settings import Settings

    for tuning in services.get(Versions).history():
        day = datetime.fromtimestamp(tuning.at, services.get(Settings).timezone).date()
        click.echo(f"{day}  {_tuning_line(tuning)}")
    for trial in services.get(Trials).all():
        click.echo(_trial_line(trial))


def _tuning_line(tuning: "Tuning") -> str:
    from core.feedback.proof import FEWEST_QUESTIONS

    proof = tuning.proof
    basis = f"{proof['questions']:,} questions from {proof['people']:,} people, {proof['held_out']:,} held out"
    if not tuning.number:
        needs = f"{FEWEST_QUESTIONS} to fit and {FEWEST_QUESTIONS} held out, from three people or an admin"
        return f"Ranking: too little feedback ({basis}). It takes {needs}."
    gain = f"{proof['before']:.3f} -> {proof['after']:.3f} (gain {proof['low']:+.3f} to {proof['high']:+.3f})"
    status = ": ".join(filter(None, (tuning.status, proof["objection"])))
    return f"Version {tuning.number}, {status}. Reciprocal rank {gain}; {basis}."


def _trial_line(trial: "Trial") -> str:
    from core.feedback.summary import percent

    candidate, control = (
        f"{percent(side.satisfaction)} of {side.people} people" for side in (trial.candidate, trial.control)
    )
    difference = "too few people to compare"
    if trial.difference is not None:
        difference = f"difference {trial.difference:+.0%} (95% interval {trial.low:+.0%} to {trial.high:+.0%})"
    return f"A/B test of version {trial.version}: satisfaction {candidate} against {control}; {difference}."
