"""Settings for a benchmark's own store."""

from pathlib import Path

from pydantic import SecretStr

from core.settings import Settings


def scratch_settings(data_dir: Path | str, database_url: str = "", **values: object) -> Settings:
    """Of the environment and `.env` only the models folder counts: they may name a real store, which would be wiped."""
    place = {"data_dir": Path(data_dir), "database_url": SecretStr(database_url), "models_dir": Settings().models_dir}
    return Settings.model_construct(**place, **values)
