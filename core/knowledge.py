"""The only way from a handler to documents. Nothing comes out of it without proof that the asker may read it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import replace
from enum import Enum, auto
from typing import Protocol

from core.access import OPERATOR, UNKNOWN, Asker, Audience, Reader
from core.budget import Budget
from core.documents import Section
from core.search import Model, Result, Searcher
from core.store.census import Census, Holdings
from core.store.library import Library, StoredDocument

_SOURCES_SHOWN = 3
_MAX_REFUSALS = 30
_MAX_REFUSALS_WHEN_SHORT = 8
_MAX_RECHECKS = 3
_WORTH_A_RECHECK = 0.2
"""Well under the threshold, since pages that the asker may not read lower a hit's confidence there, as its rivals."""

Search = Callable[[Reader, Collection[int] | None], Awaitable[Result]]


class Effort(Enum):
    """How far to go to prove that a document may be read."""

    FREE = auto()
    """Only by grants that were read lately."""
    LAZY = auto()
    """Read its grants, unless the last-known ones rule the reader out."""
    RECHECK = auto()
    """Read them even then, if they are old."""


class Inquiry(Protocol):
    """What one asker may read at one moment. A fault or a refusal from the platform proves nothing."""

    @property
    def reader(self) -> Reader:
        """What has been proven so far."""

    async def hopeful(self, principals: Iterable[str]) -> Reader:
        """A reader to find candidates with, who holds whichever of the principals have not been ruled out."""

    async def admits(self, audience: Audience) -> bool: ...

    async def may_read(self, document: StoredDocument, effort: Effort) -> bool: ...


class Directory(Protocol):
    async def inquire(self, asker: Asker) -> Inquiry: ...

    async def forget(self, chat_id: str) -> None:
        """Drop what is known of a chat and its members, on every replica."""


