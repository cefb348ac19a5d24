"""What people do in Feishu, and the events that tell the app."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypedDict, Unpack

from bot.simulator.cards import BadCard
from bot.simulator.content import show_card
from bot.simulator.emoji import EMOJI
from bot.simulator.events import CARD_ACTION, Delivery, Events
from bot.simulator.markup import read
from bot.simulator.model import Chat, Json, Message, Reaction, User, new_id
from bot.simulator.protocol import compact
from bot.simulator.tenant import Tenant

EVERYONE = ("all", "所有人")


class Where(TypedDict, total=False):
    chat: Chat | None
    """Default: the chat of `quote` or `thread`, else the sender's direct chat with the bot."""
    quote: Message | None
    thread: Message | None
    """Write in this message's thread, starting it if need be."""
    deliver: bool
    """False leaves it in the chat's history without an event."""
    ago: float
    """Seconds to date it back."""


@dataclass
class Click:
    toast: str = ""
    toast_type: str = ""
    error: int = 0
    """The code that Feishu shows the person when the callback is late or wrong."""


class People(Tenant):
    events: Events

    async def say(self, user: User, text: str, **where: Unpack[Where]) -> Message:
        """`@bot`, `@all` and `@` before the name of a person or of the bot become mentions."""
        mentions: list[Json] = []
        content = {"text": self._keyed(text, mentions)}
        return await self.send(user, "text", content, mentions=mentions, shown=text, **where)

    async def post(
        self,
        user: User,
        paragraphs: Iterable[str | list[Json]],
        *,
        title: str = "",
        locale: str = "",
        **where: Unpack[Where],
    ) -> Message:
        """Rich text. A paragraph is a string, with mentions as in `say`, or a list of raw nodes."""
        mentions: list[Json] = []
        lines = [self._nodes(line, mentions) if isinstance(line, str) else line for line in paragraphs]
        body = {"title": title, "content": lines}
        return await self.send(user, "post", {locale: body} if locale else body, mentions=mentions, **where)

    async def send_file(self, user: User, name: str, data: bytes, **where: Unpack[Where]) -> Message:
        key = new_id("file_v3_")
        return await self.send(user, "file", {"file_key": key, "file_name": name}, resources={key: data}, **where)

    async def send_image(self, user: User, data: bytes, **where: Unpack[Where]) -> Message:
        key = new_id("img_v3_")
        return await self.send(user, "image", {"image_key": key}, resources={key: data}, **where)

    async def forward(self, user: User, messages: Sequence[Message], **where: Unpack[Where]) -> Message:
        """Merge and forward."""
        return await self.send(user, "merge_forward", {}, forwarded=messages, **where)

    async def send(
        self,
        user: User,
        kind: str,
        content: Json,
        *,
        mentions: Sequence[Json] = (),
        resources: dict[str, bytes] | None = None,
        forwarded: Sequence[Message] = (),
        shown: str = "",
        **where: Unpack[Where],
    ) -> Message:
        """Send a message of any type. It returns once the app has acknowledged it, or failed to."""
        reply_to = where.get("thread") or where.get("quote")
        chat = where.get("chat") or (reply_to.chat if reply_to else self.direct(user))
        if user not in chat.members and not user.is_bot:
            raise ValueError(f"{user.name} is not in {chat.name}")
        created = self.clock.millis() - int(where.get("ago", 0) * 1000)
        message = Message(chat, user, kind, content, read(kind, content, self.behaviour), created)
        message.view.text = shown or message.text
        message.mentions, message.resources, message.forwarded = list(mentions), resources or {}, list(forwarded)
        self.place(message, reply_to, in_thread=bool(where.get("thread")))
        if where.get("deliver", True) and self._reaches_bot(message):
            await self.redeliver(message)
        return message

    def _keyed(self, text: str, mentions: list[Json]) -> str:
        if "@" not in text:
            return text
        named = {user.name: user for user in self.users.values()} | {"bot": self.bot, self.bot.name: self.bot}

        def key(match: re.Match[str]) -> str:
            if match[1] in EVERYONE:
                if self.behaviour.at_all_is_listed:
                    mentions.append({"key": "@_all", "id": {"open_id": "", "union_id": ""}, "name": "所有人"})
                return "@_all"
            user, placeholder = named[match[1]], f"@_user_{len(mentions) + 1}"
            who = {"name": user.name, "tenant_key": user.tenant_key, "mentioned_type": "bot" if user.is_bot else "user"}
            mentions.append({"key": placeholder, "id": user.ids, **who})
            return placeholder

        names = sorted((name for name in (*named, *EVERYONE) if f"@{name}" in text), key=len, reverse=True)
        return re.sub(f"(?<![A-Za-z0-9])@({'|'.join(map(re.escape, names))})", key, text) if names else text

    def _nodes(self, line: str, mentions: list[Json]) -> list[Json]:
        parts = re.split(r"(@_user_\d+|@_all)", self._keyed(line, mentions))
        names = {mention["key"]: mention["name"] for mention in mentions} | {"@_all": "所有人"}
        return [
            {"tag": "at", "user_id": part, "user_name": names[part]} if part in names else {"tag": "text", "text": part}
            for part in parts
            if part
        ]

    def _reaches_bot(self, message: Message) -> bool:
        if not message.chat.has_bot or message.sender is self.bot:
            return False
        if message.chat.mode == "p2p":
            return self.has_scope("im:message.p2p_msg:readonly", "im:message.p2p_msg")
        mentioned = any(mention["id"]["open_id"] == self.bot.open_id for mention in message.mentions)
        with_bots = self.has_scope("im:message.group_at_msg.include_bot:readonly")
        if message.sender.is_bot:
            return mentioned and with_bots
        mentioned = mentioned or (self.behaviour.at_all_reaches_bot and "@_all" in compact(message.content))
        hears_mentions = with_bots or self.has_scope("im:message.group_at_msg:readonly")
        return self.has_scope("im:message.group_msg") or (mentioned and hears_mentions)

    def message_event(self, message: Message) -> Json:
        """The `im.message.receive_v1` envelope of a message, under a new event id."""
        user = message.sender
        body = {
            "message_id": message.id,
            "chat_id": message.chat.id,
            "chat_type": "p2p" if message.chat.mode == "p2p" else "group",
            "create_time": str(message.created),
            "update_time": str(message.created),
            "message_type": message.type,
            "content": "" if message.recalled else message.wire_content,
            **message.position,
        }
        sender = {"sender_id": user.ids, "sender_type": "bot" if user.is_bot else "user", "tenant_key": user.tenant_key}
        event = {"sender": sender, "message": body | ({"mentions": message.mentions} if message.mentions else {})}
        return self.events.envelope("im.message.receive_v1", event)

    async def redeliver(self, what: Message | Delivery) -> Delivery:
        """Push a message again under a new event id, or an earlier delivery exactly as it was."""
        return await self.events.push(self.message_event(what) if isinstance(what, Message) else what.envelope)

    async def emit(self, kind: str, event: Json, *scopes: str) -> Delivery | None:
        """Push any event, if the app has one of `scopes`."""
        self.changed.notify()
        return await self.events.push(self.events.envelope(kind, event)) if self.has_scope(*scopes) else None

    async def recall(self, message: Message, *, deliver: bool = True) -> None:
        message.recalled = True
        event = {"message_id": message.id, "chat_id": message.chat.id, "recall_time": str(self.clock.millis())}
        if deliver:
            event["recall_type"] = "message_owner"
            await self.emit("im.message.recalled_v1", event, "im:message:readonly", "im:message")

    async def react(self, user: User, message: Message, emoji: str = "THUMBSUP") -> Delivery | None:
        if emoji not in EMOJI:
            raise ValueError(f"Feishu has no emoji named {emoji}")
        if any((other.user, other.emoji) == (user, emoji) for other in message.reactions):
            return None
        message.reactions.append(Reaction(user, emoji, self.clock.millis()))
        return await self.announce_reaction(message, message.reactions[-1], "created")

    async def unreact(self, user: User, message: Message, emoji: str = "THUMBSUP") -> Delivery | None:
        [reaction] = [other for other in message.reactions if (other.user, other.emoji) == (user, emoji)]
        message.reactions.remove(reaction)
        return await self.announce_reaction(message, reaction, "deleted")

    async def announce_reaction(self, message: Message, reaction: Reaction, change: str) -> Delivery | None:
        at = reaction.at if change == "created" or self.behaviour.removal_carries_add_time else self.clock.millis()
        event: Json = {"message_id": message.id, "reaction_type": {"emoji_type": reaction.emoji}}
        if reaction.user is self.bot:
            event |= {"action_time": str(at), "operator_type": "app", "app_id": self.app_id}
        else:
            event |= {"action_time": str(at), "operator_type": "user", "user_id": reaction.user.ids}
        scopes = ("im:message.reactions:read", "im:message:readonly")
        return await self.emit(f"im.message.reaction.{change}_v1", event, *scopes)

    async def click(self, user: User, message: Message, label: str, *, nth: int = 0) -> Click:
        """Click the button with this label, or else the first whose label contains it."""
        buttons = [button for button in message.view.buttons if button.value is not None and not button.disabled]
        found = [b for b in buttons if b.label == label] or [b for b in buttons if label in b.label]
        if len(found) <= nth:
            raise LookupError(f"No live button {label!r} among {message.buttons}")
        return await self.callback(user, message, found[nth].value)

    async def callback(self, user: User, message: Message, value: Json | None) -> Click:
        """A card callback with any value, as from a client that still shows an older card."""
        event = {
            "operator": {**user.ids, "tenant_key": user.tenant_key},
            "token": new_id("c-"),
            "host": "im_message",
            "action": {"tag": "button", "value": value},
            "context": {"open_message_id": message.id, "open_chat_id": message.chat.id},
        }
        delivery = await self.events.push(self.events.envelope(CARD_ACTION, event), retry=False)
        if not delivery.acknowledged:
            return Click(error=200671 if delivery.statuses[0] else 200341)
        if not isinstance(delivery.answer, dict):
            return Click(error=200672)
        return self._apply(message, delivery.answer)

    def _apply(self, message: Message, answer: Json) -> Click:
        toast, card = answer.get("toast") or {}, answer.get("card")
        if toast.get("type", "info") not in ("info", "success", "warning", "error"):
            return Click(error=200672)
        if card:
            if card.get("type") != "raw" or not isinstance(card.get("data"), dict):
                return Click(error=200672)
            try:
                show_card(self, message, card["data"])
            except BadCard:
                return Click(error=200673 if card["data"].get("schema") == "2.0" else 200830)
        return Click(toast.get("content", ""), toast.get("type", ""))

    async def join(self, chat: Chat, user: User, *, deliver: bool = True) -> None:
        """Add a person, or `bot`, to a group."""
        if user is self.bot:
            chat.has_bot = True
        else:
            chat.members.append(user)
            chat.external = chat.external or user.outsider
        if deliver:
            await self._announce_member(chat, user, "added")

    async def leave(self, chat: Chat, user: User, *, deliver: bool = True) -> None:
        if user is self.bot:
            chat.has_bot = False
        else:
            chat.members.remove(user)
        if deliver:
            await self._announce_member(chat, user, "deleted")

    async def disband(self, chat: Chat) -> None:
        chat.dissolved = True
        await self.emit("im.chat.disbanded_v1", self._about(chat), "im:chat:read", "im:chat:readonly", "im:chat")

    async def open_chat(self, user: User) -> None:
        """The person opens their direct chat with the bot."""
        chat = self.direct(user)
        event: Json = {"chat_id": chat.id, "operator_id": user.ids}
        if chat.messages:
            last = chat.messages[-1]
            event |= {"last_message_id": last.id, "last_message_create_time": str(last.created)}
        await self.emit("im.chat.access_event.bot_p2p_chat_entered_v1", event)

    def _about(self, chat: Chat) -> Json:
        operator = chat.members[0] if chat.members else self.bot
        by = {"operator_id": operator.ids, "operator_tenant_key": operator.tenant_key}
        return {"chat_id": chat.id, "name": chat.name, "external": chat.external, **by}

    async def _announce_member(self, chat: Chat, user: User, change: str) -> None:
        event, wide = self._about(chat), ("im:chat:readonly", "im:chat")
        if user is self.bot:
            await self.emit(f"im.chat.member.bot.{change}_v1", event, "im:chat.members:bot_access", *wide)
        elif chat.has_bot:
            event["users"] = [{"name": user.name, "tenant_key": user.tenant_key, "user_id": user.ids}]
            await self.emit(f"im.chat.member.user.{change}_v1", event, "im:chat.members:read", *wide)
