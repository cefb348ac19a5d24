"""Lists the pages under a wiki space, a wiki page or a Drive folder, one branch at a time."""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.feishu.client import Feishu, Json
from bot.feishu.documents.faults import reason_for
from bot.feishu.errors import FeishuError
from core.errors import Refusal
from core.sources.connector import Denied, Postponed

_WIKI_PAGE_SIZE = 50
_DRIVE_PAGE_SIZE = 200
_BRANCHES_AT_ONCE = 4


@dataclass(frozen=True)
class Page:
    """A document as its source lists it. A shortcut is listed as the document that it leads to."""

    token: str
    type: str
    title: str
    node: str = ""
    parent: str = ""
    """The wiki page above it; in Drive, the tokens of all the folders above it, joined by slashes."""
    shortcut: bool = False


@dataclass(frozen=True)
class Branch:
    """A folder, a wiki page with sub-pages, or the top of a wiki space, whose `token` is empty."""

    token: str
    title: str
    space: str = ""
    above: str = ""
    """The folders above a folder, each token followed by a slash."""


@dataclass
class Walk:
    pages: dict[str, Page] = field(default_factory=dict)
    failed: dict[Branch, Refusal] = field(default_factory=dict)
    unreached: list[Branch] = field(default_factory=list)
    calls: int = 0

    def add(self, page: Page) -> None:
        if not page.shortcut or page.token not in self.pages:
            self.pages[page.token] = page

    @property
    def pending(self) -> list[Branch]:
        """The branches that are worth another try."""
        return [branch for branch, reason in self.failed.items() if not isinstance(reason, Denied)] + self.unreached


def wiki_page(node: Json) -> Page:
    shortcut = node.get("node_type") == "shortcut"
    token = node.get("origin_node_token", "") if shortcut else node["node_token"]
    parent = node.get("parent_node_token", "")
    return Page(node["obj_token"], node["obj_type"], node.get("title", ""), token, parent, shortcut)


async def get_node(feishu: Feishu, token: str, kind: str = "wiki") -> Json:
    """The wiki page with this token, or the one that holds the document of this type."""
    reply = await feishu.call("GET", "/wiki/v2/spaces/get_node", {"token": token, "obj_type": kind}, purpose="sync")
    return dict(reply["node"])


async def walk(feishu: Feishu, tops: Iterable[Branch], max_calls: float = math.inf) -> Walk:
    """Breadth first. A branch that fails is noted, and the others go on."""
    found = Walk(unreached=list(tops))
    seen = {branch.token for branch in found.unreached}
    while found.unreached and found.calls < max_calls:
        batch, found.unreached = found.unreached[:_BRANCHES_AT_ONCE], found.unreached[_BRANCHES_AT_ONCE:]
        for below in await asyncio.gather(*(_list(feishu, branch, found) for branch in batch)):
            found.unreached += [branch for branch in below if branch.token not in seen]
            seen.update(branch.token for branch in below)
        if any(isinstance(found.failed.get(branch), Postponed) for branch in batch):
            break
    return found


async def _list(feishu: Feishu, branch: Branch, found: Walk) -> list[Branch]:
    try:
        return await (_list_wiki if branch.space else _list_folder)(feishu, branch, found)
    except FeishuError as error:
        found.failed[branch] = reason_for(error)
        return []


async def _list_wiki(feishu: Feishu, branch: Branch, found: Walk) -> list[Branch]:
    query = {"parent_node_token": branch.token or None, "page_size": _WIKI_PAGE_SIZE}
    nodes = [node async for node in feishu.pages(f"/wiki/v2/spaces/{branch.space}/nodes", query, purpose="sync")]
    found.calls += max(1, math.ceil(len(nodes) / _WIKI_PAGE_SIZE))
    for node in nodes:
        found.add(wiki_page(node))
    return [Branch(node["node_token"], node.get("title", ""), branch.space) for node in nodes if node.get("has_child")]


async def _list_folder(feishu: Feishu, branch: Branch, found: Walk) -> list[Branch]:
    # The default order is by edit time, which would shift the pages of the list under us.
    query = {"folder_token": branch.token, "page_size": _DRIVE_PAGE_SIZE, "order_by": "CreatedTime", "direction": "ASC"}
    files = [file async for file in feishu.pages("/drive/v1/files", query, "files", purpose="sync")]
    found.calls += max(1, math.ceil(len(files) / _DRIVE_PAGE_SIZE))
    path = branch.above + branch.token
    for file in files:
        name = file.get("name", "")
        if target := file.get("shortcut_info") if file["type"] == "shortcut" else None:
            found.add(Page(target["target_token"], target["target_type"], name, shortcut=True))
        elif file["type"] != "folder":
            found.add(Page(file["token"], file["type"], name, parent=path))
    return [Branch(file["token"], file.get("name", ""), above=f"{path}/") for file in files if file["type"] == "folder"]
