"""`larkwise feedback`."""

from pathlib import Path
from typing import IO

import click

from core.feedback.export import Export, json_line
from core.services import Services
from core.settings import load_settings


@click.group()
def feedback() -> None:
    """Export feedback."""


@feedback.command()
@click.argument("file", type=click.File("w", encoding="utf-8"), default="-")
def export(file: IO[str]) -> None:
    """Write each vote as a line of JSON, to FILE or to standard output."""
    file.writelines(f"{json_line(row)}\n" for row in Services(load_settings()).get(Export).votes())


@feedback.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def testset(folder: Path) -> None:
    """Write the questions labelled on the admin page, and the documents, as a BEIR folder."""
    questions, sections = Services(load_settings()).get(Export).test_set(folder)
    click.echo(f"Wrote {questions:,} questions and {sections:,} sections. Score them: larkwise eval retrieval {folder}")
