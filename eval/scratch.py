"""Settings for a benchmark's own store."""

import os
from pathlib import Path

from pydantic import SecretStr

from core.settings import Settings, variable


def scratch_environment(data_dir: Path | str) -> dict[str, str]:
    """For a command in another process, which also reads `.env`."""
    return os.environ | {variable("data_dir"): str(data_dir), variable("database_url"): ""}


def scratch_settings(data_dir: Path | str, database_url: str = "", **values: object) -> Settings:
    """Of the environment only the models folder counts: it may name a real store, which would be wiped."""
    place = {"data_dir": Path(data_dir), "database_url": SecretStr(database_url), "models_dir": Settings().models_dir}
    return Settings.model_construct(**place, **values)
