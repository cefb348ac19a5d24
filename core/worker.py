"""Runs the jobs of one queue: leases, retries with back-off, and dead letters."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence
from typing import ClassVar

from core.errors import LarkwiseError
from core.jobs import LEASE_SECONDS, Job, Jobs, Queue
from core.logs import describe

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_LONGEST_WAIT = 300


class NotYet(Exception):
    """Try the job again shortly; nothing is wrong."""


class GiveUp(Exception):
    """Another try cannot help. The cause is the error to record."""


class Worker:
    queue: ClassVar[Queue]
    at_once: ClassVar[int]
    tries: ClassVar[int]

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._running: dict[str, asyncio.Task[None]] = {}
        self._idle = asyncio.Event()

    async def perform(self, job: Job) -> Sequence[Job]:
        """Do the job, and return the jobs that follow from it."""
        raise NotImplementedError

    async def apologise(self, job: Job, error: BaseException) -> Sequence[Job]:
        """The jobs that tell someone that this one was given up."""
        raise NotImplementedError

    async def run(self) -> None:
        changed = self._jobs.changed[self.queue]
        renewed_at = time.monotonic()
        while True:
            changed.clear()
            if time.monotonic() - renewed_at > LEASE_SECONDS / 3:
                await self._jobs.hold(list(self._running), LEASE_SECONDS)
                renewed_at = time.monotonic()
            room = self.at_once - len(self._running)
            for job in await self._jobs.claim(self.queue, room) if room > 0 else ():
                if job.key not in self._running:
                    self._running[job.key] = asyncio.create_task(self._attempt(job))
            if not self._running and not changed.is_set():
                self._idle.set()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await changed.wait()

    async def drained(self) -> None:
        """Wait until nothing is running or due."""
        self._idle.clear()
        self._jobs.changed[self.queue].set()
        await self._idle.wait()

    async def close(self) -> None:
        """Hand back the jobs that are still running, so that the next worker starts on them at once."""
        running = dict(self._running)
        for attempt in running.values():
            attempt.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)
        await self._jobs.hold(list(running), 0)

    async def _attempt(self, job: Job) -> None:
        try:
            await self._settle(job)
        except Exception as error:
            log.warning("%s job %s waits for its lease to end: %s", self.queue, job.key, describe(error))
        finally:
            self._running.pop(job.key, None)
            self._jobs.changed[self.queue].set()

    async def _settle(self, job: Job) -> None:
        try:
            if job.attempts > self.tries + 3:
                raise GiveUp from LarkwiseError("interrupted on every try")  # it may be what kills the process
            following = await self.perform(job)
        except NotYet:
            await self._postpone(job, 1)
        except Exception as error:
            cause = error.__cause__ or error if isinstance(error, GiveUp) else error
            reason = describe(cause)
            log.warning("%s job %s failed on try %d: %s", self.queue, job.key, job.attempts, reason)
            if isinstance(error, GiveUp) or job.attempts >= self.tries:
                await self._jobs.finish(job, await self.apologise(job, cause), error=reason)
            else:
                await self._postpone(job, min(_LONGEST_WAIT, 2.0 ** (job.attempts - 2)))
        else:
            await self._jobs.finish(job, following)

    async def _postpone(self, job: Job, seconds: float) -> None:
        del self._running[job.key]  # first, or a lease renewal could overwrite the wait
        await self._jobs.hold([job.key], seconds)
