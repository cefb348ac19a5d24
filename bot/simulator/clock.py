"""Time that a test can move forward, and waiting for things to happen."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress


class Signal:
    """Wakes whoever waits for some state to change."""

    def __init__(self) -> None:
        self._event = asyncio.Event()
        self.count = 0

    def notify(self) -> None:
        self.count += 1
        self._event.set()
        self._event = asyncio.Event()

    async def wait(self, timeout: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._event.wait()

    async def until[T](self, condition: Callable[[], T | None], timeout: float | None) -> T:
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                await self._event.wait()
            return result


class Clock:
    def __init__(self) -> None:
        self._offset = 0.0
        self._moved = Signal()

    def now(self) -> float:
        return time.time() + self._offset

    def millis(self) -> int:
        return int(self.now() * 1000)

    def advance(self, seconds: float) -> None:
        self._offset += seconds
        self._moved.notify()

    async def sleep_until(self, moment: float) -> None:
        while (left := moment - self.now()) > 0:
            await self._moved.wait(left)
