"""Keeps calls within Feishu's rate limits. Replicas split each limit evenly."""

import asyncio
import re
import secrets
import time
from collections import deque

from core.settings import Settings
from core.store.memory import Memory

Rate = tuple[int, float]
"""So many calls in so many seconds."""

PER_RECIPIENT: Rate = (5, 1)
_STANDARD: tuple[Rate, ...] = ((50, 1), (1000, 60))
_BY_PATH: dict[str, tuple[Rate, ...]] = {
    r"^/wiki/|/sheets/query$|/members/auth$": ((100, 60),),
    r"^/docx/|^/docs/|^/doc/|/download$|/basic_batch$": ((5, 1),),
    r"^/bitable/|^/drive/v1/files$": ((20, 1),),
}
_ID = re.compile(r"/(?!v\d+(?:/|$))(?:[^/]*[\dA-Z][^/]*|o[cmu]_[^/]*)")
_MARGIN = 1.05
_HEARTBEAT_SECONDS = 3


class Pacer:
    def __init__(self, settings: Settings, memory: Memory) -> None:
        self._scale = settings.feishu.rate_scale
        self._memory = memory
        self._name = secrets.token_hex(8)
        self._replicas = 1
        self._starts: dict[tuple[str, Rate], deque[float]] = {}

    async def wait(self, method: str, path: str, recipient: str = "") -> None:
        """Return when this call may be made."""
        if recipient:
            await self._take(recipient, PER_RECIPIENT)
        api = f"{method} {_ID.sub('/:id', path)}"
        rates = next((rates for pattern, rates in _BY_PATH.items() if re.search(pattern, path)), _STANDARD)
        for rate in reversed(rates):
            await self._take(api, rate)

    async def _take(self, name: str, rate: Rate) -> None:
        share = rate[0] * self._scale / self._replicas
        calls = max(1, int(share))
        window = rate[1] * calls / share * _MARGIN
        starts = self._starts.setdefault((name, rate), deque())
        now = time.monotonic()
        while starts and starts[0] < now - window:
            starts.popleft()
        start = starts[-calls] + window if len(starts) >= calls else now
        starts.append(start)
        if start > now:
            await asyncio.sleep(start - now)

    async def run(self) -> None:
        """Announce this replica, count the others, and forget idle limits."""
        while True:
            await self._memory.keep("replicas", self._name, True, 3 * _HEARTBEAT_SECONDS)
            self._replicas = max(1, len(await self._memory.recall("replicas")))
            recent = time.monotonic() - 120
            self._starts = {name: starts for name, starts in self._starts.items() if starts[-1] > recent}
            await asyncio.sleep(_HEARTBEAT_SECONDS)

    async def close(self) -> None:
        await self._memory.forget("replicas", self._name)
