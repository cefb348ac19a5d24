"""Turns an asker into a reader, and decides document by document what that reader may see."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass

from bot.feishu.documents.refresh import Refresher
from bot.feishu.evidence import Evidence, chat_keys
from bot.feishu.grants import NOBODY, Grants, Target, Verdict
from bot.feishu.standing import Standing, Standings
from core.access import UNKNOWN, Asker, Audience, Reader
from core.budget import Budget
from core.knowledge import Effort
from core.sources.catalog import Catalog
from core.store.facts import Facts
from core.store.library import Library, StoredDocument

_RECHECK_SECONDS_WHEN_SHORT = 6 * 3600


class FeishuDirectory:
    def __init__(
        self,
        standings: Standings,
        facts: Facts,
        library: Library,
        catalog: Catalog,
        refresher: Refresher,
        budget: Budget,
    ) -> None:
        self._standings = standings
        self._facts = facts
        self._library = library
        self._catalog = catalog
        self._refresher = refresher
        self._budget = budget

    async def inquire(self, asker: Asker) -> FeishuInquiry:
        evidence = self._standings.evidence()
        standing = await self._standings.of(asker, evidence)
        recheck_before = evidence.since - (0 if self._budget.has_spare() else _RECHECK_SECONDS_WHEN_SHORT)
        return FeishuInquiry(standing, evidence, self._library, self._catalog, self._refresher, recheck_before)

    async def forget(self, chat_id: str) -> None:
        await self._facts.forget(*chat_keys(chat_id))


@dataclass(frozen=True)
class FeishuInquiry:
    standing: Standing
    evidence: Evidence
    library: Library
    catalog: Catalog
    refresher: Refresher
    recheck_before: float

    @property
    def reader(self) -> Reader:
        return self.standing.reader

    async def hopeful(self, principals: Iterable[str]) -> Reader:
        return await self.standing.hopeful(principals)

    async def admits(self, audience: Audience) -> bool:
        return await self.standing.admits(audience)

    async def may_read(self, document: StoredDocument, effort: Effort) -> bool:
        if document.checked_at is None:
            return await self.admits(document.audience)
        if effort is Effort.FREE or not self.evidence.may_call:
            if document.checked_at < self.evidence.since:
                return False
            verdict = await self._judge(document, self.evidence.cached())
            return verdict.allowed and self.reader.may_read(verdict.audience & document.audience)
        due = effort is Effort.RECHECK and document.checked_at < self.recheck_before
        if not (due or UNKNOWN in document.audience or await self.admits(document.audience)):
            return False
        verdict = await self._judge(document, self.evidence)
        return await self._remember(document, verdict) and verdict.allowed

    async def _judge(self, document: StoredDocument, evidence: Evidence) -> Verdict:
        source = await asyncio.to_thread(self.catalog.get, document.source_id)
        if source is None:
            return Verdict(False, NOBODY)
        return await Grants(Target.of(document.details), source, evidence).judge(self.standing)

    async def _remember(self, document: StoredDocument, verdict: Verdict) -> bool:
        """Store the last-known audience. It gains a principal only once our copy is known to be the current one."""
        audience = document.audience | verdict.audience if verdict.allowed else verdict.audience
        if audience - document.audience - {UNKNOWN} and not await self.refresher.refresh(document):
            return False
        if audience != document.audience or (document.checked_at or 0) < self.evidence.since:
            await asyncio.to_thread(self.library.update, document.id, audience=audience, checked_at=time.time())
        return True
