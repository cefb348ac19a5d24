"""Wiki spaces, Drive folders and documents, and the truth about who may read them."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bot.simulator.model import Chat, Department, Json, User, UserGroup

SITE = "https://example.feishu.cn"
_URL_PATHS = {"sheet": "sheets", "bitable": "base", "folder": "drive/folder", "doc": "docs", "mindnote": "mindnotes"}
Rows = list[list[Any]]


def new_token(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


@dataclass(eq=False)
class Space:
    name: str
    id: str = field(default_factory=lambda: str(7 * 10**18 + secrets.randbelow(10**18)))
    members: list[Principal] = field(default_factory=list, repr=False)
    admins: list[User] = field(default_factory=list, repr=False)
    public: bool = False
    grouped: bool = False
    """Its members are divided into viewers and editors."""
    children: list[Page] = field(default_factory=list, repr=False)

    @property
    def url(self) -> str:
        return f"{SITE}/wiki/space/{self.id}"


Principal = User | Chat | Department | UserGroup | Space


@dataclass(frozen=True)
class Grant:
    to: Principal
    perm: str = "view"
    single_page: bool = False


@dataclass
class Table:
    """One sheet of a spreadsheet, or one table of a bitable, whose first row names the fields."""

    title: str
    rows: Rows
    id: str
    hidden: bool = False
    merges: list[tuple[int, int, int, int]] = field(default_factory=list)
    """First row, last row, first column, last column."""


@dataclass(eq=False, repr=False)
class Page:
    """Anything in a wiki or in Drive. Its sharing fields may be changed at any time."""

    type: str
    title: str
    owner: User
    created: int
    edited: int
    token: str
    node_token: str
    parent: Page | Space | None = None
    children: list[Page] = field(default_factory=list)
    target: Page | None = None
    """What a shortcut points to."""
    embedded: bool = False
    """It lives inside its parent, and no listing shows it."""
    time_zone: str = "Asia/Shanghai"
    """The zone in which a bitable shows its dates."""
    revision: int = 1
    deleted: bool = False
    parts: tuple[Part, ...] = ()
    blocks: list[Json] | None = None
    tables: list[Table] = field(default_factory=list)
    data: bytes = b""
    grants: list[Grant] = field(default_factory=list)
    link: str = "closed"
    external_access: str = "closed"
    locked: bool = False
    """It has stopped inheriting from its parent."""
    unreadable: bool = False
    """The app sees it listed, but is refused its content and its permissions."""
    members_hidden: bool = False
    """The app may read it, but not its collaborators."""
    advanced: bool = False
    """A bitable with advanced permissions."""

    @property
    def real(self) -> Page:
        return self.target or self

    @property
    def space(self) -> Space | None:
        return self.parent.space if isinstance(self.parent, Page) else self.parent

    @property
    def url(self) -> str:
        if self.space and not self.embedded:
            return f"{SITE}/wiki/{self.node_token}"
        return f"{SITE}/{_URL_PATHS.get(self.real.type, self.real.type)}/{self.real.token}"

    def inherited_grants(self) -> Iterator[Grant]:
        if self.locked or self.parent is None:
            return
        if isinstance(self.parent, Space):
            yield Grant(self.parent)
            return
        yield from (grant for grant in self.parent.grants if self.embedded or not grant.single_page)
        yield from self.parent.inherited_grants()

    def __repr__(self) -> str:
        return f"<{self.type} {self.title!r}>"


Part = str | Page | Json
"""Of a docx: Markdown; a sheet, bitable or file to embed; or a raw block."""


def includes(principal: Principal, user: User, bot: User, *, sub_departments: bool) -> bool:
    match principal:
        case User():
            return principal is user
        case Chat():
            return not principal.dissolved and (principal.has_bot if user is bot else user in principal.members)
        case UserGroup():
            return user in principal.members
        case Department():
            return any(principal is own or (sub_departments and principal in own.ancestors) for own in user.departments)
        case Space():
            if principal.public and not user.outsider:
                return True
            members = (*principal.members, *principal.admins)
            return any(includes(member, user, bot, sub_departments=sub_departments) for member in members)
