"""`larkwise mcp`."""

import asyncio
from importlib.util import find_spec

import click

from bot.app import open_services
from core.access import Asker
from core.errors import LarkwiseError
from core.settings import Settings, load_settings


@click.command()
@click.option("--as", "open_id", required=True, metavar="OPEN_ID", help="The client sees what this person may read.")
def mcp(open_id: str) -> None:
    """Offer search and reading to an MCP client, over standard input and output."""
    if find_spec("mcp") is None:
        raise LarkwiseError("This needs the `mcp` extra: run `pip install '.[mcp]'` in the Larkwise folder.")
    asyncio.run(_serve(load_settings(), Asker.named(open_id)))


async def _serve(settings: Settings, asker: Asker) -> None:
    from bot.mcp import mcp_server

    async with open_services(settings) as services:
        await mcp_server(services, asker).run_stdio_async()
