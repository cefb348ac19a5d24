"""Runs one hook for one message, and turns what it returns into the jobs that follow."""

import asyncio
from dataclasses import replace

from bot.feishu.streaming import LiveCards, Stream
from bot.letters import ERRAND, Errand, Letter, LiveCard, apology, letter_job
from core.admins import Admins
from core.errors import Refusal
from core.jobs import Job
from core.services import Services
from core.store.memory import Memory
from handlers import Conversation, Later, Message, Outcome, Payload, Progress, Reply, Text
from handlers.hooks import Hook
from handlers.turn import as_list


class Runner:
    def __init__(self, services: Services, memory: Memory, live: LiveCards, admins: Admins) -> None:
        self._services = services
        self._memory = memory
        self._live = live
        self._admins = admins

    async def run(
        self,
        job: Job,
        hook: Hook,
        message: Message,
        conversation: Conversation | None = None,
        data: Payload | None = None,
        note: str = "",
    ) -> list[Job]:
        """`note` is added to the first reply in the message's own chat."""
        message = replace(message, is_admin=await asyncio.to_thread(self._admins.__contains__, message.asker.user_id))
        stream = Stream(self._live, message, job.key, await self._earlier_card(job, message))
        context: dict[type, object] = {
            Message: message,
            Conversation: conversation or await Conversation.open(self._memory, message.asker, message.thread_id),
            Payload: data or Payload(),
            Progress: stream,
        }
        try:
            outcome = await self._services.call(hook, context)
        except Refusal as refusal:
            outcome = Reply.of(refusal.text(message.language))
        finally:
            card = await stream.end()
        return following(job, message, _noted(outcome, note) if note else outcome, card)

    async def reply(self, job: Job, message: Message, outcome: Outcome) -> list[Job]:
        """Answer without a hook, clearing up after one that an earlier try ran."""
        return following(job, message, outcome, await self._earlier_card(job, message))

    async def apologise(self, job: Job, message: Message) -> list[Job]:
        return [apology(job, message, await self._live.left_by(message, job.key))]

    async def _earlier_card(self, job: Job, message: Message) -> LiveCard | None:
        return await self._live.left_by(message, job.key) if job.attempts > 1 else None


def _noted(outcome: Outcome, note: str) -> Outcome:
    steps = list(as_list(outcome))
    for at, step in enumerate(steps):
        if isinstance(step, Reply) and step.blocks and not step.to:
            steps[at] = replace(step, blocks=(Text(note, "note"), *step.blocks))
            break
    return steps


def following(job: Job, message: Message, outcome: Outcome, card: LiveCard | None = None) -> list[Job]:
    """The first reply to the message's own chat takes the live card's place; if there is none, the card goes."""
    origin = replace(message, text="", mentions=(), links=(), attachments=(), quote=None)
    jobs = []
    for number, step in enumerate(as_list(outcome)):
        if isinstance(step, Later):
            errand = ERRAND.dump_python(Errand(message, step), mode="json")
            jobs.append(Job("work", f"{job.key}/{number}", errand, person=job.person))
        elif step.to or step.file:
            jobs.append(letter_job(job, str(number), Letter(origin, step)))
        else:
            jobs.append(letter_job(job, str(number), Letter(origin, step, card)))
            card = None
    return [*jobs, letter_job(job, "close", Letter(origin, None, card))] if card else jobs
