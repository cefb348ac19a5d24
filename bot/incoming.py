"""Turns a received event into a platform-free message, if it is meant for the bot and within the limits."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from bot.feishu import content
from bot.feishu.client import Feishu
from bot.feishu.events import Inbound, Received
from bot.feishu.messages import Messages
from bot.letters import about
from core.access import Asker
from core.errors import Refusal
from core.settings import Settings
from core.store.memory import Memory
from core.wording import language_of
from handlers import Conversation, Message, Person, Quote

_LANGUAGE_SECONDS = 30 * 86400


class Opened(NamedTuple):
    message: Message
    conversation: Conversation
    refusal: Refusal | None
    note: str = ""


def bare_message(received: Received) -> Message:
    """Who wrote and where, without what."""
    inbound, sender = received.message, received.sender
    asker = Asker(sender.sender_id.open_id, sender.tenant_key, "" if inbound.chat_type == "p2p" else inbound.chat_id)
    sent_at = inbound.create_time / 1000
    return Message(inbound.message_id, inbound.chat_id, asker, sent_at=sent_at, thread_id=inbound.thread_id)


class Incoming:
    def __init__(self, settings: Settings, feishu: Feishu, messages: Messages, memory: Memory) -> None:
        self._limits = settings.limits
        self._feishu = feishu
        self._messages = messages
        self._memory = memory
        self._bot_id = ""
        self._by_minute: dict[int, defaultdict[str, dict[str, int]]] = {}

    def may_be_for_bot(self, received: Received) -> bool:
        mentioned = (mention.open_id for mention in received.message.mentions or ())
        return received.message.chat_type == "p2p" or not self._bot_id or self._bot_id in mentioned

    async def open(self, received: Received) -> Opened | None:
        """None for a message that gets no reply."""
        inbound, message = received.message, bare_message(received)
        if inbound.mentions and not self._bot_id:
            self._bot_id = (await self._feishu.identity()).open_id
        was_recalled = not inbound.content or "recalled" in await self._memory.recall(about(message.id))
        if was_recalled or inbound.message_type == "system" or not self.may_be_for_bot(received):
            return None
        over = self._place_in_minute(message) - self._limits.messages_per_minute
        if over > 1:
            return None

        others = [mention for mention in inbound.mentions or () if mention.open_id != self._bot_id]
        names = {mention.key: mention.name if mention in others else "" for mention in inbound.mentions or ()}
        parsed = content.parse(message.id, inbound.message_type, inbound.content, names)
        conversation = await Conversation.open(self._memory, message.asker, message.thread_id)
        is_first = conversation.is_empty
        message = await self._with_language(replace(message, text=parsed.text), conversation)
        if over == 1:
            return Opened(message, conversation, Refusal("chat.too_fast", {"limit": self._limits.messages_per_minute}))
        if len(parsed.text) > self._limits.message_chars:
            return Opened(message, conversation, Refusal("chat.too_long", {"limit": self._limits.message_chars}))
        if inbound.message_type == "merge_forward":
            forwarded = await self._messages.read(message.id)
            refusal = None if forwarded else Refusal("chat.forward_unavailable")
            return Opened(replace(message, quote=forwarded), conversation, refusal)
        if not parsed.readable:
            return Opened(message, conversation, Refusal("chat.unreadable"))

        people = tuple(Person(mention.open_id, mention.name) for mention in others if mention.open_id)
        # In a thread the parent is always the root, which is news only the first time.
        quote = await self._quote(inbound) if inbound.parent_id and (is_first or not inbound.thread_id) else None
        message = replace(message, mentions=people, links=parsed.links, attachments=parsed.attachments, quote=quote)
        is_withheld = inbound.parent_id and not inbound.thread_id and quote is None
        note = "chat.quote_unread_in_group" if message.in_group else "chat.quote_unread"
        return Opened(message, conversation, None, message.say(note) if is_withheld else "")

    async def _with_language(self, message: Message, conversation: Conversation) -> Message:
        """A bare command or link is answered in the language that this person last wrote."""
        last = conversation.get("language", "zh")
        language = language_of(message.text[-2000:]) or last
        if language != last:
            await conversation.keep("language", language, _LANGUAGE_SECONDS)
        return replace(message, language=language)

    async def _quote(self, inbound: Inbound) -> Quote | None:
        answer = (await self._memory.recall(about(inbound.parent_id))).get("answer")
        quote = await self._messages.read(inbound.parent_id)
        return replace(quote or Quote(""), from_bot=True, answer_id=answer["id"]) if answer else quote

    def _place_in_minute(self, message: Message) -> int:
        """Counted by when messages were written, so that working off a backlog is not taken for a flood."""
        if not message.sent_at:
            return 1
        minute = int(message.sent_at // 60)
        if minute not in self._by_minute:
            self._by_minute = {near: seen for near, seen in self._by_minute.items() if abs(near - minute) <= 2}
        seen = self._by_minute.setdefault(minute, defaultdict(dict))[message.asker.user_id]
        return seen.setdefault(message.id, len(seen) + 1)
