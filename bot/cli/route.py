"""`larkwise route` and `larkwise eval router`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click
import orjson

from core.services import Services
from core.settings import load_settings

if TYPE_CHECKING:
    from core.router.evaluation import Score

HEADINGS = ("Method", "Precision", "Recall", "Macro F1", "In scope", "`others` rejected", "Floor")


def _json_line(text: str, skill: str, probability: float) -> str:
    return orjson.dumps({"text": text, "skill": skill, "probability": round(probability, 4)}).decode()


@click.command()
@click.argument("text", required=False)
@click.option("--json", "as_json", is_flag=True, help='Print JSON lines of {"text", "skill", "probability"}.')
@click.option("--mode", default="", help="Route as for someone in this mode.")
def route(text: str | None, as_json: bool, mode: str) -> None:
    """Show which skill the router picks for TEXT, or for each line of standard input."""
    from core.encoder import Encoders
    from core.router.router import Router
    from handlers.skills import Skills

    services = Services(load_settings())
    skills = services.get(Skills)
    skills.load()
    if mode and mode not in skills.modes():
        raise click.BadParameter(f"the modes are: {', '.join(skills.modes()) or 'none'}", param_hint="--mode")
    services.get(Encoders).load()
    services.get(Router).fit()
    for line in sys.stdin.buffer if text is None else [text.encode(errors="surrogateescape")]:
        try:
            message = line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise click.ClickException("The input is not UTF-8.") from None
        best = skills.route(message, mode).best
        plain = f"{best.skill}\t{best.probability:.2f}" + ("" if text else f"\t{message}")
        click.echo(_json_line(message, best.skill, best.probability) if as_json else plain)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--predictions", type=click.File("w", "utf-8", lazy=False), help="Write ours as JSON lines, as `route` does."
)
def router(folder: Path, predictions: TextIO | None) -> None:
    """Fit on DIR's train.jsonl and val.jsonl, and score its test.jsonl.

    Each line is {"text": ..., "label": ...}, with the label `others` for what no skill should take. With no
    train.jsonl, the installed skills are scored as they are.
    """
    from core.encoder import Encoders
    from core.router.evaluation import evaluate, read_split
    from handlers.skills import Skills

    train, val = (read_split(p) if p.exists() else [] for p in (folder / "train.jsonl", folder / "val.jsonl"))
    test = read_split(folder / "test.jsonl")
    services = Services(load_settings())
    skills = [
        skill.intent
        for skill in services.get(Skills).all()
        if not skill.manifest.modes and (skill.origin == "built_in" or not train)
    ]
    encoder = services.get(Encoders).load()
    click.echo(f"{len(test)} test messages. Encoder: {encoder.name if encoder else 'none'}.\n")
    click.echo(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for score in evaluate(train, val, test, skills, encoder):
        click.echo(_row(score))
    if predictions:
        predictions.writelines(f"{_json_line(r.text, *guess)}\n" for r, guess in zip(test, score.guesses, strict=True))


def _row(score: Score) -> str:
    figures = (score.precision, score.recall, score.f1, score.in_scope, score.rejected, score.floor)
    return f"| {score.method} | {' | '.join('-' if figure is None else f'{figure:.3f}' for figure in figures)} |"
