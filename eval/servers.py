"""Runs `larkwise serve` as a process of its own, against a simulator."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import aiohttp

from bot.simulator import Simulator
from core.settings import PREFIX, variable


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class ServerProcess:
    """`settings` are dotted keys, such as `{"feishu.rate_scale": 100}`. The log is `server.log` in `folder`."""

    def __init__(self, feishu: Simulator, folder: Path, settings: dict[str, object] | None = None) -> None:
        port = free_port()
        values = {f"feishu.{name}": value for name, value in feishu.credentials.items()}
        values |= {"port": port, "data_dir": folder / "data", "encoder": "none", "feishu.monthly_calls": 0}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        self._environment = inherited | {
            variable(name): str(value) for name, value in (values | (settings or {})).items()
        }
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.log = folder / "server.log"
        self.url = f"http://127.0.0.1:{port}"
        self.webhook_url = f"{self.url}/feishu/events"

    async def larkwise(self, *arguments: str) -> asyncio.subprocess.Process:
        """Start any command with this server's settings."""
        with self.log.open("a") as log:
            options = {"env": self._environment, "cwd": self._folder, "stdin": asyncio.subprocess.DEVNULL}
            return await asyncio.create_subprocess_exec(
                sys.executable, "-m", "bot", *arguments, stdout=log, stderr=log, **options
            )

    async def start(self) -> None:
        self.process = await self.larkwise("serve")
        async with asyncio.timeout(120), aiohttp.ClientSession() as session:
            while self.process.returncode is None:
                try:
                    async with session.get(f"{self.url}/healthz"):
                        return
                except aiohttp.ClientError:
                    await asyncio.sleep(0.05)
        raise RuntimeError(f"The server ended: {self.log.read_text()[-2000:]}")

    async def kill(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()

    async def stop(self) -> int:
        self.process.terminate()
        return await self.process.wait()

    def megabytes(self) -> float:
        """Resident memory, on Linux."""
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
