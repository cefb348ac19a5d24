"""Turns an asker into a reader, and decides document by document what that reader may see."""

import asyncio
import logging
import time
from collections.abc import Iterable

from bot.feishu.client import Feishu
from bot.feishu.errors import FeishuError
from bot.feishu.evidence import Evidence, chat_keys
from bot.feishu.grants import Grants, Target, Verdict
from bot.feishu.standing import Standing
from core.access import OWN_TENANT, UNKNOWN, Asker, Audience, Reader
from core.admins import Admins
from core.budget import Budget
from core.knowledge import Effort
from core.logs import describe
from core.settings import Settings
from core.sources.catalog import Catalog
from core.store.facts import Facts
from core.store.library import Library, StoredDocument

log = logging.getLogger(__name__)

_RECHECK_SECONDS_WHEN_SHORT = 6 * 3600


class FeishuDirectory:
    def __init__(
        self,
        settings: Settings,
        feishu: Feishu,
        facts: Facts,
        admins: Admins,
        library: Library,
        catalog: Catalog,
        budget: Budget,
    ) -> None:
        self._connected = bool(settings.feishu.app_id)
        self._fresh_seconds = settings.sync.grant_minutes * 60
        self._feishu = feishu
        self._facts = facts
        self._admins = admins
        self._library = library
        self._catalog = catalog
        self._budget = budget

    def evidence(self) -> Evidence:
        return Evidence(self._feishu, self._facts, time.time() - self._fresh_seconds, may_call=self._connected)

    async def standing(self, asker: Asker, evidence: Evidence) -> Standing:
        named = asker.tenant_key == OWN_TENANT or not (self._connected or asker.tenant_key)
        tenant_key = await self._tenant_key() if self._connected and not named else ""
        inside = named or bool(tenant_key and asker.tenant_key == tenant_key)
        return Standing(asker, inside, tenant_key, await asyncio.to_thread(self._admins.all), evidence)

    async def inquire(self, asker: Asker) -> "FeishuInquiry":
        evidence = self.evidence()
        recheck_before = evidence.since - (0 if self._budget.has_spare() else _RECHECK_SECONDS_WHEN_SHORT)
        return FeishuInquiry(
            await self.standing(asker, evidence), evidence, self._library, self._catalog, recheck_before
        )

    async def forget(self, chat_id: str) -> None:
        await self._facts.forget(*chat_keys(chat_id))

    async def _tenant_key(self) -> str:
        try:
            return (await self._feishu.identity()).tenant_key
        except FeishuError as error:
            log.warning("Could not learn the app's tenant, so nobody counts as inside it: %s", describe(error))
            return ""


class FeishuInquiry:
    def __init__(
        self, standing: Standing, evidence: Evidence, library: Library, catalog: Catalog, recheck_before: float
    ) -> None:
        self._standing = standing
        self._evidence = evidence
        self._library = library
        self._catalog = catalog
        self._recheck_before = recheck_before

    @property
    def reader(self) -> Reader:
        return self._standing.reader

    async def hopeful(self, principals: Iterable[str]) -> Reader:
        return await self._standing.hopeful(principals)

    async def admits(self, audience: Audience) -> bool:
        return await self._standing.admits(audience)

    async def may_read(self, document: StoredDocument, effort: Effort) -> bool:
        if document.checked_at is None:
            return await self.admits(document.audience)
        if effort is Effort.FREE:
            recent = document.checked_at >= self._evidence.since
            return recent and (await self._judge(document, self._evidence.cached())).allowed
        due = effort is Effort.RECHECK and document.checked_at < self._recheck_before
        if not (due or UNKNOWN in document.audience or await self.admits(document.audience)):
            return False
        verdict = await self._judge(document, self._evidence)
        await self._remember(document, verdict)
        return verdict.allowed

    async def _judge(self, document: StoredDocument, evidence: Evidence) -> Verdict:
        source = await asyncio.to_thread(self._catalog.get, document.source_id)
        if source is None:
            return Verdict(False, frozenset())
        return await Grants(Target.of(document.details), source, evidence).judge(self._standing)

    async def _remember(self, document: StoredDocument, verdict: Verdict) -> None:
        """Store what was found as the last-known audience. Grants that were not read again stay as they were."""
        audience = document.audience | verdict.audience if verdict.allowed else verdict.audience
        if audience != document.audience or (document.checked_at or 0) < self._evidence.since:
            await asyncio.to_thread(self._library.update, document.id, audience=audience, checked_at=time.time())
