"""What skills need to know of people, groups and what was said in them."""

from dataclasses import dataclass
from typing import Protocol

from core.access import Asker
from handlers.message import Person


@dataclass(frozen=True)
class Contact:
    address: str
    """`user:ID` or `chat:ID`, as `Reply.to` takes it."""
    name: str
    department: str = ""
    external: bool = False


@dataclass(frozen=True)
class Line:
    """One message of a chat."""

    id: str
    sender: Person
    text: str
    at: float
    mentions: tuple[Person, ...] = ()
    reply_to: str = ""


@dataclass(frozen=True)
class Transcript:
    lines: list[Line]
    """Oldest first, without what the bot said or was asked."""
    complete: bool = True


class People(Protocol):
    """A missing permission raises a `Refusal` that names it."""

    async def is_colleague(self, asker: Asker) -> bool:
        """Whether this person belongs to the app's own organisation."""

    async def names(self, user_ids: list[str], group_id: str = "") -> dict[str, str]:
        """The names that can be had, by id. A group that these people are in is one more way to learn them."""

    async def search(self, name: str) -> list[Contact]:
        """Colleagues with a name like this one."""

    async def groups(self) -> list[Contact]:
        """Every group the bot is in, whoever is asking."""

    async def members(self, group_id: str) -> list[Contact]:
        """Who is in a group right now; no one if the bot is not."""


class History(Protocol):
    async def read(self, chat_id: str, thread_id: str, start: float, end: float, most: int) -> Transcript:
        """The latest `most` messages between two times, of the thread if one is given. Raises `Refusal`."""
