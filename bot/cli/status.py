"""`larkwise status`."""

import json
from dataclasses import asdict

import click

from bot.cli.common import console
from core.jobs import Jobs
from core.services import Services
from core.settings import load_settings
from core.status import read_status


@click.command()
@click.option("--retry", is_flag=True, help="Queue the dead letters again.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--admin-link", is_flag=True, help="Print only the link that opens the admin page. Keep it private.")
def status(retry: bool, as_json: bool, admin_link: bool) -> None:
    """Show the store, the models, the queues and API calls."""
    settings = load_settings()
    services = Services(settings)
    if admin_link:
        from bot.admin import admin_address

        click.echo(admin_address(services))
        return
    jobs = services.get(Jobs)
    if retry:
        click.echo(f"Queued {jobs.retry()} again.", err=as_json)
    report = services.call(read_status)
    if as_json:
        click.echo(json.dumps(asdict(report), ensure_ascii=False))
        return
    console.print(f"Data folder: {settings.data_dir}\n{report.text('en')}", soft_wrap=True)
    for letter in jobs.dead_letters()[-10:]:
        console.print(f"Dead letter {letter.id} ({letter.queue}): {letter.error}", soft_wrap=True)
