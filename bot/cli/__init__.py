"""The `larkwise` command. A subcommand's module is imported only when it runs, so that `--help` is instant."""

import importlib
import os
from typing import Any

import click

from core.errors import LarkwiseError

# name: (module in this package, summary). The module holds a click command of that name.
COMMANDS = {
    "demo": ("demo", "Try the bot against a simulated Feishu."),
    "init": ("init", "Create or connect a Feishu app and write the settings."),
    "doctor": ("doctor", "Check the set-up and name the fix for each fault."),
    "serve": ("serve", "Run the bot."),
    "status": ("status", "Show the store, the encoder, the queues and API calls."),
    "add": ("sources", "Add a folder, file or link and index it."),
    "sources": ("sources", "List sources and their skipped documents."),
    "sync": ("sources", "Bring sources up to date."),
    "remove": ("sources", "Remove a source and its documents."),
    "reindex": ("sources", "Read every source again and rebuild the indexes."),
    "search": ("search", "Search the documents."),
    "route": ("route", "Show which skill takes a message."),
    "eval": ("evaluate", "Score retrieval or routing on a labelled set."),
    "feedback": ("feedback", "Export feedback."),
    "tune": ("tune", "Learn from feedback, or roll back."),
    "models": ("models", "Download the encoder."),
    "backup": ("backup", "Write the store to one file."),
    "restore": ("backup", "Fill an empty store from a backup."),
    "move": ("backup", "Copy a SQLite store to PostgreSQL."),
    "mcp": ("mcp", "Offer search to MCP clients."),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name][0]}")
        return next(v for v in vars(module).values() if isinstance(v, click.Command) and v.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LarkwiseError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=LazyGroup)
@click.version_option(package_name="larkwise")
def main() -> None:
    """A Feishu/Lark bot that answers from your own documents."""
    os.umask(0o077)
