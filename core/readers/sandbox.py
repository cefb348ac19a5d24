"""Runs the parsers in worker processes, where a file can exhaust its time and memory without harm to the server.

A worker reads one file after another, so a folder of small files costs no more process starts than there are cores.
"""

import asyncio
import atexit
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from core.documents import Document, sections_from
from core.errors import LarkwiseError, Refusal
from core.readers.formats import check

_WORKERS = max(2, min(4, os.cpu_count() or 1))


@dataclass(frozen=True)
class Caps:
    seconds: float = 300
    megabytes: int = 4096


class _Worker:
    def __init__(self, caps: Caps) -> None:
        # Parsers meet hostile files, so they get none of the server's secrets.
        env = {name: value for name, value in os.environ.items() if not name.upper().startswith("LARKWISE_")}
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), env.get("PYTHONPATH")]))
        command = [sys.executable, "-P", "-m", "core.readers.worker", str(caps.seconds), str(caps.megabytes)]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env)
        assert self.process.stdin and self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout
        if not self._replies.readline():
            self.stop()
            raise LarkwiseError("Cannot start a parser. Run `python -m core.readers.worker 60 4096` to see why.")

    def ask(self, name: str, data: bytes) -> dict[str, Any] | None:
        """None if the process died."""
        try:
            self._requests.write(orjson.dumps([name, len(data)]) + b"\n")
            self._requests.write(data)
            self._requests.flush()
            reply: dict[str, Any] = orjson.loads(self._replies.readline())
        except OSError, ValueError:
            return None
        return reply

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()


class _Job:
    """Lets a cancelled caller end the parse that it started."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.worker: _Worker | None = None
        self.cancelled = False

    def assign(self, worker: _Worker | None) -> None:
        with self.lock:
            self.worker = worker
        if self.cancelled:
            self.cancel()

    def cancel(self) -> None:
        with self.lock:
            self.cancelled = True
            if self.worker:
                self.worker.process.kill()


class Sandbox:
    def __init__(self, caps: Caps) -> None:
        self._caps = caps
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_WORKERS, "parser")
        atexit.register(self.close)

    def read(self, name: str, data: bytes) -> Document:
        """Blocks. Raises `Refusal` with the cause."""
        return self._threads.submit(self._run, name, data, _Job()).result()

    async def read_async(self, name: str, data: bytes | Callable[[], bytes]) -> Document:
        """Given a function, loads the bytes only once a worker is free."""
        job = _Job()
        try:
            return await asyncio.wrap_future(self._threads.submit(self._run, name, data, job))
        except asyncio.CancelledError:
            job.cancel()
            raise

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().stop()

    def _take(self) -> _Worker:
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).process.poll() is None:
                    return worker
                worker.stop()
        return _Worker(self._caps)

    def _run(self, name: str, data: bytes | Callable[[], bytes], job: _Job) -> Document:
        data = data() if callable(data) else data
        check(name, len(data))
        worker, started = self._take(), time.monotonic()
        job.assign(worker)
        reply = worker.ask(name, data)
        job.assign(None)
        if reply and not reply["spent"] and not job.cancelled:
            with self._lock:
                self._idle.append(worker)
        else:
            worker.stop()
        if reply is None and time.monotonic() - started >= self._caps.seconds:
            raise Refusal("readers.too_slow", {"seconds": self._caps.seconds})
        if reply is None:
            raise Refusal("readers.crashed", {"limit": self._caps.megabytes})
        if "refusal" in reply:
            raise Refusal(*reply["refusal"])
        sections = sections_from(reply["sections"])
        return Document(name, reply["title"], sections, aliases=tuple(reply["aliases"]), details=reply["details"])
