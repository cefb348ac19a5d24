"""Knows which pages a source holds. Walking a tree costs a call a branch, so the last walk is kept and reused."""

import asyncio
import time
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter
from sqlalchemy import select

from bot.feishu.client import Feishu
from bot.feishu.documents.faults import reason_for, reasons
from bot.feishu.documents.tree import Branch, Page, Walk, get_node, walk, wiki_page
from bot.feishu.errors import FeishuError
from core.budget import Budget
from core.sources.connector import Denied, Gap, Postponed, Source, Unavailable
from core.store.database import Database
from core.store.tables.listings import listings

_ALWAYS_AFFORDABLE = 10
_DAY_SECONDS = 86_400
_MONTH_SECONDS = 30 * _DAY_SECONDS
_NO_KEY = "/"
_SHARE_FOR_WALKS = 0.1
_SHARE_WITH_CALLS_TO_SPARE = 0.3


@dataclass
class Listing:
    pages: dict[str, Page] = field(default_factory=dict)
    pending: list[Branch] = field(default_factory=list)
    """The branches that the last walk did not get through."""
    closed: list[Branch] = field(default_factory=list)
    """The branches that the app may not list."""
    walked_at: float = 0
    cost: int = 0
    reused_at: float = 0
    """When it last stood in for a walk that was due."""


_STORED = TypeAdapter(Listing)


class Listings:
    def __init__(self, feishu: Feishu, database: Database, budget: Budget) -> None:
        self._feishu = feishu
        self._database = database
        self._budget = budget

    async def current(self, source: Source, by_hand: bool) -> tuple[Listing, list[Gap]]:
        """The source's pages, and why there may be more. While a branch is pending, no page is dropped."""
        last = await asyncio.to_thread(self._load, source.id)
        due = by_hand or self._walk_is_due(last)
        if due and self._budget.affords("sync", min(last.cost, self._budget.quota // 10)):
            found = await self.walk(source)
            whole = not found.pending and await self._nothing_slipped(source, last, found)
            listing = Listing({} if whole else last.pages, walked_at=time.time(), cost=found.calls)
        elif last.pending:
            found = await walk(self._feishu, last.pending)
            listing = replace(last, cost=last.cost + found.calls)
        else:
            return last, [await self._save_up(source, last, by_hand)] if due else []
        listing.pages |= found.pages
        listing.pending = found.pending
        listing.closed += [branch for branch, reason in found.failed.items() if isinstance(reason, Denied)]
        await asyncio.to_thread(self._save, source.id, listing)
        return listing, [
            Gap(branch.title, reason) for branch, reason in found.failed.items() if branch in listing.pending
        ]

    async def walk(self, source: Source, max_calls: float = float("inf")) -> Walk:
        """List the source from its top. Raises `Refusal` if the top itself is closed to the app."""
        kind, token = source.details["kind"], source.details["token"]
        if kind in ("space", "folder"):
            top = Branch("", source.title, token) if kind == "space" else Branch(token, source.title)
            found = await walk(self._feishu, [top], max_calls)
            if isinstance(found.failed.get(top), Denied):
                raise found.failed[top]
            return found
        if kind not in ("wiki", "page"):
            return Walk({token: Page(token, kind, source.title)})
        with reasons():
            node = await get_node(self._feishu, token)
        tops = [Branch(token, source.title, node["space_id"])] if kind == "wiki" and node.get("has_child") else []
        found = await walk(self._feishu, tops, max_calls)
        found.add(wiki_page(node))
        found.calls += 1
        return found

    def _walk_is_due(self, last: Listing) -> bool:
        share = _SHARE_WITH_CALLS_TO_SPARE if self._budget.has_spare() else _SHARE_FOR_WALKS
        earned = (time.time() - last.walked_at) / _MONTH_SECONDS * self._budget.quota * share
        return not self._budget.quota or last.cost <= max(earned, _ALWAYS_AFFORDABLE)

    async def _save_up(self, source: Source, last: Listing, by_hand: bool) -> Gap:
        """Until there are calls enough for a walk, edits are looked for only once a day."""
        reason = Postponed("feishu.walk_waits")
        if not by_hand and time.time() < last.reused_at + _DAY_SECONDS:
            raise reason
        await asyncio.to_thread(self._save, source.id, replace(last, reused_at=time.time()))
        return Gap("", reason, under=_NO_KEY)

    async def _nothing_slipped(self, source: Source, last: Listing, found: Walk) -> bool:
        """A page that moves while the tree is walked can be missed, so ask where each vanished sub-tree went."""
        vanished = {page.node: page for page in last.pages.values() if page.token not in found.pages and page.node}
        inside = {source.details["token"], *(page.node for page in found.pages.values() if not page.shortcut)}
        for page in vanished.values():
            if page.shortcut or page.parent in vanished:
                continue
            try:
                node = await get_node(self._feishu, page.node)
            except FeishuError as error:
                if isinstance(reason_for(error), Unavailable):
                    return False
                continue
            if (node.get("parent_node_token") or node.get("space_id")) in inside:
                return False
        return True

    def _load(self, source_id: int) -> Listing:
        with self._database.main.connect() as connection:
            stored = connection.scalar(select(listings.c.listing).where(listings.c.source_id == source_id))
        return _STORED.validate_python(stored) if stored else Listing()

    def _save(self, source_id: int, listing: Listing) -> None:
        row = {"listing": _STORED.dump_python(listing, mode="json")}
        insert = self._database.insert(listings).values(source_id=source_id, **row)
        with self._database.main.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["source_id"], set_=row))
