"""`larkwise models`."""

import click

from bot.cli.common import console
from core.encoder import Encoders
from core.encoder.models import open_model
from core.errors import LarkwiseError
from core.search.checker import Checker
from core.services import Services
from core.settings import load_settings


@click.group()
def models() -> None:
    """Download the encoder and the checker."""


@models.command()
@click.argument("name", required=False)
def pull(name: str | None) -> None:
    """Download and convert this store's encoder and the checker, or only the encoder with the hub name NAME.

    The folders it prints can be copied to a machine with no network, and named there in LARKWISE_ENCODER and
    LARKWISE_CHECKER.
    """
    settings = load_settings()
    if name:
        encoder = open_model(name, settings.models_dir)
        console.print(f"{encoder.name}, {encoder.dimension} dimensions\nReady in {encoder.folder}", soft_wrap=True)
        return
    services = Services(settings)
    encoders, checker = services.get(Encoders), services.get(Checker)
    if (loaded := encoders.load()) is None:
        raise LarkwiseError(encoders.problem or "LARKWISE_ENCODER is none. Unset it, or name a model to pull.")
    console.print(f"{encoders.status()}\nReady in {loaded.folder}", soft_wrap=True)
    if cross_encoder := checker.load():
        console.print(f"Checker: {cross_encoder.name}, in {cross_encoder.folder}", soft_wrap=True)
    elif checker.problem and settings.checker:
        raise LarkwiseError(checker.problem)
    else:
        console.print("Checker: none. Search works without it.")
