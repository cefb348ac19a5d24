"""`larkwise doctor`."""

import asyncio

import click

from bot.app import open_services
from core.encoder import Encoders, cached_choice
from core.search.checker import Checker
from core.settings import Settings, load_settings
from handlers.setup_doctor.checks import Checkup, Finding
from handlers.skills import Skills


@click.command()
def doctor() -> None:
    """Check the settings, the Feishu app, the database, the models and the LLM. Exits 1 on a fault."""
    findings = asyncio.run(_findings(load_settings()))
    for finding in findings:
        click.secho(finding.line("en"), fg={"warning": "yellow", "fault": "red"}.get(finding.level))
    if any(finding.level == "fault" for finding in findings):
        raise SystemExit(1)


async def _findings(settings: Settings) -> list[Finding]:
    async with open_services(settings) as services:
        services.get(Skills).load()
        if cached_choice(settings):  # a check should not start a download
            services.get(Encoders).load()
            services.get(Checker).load_from_disk()
        return await services.get(Checkup).findings("en")
