"""`larkwise demo`."""

import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.argument("path", required=False, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--ask", "questions", metavar="TEXT", multiple=True, help="Print the answer and exit. May be repeated.")
def demo(path: Path | None, questions: tuple[str, ...]) -> None:
    """Try the bot against a simulated Feishu, with a sample handbook or the documents at PATH.

    It plays a conversation and, on a terminal, goes on to serve a chat page. Its data is deleted when it ends.
    """
    if not all(question.strip() for question in questions):
        raise click.BadParameter("the question is empty", param_hint="--ask")
    from bot.demo.show import run
    from core.settings import load_settings

    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # they would cut into the conversation
    # Ending on SIGTERM as on Ctrl+C deletes the temporary copy of the documents.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        run(load_settings(), path, questions, interactive=sys.stdin.isatty() and sys.stdout.isatty())
