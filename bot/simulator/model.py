"""People, chats and messages."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
HOME_TENANT = "tenant_home"


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(16)


@dataclass(eq=False)
class Department:
    name: str
    parent: Department | None = None
    in_range: bool = True
    """Within the app's contact range."""
    id: str = field(default_factory=lambda: new_id("od-"))

    @property
    def ancestors(self) -> list[Department]:
        return [self.parent, *self.parent.ancestors] if self.parent else []


@dataclass(eq=False)
class User:
    name: str
    open_id: str
    tenant_key: str = HOME_TENANT
    departments: list[Department] = field(default_factory=list, repr=False)
    email: str = field(default="", repr=False)
    in_range: bool = field(default=True, repr=False)
    available: bool = field(default=True, repr=False)
    """False for someone who has left, or is outside the app's availability: the bot cannot write to them."""
    is_bot: bool = field(default=False, repr=False)

    @property
    def union_id(self) -> str:
        return "on_" + self.open_id.removeprefix("ou_")

    @property
    def ids(self) -> Json:
        return {"open_id": self.open_id, "union_id": self.union_id}

    @property
    def outsider(self) -> bool:
        return self.tenant_key != HOME_TENANT


@dataclass(eq=False)
class UserGroup:
    name: str
    members: list[User]
    in_range: bool = True
    id: str = field(default_factory=lambda: new_id("g"))


@dataclass(eq=False)
class Chat:
    name: str
    mode: str
    """`p2p`, `group` or `topic`."""
    members: list[User] = field(repr=False)
    id: str = field(default_factory=lambda: new_id("oc_"))
    has_bot: bool = True
    external: bool = False
    public: bool = False
    muted: bool = False
    dissolved: bool = False
    allows_at_all: bool = True
    allows_threads: bool = True
    restricted: bool = False
    """Its files cannot be downloaded."""
    member_limit: int | None = None
    """The member list is cut off after so many."""
    messages: list[Message] = field(default_factory=list, repr=False)


@dataclass
class Button:
    label: str
    value: Json | None = None
    url: str = ""
    disabled: bool = False


@dataclass
class View:
    """What a person sees of a message, and what it does."""

    text: str = ""
    links: list[tuple[str, str]] = field(default_factory=list)
    buttons: list[Button] = field(default_factory=list)
    pinged: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    tables: list[int] = field(default_factory=list)
    """The number of tables in each element."""


@dataclass
class Reaction:
    user: User
    emoji: str
    at: int
    id: str = field(default_factory=lambda: new_id(""))


@dataclass(eq=False, repr=False)
class Message:
    chat: Chat
    sender: User
    type: str
    content: Json
    view: View
    created: int
    id: str = field(default_factory=lambda: new_id("om_"))
    mentions: list[Json] = field(default_factory=list)
    parent: Message | None = None
    root: Message | None = None
    thread_id: str = ""
    uuid: str = ""
    updated: int = 0
    recalled: bool = False
    streaming: bool = False
    reactions: list[Reaction] = field(default_factory=list)
    resources: dict[str, bytes] = field(default_factory=dict)
    forwarded: list[Message] = field(default_factory=list)
    earlier: list[View] = field(default_factory=list)
    """What it showed before each update."""

    @property
    def text(self) -> str:
        """All that a person can read in it, folded panels and button labels included."""
        return self.view.text

    @property
    def card(self) -> Json | None:
        return self.content if self.type == "interactive" else None

    @property
    def buttons(self) -> list[str]:
        return [button.label for button in self.view.buttons]

    @property
    def links(self) -> list[str]:
        return [url for _, url in self.view.links]

    @property
    def pinged(self) -> list[str]:
        """The open_ids, or `all`, that any version of it mentioned."""
        return list(dict.fromkeys(who for view in (*self.earlier, self.view) for who in view.pinged))

    @property
    def file(self) -> bytes | None:
        return self.resources.get(self.content.get("file_key", ""))

    @property
    def wire_content(self) -> str:
        if self.type == "merge_forward":
            return "Merged and Forwarded Message"
        return json.dumps(self.content, ensure_ascii=False)

    @property
    def position(self) -> dict[str, str]:
        """Those of `parent_id`, `root_id` and `thread_id` that it has."""
        replied = {"parent_id": self.parent.id, "root_id": self.root.id} if self.parent and self.root else {}
        return replied | {"thread_id": self.thread_id} if self.thread_id else replied

    def __repr__(self) -> str:
        return f"<{self.type} from {self.sender.name} in {self.chat.name}: {self.text[:400]!r}>"
