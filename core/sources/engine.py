"""One sync of one source, of any kind."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from core.documents import Document
from core.errors import Refusal
from core.logs import describe
from core.sources.catalog import Catalog, Skip
from core.sources.connector import Connector, Denied, Entry, Gap, Notes, Postponed, Skipped, Source, Unavailable
from core.store.library import Library, StoredDocument

log = logging.getLogger(__name__)

OnProgress = Callable[[int, int], None]

# Fetched documents share a transaction until one of these is passed.
_BATCH_CHARS = 1_000_000
_BATCH_SECONDS = 1.0


@dataclass
class Report:
    """What a sync did, counted in documents."""

    source: Source
    added: int = 0
    updated: int = 0
    deleted: int = 0
    unchanged: int = 0
    waiting: int = 0
    """Listed, but left for a later sync."""
    skipped: list[Skipped] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return not self.gaps and not self.waiting


@dataclass
class _Batch:
    documents: list[Document] = field(default_factory=list)
    deleted: list[int] = field(default_factory=list)
    skips: dict[str, Skip | None] = field(default_factory=dict)
    chars: int = 0
    opened: float = field(default_factory=time.monotonic)

    @property
    def is_due(self) -> bool:
        return self.chars > _BATCH_CHARS or time.monotonic() - self.opened > _BATCH_SECONDS


class Sync:
    """The caller holds the source's lock. `again` fetches unchanged entries too."""

    def __init__(
        self, catalog: Catalog, library: Library, connector: Connector, source: Source, *, by_hand: bool, again: bool
    ) -> None:
        self._catalog = catalog
        self._library = library
        self._connector = connector
        self._source = source
        self._by_hand = by_hand
        self._again = again
        self._report = Report(source)
        self._known: dict[str, StoredDocument] = {}
        self._families: defaultdict[str, list[StoredDocument]] = defaultdict(list)
        self._skips: dict[str, Skip] = {}
        self._batch = _Batch()
        self._writing = asyncio.Lock()
        self._postponed = False

    async def run(self, progress: OnProgress | None = None) -> Report:
        await asyncio.to_thread(self._load)
        listed = await self._list()
        due = await asyncio.to_thread(self._compare, listed)
        try:
            await self._fetch_all(due, progress or (lambda done, total: None))
        finally:
            await self._flush()
        self._report.skipped = [item for _, skip in sorted(self._skips.items()) for item in skip.skipped]
        await asyncio.to_thread(self._catalog.finish, self._source.id, self._report.gaps)
        return self._report

    def revise_all(self) -> None:
        """Apply the source's audience to what is stored, without listing anything. Blocks."""
        self._load()
        for key in self._families:
            self._revise(key, None)

    def _load(self) -> None:
        self._known = self._library.listing(self._source.id)
        self._skips = self._catalog.skips(self._source.id)
        for stored in self._known.values():
            self._families[stored.details.get("part_of", stored.key)].append(stored)

    async def _list(self) -> dict[str, Entry | Skipped]:
        listed: dict[str, Entry | Skipped] = {}
        try:
            async for item in self._connector.entries(self._source, self._known, by_hand=self._by_hand):
                if isinstance(item, Gap):
                    self._report.gaps.append(item)
                elif isinstance(item, Notes):
                    await asyncio.to_thread(self._catalog.keep_details, self._source.id, item.details)
                    self._source = replace(self._source, details=item.details)
                else:
                    listed.setdefault(item.key, item)
        except Refusal as refusal:
            self._report.gaps.append(Gap("", refusal))
        return listed

    def _compare(self, listed: dict[str, Entry | Skipped]) -> list[Entry]:
        """Apply all that needs no content, and return the entries to fetch."""
        unlisted = tuple({gap.under for gap in self._report.gaps})
        for key in (self._families.keys() | self._skips.keys()) - listed.keys():
            if key.startswith(unlisted):
                self._revise(key, None)
            else:
                self._replace(key, [])
        due = []
        for key, item in listed.items():
            if isinstance(item, Skipped):
                self._replace(key, [item])
            elif self._is_current(item):
                moved = self._revise(key, item)
                self._report.updated += moved
                self._report.unchanged += len(self._families.get(key, ())) - moved
            elif not self._stays_refused(item):
                self._revise(key, item)  # its audience must hold even if the fetch never happens
                due.append(item)
        self._write(self._take_batch())
        return due

    def _is_current(self, entry: Entry) -> bool:
        stored = self._known.get(entry.key)
        skip = self._skips.get(entry.key)
        unsettled = skip is not None and skip.version is None
        return stored is not None and stored.version == entry.version and not unsettled and not self._again

    def _stays_refused(self, entry: Entry) -> bool:
        skip = self._skips.get(entry.key)
        return skip is not None and skip.version == entry.version and not self._by_hand and entry.key not in self._known

    def _revise(self, key: str, entry: Entry | None) -> int:
        """Returns how many documents got another audience, title or link."""
        changed = 0
        for stored in self._families.get(key, ()):
            main = self._known.get(key, stored)
            listed = entry or Entry(key, main.title, main.version, main.url, main.details)
            revision = vars(self._connector.revise(self._source, listed, stored))
            values = {name: new for name, new in revision.items() if new is not None and new != getattr(stored, name)}
            if "details" in values and stored.key != key:
                values["details"] = values["details"] | {"part_of": key}
            if values:
                self._library.update(stored.id, **values)
                self._known[stored.key] = replace(stored, **values)
                changed += not values.keys().isdisjoint(("audience", "title", "url"))
        return changed

    async def _fetch_all(self, due: Sequence[Entry], progress: OnProgress) -> None:
        self._report.waiting = len(due)
        queue = iter(due)

        async def work() -> None:
            while not self._postponed and (entry := next(queue, None)):
                await self._fetch(entry)
                progress(len(due) - self._report.waiting, len(due))
                if self._batch.is_due:
                    await self._flush()

        workers = [asyncio.create_task(work()) for _ in range(self._connector.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)

    async def _fetch(self, entry: Entry) -> None:
        try:
            items = await self._connector.fetch(self._source, entry, self._known.get(entry.key))
        except Postponed as refusal:
            if not self._postponed:
                self._report.gaps.append(Gap("", refusal))
            self._postponed = True
        except Unavailable as refusal:
            self._put_off(entry, refusal)
        except Refusal as refusal:
            self._settle(entry, [Skipped(entry.key, entry.title, refusal, entry.url)])
        except Exception as error:  # one odd document must not hold up the rest
            log.error("source %d: a document could not be fetched: %s", self._source.id, describe(error))
            self._put_off(entry, Refusal("sources.fault", {"error": type(error).__name__}))
        else:
            self._settle(entry, items)

    def _put_off(self, entry: Entry, reason: Refusal) -> None:
        self._note(entry.key, Skip((Skipped(entry.key, entry.title, reason, entry.url),)))

    def _settle(self, entry: Entry, items: Sequence[Document | Skipped]) -> None:
        self._report.waiting -= 1
        may_pass = any(isinstance(item, Skipped) and isinstance(item.reason, Denied | Unavailable) for item in items)
        self._replace(entry.key, list(_stamped(entry, items)), None if may_pass else entry.version)

    def _replace(self, key: str, items: Sequence[Document | Skipped], version: str | None = None) -> None:
        """Make these items all that is stored for an entry."""
        documents = [item for item in items if isinstance(item, Document)]
        skipped = tuple(item for item in items if isinstance(item, Skipped))
        kept = {document.key for document in documents}
        kept |= {item.key for item in skipped if isinstance(item.reason, Unavailable)}
        gone = [stored.id for stored in self._families.get(key, ()) if stored.key not in kept]
        replaced = sum(document.key in self._known for document in documents)
        self._report.added += len(documents) - replaced
        self._report.updated += replaced
        self._report.deleted += len(gone)
        self._batch.deleted += gone
        self._batch.documents += documents
        self._batch.chars += sum(len(section.text) + 200 for document in documents for section in document.sections)
        self._note(key, Skip(skipped, version) if skipped else None)

    def _note(self, key: str, skip: Skip | None) -> None:
        old = self._skips.pop(key, None)
        if (old and old.stored()) != (skip and skip.stored()):
            self._batch.skips[key] = skip
        if skip:
            self._skips[key] = skip

    def _take_batch(self) -> _Batch:
        batch, self._batch = self._batch, _Batch()
        return batch

    async def _flush(self) -> None:
        batch = self._take_batch()
        await asyncio.shield(self._write_in_turn(batch))

    async def _write_in_turn(self, batch: _Batch) -> None:
        async with self._writing:
            await asyncio.to_thread(self._write, batch)

    def _write(self, batch: _Batch) -> None:
        if batch.deleted:
            self._library.delete(batch.deleted)
        # Until its documents are stored a skip has no version, so that a sync cut short here fetches them again.
        if unsettled := {key: Skip(skip.skipped) for key, skip in batch.skips.items() if skip}:
            self._catalog.set_skips(self._source.id, unsettled)
        # Only Feishu's audiences need verifying; 0 says that they never were.
        unchecked = 0.0 if self._source.kind == "feishu" else None
        for checked_at, group in groupby(batch.documents, lambda d: d.details.get("checked_at", unchecked)):
            self._library.put_many(self._source.id, group, checked_at=checked_at)
        if batch.skips:
            self._catalog.set_skips(self._source.id, batch.skips)


def _stamped(entry: Entry, items: Iterable[Document | Skipped]) -> Iterator[Document | Skipped]:
    """The entry's own document comes last, so that once its version is stored its parts are too."""
    for item in sorted(items, key=lambda item: item.key == entry.key):
        if isinstance(item, Skipped):
            yield item
        elif item.key == entry.key:
            yield replace(item, version=entry.version)
        else:
            yield replace(item, details=item.details | {"part_of": entry.key})
