"""What the sync engine asks of Feishu: where a link leads, which documents are there, and which have changed."""

import math
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import asdict, replace

from bot.feishu.client import Feishu
from bot.feishu.documents.content import CALLS, Content, edit_time
from bot.feishu.documents.faults import reasons
from bot.feishu.documents.links import Link
from bot.feishu.documents.listing import Listings
from bot.feishu.documents.locating import identify
from bot.feishu.documents.metadata import PER_CALL, Metadata, describe
from bot.feishu.documents.preview import who_may_read
from bot.feishu.documents.tree import Branch, Page
from bot.feishu.evidence import Evidence
from bot.feishu.grants import Grants, Target
from bot.feishu.standing import Standings
from core import readers
from core.access import UNKNOWN, Asker, Audience
from core.budget import Budget
from core.documents import Document
from core.errors import Refusal
from core.settings import Settings
from core.sources.connector import (
    SPACE,
    Entry,
    Gap,
    Listed,
    Postponed,
    Preview,
    Revision,
    Sample,
    Skipped,
    Source,
    Unavailable,
)
from core.store.library import StoredDocument

_PREVIEW_CALLS = 60
_SAMPLES = 5
_HIDDEN_TITLE = "🔒"


class FeishuDocuments:
    kind = "feishu"
    concurrency = 4

    def __init__(
        self,
        settings: Settings,
        feishu: Feishu,
        listings: Listings,
        content: Content,
        standings: Standings,
        budget: Budget,
    ) -> None:
        self._connected = bool(settings.feishu.app_id)
        self._feishu = feishu
        self._listings = listings
        self._content = content
        self._standings = standings
        self._budget = budget

    def claims(self, locator: str) -> bool:
        return Link.parse(locator) is not None

    async def locate(self, locator: str, audience: Audience | None) -> Source:
        if (link := Link.parse(locator)) is None:
            raise Refusal("feishu.not_a_link")
        self._need_credentials()
        title, details = await identify(self._feishu, link)
        if audience and SPACE in audience:
            if not details["space"]:
                raise Refusal("feishu.no_space")
            audience = audience - {SPACE} | {f"space:{details['space']}"}
        return Source(self.kind, link.url, title or link.url, audience, details=details)

    async def admits(self, source: Source, asker: Asker) -> bool:
        """Whether there is proof that the asker may open the source's own link."""
        if "target" in source.details:
            return await self._admits(Target.of(source.details), source, asker, self._standings.evidence())
        standing = await self._standings.of(asker, self._standings.evidence())
        return await standing.admits(frozenset([f"space:{source.details['space']}"]))

    async def preview(self, source: Source, asker: Asker | None = None) -> Preview:
        """Samples are named to the operator, and otherwise only to an asker who may read them."""
        found = await self._listings.walk(source, _PREVIEW_CALLS)
        pages = [page for page in found.pages.values() if not _unsupported(page)]
        if found.failed and not found.pages:
            raise next(iter(found.failed.values()))
        chosen = [pages[at * len(pages) // min(_SAMPLES, len(pages))] for at in range(min(_SAMPLES, len(pages)))]
        described = await describe(self._feishu, {page.token: page.type for page in chosen})
        evidence = self._standings.evidence()
        samples = [await self._sample(page, described[page.token], source, asker, evidence) for page in chosen]
        calls = found.calls + math.ceil(len(pages) / PER_CALL) + sum(CALLS[page.type] for page in pages)
        left = self._budget.remaining("sync")
        return Preview(len(pages), calls, left, tuple(samples), bool(found.pending), bool(source.details["space"]))

    async def entries(
        self, source: Source, known: Mapping[str, StoredDocument], *, by_hand: bool
    ) -> AsyncIterator[Listed]:
        self._need_credentials()
        listing, gaps = await self._listings.current(source, by_hand)
        for gap in gaps:
            yield gap
        for branch in listing.closed:
            yield Skipped(
                f"{branch.token}/", branch.title, Refusal("feishu.branch_closed"), _branch_url(source, branch)
            )
        types = {page.token: page.type for page in listing.pages.values() if not _unsupported(page)}
        types |= {token: kind for each in known.values() for token, kind, _ in each.details.get("embeds", ())}
        if not self._budget.affords("sync", math.ceil(len(types) / PER_CALL)):
            raise Postponed("feishu.over_budget")
        described = await describe(self._feishu, types)
        for page in listing.pages.values():
            about = _unsupported(page) or described[page.token]
            if isinstance(about, Metadata):
                yield _entry(source, page, about, known.get(page.token), described)
            elif isinstance(about, Unavailable):
                yield Gap(page.title, about)
            elif about.key != "feishu.gone":
                yield Skipped(page.token, page.title, about, _url(source, page))

    async def fetch(self, source: Source, entry: Entry, known: StoredDocument | None) -> Sequence[Document | Skipped]:
        return await self._content.fetch(entry)

    def revise(self, source: Source, entry: Entry, stored: StoredDocument) -> Revision:
        """A new owner, place, supplier or declared audience may let more people in, so the grants count as unread."""
        details = stored.details | {name: entry.details[name] for name in ("target", "parent")} | _terms(source)
        if stored.key != entry.key:
            details["target"] = asdict(replace(Target.of(stored.details), host=Target.of(entry.details)))
        audience = stored.audience | {UNKNOWN} if details != stored.details else None
        title, url = (entry.title, entry.url) if stored.key == entry.key else (None, None)
        return Revision(audience, title, url, details)

    async def _sample(
        self, page: Page, about: Metadata | Refusal, source: Source, asker: Asker | None, evidence: Evidence
    ) -> Sample:
        target = _target(page, about.owner if isinstance(about, Metadata) else "")
        named = await self._admits(target, source, asker, evidence) if asker else not source.suppliers
        title = page.title if named else _HIDDEN_TITLE
        if isinstance(about, Refusal):
            return Sample(title, Refusal("feishu.readers_nobody"), about)
        with reasons():
            own_id = (await self._feishu.identity()).open_id
        return Sample(title, *await who_may_read(target, source, evidence, own_id))

    async def _admits(self, target: Target, source: Source, asker: Asker, evidence: Evidence) -> bool:
        return (await Grants(target, source, evidence).judge(await self._standings.of(asker, evidence))).allowed

    def _need_credentials(self) -> None:
        if not self._connected:
            raise Unavailable("feishu.no_credentials")


def _unsupported(page: Page) -> Refusal | None:
    if page.type not in CALLS:
        return Refusal("feishu.unsupported", {"type": page.type})
    try:
        if page.type == "file":
            readers.check(page.title)
    except Refusal as reason:
        return reason
    return None


def _terms(source: Source) -> dict[str, list[str]]:
    return {"terms": sorted([*(source.audience or ()), *source.suppliers])}


def _target(page: Page, owner: str) -> Target:
    return Target(page.token, page.type, page.node, owner, page.shortcut, folders="" if page.node else page.parent)


def _url(source: Source, page: Page) -> str:
    return Link(source.details["host"], *_target(page, "").address[::-1]).url


def _branch_url(source: Source, branch: Branch) -> str:
    return Link(source.details["host"], "wiki" if branch.space else "folder", branch.token).url


def _entry(
    source: Source,
    page: Page,
    about: Metadata,
    stored: StoredDocument | None,
    described: Mapping[str, Metadata | Refusal],
) -> Entry:
    """Editing an embedded table need not move its page's edit time, so such an edit goes into the version too."""
    version = about.edited
    if stored and stored.version.partition("+")[0] == version:
        embeds = stored.details.get("embeds", ())
        now = [edit_time(described[token]) for token, _, _ in embeds]
        version = stored.version if now == [edited for _, _, edited in embeds] else "+".join([version, *now])
    details = {"target": asdict(_target(page, about.owner)), "parent": page.parent, "edited": about.edited} | _terms(
        source
    )
    url = _url(source, page) if page.node or not about.url else about.url
    return Entry(page.token, about.title or page.title or url, version, url, details)
