"""Sends one reply: as cards or a file, and in a plainer form if Feishu refuses the first."""

import re
from pathlib import Path

from bot.clicks import LIFE_SECONDS, Clicks
from bot.feishu.cards import Page, pages
from bot.feishu.errors import FeishuError
from bot.feishu.messages import Address, Messages, uuid_of
from bot.feishu.streaming import LiveCards
from bot.letters import LiveCard, about, group_of
from core.errors import Refusal
from core.store.memory import Memory
from handlers import Message, Reply

_BAD_CARD = {230001, 230025, 230054, 230099}
_DATA_LOSS_FILTER = 230028
_FILTERED = {230022, _DATA_LOSS_FILTER}
_CONTACT_DETAILS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\+?\d(?:[ -]?\d){6,}", re.ASCII)


class Sender:
    def __init__(self, messages: Messages, live: LiveCards, clicks: Clicks, memory: Memory) -> None:
        self._messages = messages
        self._live = live
        self._clicks = clicks
        self._memory = memory

    async def send(self, key: str, origin: Message, reply: Reply, live_card: LiveCard | None) -> None:
        """Every try with one `key` carries the same uuids, so Feishu drops what has arrived already."""
        address = Address.of(origin, reply.to)
        if reply.file:
            await self._send_file(key, origin, address, Path(reply.file))
            return
        card = uuid_of(key)
        await self._clicks.offer(card, reply, origin, group_of(origin, reply))
        for number, page in enumerate(pages(reply, card)):
            live = None if number else live_card
            if live and await self._live.complete(origin, live, page.card):
                message_id = live.message_id
            else:
                message_id = await self._send_page(f"{key}#{number}", origin, reply, address, page)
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
            "group_id": group_of(origin, reply),
            "thread_id": "" if reply.to else origin.thread_id,
        }
        await self._memory.keep(about(message_id), "answer", answer, LIFE_SECONDS, owner=origin.asker.user_id)

    async def _send_page(self, key: str, origin: Message, reply: Reply, address: Address, page: Page) -> str:
        """Try the card; then its text; then, if a filter objects, the text without contact details; then say why."""
        try:
            try:
                return await self._messages.send(address, "interactive", page.card, uuid_of(key, "card"))
            except FeishuError as error:
                if error.code not in _BAD_CARD:
                    raise
            return await self._send_text(address, page.text, key, "text")
        except FeishuError as error:
            # Words passed on to someone else arrive as they were approved, or not at all.
            if error.code not in _FILTERED or reply.receipt:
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
