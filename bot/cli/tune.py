"""`larkwise tune`."""

from datetime import datetime

import click

from bot.cli.common import progress_bar
from core.feedback.proof import FEWEST_QUESTIONS
from core.feedback.summary import percent
from core.feedback.trials import Trial, Trials
from core.feedback.versions import Tuning, Versions
from core.search import Searcher
from core.services import Services
from core.settings import Settings, load_settings
from core.store.library import Library
from core.vectors import Vectors
from handlers.tuning import Learning


@click.command()
@click.option("--roll-back", is_flag=True, help="Undo the latest change, or end the A/B test.")
@click.option("--promote", is_flag=True, help="End the A/B test and give everyone the candidate.")
@click.option("--history", is_flag=True, help="List the versions and A/B tests.")
def tune(roll_back: bool, promote: bool, history: bool) -> None:
    """Learn from feedback. A candidate goes live only if it wins on feedback that it was not fitted on."""
    if roll_back + promote + history > 1:
        raise click.UsageError("Give only one of --roll-back, --promote and --history.")
    services = Services(load_settings())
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


def _learn(services: Services) -> None:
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


def _print_history(services: Services) -> None:
    for tuning in services.get(Versions).history():
        day = datetime.fromtimestamp(tuning.at, services.get(Settings).timezone).date()
        click.echo(f"{day}  {_tuning_line(tuning)}")
    for trial in services.get(Trials).all():
        click.echo(_trial_line(trial))


def _tuning_line(tuning: Tuning) -> str:
    proof = tuning.proof
    basis = f"{proof['questions']:,} questions from {proof['people']:,} people, {proof['held_out']:,} held out"
    if not tuning.number:
        needs = f"{FEWEST_QUESTIONS} to fit and {FEWEST_QUESTIONS} held out, from three people or an admin"
        return f"Ranking: too little feedback ({basis}). It takes {needs}."
    gain = f"{proof['before']:.3f} -> {proof['after']:.3f} (gain {proof['low']:+.3f} to {proof['high']:+.3f})"
    status = ": ".join(filter(None, (tuning.status, proof["objection"])))
    return f"Version {tuning.number}, {status}. Reciprocal rank {gain}; {basis}."


def _trial_line(trial: Trial) -> str:
    candidate, control = (
        f"{percent(side.satisfaction)} of {side.people} people" for side in (trial.candidate, trial.control)
    )
    difference = "too few people to compare"
    if trial.difference is not None:
        difference = f"difference {trial.difference:+.0%} (95% interval {trial.low:+.0%} to {trial.high:+.0%})"
    return f"A/B test of version {trial.version}: satisfaction {candidate} against {control}; {difference}."
