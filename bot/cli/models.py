"""`larkwise models`."""

import click

from bot.cli.common import console
from core.encoder import Encoders
from core.encoder.models import open_model
from core.errors import LarkwiseError
from core.services import Services
from core.settings import load_settings


@click.group()
def models() -> None:
    """Download the encoder."""


@models.command()
@click.argument("name", required=False)
def pull(name: str | None) -> None:
    """Download and convert this store's encoder, or the one with the hub name NAME.

    The folder it prints can be copied to a machine with no network and named there in LARKWISE_ENCODER.
    """
    settings = load_settings()
    if name:
        encoder = open_model(name, settings.models_dir)
        console.print(f"{encoder.name}, {encoder.dimension} dimensions")
    else:
        encoders = Services(settings).get(Encoders)
        if (loaded := encoders.load()) is None:
            raise LarkwiseError(encoders.problem or "LARKWISE_ENCODER is none. Unset it, or name a model to pull.")
        encoder = loaded
        console.print(encoders.status(), soft_wrap=True)
    console.print(f"Ready in {encoder.folder}", soft_wrap=True)
