"""What the queues hold between the steps of answering."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from core.jobs import Job
from handlers import Later, Message, Reply


def lane_of(chat_id: str, thread_id: str, user_id: str) -> str:
    """One person in one chat or thread: their messages keep their order, and wait for nobody else's."""
    return f"{chat_id}/{thread_id}/{user_id}"


def about(message_id: str) -> str:
    """The `Memory` scope for what is known of one message, ours or theirs."""
    return f"message:{message_id}"


def group_of(origin: Message, reply: Reply) -> str:
    """The group that will see a reply; empty if it goes to one person."""
    if not reply.to:
        return origin.asker.group_id
    return reply.to.removeprefix("chat:") if reply.to.startswith("chat:") else ""


@dataclass
class LiveCard:
    """A card that shows progress, until the first reply takes its place."""

    card_id: str
    opened_at: float
    message_id: str = ""
    sequence: int = 0


@dataclass(frozen=True)
class Letter:
    """A reply in the outbox. Without a reply, it only takes down its live card."""

    origin: Message
    reply: Reply | None
    card: LiveCard | None = None


@dataclass(frozen=True)
class Errand:
    """A hook to run for a message: the task of a `Later`, or the action of a clicked button."""

    origin: Message
    later: Later


LETTER = TypeAdapter(Letter)
ERRAND = TypeAdapter(Errand)


def letter_job(cause: Job, suffix: str, letter: Letter) -> Job:
    """The key derives from its cause's, so that doing the cause twice still sends once."""
    origin, to = letter.origin, letter.reply.to if letter.reply else ""
    lane = lane_of(origin.chat_id, origin.thread_id, origin.asker.user_id) + to
    payload: Any = LETTER.dump_python(letter, mode="json")
    return Job("outbox", f"{cause.key}/{suffix}", payload, lane, cause.person)


def apology(cause: Job, origin: Message, card: LiveCard | None = None) -> Job:
    return letter_job(cause, "sorry", Letter(origin, Reply.of(origin.say("chat.sorry")), card))
