"""Delivers replies: each once, in another form if Feishu refuses the first, or with the reason why not."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.clicks import LIFE_SECONDS, Clicks
from bot.feishu.cards import Page, pages
from bot.feishu.errors import CredentialsRejected, FeishuError, OverBudget
from bot.feishu.messages import RECALLED, Address, Messages, uuid_of
from bot.feishu.streaming import LiveCards
from bot.letters import LETTER, Letter, about, apology, letter_job
from core.errors import Refusal
from core.jobs import Job, Jobs
from core.knowledge import Knowledge
from core.store.memory import Memory
from core.worker import GiveUp, Worker
from handlers import Message, Reply, Text

_BAD_CARD = {230001, 230025, 230054, 230099}
_DATA_LOSS_FILTER = 230028
_FILTERED = {230022, _DATA_LOSS_FILTER}
_CONTACT_DETAILS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\+?\d(?:[ -]?\d){6,}", re.ASCII)
_FRESH_SECONDS = 10
"""A reply that waited longer has access to its documents checked again."""


class Outbox(Worker):
    queue = "outbox"
    at_once = 64
    tries = 18  # about 45 minutes, inside the hour in which Feishu drops a repeated uuid

    def __init__(
        self, jobs: Jobs, messages: Messages, live: LiveCards, clicks: Clicks, memory: Memory, knowledge: Knowledge
    ) -> None:
        super().__init__(jobs)
        self._messages = messages
        self._live = live
        self._clicks = clicks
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
            letter = replace(letter, reply=Reply.of(origin.say("chat.access_changed")))
        try:
            await self._deliver(job.key, letter)
        except OverBudget as error:
            raise GiveUp from error
        except FeishuError as error:
            if error.transient or isinstance(error, CredentialsRejected):
                raise
            await self._take_down(letter)
            return () if error.code in RECALLED else self._after_refusal(job, letter, error)
        return [letter_job(job, "receipt", Letter(origin, Reply.of(reply.receipt)))] if reply.receipt else ()

    async def apologise(self, job: Job, error: BaseException) -> Sequence[Job]:
        letter = LETTER.validate_python(job.payload)
        is_private = letter.reply is None or letter.reply.to == letter.origin.asker.address
        if is_private or job.key.endswith("/sorry") or isinstance(error, OverBudget):
            return ()
        return [apology(job, letter.origin)]

    def _after_refusal(self, job: Job, letter: Letter, error: FeishuError) -> Sequence[Job]:
        """Feishu will not take this reply at its address, in any form."""
        origin, reply = letter.origin, letter.reply
        assert reply is not None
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

    async def _still_allowed(self, job: Job, origin: Message, reply: Reply) -> bool:
        if not reply.documents or (job.attempts == 1 and time.time() - job.created_at < _FRESH_SECONDS):
            return True
        return await self._knowledge.may_show(reply.documents, replace(origin.asker, group_id=_group_of(origin, reply)))

    async def _deliver(self, key: str, letter: Letter) -> None:
        origin, reply = letter.origin, letter.reply
        assert reply is not None
        address = Address.of(origin, reply.to)
        if reply.file:
            await self._send_file(key, origin, address, Path(reply.file))
            return
        card = uuid_of(key)
        await self._clicks.offer(card, reply, origin, _group_of(origin, reply))
        for number, page in enumerate(pages(reply, card)):
            live = None if number else letter.card
            if live and await self._live.complete(origin, live, page.card):
                message_id = live.message_id
            else:
                message_id = await self._send_page(f"{key}#{number}", letter, address, page)
                if live:
                    await self._live.take_down(live)
            if message_id and reply.answer_id:
                await self._remember(message_id, origin, reply)

    async def _remember(self, message_id: str, origin: Message, reply: Reply) -> None:
        """Reactions and quotes name only a message, so keep which answer it is and where it went."""
        answer = {
            "id": reply.answer_id,
            "asker": origin.asker.user_id,
            "tenant_key": origin.asker.tenant_key,
            "language": origin.language,
            "chat_id": origin.chat_id,
            "group_id": _group_of(origin, reply),
            "thread_id": "" if reply.to else origin.thread_id,
        }
        await self._memory.keep(about(message_id), "answer", answer, LIFE_SECONDS, owner=origin.asker.user_id)

    async def _send_page(self, key: str, letter: Letter, address: Address, page: Page) -> str:
        """Try the card; then its text; then, if a filter objects, the text without contact details; then say why."""
        origin = letter.origin
        try:
            try:
                return await self._messages.send(address, "interactive", page.card, uuid_of(key, "card"))
            except FeishuError as error:
                if error.code not in _BAD_CARD:
                    raise
            return await self._send_text(address, page.text, key, "text")
        except FeishuError as error:
            # Words passed on to someone else arrive as they were approved, or not at all.
            if error.code not in _FILTERED or (letter.reply and letter.reply.receipt):
                raise
            code = error.code
        masked = _CONTACT_DETAILS.sub("*****", page.text)
        if code == _DATA_LOSS_FILTER and masked != page.text:
            try:
                return await self._send_text(address, f"{masked}\n{origin.say('chat.masked')}", key, "masked")
            except FeishuError as error:
                if error.code not in _FILTERED:
                    raise
        return await self._send_text(address, origin.say("chat.filtered", code=code), key, "filtered")

    async def _send_text(self, address: Address, text: str, key: str, form: str) -> str:
        return await self._messages.send(address, "text", {"text": text}, uuid_of(key, form))

    async def _send_file(self, key: str, origin: Message, address: Address, path: Path) -> None:
        try:
            file_key = await self._messages.upload(path)
        except (OSError, Refusal, FeishuError) as error:
            if isinstance(error, FeishuError) and error.transient:
                raise
            await self._send_text(address, origin.say("chat.file_unsendable"), key, "no file")
        else:
            await self._messages.send(address, "file", {"file_key": file_key}, uuid_of(key, "file"))

    async def _take_down(self, letter: Letter) -> None:
        if letter.card:
            await self._live.take_down(letter.card)


def _group_of(origin: Message, reply: Reply) -> str:
    """The group that will see a reply; empty if it goes to one person."""
    return reply.to.removeprefix("chat:") if reply.to.startswith("chat:") else "" if reply.to else origin.asker.group_id
