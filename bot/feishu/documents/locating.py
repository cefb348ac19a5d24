"""Finds out what a link leads to."""

from dataclasses import asdict
from typing import Any

from bot.feishu.client import Feishu, Json
from bot.feishu.documents.content import CALLS
from bot.feishu.documents.faults import reasons
from bot.feishu.documents.links import Link
from bot.feishu.documents.metadata import describe
from bot.feishu.documents.tree import get_node, wiki_page
from bot.feishu.errors import FeishuError
from bot.feishu.grants import NOT_IN_A_WIKI, Target
from core.errors import Refusal


async def identify(feishu: Feishu, link: Link) -> tuple[str, dict[str, Any]]:
    """A source's title and details: its `kind`, `token`, `host`, wiki `space`, and the `target` at its top."""
    details: dict[str, Any] = {"kind": link.kind, "token": link.token, "host": link.host, "space": ""}
    if link.kind not in (*CALLS, "space", "wiki", "folder"):
        raise Refusal("feishu.unsupported", {"type": link.kind})
    with reasons():
        if link.kind == "space":
            reply = await feishu.call("GET", f"/wiki/v2/spaces/{link.token}", purpose="sync")
            return reply["space"].get("name", ""), details | {"space": link.token}
        about = None if link.kind == "wiki" else (await describe(feishu, {link.token: link.kind}))[link.token]
        if isinstance(about, Refusal):
            raise about
        node = await (_page_holding(feishu, link) if about else get_node(feishu, link.token))
    if about and not node:
        return about.title, details | {"target": asdict(Target(link.token, link.kind, owner=about.owner))}
    page = wiki_page(node)
    target = Target(page.token, page.type, page.node, node.get("owner", ""), page.shortcut)
    kind = "page" if about else "wiki"
    return page.title, details | {
        "kind": kind,
        "token": node["node_token"],
        "space": node["space_id"],
        "target": asdict(target),
    }


async def _page_holding(feishu: Feishu, link: Link) -> Json:
    """A wiki page can also be linked as a plain document, and must still obey the locks above it."""
    if link.kind == "folder":
        return {}
    try:
        return await get_node(feishu, link.token, link.kind)
    except FeishuError as error:
        if error.code not in NOT_IN_A_WIKI:
            raise
        return {}
