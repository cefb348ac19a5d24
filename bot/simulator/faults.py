"""Failures on demand, and the limits that Feishu always has."""

import math
import random
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from fnmatch import translate

from aiohttp import web

from bot.simulator.clock import Clock
from bot.simulator.protocol import Call, Rate, Rejection


def matcher(pattern: str) -> Callable[[Call], bool]:
    """Match `/path` or `METHOD /path`, where `*` stands for anything, slashes included."""
    expression = re.compile(translate(f"* {pattern}" if pattern.startswith("/") else pattern))
    return lambda call: bool(expression.match(f"{call.method} {call.path}"))


@dataclass(eq=False)
class Fault:
    matches: Callable[[Call], bool]
    code: int | None
    message: str
    status: int
    times: int | None
    skip: int
    probability: float
    chance: random.Random
    hang: float
    after_effect: bool
    retry_after: float
    hits: int = 0

    def strikes(self, call: Call) -> bool:
        if (self.times is not None and self.hits >= self.times) or not self.matches(call):
            return False
        if self.skip:
            self.skip -= 1
            return False
        struck = self.chance.random() < self.probability
        self.hits += struck
        return struck

    def clear(self) -> None:
        self.times = 0

    def response(self) -> web.Response:
        if self.code is None:
            return web.Response(status=self.status, text="<html><h1>Bad Gateway</h1></html>", content_type="text/html")
        headers = {"x-ogw-ratelimit-reset": f"{self.retry_after:g}"} if self.code == 99991400 else None
        return Rejection(self.code, self.message, self.status, headers).response()


class Limiter:
    """Sliding windows over the simulator's clock."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._windows: dict[tuple[Hashable, int], deque[float]] = defaultdict(deque)

    def take(self, key: Hashable, rate: Rate) -> tuple[int, int] | None:
        """Count one call, or return the limit it would break and the seconds to wait."""
        now = self._clock.now()
        for limit, seconds in rate:
            window = self._windows[key, seconds]
            while window and window[0] <= now - seconds:
                window.popleft()
            if len(window) >= limit:
                return limit, math.ceil(window[0] + seconds - now)
        for _, seconds in rate:
            self._windows[key, seconds].append(now)
        return None
