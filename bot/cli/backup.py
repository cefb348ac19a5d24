"""`larkwise backup`, `restore` and `move`."""

from contextlib import closing
from pathlib import Path

import click
from pydantic import SecretStr

from bot.cli.common import console, progress_bar
from core.services import Services
from core.settings import Settings, load_settings
from core.store import backup as store
from core.store.database import Database
from core.store.library import Library


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the store to FILE. The server may be running. Settings and secrets are not included."""
    with progress_bar("Backing up") as progress:
        store.back_up(load_settings(), file, progress)
    console.print(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB).", soft_wrap=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty store, SQLite or PostgreSQL, from the backup FILE."""
    settings = load_settings()
    with progress_bar("Restoring") as progress:
        store.restore(settings, file, progress)
    console.print(f"Restored {_index(settings)}.")


@click.command()
@click.argument("url", required=False)
def move(url: str | None) -> None:
    """Copy the data folder's SQLite store to the empty PostgreSQL database at URL (default: LARKWISE_DATABASE_URL)."""
    settings = load_settings()
    if not (url := url or settings.database_url.get_secret_value()):
        raise click.UsageError("Give the PostgreSQL URL, or set LARKWISE_DATABASE_URL.")
    with progress_bar("Copying") as progress:
        store.move(settings, url, progress)
    console.print(f"Copied {_index(settings.model_copy(update={'database_url': SecretStr(url)}))}.")
    console.print(
        f"Start the server with LARKWISE_DATABASE_URL set. Once it works, delete larkwise.db*, queue.db* and "
        f"vectors.faiss in {settings.data_dir}: erasure no longer reaches them.",
        soft_wrap=True,
    )


def _index(settings: Settings) -> str:
    """Build the keyword index, so that the first question after a start is answered, and say what there is."""
    from core.search import Searcher

    services = Services(settings)
    with closing(services.get(Database)), progress_bar("Indexing") as progress:
        services.get(Searcher).catch_up(progress)
        return "{documents} documents in {chunks} chunks".format(**services.get(Library).counts())
