"""The parts of Feishu's events that the bot reads."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, StringConstraints

RECEIVED = "im.message.receive_v1"
RECALLED = "im.message.recalled_v1"
REACTED = "im.message.reaction.created_v1"
UNREACTED = "im.message.reaction.deleted_v1"
CLICKED = "card.action.trigger"
BOT_ADDED = "im.chat.member.bot.added_v1"
CHAT_OPENED = "im.chat.access_event.bot_p2p_chat_entered_v1"
CHAT_CHANGED = (
    "im.chat.member.bot.deleted_v1",
    "im.chat.member.user.added_v1",
    "im.chat.member.user.deleted_v1",
    "im.chat.member.user.withdrawn_v1",
    "im.chat.disbanded_v1",
    "im.chat.updated_v1",
)

_POSITIVE = """THUMBSUP OK THANKS DONE APPLAUSE CLAP PRAISE JIAYI HEART LOVE FINGERHEART MUSCLE LGTM Yes CheckMark
    Hundred YouAreTheBest"""
_NEGATIVE = "ThumbsDown No CrossMark MinusOne ERROR ANGRY FROWN FACEPALM POOP HEARTBROKEN"
RATINGS = dict.fromkeys(_POSITIVE.split(), 1) | dict.fromkeys(_NEGATIVE.split(), -1)

Id = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$", max_length=128)]
"""Ids go into paths and keys, so nothing else may pass for one."""
Blank = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
Milliseconds = Annotated[int, BeforeValidator(lambda value: value or 0)]


class User(BaseModel):
    open_id: Blank = ""


class Header(BaseModel):
    event_id: Id
    event_type: str
    app_id: str
    token: Blank = ""
    tenant_key: Blank = ""


class Envelope(BaseModel):
    header: Header
    event: dict[str, Any]


class Mention(BaseModel):
    key: str
    id: User | None = None
    name: Blank = ""

    @property
    def open_id(self) -> str:
        return self.id.open_id if self.id else ""


class Sender(BaseModel):
    sender_id: User = User()
    sender_type: str = "user"
    tenant_key: Blank = ""


class Inbound(BaseModel):
    message_id: Id
    chat_id: Id
    chat_type: str
    message_type: str
    content: Blank = ""
    create_time: Milliseconds = 0
    parent_id: Blank = ""
    thread_id: Blank = ""
    mentions: list[Mention] | None = None


class Received(BaseModel):
    sender: Sender
    message: Inbound


class Recalled(BaseModel):
    message_id: Id


class Emoji(BaseModel):
    emoji_type: str


class Reacted(BaseModel):
    message_id: Id
    reaction_type: Emoji
    operator_type: str = "user"
    user_id: User | None = None
    action_time: Milliseconds = 0


class ChatEvent(BaseModel):
    chat_id: Id
    operator_id: User | None = None
    last_message_id: Blank = ""


class Operator(BaseModel):
    open_id: Id
    tenant_key: Blank = ""


class ClickedButton(BaseModel):
    value: Any = None


class ClickedCard(BaseModel):
    open_message_id: Id
    open_chat_id: Id


class Clicked(BaseModel):
    operator: Operator
    action: ClickedButton
    context: ClickedCard
