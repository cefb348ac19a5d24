"""Adds, syncs and removes sources."""

import asyncio
import logging
import time
from dataclasses import replace

from sqlalchemy.exc import DBAPIError

from core.access import Asker, Audience
from core.errors import Refusal
from core.logs import describe
from core.services import Services
from core.settings import Settings
from core.sources.catalog import Catalog, SourceState
from core.sources.connector import Addable, Connector, FeishuConnector, Gap, Preview, Source
from core.sources.engine import OnProgress, Report, Sync
from core.sources.folder import FOLDER, Folders
from core.sources.locks import SourceLocks
from core.sources.saved import SAVED, Saved
from core.store.library import Library

log = logging.getLogger(__name__)

FEISHU = "feishu"
WEB = "web"


class Sources:
    def __init__(
        self, services: Services, settings: Settings, catalog: Catalog, library: Library, locks: SourceLocks
    ) -> None:
        self._services = services
        self._interval = settings.sync.interval_minutes * 60
        self._catalog = catalog
        self._library = library
        self._locks = locks

    def kind_of(self, locator: str) -> str:
        return next(kind for kind in (FOLDER, FEISHU, WEB) if self._addable(kind).claims(locator))

    async def locate(self, locator: str, audience: Audience | None = None, supplier: str = "") -> Source:
        """Check a path or link and name it, storing nothing. With a `supplier` it came by chat, and must be a link."""
        kind = self.kind_of(locator)
        if supplier and kind == FOLDER:
            raise Refusal("sources.links_only")
        source = await self._addable(kind).locate(locator, audience)
        return replace(source, suppliers=(supplier,) if supplier else ())

    async def preview(self, source: Source, asker: Asker | None = None) -> Preview:
        if source.kind == FEISHU:
            return await self._feishu().preview(source, asker)
        return await self._addable(source.kind).preview(source)

    async def admits(self, source: Source, asker: Asker) -> bool:
        """Whether Feishu lets the asker read one of its sources."""
        return await self._feishu().admits(source, asker)

    async def register(self, source: Source, *, personal: bool = False) -> Source:
        """Store a located source. An audience it declares is applied at once, whether or not a sync succeeds."""
        stored = await asyncio.to_thread(self._catalog.register, replace(source, personal=personal))
        if source.audience is not None:
            async with self._locks.hold(stored.id):
                await asyncio.to_thread((await self._plan(stored.id)).revise_all)
        for outer in await asyncio.to_thread(self._services.get(Folders).enclosing, stored):
            await self.sync(outer.id)
        return stored

    async def add(
        self, locator: str, audience: Audience | None = None, supplier: str = "", progress: OnProgress | None = None
    ) -> Report:
        source = await self.register(await self.locate(locator, audience, supplier))
        return await self.sync(source.id, progress)

    async def sync(
        self, source_id: int, progress: OnProgress | None = None, *, by_hand: bool = True, again: bool = False
    ) -> Report:
        """Waits for any other sync of this source. `again` reads unchanged files too, unless that costs API calls."""
        async with self._locks.hold(source_id):
            return await self._run(source_id, progress, by_hand=by_hand, again=again)

    async def sync_each(
        self, sources: list[Source], progress: OnProgress | None = None, *, by_hand: bool = True, again: bool = False
    ) -> list[Report]:
        """A source that fails is reported as partial, and the others go on."""
        reports = []
        for source in sources:
            try:
                reports.append(await self.sync(source.id, progress, by_hand=by_hand, again=again))
            except Exception as error:
                reports.append(await self._failed(source, error))
        return reports

    async def sync_due(self) -> None:
        """Sync what has waited for the interval, or was never finished, unless someone is at it."""
        for source in await asyncio.to_thread(self._catalog.synced_before, time.time() - self._interval):
            async with self._locks.hold(source.id, wait=False) as held:
                try:
                    if held:
                        await self._run(source.id, None, by_hand=False, again=False)
                except Exception as error:
                    await self._failed(source, error)

    async def remove(self, source_id: int) -> int:
        """Returns the number of documents deleted. A sync that is under way ends at its next write."""
        return await asyncio.to_thread(self._library.remove_source, source_id)

    async def withdraw(self, source_id: int, user_id: str) -> None:
        """Take back a link that someone saved. The source goes with the last of them, unless an admin added it."""
        if await asyncio.to_thread(self._catalog.withdraw, source_id, user_id):
            await self.remove(source_id)

    async def supplied_by(self, user_id: str) -> list[Source]:
        return [source for source in await asyncio.to_thread(self._catalog.all, FEISHU) if user_id in source.suppliers]

    async def get(self, source_id: int) -> Source:
        if source := await asyncio.to_thread(self._catalog.get, source_id):
            return source
        raise Refusal("sources.unknown", {"name": source_id})

    async def all(self) -> list[SourceState]:
        """For the operator: every source but the notes and files that people saved in chat."""
        return await asyncio.to_thread(lambda: [self._catalog.state(s) for s in self._catalog.all() if s.kind != SAVED])

    async def managed(self) -> list[SourceState]:
        """For admins: the sources that one of them added, without the links that people saved."""
        return await asyncio.to_thread(lambda: [self._catalog.state(s) for s in self._catalog.all() if not s.personal])

    async def _plan(self, source_id: int, *, by_hand: bool = False, again: bool = False) -> Sync:
        source = await self.get(source_id)
        again = again and source.kind != FEISHU
        return Sync(self._catalog, self._library, self._connector(source.kind), source, by_hand=by_hand, again=again)

    async def _run(self, source_id: int, progress: OnProgress | None, *, by_hand: bool, again: bool) -> Report:
        try:
            return await (await self._plan(source_id, by_hand=by_hand, again=again)).run(progress)
        except DBAPIError:
            await self.get(source_id)  # refuses if it was removed meanwhile
            raise

    async def _failed(self, source: Source, error: Exception) -> Report:
        log.error("source %d: the sync failed: %s", source.id, describe(error))
        reason = error if isinstance(error, Refusal) else Refusal("sources.fault", {"error": type(error).__name__})
        gap = Gap("", reason)
        await asyncio.to_thread(self._catalog.finish, source.id, [gap])
        return Report(source, gaps=[gap])

    def _feishu(self) -> FeishuConnector:
        return self._services.get(FeishuConnector)

    def _connector(self, kind: str) -> Connector:
        return self._services.get(Saved) if kind == SAVED else self._addable(kind)

    def _addable(self, kind: str) -> Addable:
        """Built on demand, so that adding a folder loads nothing for the network."""
        if kind == WEB:
            from core.sources.links import Links

            return self._services.get(Links)
        if kind == FEISHU:
            return self._feishu()
        if kind == FOLDER:
            return self._services.get(Folders)
        raise Refusal("sources.not_syncable")  # such as the corpus that `eval retrieval --store` leaves
