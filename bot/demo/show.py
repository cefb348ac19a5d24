"""Runs the demo from start to end."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.cli.common import console, printable, progress_bar
from bot.demo.page import chat_page
from bot.demo.script import SUGGESTIONS, play
from bot.demo.stage import HANDBOOK, Stage, staged
from bot.demo.terminal import Terminal
from core.encoder import Encoders, cached_choice
from core.errors import LarkwiseError
from core.search.checker import Checker
from core.settings import Settings
from core.vectors import Vectors

_WORTH_WAITING_FOR = 2000
"""Chunks: half a minute of embedding on two cores."""


def run(settings: Settings, path: Path | None, questions: Sequence[str], *, interactive: bool) -> None:
    # The folder outlives the event loop, whose threads may still be writing after Ctrl+C.
    with TemporaryDirectory(prefix="larkwise-demo-") as folder:
        asyncio.run(_show(settings, Path(folder), path, questions, interactive))


async def _show(
    settings: Settings, folder: Path, path: Path | None, questions: Sequence[str], interactive: bool
) -> None:
    cached = cached_choice(settings)
    async with staged(settings.model_copy(update={"encoder": cached or settings.encoder}), folder) as stage:
        await _index(stage, path)
        await _prepare_encoder(stage, questions, wait=bool(cached and (questions or not path)), cached=bool(cached))
        terminal = Terminal(stage, console)
        for question in questions:
            await terminal.say(stage.lin, question)
        if questions:
            return
        await (terminal.say(stage.lin, "/sources") if path else play(stage, terminal))
        if interactive:
            async with chat_page(stage.feishu, stage.group, ("/help", "/sources") if path else SUGGESTIONS) as url:
                console.print(
                    f"\nChat with the bot at {url}\nCtrl+C ends the demo and deletes its data.", soft_wrap=True
                )
                await asyncio.Event().wait()


async def _index(stage: Stage, path: Path | None) -> None:
    for locator in [str(path)] if path else [str(HANDBOOK), stage.write_wiki().url]:
        with progress_bar("Reading documents") as progress:
            report = await stage.add(locator, progress)
        for title, reason in [(s.title, s.reason) for s in report.skipped] + [(g.title, g.reason) for g in report.gaps]:
            console.print(printable(f"Skipped {title}: {reason}"))
        count = report.added + report.unchanged  # the server's own sync may have got there first
        if not count:
            raise LarkwiseError(f"There is no document that Larkwise can read in {locator}.")
        console.print(f"Indexed {count} document{'s' * (count != 1)} from {report.source.title}.")


async def _prepare_encoder(stage: Stage, questions: Sequence[str], *, wait: bool, cached: bool) -> None:
    encoders = stage.services.get(Encoders)
    if wait and (pending := stage.services.get(Vectors).pending()) > _WORTH_WAITING_FOR:
        console.print(f"Of {pending:,} chunks, only those that keywords find are embedded. `larkwise add` embeds all.")
        for question in questions:
            await stage.embed_for(question)
    elif wait:
        with progress_bar("Embedding (LARKWISE_ENCODER=none skips this)") as progress:
            await stage.embed(progress)
    if wait:
        await asyncio.to_thread(stage.services.get(Checker).load)
    if wait or not encoders.enabled:
        console.print(f"Encoder: {encoders.status()}")
    elif cached:
        console.print("Answering by keywords while the documents are embedded.")
    else:
        console.print("Answering by keywords until the encoder is there (`larkwise models pull`).")
