"""What a handler is given."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from core.access import Asker
from core.store.memory import Memory
from core.wording import Language, say


@dataclass(frozen=True)
class Attachment:
    """A file or picture in a message; `Attachments` fetches its bytes."""

    message_id: str
    key: str
    name: str
    kind: Literal["file", "image"] = "file"


@dataclass(frozen=True)
class Person:
    id: str
    name: str


@dataclass(frozen=True)
class Quote:
    """What a message replies to, or the messages it forwards."""

    text: str
    attachments: tuple[Attachment, ...] = ()
    from_bot: bool = False
    answer_id: str = ""


@dataclass(frozen=True)
class Message:
    """One message, free of any platform. For a click, it has the clicker as its asker, the card's id and no text."""

    id: str
    chat_id: str
    asker: Asker
    text: str = ""
    """Without the bot's own mention; other mentions read `@name`. A command sees only its argument."""
    language: Language = "zh"
    sent_at: float = 0.0
    thread_id: str = ""
    is_admin: bool = False
    mentions: tuple[Person, ...] = ()
    links: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    quote: Quote | None = None

    @property
    def in_group(self) -> bool:
        return bool(self.asker.group_id)

    def say(self, key: str, /, **values: object) -> str:
        """A catalogue entry in this person's language."""
        return say(key, self.language, **values)


class Payload(dict[str, Any]):
    """The `data` of the button that was clicked, or of the `Later` that is now running."""


class Conversation:
    """What the bot remembers of one person in one chat or thread, by topic. `/new` clears it."""

    def __init__(self, memory: Memory, asker: Asker, thread_id: str, topics: dict[str, Any]) -> None:
        self._memory = memory
        self._asker = asker
        self._scope = self._scope_of(asker, thread_id)
        self._topics = topics

    @staticmethod
    def _scope_of(asker: Asker, thread_id: str) -> str:
        return f"talk:{asker.user_id}:{asker.group_id}:{thread_id}"

    @classmethod
    async def open(cls, memory: Memory, asker: Asker, thread_id: str = "") -> Conversation:
        return cls(memory, asker, thread_id, await memory.recall(cls._scope_of(asker, thread_id)))

    async def in_private(self) -> Conversation:
        """The same person's direct conversation with the bot."""
        return await self.open(self._memory, self._asker.alone())

    @property
    def is_empty(self) -> bool:
        return not self._topics

    def get(self, topic: str, default: Any = None) -> Any:
        return self._topics.get(topic, default)

    async def keep(self, topic: str, value: Any, seconds: float = 1800) -> None:
        self._topics[topic] = value
        await self._memory.keep(self._scope, topic, value, seconds, owner=self._asker.user_id)

    async def forget(self, topic: str | None = None) -> None:
        self._topics = {name: value for name, value in self._topics.items() if topic not in (None, name)}
        await self._memory.forget(self._scope, topic)


class Attachments(Protocol):
    async def fetch(self, attachment: Attachment) -> bytes:
        """Raises `Refusal` if the file is too large or cannot be had."""


class Progress(Protocol):
    async def show(self, markdown: str) -> None:
        """Show the work so far where the message was sent. It never fails, and the first reply replaces it."""
