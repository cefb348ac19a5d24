"""Makes and changes the tenant's documents. `parent` is a space, a wiki page, a folder, or None for one on its own."""

from collections.abc import Iterable, Mapping
from typing import TypedDict, Unpack

from bot.simulator.model import User
from bot.simulator.pages import Grant, Page, Part, Principal, Rows, Space, Table, includes, new_token
from bot.simulator.tenant import Tenant

Parent = Page | Space | None
_PREFIXES = {"docx": "doxcn", "sheet": "shtcn", "bitable": "bascn", "file": "boxcn", "folder": "fldcn"}


class Sharing(TypedDict, total=False):
    owner: User
    readers: Iterable[Principal]
    link: str
    """A `link_share_entity`, such as `tenant_readable`."""
    locked: bool
    unreadable: bool
    shared: bool
    """Whether the app is added where it would not inherit access. Default: it is."""


class Documents:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
        self.spaces: dict[str, Space] = {}
        self.pages: dict[str, Page] = {}
        """By the document's token."""
        self.nodes: dict[str, Page] = {}
        self.author = User("文档管理员", "ou_documents_author")
        """Owns the documents that were given no owner."""
        self.empty_pages = False
        """Each page of a wiki listing comes after an empty one with `has_more`."""

    def space(
        self,
        name: str,
        members: Iterable[Principal] = (),
        *,
        admins: Iterable[User] = (),
        public: bool = False,
        shared: bool = True,
    ) -> Space:
        space = Space(
            name, members=[*members, *([self._tenant.bot] if shared else [])], admins=[*admins], public=public
        )
        self.spaces[space.id] = space
        return space

    def folder(self, parent: Page | None, title: str, **sharing: Unpack[Sharing]) -> Page:
        return self.add(parent, "folder", title, **sharing)

    def page(self, parent: Parent, title: str, *parts: Part, **sharing: Unpack[Sharing]) -> Page:
        """A docx. A sheet, bitable or file among its parts, made with no parent, is embedded in it."""
        page = self.add(parent, "docx", title, **sharing)
        self._fill(page, parts)
        return page

    def sheet(self, parent: Parent, title: str, rows: Rows | Mapping[str, Rows], **sharing: Unpack[Sharing]) -> Page:
        page = self.add(parent, "sheet", title, **sharing)
        named = rows if isinstance(rows, Mapping) else {"Sheet1": rows}
        page.tables = [Table(name, cells, new_token("")[:6]) for name, cells in named.items()]
        return page

    def bitable(self, parent: Parent, title: str, rows: Rows | Mapping[str, Rows], **sharing: Unpack[Sharing]) -> Page:
        """Cells are text, numbers, booleans, dates, users or lists of options."""
        page = self.add(parent, "bitable", title, **sharing)
        named = rows if isinstance(rows, Mapping) else {"数据表": rows}
        page.tables = [Table(name, cells, new_token("tbl")[:16]) for name, cells in named.items()]
        return page

    def file(self, parent: Parent, name: str, data: bytes, **sharing: Unpack[Sharing]) -> Page:
        page = self.add(parent, "file", name, **sharing)
        page.data = data
        return page

    def shortcut(self, parent: Page | Space, target: Page) -> Page:
        page = self.add(parent, "shortcut", target.title)
        page.target = target
        return page

    def add(self, parent: Parent, kind: str, title: str, **sharing: Unpack[Sharing]) -> Page:
        """A page of any type, such as `mindnote` or `slides`."""
        now, token = int(self._tenant.clock.now()), new_token(_PREFIXES.get(kind, "objcn"))
        page = Page(kind, title, sharing.get("owner", self.author), now, now, token, new_token("wikcn"))
        page.grants = [Grant(reader) for reader in sharing.get("readers", ())]
        page.link = sharing.get("link", "closed")
        page.external_access = "open" if page.link.startswith("anyone") else "closed"
        page.locked, page.unreadable = sharing.get("locked", False), sharing.get("unreadable", False)
        if sharing.get("shared", True) and (parent is None or page.locked):
            page.grants.append(Grant(self._tenant.bot))
        self.pages[page.token] = self.nodes[page.node_token] = page
        self.move(page, parent)
        return page

    def edit(self, page: Page, *parts: Part, title: str = "") -> None:
        """Replace a docx's parts or a title. After changing `tables` or `data`, call it with the page alone."""
        page.title = title or page.title
        self._fill(page, parts or page.parts)
        page.revision += 1
        self._touch(page)

    def move(self, page: Page, parent: Parent) -> None:
        if page.parent and page in page.parent.children:
            page.parent.children.remove(page)
        page.parent = parent
        if parent:
            parent.children.append(page)

    def delete(self, page: Page) -> None:
        """With all that is under it."""
        for child in list(page.children):
            self.delete(child)
        for part in page.parts:
            if isinstance(part, Page):
                part.deleted = True
        page.deleted = True
        if page.parent and page in page.parent.children:
            page.parent.children.remove(page)

    def grant(self, page: Page, to: Principal, perm: str = "view", *, single_page: bool = False) -> None:
        page.grants.append(Grant(to, perm, single_page))
        self._sharing_changed(page)

    def revoke(self, page: Page, who: Principal) -> None:
        page.grants = [grant for grant in page.grants if grant.to is not who]
        self._sharing_changed(page)

    def may_read(self, user: User, page: Page, *, with_link: bool = True) -> bool:
        """Whether Feishu itself would open it for this person, who may or may not have its link."""
        page, bot = page.real, self._tenant.bot
        if page.deleted or (user is bot and page.unreadable):
            return False
        if user is page.owner or (page.space and user in page.space.admins):
            return True
        host = page.parent if page.embedded and not page.locked else None
        if isinstance(host, Page) and self.may_read(user, host, with_link=with_link):
            return True
        to_anyone = page.link.startswith("anyone") and page.external_access == "open"
        if with_link and (to_anyone or ("tenant" in page.link and not user.outsider)):
            return True
        return any(self.includes(grant.to, user) for grant in (*page.grants, *page.inherited_grants()))

    def includes(self, principal: Principal, user: User) -> bool:
        covers = self._tenant.behaviour.department_grant_covers_children
        return includes(principal, user, self._tenant.bot, sub_departments=covers)

    def app_sees(self, page: Page) -> bool:
        """Whether listings show it to the app."""
        shown = page.unreadable or page.target or self.may_read(self._tenant.bot, page)
        return bool(shown) and not page.deleted and not page.real.deleted

    def _fill(self, page: Page, parts: tuple[Part, ...]) -> None:
        page.parts, page.blocks = parts, None
        for part in parts:
            if isinstance(part, Page) and part.parent is None:
                part.parent, part.embedded = page, True

    def _touch(self, page: Page) -> None:
        page.edited = max(int(self._tenant.clock.now()), page.edited + 1)

    def _sharing_changed(self, page: Page) -> None:
        if self._tenant.behaviour.sharing_moves_edit_time:
            self._touch(page)
