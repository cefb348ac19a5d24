"""Wiki spaces and their trees."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from bot.simulator.api.permissions import render_member
from bot.simulator.model import Json
from bot.simulator.pages import Page, Space
from bot.simulator.protocol import HUNDRED_A_MINUTE, Call, Rejection, endpoint, paged

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

WIKI = ("wiki:wiki:readonly", "wiki:wiki")


def _listing[T](feishu: Simulator, call: Call, items: Sequence[T], render: Callable[[T], Json | None]) -> Json:
    """Feishu cuts a page first and filters it by permission afterwards, so it may be short or empty."""
    token = call.query.get("page_token", "")
    if feishu.docs.empty_pages and not token.startswith("after-"):
        return {"items": [], "has_more": True, "page_token": f"after-{token}"}
    page = paged({**call.query, "page_token": token.removeprefix("after-")}, items, render, most=50)
    return page | {"items": [item for item in page["items"] if item]}


def _space(feishu: Simulator, call: Call, *, member: bool = True) -> Space:
    space = feishu.docs.spaces.get(call.params["id"])
    if space is None:
        raise Rejection(131005, "space not found")
    if member and not feishu.docs.includes(space, feishu.bot):
        raise Rejection(131006, "permission denied: wiki space permission denied")
    return space


def _node(feishu: Simulator, page: Page | None) -> Page:
    if page is None or page.deleted or page.real.deleted or page.embedded or not page.space:
        raise Rejection(131005, "node not found")
    if not feishu.docs.app_sees(page):
        raise Rejection(131006, "permission denied: node permission denied")
    return page


def _render_space(space: Space) -> Json:
    kind = {"space_type": "team", "visibility": "public" if space.public else "private", "open_sharing": "closed"}
    return {"space_id": space.id, "name": space.name, "description": "", **kind}


def _render_node(page: Page) -> Json:
    real, space, origin_space = page.real, page.space, page.real.space
    return {
        "space_id": space.id if space else "",
        "node_token": page.node_token,
        "obj_token": real.token,
        "obj_type": real.type,
        "parent_node_token": page.parent.node_token if isinstance(page.parent, Page) else "",
        "node_type": "shortcut" if page.target else "origin",
        "origin_node_token": real.node_token if origin_space else "",
        "origin_space_id": origin_space.id if origin_space else "",
        "has_child": bool(page.children),
        "title": real.title,
        "obj_create_time": str(real.created),
        "obj_edit_time": str(real.edited),
        "node_create_time": str(page.created),
        "creator": real.owner.open_id,
        "owner": real.owner.open_id,
    }


@endpoint("GET /wiki/v2/spaces", *WIKI, "wiki:space:retrieve", rate=HUNDRED_A_MINUTE)
def spaces(feishu: Simulator, call: Call) -> Json:
    def render(space: Space) -> Json | None:
        return _render_space(space) if feishu.docs.includes(space, feishu.bot) else None

    return _listing(feishu, call, list(feishu.docs.spaces.values()), render)


@endpoint("GET /wiki/v2/spaces/get_node", *WIKI, "wiki:node:read", rate=HUNDRED_A_MINUTE)
def get_node(feishu: Simulator, call: Call) -> Json:
    token, kind = call.query.get("token", ""), call.query.get("obj_type", "wiki")
    page = feishu.docs.nodes.get(token) if kind == "wiki" else feishu.docs.pages.get(token)
    if page and feishu.behaviour.wiki_lookup_tells_why:
        if page.deleted:
            raise Rejection(131012, "node has been deleted")
        if not page.space:
            raise Rejection(131014, "document is not in wiki")
    return {"node": _render_node(_node(feishu, page if page and kind in ("wiki", page.type) else None))}


@endpoint("GET /wiki/v2/spaces/{id}", *WIKI, "wiki:space:read", rate=HUNDRED_A_MINUTE)
def get_space(feishu: Simulator, call: Call) -> Json:
    return {"space": _render_space(_space(feishu, call))}


@endpoint("GET /wiki/v2/spaces/{id}/nodes", *WIKI, "wiki:node:retrieve", rate=HUNDRED_A_MINUTE)
def nodes(feishu: Simulator, call: Call) -> Json:
    token = call.query.get("parent_node_token")
    space = _space(feishu, call, member=not token)
    parent = _node(feishu, feishu.docs.nodes.get(token)) if token else space
    if isinstance(parent, Page) and parent.space is not space:
        raise Rejection(131005, "node not found")
    return _listing(feishu, call, parent.children, lambda p: _render_node(p) if feishu.docs.app_sees(p) else None)


@endpoint("GET /wiki/v2/spaces/{id}/members", *WIKI, "wiki:member:retrieve", rate=HUNDRED_A_MINUTE)
def members(feishu: Simulator, call: Call) -> Json:
    space = _space(feishu, call)
    listed = [render_member(admin) | {"member_role": "admin"} for admin in space.admins]
    listed += [render_member(member) | {"member_role": "member"} for member in space.members]
    return paged(call.query, listed, lambda member: member, most=100, default=50, key="members")
