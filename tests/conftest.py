import asyncio
import os

import huggingface_hub.constants
import pytest
from hypothesis import settings as hypothesis_settings

from core.services import Services
from core.settings import Settings, setting_names, variable
from tests.databases import fresh_database
from tests.harness import running_bot
from tests.hub import Hub

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# The environment outranks a test's own settings, and may name a real store.
for name in set(setting_names()) - {"models_dir"}:
    os.environ.pop(variable(name), None)


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path_factory, monkeypatch):
    """Commands read `.env` and `larkwise.toml` from where they run."""
    monkeypatch.chdir(tmp_path_factory.getbasetemp())


@pytest.fixture
def settings(tmp_path):
    """Override this fixture, or change its value in one that runs before `bot`, to set the bot up differently."""
    with fresh_database() as url:
        yield Settings(data_dir=tmp_path / "data", encoder="none", database_url=url)


@pytest.fixture
def services(settings):
    return Services(settings)


@pytest.fixture
async def bot(settings):
    async with running_bot(settings) as running:
        yield running


@pytest.fixture
def until():
    """Wait for a background loop that has no event of its own."""

    async def until(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.02)

    return until


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with Hub() as hub:
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(
            huggingface_hub.constants,
            "HUGGINGFACE_CO_URL_TEMPLATE",
            hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        )
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        yield hub
