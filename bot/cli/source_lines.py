"""Sources, previews and sync reports, as the terminal shows them."""

from collections.abc import Iterable

import click

from bot.cli.common import printable
from core.sources import Report, Source
from core.sources.connector import Gap, Preview, Skipped
from core.sources.folder import FOLDER, audience_of
from core.sources.service import FEISHU

_SKIPPED_SHOWN = 20


def print_line(line: str) -> None:
    click.echo(printable(line))


def name_of(source: Source) -> str:
    return f"#{source.id} " + (source.locator if source.kind == FOLDER else f"{source.title} ({source.locator})")


def readers_of(source: Source) -> str:
    if source.kind != FEISHU:
        return ", ".join(sorted(audience_of(source)))
    return ", ".join(["whoever Feishu allows", *sorted(source.audience or ())])


def print_problems(skipped: list[Skipped], gaps: Iterable[Gap], limit: int | None) -> None:
    for gap in gaps:
        print_line(f"  Not listed{f' ({gap.title})' if gap.title else ''}: {gap.reason}")
    for item in skipped[:limit]:
        print_line(f"  Skipped {item.title or item.url}: {item.reason}")
    if limit is not None and len(skipped) > limit:
        print_line(f"  {len(skipped) - limit} more were skipped; `larkwise sources` lists them all.")


def print_report(report: Report) -> None:
    counts = f"{report.added} added, {report.updated} updated, {report.deleted} deleted, {report.unchanged} unchanged"
    print_line(f"{name_of(report.source)}: {counts}, {len(report.skipped)} skipped.")
    print_problems(report.skipped, report.gaps, _SKIPPED_SHOWN)
    if not report.complete:
        left = f", and {report.waiting} documents wait for the next one" if report.waiting else ""
        print_line(f"  This sync was partial. Nothing it could not see was deleted{left}.")


def print_preview(preview: Preview) -> None:
    left = "" if preview.calls_left is None else f" of the {preview.calls_left} left for syncing"
    print_line(f"{'At least ' * preview.at_least}{preview.pages} pages; about {preview.calls} API calls{left}.")
    for sample in preview.samples:
        print_line(f"  {sample.title}: {sample.readers} {sample.obstacle or ''}")
