"""`larkwise serve`."""

import asyncio
import gc
import logging
import signal
import sys

import click
import uvloop

from bot.server import serving
from core.admins import Admins
from core.settings import Settings, load_settings


@click.command()
def serve() -> None:
    """Run the bot until it is told to stop."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for package in ("bot", "handlers", "core"):
        logging.getLogger(package).setLevel(logging.INFO)
    uvloop.run(_serve(load_settings()))


async def _serve(settings: Settings) -> None:
    async with serving(settings) as server:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        _tune_interpreter()
        events = f"{server.url}/feishu/events" if settings.feishu.transport == "webhook" else "the long connection"
        click.echo(f"Serving on {server.url}, with events from {events}")
        if code := server.services.get(Admins).claim_code():
            click.echo(f"There is no admin yet. To become the admin, send the bot this code: {code}")
        await stop.wait()


def _tune_interpreter() -> None:
    gc.freeze()  # what start-up made lives for ever, so collections need not walk it
    gc.set_threshold(20_000)  # at the default, requests in flight are walked again and again
    sys.setswitchinterval(0.001)  # a commit needs the GIL several times, and by default waits 5 ms for each
