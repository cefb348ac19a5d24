"""`larkwise add`, `sources`, `sync`, `remove` and `reindex`."""

import asyncio
import os
import re
import shlex
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import click

from bot.cli.common import progress_bar
from bot.cli.source_lines import name_of, print_line, print_preview, print_problems, print_report, readers_of
from core.access import ADMINS, EVERYONE, Audience
from core.errors import LarkwiseError
from core.services import Services
from core.settings import load_settings
from core.sources import Report, Source, Sources
from core.sources.catalog import Catalog
from core.sources.connector import SPACE
from core.sources.folder import FOLDER
from core.sources.saved import SAVED
from core.sources.service import FEISHU
from core.store.database import Database

_FORMS = "everyone, admins, user:ID, chat:ID, department:ID or space"
_PRINCIPAL = re.compile(rf"{EVERYONE}|{ADMINS}|{SPACE}|(user|chat|department):[\w-]+")


def _audience(values: Iterable[str]) -> Audience | None:
    principals = frozenset(" ".join(values).replace(",", " ").replace("，", " ").split())
    if wrong := sorted(principal for principal in principals if not _PRINCIPAL.fullmatch(principal)):
        raise click.BadParameter(f"{wrong[0]!r} is not one of {_FORMS}.", param_hint="--audience")
    return principals or None


@asynccontextmanager
async def _open(*, remote: bool) -> AsyncIterator[Services]:
    """Work on local folders alone loads nothing of the server."""
    settings = load_settings()
    if remote:
        from bot.app import open_services

        async with open_services(settings) as services:
            yield services
    else:
        services = Services(settings)
        with closing(services.get(Database)):
            yield services


def _index(services: Services, *, rebuild: bool = False) -> None:
    from core.encoder import Encoders
    from core.search import Searcher

    searcher, encoders = services.get(Searcher), services.get(Encoders)
    with progress_bar("Indexing") as progress:
        (searcher.rebuild if rebuild else searcher.catch_up)(progress)
    if not encoders.enabled:
        return
    from core.vectors import Vectors

    vectors = services.get(Vectors)
    with progress_bar("Embedding") as progress:
        (vectors.rebuild if rebuild else vectors.catch_up)(progress)
    if encoders.current is None:
        print_line(f"Search is by keywords alone. Encoder: {encoders.status()}")


def _chosen(services: Services, names: Iterable[str]) -> list[Source]:
    known = [source for source in services.get(Catalog).all() if source.kind != SAVED]
    chosen = []
    for name in names:
        spellings = (name, os.path.realpath(Path(name).expanduser()))
        found = [s for s in known if s.locator in spellings or name.removeprefix("#") == str(s.id)]
        if len(found := found or [source for source in known if source.title == name]) != 1:
            raise LarkwiseError(f"{name} does not name one source. `larkwise sources` shows their numbers.")
        chosen += found
    return chosen if names else known


def _exit_if_partial(reports: Iterable[Report]) -> None:
    if not all(report.complete for report in reports):
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("path_or_url")
@click.option("--audience", "audiences", multiple=True, help=f"Who may read it: {_FORMS}. May be repeated.")
@click.option("--preview", is_flag=True, help="Only show the number of pages, the API calls and who could read them.")
def add(path_or_url: str, audiences: tuple[str, ...], preview: bool) -> None:
    """Add a folder, file or link, and return once it is indexed. Adding it again can change its audience."""
    asyncio.run(_add(path_or_url, _audience(audiences), preview))


async def _add(locator: str, audience: Audience | None, only_preview: bool) -> None:
    async with _open(remote="://" in locator) as services:
        manager = services.get(Sources)
        source = await manager.locate(locator, audience)
        if only_preview:
            return print_preview(await manager.preview(source))
        is_new = services.get(Catalog).find(source.kind, source.locator) is None
        if is_new and audience is None and source.kind != FEISHU and sys.stdin.isatty():
            answer = click.prompt(f"Who may read it ({_FORMS})", ADMINS, value_proc=lambda text: _audience([text]))
            source = replace(source, audience=(await manager.locate(locator, answer)).audience)
        source = await manager.register(source)
        with progress_bar("Reading") as progress:
            report = await manager.sync(source.id, progress)
        _index(services)
        print_report(report)
        print_line(f"Readable by: {readers_of(source)}.")
        if source.audience is None and source.kind != FEISHU:
            print_line(f"To widen that: larkwise add {shlex.quote(source.locator)} --audience everyone")
        if source.details.get("is_file") and report.skipped and not report.added + report.updated + report.unchanged:
            if is_new:
                await manager.remove(source.id)
            raise LarkwiseError(str(report.skipped[0].reason))
        return _exit_if_partial([report])


@click.command()
def sources() -> None:
    """List the sources, and every skipped document with its reason."""
    settings = load_settings()
    states = asyncio.run(Services(settings).get(Sources).all())
    for state in states:
        moment = state.synced_at and datetime.fromtimestamp(state.synced_at, settings.timezone)
        synced = f"{'partly ' * bool(state.gaps)}synced {moment:%Y-%m-%d %H:%M}" if moment else "not synced yet"
        print_line(
            f"{name_of(state.source)}: {state.documents} documents, {synced}, readable by {readers_of(state.source)}."
        )
        print_problems(list(state.skipped), state.gaps, None)
    if not states:
        print_line("No sources yet. Add one with `larkwise add PATH_OR_URL`.")


@click.command()
@click.argument("names", nargs=-1, metavar="[SOURCE]...")
def sync(names: tuple[str, ...]) -> None:
    """Bring sources up to date: all, or those given by number, path or link. Exits with 1 after a partial sync."""
    asyncio.run(_sync(names, again=False))


@click.command()
def reindex() -> None:
    """Read every file again and rebuild the indexes. Feishu pages are fetched only if they changed."""
    asyncio.run(_sync((), again=True))


async def _sync(names: tuple[str, ...], *, again: bool) -> None:
    async with _open(remote=False) as services:
        chosen = _chosen(services, names)
    async with _open(remote=any(source.kind != FOLDER for source in chosen)) as services:
        saved = services.get(Catalog).all(SAVED) if again else []
        with progress_bar("Reading") as progress:
            reports = await services.get(Sources).sync_each([*chosen, *saved], progress, again=again)
        _index(services, rebuild=again)
    for report in reports[: len(chosen)]:
        print_report(report)
    if again or not chosen:
        print_line("The indexes were rebuilt." if again else "No sources yet. Add one with `larkwise add PATH_OR_URL`.")
    _exit_if_partial(reports)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="SOURCE...")
def remove(names: tuple[str, ...]) -> None:
    """Remove sources, given by number, path or link, and erase their documents. The originals are not touched."""
    from core.store.erasure import Erasure

    services = Services(load_settings())
    for source in _chosen(services, names):
        print_line(
            f"Removed {name_of(source)} and its {asyncio.run(services.get(Sources).remove(source.id))} documents."
        )
    services.get(Erasure).scrub()
