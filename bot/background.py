"""Work that no conversation waits for: a hook's `Later`, and scheduled tasks."""

import asyncio
import time
from collections.abc import Sequence

from bot.letters import ERRAND
from bot.runner import Runner
from core.jobs import Job, Jobs
from core.services import Services
from core.store.memory import Memory
from core.worker import Worker
from handlers import Payload, task
from handlers.hooks import SCHEDULE, TASKS


class Background(Worker):
    queue = "work"
    at_once = 16
    tries = 4

    def __init__(self, jobs: Jobs, runner: Runner, services: Services) -> None:
        super().__init__(jobs)
        self._runner = runner
        self._services = services

    async def perform(self, job: Job) -> Sequence[Job]:
        if scheduled := job.payload.get("scheduled"):
            await self._services.call(TASKS[scheduled], {Payload: Payload()})
            return ()
        errand = ERRAND.validate_python(job.payload)
        return await self._runner.run(job, TASKS[errand.later.task], errand.origin, data=Payload(errand.later.data))

    async def apologise(self, job: Job, error: BaseException) -> Sequence[Job]:
        if "scheduled" in job.payload:
            return ()
        return await self._runner.apologise(job, ERRAND.validate_python(job.payload).origin)


class Scheduler:
    """Queues each scheduled task under its period's number, so that it runs once however many replicas ask."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    async def run(self) -> None:
        queued: dict[str, int] = {}
        while True:
            for name, seconds in list(SCHEDULE.items()):
                period = int(time.time() // seconds)
                if queued.get(name) != period:
                    await self._jobs.add(Job("work", f"{name}@{period}", {"scheduled": name}, lane=name))
                    queued[name] = period
            await asyncio.sleep(1)


@task("prune", every=3600)
async def prune(jobs: Jobs, memory: Memory) -> None:
    await asyncio.to_thread(jobs.prune)
    await memory.prune()
