"""Waits for a model that may take minutes to download, or be out of reach."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 15, 900


async def when_loaded(load: Callable[[], T | None]) -> T:
    """Calls `load` until it gives something."""
    delay = _FIRST_RETRY_SECONDS
    while (model := await _in_daemon_thread(load)) is None:
        await asyncio.sleep(delay)
        delay = min(2 * delay, _LONGEST_RETRY_SECONDS)
    return model


async def _in_daemon_thread(load: Callable[[], T]) -> T:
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
