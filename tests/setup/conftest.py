import asyncio
import os

import pytest
from click.testing import CliRunner

from bot.cli import main


@pytest.fixture
def larkwise(tmp_path, monkeypatch):
    """Runs a command in an empty folder, off the loop that the simulator runs on."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("LARKWISE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LARKWISE_DATA_DIR", str(tmp_path / "data"))
    umask = os.umask(0o022)

    async def run(*arguments, typed=None):
        return await asyncio.to_thread(CliRunner().invoke, main, arguments, typed, catch_exceptions=False)

    yield run
    os.umask(umask)
