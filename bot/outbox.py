"""Works through the outbox: sends each reply if it is still wanted and allowed, or tells the asker why not."""

import time
from collections.abc import Sequence
from dataclasses import replace

from bot.feishu.errors import CredentialsRejected, FeishuError, OverBudget
from bot.feishu.messages import RECALLED
from bot.feishu.streaming import LiveCards
from bot.letters import LETTER, Letter, about, apology, group_of, letter_job
from bot.sender import Sender
from core.jobs import Job, Jobs
from core.knowledge import Knowledge
from core.store.memory import Memory
from core.worker import GiveUp, Worker
from handlers import Message, Reply, Text

_FRESH_SECONDS = 10
"""A reply that waited longer has access to its documents checked again."""


class Outbox(Worker):
    queue = "outbox"
    at_once = 64
    tries = 18  # about 45 minutes, inside the hour in which Feishu drops a repeated uuid

    def __init__(self, jobs: Jobs, sender: Sender, live: LiveCards, memory: Memory, knowledge: Knowledge) -> None:
        super().__init__(jobs)
        self._sender = sender
        self._live = live
        self._memory = memory
        self._knowledge = knowledge

    async def perform(self, job: Job) -> Sequence[Job]:
        letter = LETTER.validate_python(job.payload)
        origin, reply = letter.origin, letter.reply
        if reply is None or "recalled" in await self._memory.recall(about(origin.id)):
            await self._take_down(letter)
            return ()
        if not await self._still_allowed(job, origin, reply):
            if reply.to and origin.in_group:  # the group must not learn that there was a private answer
                return ()
            reply = Reply.of(origin.say("chat.access_changed"))
        try:
            await self._sender.send(job.key, origin, reply, letter.card)
        except OverBudget as error:
            raise GiveUp from error
        except FeishuError as error:
            if error.transient or isinstance(error, CredentialsRejected):
                raise
            await self._take_down(letter)
            return () if error.code in RECALLED else _after_refusal(job, origin, reply, error)
        return [letter_job(job, "receipt", Letter(origin, Reply.of(reply.receipt)))] if reply.receipt else ()

    async def apologise(self, job: Job, error: BaseException) -> Sequence[Job]:
        letter = LETTER.validate_python(job.payload)
        is_private = letter.reply is None or letter.reply.to == letter.origin.asker.address
        if is_private or job.key.endswith("/sorry") or isinstance(error, OverBudget):
            return ()
        return [apology(job, letter.origin)]

    async def _still_allowed(self, job: Job, origin: Message, reply: Reply) -> bool:
        if not reply.documents or (job.attempts == 1 and time.time() - job.created_at < _FRESH_SECONDS):
            return True
        return await self._knowledge.may_show(reply.documents, replace(origin.asker, group_id=group_of(origin, reply)))

    async def _take_down(self, letter: Letter) -> None:
        if letter.card:
            await self._live.take_down(letter.card)


def _after_refusal(job: Job, origin: Message, reply: Reply, error: FeishuError) -> Sequence[Job]:
    """Feishu will not take this reply at its address, in any form."""
    asker = origin.asker.address
    if reply.to not in ("", asker):
        instead = Reply.of(origin.say("chat.not_delivered", code=error.code))
    elif not reply.to and origin.in_group and origin.asker.user_id:
        blocks = (Text(origin.say("chat.sent_here_instead"), "note"), *reply.blocks)
        instead = replace(reply, to=asker, blocks=blocks)
    elif origin.id and not origin.in_group:  # the message may be one that cannot be replied to
        origin, instead = replace(origin, id=""), reply
    else:
        raise GiveUp from error
    return [letter_job(job, "instead", Letter(origin, instead))]
