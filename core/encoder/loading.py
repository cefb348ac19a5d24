"""Loads, and waits for, a model that may take minutes to download, or be out of reach."""

import asyncio
import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future

from core.errors import LarkwiseError

log = logging.getLogger(__name__)


_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 15, 900


class Loader[T](ABC):
    """Opens one model for the process, which goes on without it if that fails."""

    def __init__(self, consequence: str) -> None:
        """`consequence` ends the warning about a failure."""
        self._consequence = consequence
        self._lock = threading.Lock()
        self.current: T | None = None
        """Reading it never blocks or loads."""
        self.problem = ""
        """Why the last `load` gave nothing."""

    @property
    @abstractmethod
    def enabled(self) -> bool: ...

    @abstractmethod
    def _open(self) -> T:
        """Raises LarkwiseError."""

    def load(self) -> T | None:
        """Blocks while the model is downloaded and converted. After a failure, the next call tries again."""
        if self.current or not self.enabled:
            return self.current
        with self._lock:
            try:
                self.current = self.current or self._open()
                self.problem = ""
            except LarkwiseError as error:
                if self.problem != str(error):
                    log.warning("%s %s", error, self._consequence)
                self.problem = str(error)
        return self.current


async def when_loaded[T](load: Callable[[], T | None]) -> T:
    """Calls `load` until it gives something."""
    delay = _FIRST_RETRY_SECONDS
    while (model := await _in_daemon_thread(load)) is None:
        await asyncio.sleep(delay)
        delay = min(2 * delay, _LONGEST_RETRY_SECONDS)
    return model


async def _in_daemon_thread[T](load: Callable[[], T]) -> T:
    """So that a download does not hold up the process's exit."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(load())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
