"""Works through the inbox: decides what each event means, and which hook answers it."""

import time
from collections.abc import Sequence

from bot.clicks import ACTION
from bot.feishu import events
from bot.feishu.client import Feishu
from bot.incoming import Incoming, bare_message
from bot.letters import ERRAND, about
from bot.runner import Runner
from core.access import Asker
from core.jobs import Job, Jobs
from core.knowledge import Directory
from core.metrics import observe
from core.store.memory import Memory
from core.worker import NotYet, Worker
from handlers import Message, Payload, Reply
from handlers.dispatch import answer, run_action, welcome
from handlers.hooks import TASKS


class Dispatcher(Worker):
    queue = "inbox"
    at_once = 64
    tries = 5

    def __init__(
        self, jobs: Jobs, feishu: Feishu, incoming: Incoming, runner: Runner, memory: Memory, directory: Directory
    ) -> None:
        super().__init__(jobs)
        self._feishu = feishu
        self._incoming = incoming
        self._runner = runner
        self._memory = memory
        self._directory = directory

    async def perform(self, job: Job) -> Sequence[Job]:
        kind, event = job.payload["type"], job.payload["event"]
        self._feishu.event_tenant = job.payload.get("tenant") or self._feishu.event_tenant
        if kind == events.RECEIVED:
            return await self._message(job, events.Received.model_validate(event))
        if kind == ACTION:
            errand = ERRAND.validate_python(event)
            click = Payload(action=errand.later.task, data=errand.later.data)
            return await self._runner.run(job, run_action, errand.origin, data=click)
        if kind in (events.REACTED, events.UNREACTED):
            return await self._reaction(job, events.Reacted.model_validate(event), removed=kind == events.UNREACTED)
        if kind == events.RECALLED:
            await self._memory.keep(about(event["message_id"]), "recalled", True, 86400)
            return ()
        return await self._chat_event(job, kind, events.ChatEvent.model_validate(event))

    async def apologise(self, job: Job, error: BaseException) -> Sequence[Job]:
        kind, event = job.payload["type"], job.payload["event"]
        if kind == ACTION:
            return await self._runner.apologise(job, ERRAND.validate_python(event).origin)
        if kind == events.RECEIVED and self._incoming.may_be_for_bot(received := events.Received.model_validate(event)):
            return await self._runner.apologise(job, bare_message(received))
        return ()

    async def _message(self, job: Job, received: events.Received) -> Sequence[Job]:
        observe("inbox", time.time() - job.created_at)
        started = time.perf_counter()
        opened = await self._incoming.open(received)
        if opened is None:
            return await self._runner.reply(job, bare_message(received), None)
        message, conversation, refusal, note = opened
        if refusal:
            return await self._runner.reply(job, message, Reply.of(refusal.text(message.language)))
        jobs = await self._runner.run(job, answer, message, conversation, note=note)
        observe("answer", time.perf_counter() - started)
        return jobs

    async def _reaction(self, job: Job, reacted: events.Reacted, removed: bool) -> Sequence[Job]:
        sent = (await self._memory.recall(about(reacted.message_id))).get("answer")
        if sent is None:
            if job.attempts == 1:
                raise NotYet  # a quick reaction can arrive before the send that it follows has been recorded
            return ()
        assert reacted.user_id is not None
        # A reaction names no tenant, so only the asker's is known.
        tenant = sent["tenant_key"] if reacted.user_id.open_id == sent["asker"] else ""
        asker = Asker(reacted.user_id.open_id, tenant, sent["group_id"])
        message = Message(reacted.message_id, sent["chat_id"], asker, "", sent["language"], thread_id=sent["thread_id"])
        emoji = reacted.reaction_type.emoji_type
        at = reacted.action_time / 1000 or job.created_at
        data = Payload(answer_id=sent["id"], emoji=emoji, rating=events.RATINGS[emoji], at=at, removed=removed)
        return await self._runner.run(job, TASKS["feedback.reaction"], message, data=data)

    async def _chat_event(self, job: Job, kind: str, event: events.ChatEvent) -> Sequence[Job]:
        if kind != events.CHAT_OPENED:
            await self._directory.forget(event.chat_id)
        if kind in events.CHAT_CHANGED:
            return ()
        is_group = kind == events.BOT_ADDED
        user_id = event.operator_id.open_id if event.operator_id and not is_group else ""
        asker = Asker(user_id, group_id=event.chat_id if is_group else "")
        return await self._runner.run(job, welcome, Message("", event.chat_id, asker))