class Knowledge:
    def __init__(
        self, directory: Directory, searcher: Searcher, library: Library, census: Census, budget: Budget
    ) -> None:
        self._directory = directory
        self._searcher = searcher
        self._library = library
        self._census = census
        self._budget = budget

    async def find(
        self,
        question: str,
        asker: Asker,
        *,
        previous: str = "",
        limit: int = 10,
        only: set[int] | None = None,
        model: Model | None = None,
    ) -> Result:
        """Search what the asker may read. Documents that were not verified play no part in the result."""

        async def search(reader: Reader, among: Collection[int] | None) -> Result:
            scope = only if among is None else set(among) if only is None else only.intersection(among)
            return await asyncio.to_thread(
                self._searcher.search, question, reader, previous=previous, limit=limit, only=scope, model=model
            )

        inquiry, holdings, hopeful = await self._begin(asker)
        if not holdings.remote and not _open_questions(inquiry, hopeful, holdings):
            result = await search(inquiry.reader, None)
            if all(hit.document.checked_at is None for hit in result.hits):
                return result
            holdings = await asyncio.to_thread(self._census.holdings)  # the first Feishu page has just arrived
        verdicts = await self._verify(search, inquiry, hopeful, holdings, limit)
        if holdings.remote:
            await self._recheck(search, inquiry, holdings, verdicts)
        verified = {document_id for document_id, allowed in verdicts.items() if allowed}
        result = await search(inquiry.reader.plus(UNKNOWN), holdings.local | verified)
        cited = {each.id: await self._as_cited(each, inquiry) for each in _documents(result)}
        return replace(result, hits=[replace(hit, document=cited[hit.document.id]) for hit in result.hits])

    async def reader(self, asker: Asker, audience: Audience | None = None) -> Reader:
        """The asker's principals: enough of them to settle one audience, or else all that are in use.

        A Feishu document's stored audience is only the last-known one, so for such a document use `may_show`.
        """
        inquiry, holdings, hopeful = await self._begin(asker)
        each_in_use = (frozenset([principal]) for principal in _open_questions(inquiry, hopeful, holdings))
        for question in each_in_use if audience is None else [audience]:
            await inquiry.admits(question)
        return inquiry.reader

    async def documents(self, asker: Asker, ids: Iterable[int] | None = None) -> list[StoredDocument]:
        """Those the asker may read. Without `ids` no grants are read, so most Feishu documents are left out."""
        inquiry, _, hopeful = await self._begin(asker)
        if ids is None:
            found = await asyncio.to_thread(self._library.documents, None, hopeful)
            return [each for each in found if await inquiry.may_read(each, Effort.FREE)]
        return await self._readable(ids, inquiry, Effort.RECHECK)

    async def sections(self, document_id: int, asker: Asker) -> list[Section]:
        """The whole text; empty if the document is gone or the asker may not read it."""
        inquiry = await self._directory.inquire(asker)
        if not await self._readable([document_id], inquiry, Effort.RECHECK):
            return []
        return await asyncio.to_thread(self._library.sections, document_id, inquiry.reader.plus(UNKNOWN))

    async def may_show(self, document_ids: Iterable[int], asker: Asker) -> bool:
        """Whether every one of them still exists and may be read."""
        ids = set(document_ids)
        return not ids or len(await self.documents(asker, ids)) == len(ids)

    async def sees_anything(self, asker: Asker) -> bool:
        """False only if it is certain that the asker may read nothing."""
        inquiry, holdings, hopeful = await self._begin(asker)
        if inquiry.reader.plus(UNKNOWN).may_read(holdings.principals):
            return True
        return await inquiry.admits(frozenset(_open_questions(inquiry, hopeful, holdings)))

    async def _begin(self, asker: Asker) -> tuple[Inquiry, Holdings, Reader]:
        inquiry = await self._directory.inquire(asker)
        holdings = await asyncio.to_thread(self._census.holdings)
        return inquiry, holdings, await inquiry.hopeful(holdings.principals)

    async def _readable(self, ids: Iterable[int], inquiry: Inquiry, effort: Effort) -> list[StoredDocument]:
        """They are loaded twice, since judging a document can bring a newer copy of it."""
        verdicts = await _judge(inquiry, await asyncio.to_thread(self._library.documents, list(ids), OPERATOR), effort)
        return await asyncio.to_thread(self._library.documents, filter(verdicts.get, verdicts), OPERATOR)

    async def _as_cited(self, document: StoredDocument, inquiry: Inquiry) -> StoredDocument:
        """An embedded table is cited by its page, to those who may read that too."""
        key = document.details.get("part_of")
        if key and (host_id := await asyncio.to_thread(self._census.id_of, document.source_id, key)):
            for host in await self._readable([host_id], inquiry, Effort.LAZY):
                return replace(document, title=host.title, url=host.url)
        return document

    async def _verify(
        self, search: Search, inquiry: Inquiry, hopeful: Reader, holdings: Holdings, limit: int
    ) -> dict[int, bool]:
        """Judge the best candidates, and search again without those that fail. Returns the verdicts by document."""
        spare = self._budget.has_spare()
        wanted = limit if not self._budget.quota else min(limit, _SOURCES_SHOWN) if spare else 1
        patience = _MAX_REFUSALS if spare else _MAX_REFUSALS_WHEN_SHORT
        verdicts: dict[int, bool] = {}
        refused: set[int] = set()
        while True:
            result = await search(hopeful, (holdings.local | holdings.remote) - refused if refused else None)
            waiting = [each for each in _documents(result) if each.id not in verdicts]
            before = len(refused)
            while waiting and (room := wanted - sum(verdicts.values())) > 0 and patience > 0:
                batch, waiting = waiting[:room], waiting[room:]
                verdicts |= await _judge(inquiry, batch, Effort.LAZY)
                refused |= {each.id for each in batch if not verdicts[each.id]}
                patience -= sum(UNKNOWN in each.audience for each in batch if each.id in refused)
            if waiting or len(refused) == before or len(refused) > 4 * _MAX_REFUSALS:
                free = await _judge(inquiry, waiting, Effort.FREE)
                return verdicts | {document_id: True for document_id, allowed in free.items() if allowed}

    async def _recheck(self, search: Search, inquiry: Inquiry, holdings: Holdings, verdicts: dict[int, bool]) -> None:
        """Someone may have been let into a document since its grants were read, so try those that answer best."""
        among = set(holdings.remote)
        for _ in range(_MAX_RECHECKS):
            result = await search(OPERATOR, among)
            if result.confidence < _WORTH_A_RECHECK or verdicts.get((best := result.hits[0].document).id):
                return
            just_failed = best.id in verdicts and UNKNOWN in best.audience
            if not just_failed and await inquiry.may_read(best, Effort.RECHECK):
                verdicts[best.id] = True
                await asyncio.to_thread(self._searcher.catch_up)  # the index still has its old audience
                return
            among.discard(best.id)


def _open_questions(inquiry: Inquiry, hopeful: Reader, holdings: Holdings) -> list[str]:
    """The principals in use that the asker may or may not hold."""
    hoped = holdings.principals.intersection(*hopeful.views) - {UNKNOWN}
    return sorted(hoped - hoped.intersection(*inquiry.reader.views))


def _documents(result: Result) -> list[StoredDocument]:
    return list({hit.document.id: hit.document for hit in result.hits}.values())


async def _judge(inquiry: Inquiry, documents: list[StoredDocument], effort: Effort) -> dict[int, bool]:
    verdicts = await asyncio.gather(*(inquiry.may_read(each, effort) for each in documents))
    return {each.id: allowed for each, allowed in zip(documents, verdicts, strict=True)}
