"""Syncs local folders as their files change."""

import asyncio
import logging
import os
import time
from contextlib import aclosing
from pathlib import Path

from core.logs import describe
from core.settings import Settings
from core.sources.catalog import Catalog
from core.sources.connector import Source
from core.sources.folder import FOLDER, identity, is_hidden
from core.sources.service import Sources

log = logging.getLogger(__name__)

_LOOK_SECONDS = 1.0
_RETRY_SECONDS = 10.0
_SWEEP_SECONDS = 300.0
"""Network file systems report no changes made elsewhere."""


class Watcher:
    def __init__(self, settings: Settings, catalog: Catalog, sources: Sources) -> None:
        self._data_dir = Path(os.path.realpath(settings.data_dir))
        self._catalog = catalog
        self._sources = sources

    async def run(self) -> None:
        """Also takes up folders that another process adds or removes."""
        watching: dict[int, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                folders = {source.id: source for source in await asyncio.to_thread(self._catalog.all, FOLDER)}
                for source_id in watching.keys() - folders.keys():
                    watching.pop(source_id).cancel()
                for source_id in folders.keys() - watching.keys():
                    watching[source_id] = group.create_task(self._keep_watching(folders[source_id]))
                await asyncio.sleep(_LOOK_SECONDS)

    async def _keep_watching(self, source: Source) -> None:
        last_fault = None
        while True:
            try:
                await self._watch(source)
                last_fault = None
            except Exception as error:  # the folder is gone, or the system has no watches left: poll meanwhile
                if type(error) is not last_fault:
                    log.warning("source %d is not being watched: %s", source.id, describe(error))
                last_fault = type(error)
                await self._sources.sync_each([source], by_hand=False)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _watch(self, source: Source) -> None:
        """Returns when another folder has taken this one's place."""
        from watchfiles import awatch

        root = Path(source.locator)
        is_file = bool(source.details.get("is_file"))
        folder = root.parent if is_file else root

        def matters(_: object, changed: str) -> bool:
            path = Path(changed)
            if not path.is_relative_to(root) or (
                path.is_relative_to(self._data_dir) and root in self._data_dir.parents
            ):
                return False
            return not any(map(is_hidden, path.relative_to(root).parts))

        watched = await asyncio.to_thread(identity, folder)
        swept = None
        events = awatch(
            folder,
            watch_filter=matters,
            recursive=not is_file,
            ignore_permission_denied=True,
            rust_timeout=int(_LOOK_SECONDS * 1000),
            yield_on_timeout=True,
        )
        async with aclosing(events):
            async for changes in events:
                if await asyncio.to_thread(identity, folder) != watched:
                    return
                if changes or swept is None or time.monotonic() - swept > _SWEEP_SECONDS:
                    await self._sources.sync(source.id, by_hand=False)
                    swept = time.monotonic()
