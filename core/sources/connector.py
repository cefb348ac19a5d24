"""What the sync engine asks of each kind of source.

A sync lists the whole source, brings unchanged documents' titles, links and audiences up to date, fetches what is new
or changed, and deletes what a complete listing no longer holds. Each document is stored as it arrives, so a sync that
was cut short goes on where it stopped.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from core.access import Asker, Audience
from core.documents import Document
from core.errors import Refusal
from core.store.records import StoredDocument

SPACE = "space"
"""In a declared audience: the members of the source's own wiki space, which `locate` turns into `space:ID`."""


class Denied(Refusal):
    """The document may not be read now. Its stored copy goes, and every sync asks again."""


class Unavailable(Refusal):
    """A passing fault. The stored copy stays, the sync counts as partial, and the next one tries again."""


class Postponed(Unavailable):
    """No more can be fetched for now, as when the API budget is spent. The sync stops and keeps what it has."""


@dataclass(frozen=True)
class Source:
    kind: str
    locator: str
    """The one spelling of its path or address: adding it again changes this source and makes no second one."""
    title: str
    audience: Audience | None = None
    """What an admin declared, if anything."""
    suppliers: tuple[str, ...] = ()
    """The users who gave the bot its link."""
    details: dict[str, Any] = field(default_factory=dict)
    """JSON that only its connector understands."""
    id: int = 0
    personal: bool = False
    """People saved it for themselves and no admin added it, so admins in chat are not shown it."""


@dataclass(frozen=True)
class Entry:
    """A listed document. Its content is fetched only when `version` differs from the stored one."""

    key: str
    title: str
    version: str
    url: str = ""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Skipped:
    """Something that is not indexed, and why. In a listing it also removes the stored copy of that key."""

    key: str
    title: str
    reason: Refusal
    url: str = ""


@dataclass(frozen=True)
class Gap:
    """A branch that could not be listed. The rest is synced, and nothing is deleted."""

    title: str
    reason: Refusal
    under: str = ""
    """If the branch's keys all start with this, deletions elsewhere go ahead."""


@dataclass(frozen=True)
class Notes:
    """Replaces the source's `details`, for a connector that has something to remember until the next sync."""

    details: dict[str, Any]


Listed = Entry | Skipped | Gap | Notes


@dataclass(frozen=True)
class Revision:
    """What changes about a stored document whose content has not. None leaves a field as it is."""

    audience: Audience | None = None
    title: str | None = None
    url: str | None = None
    details: dict[str, Any] | None = None
    checked_at: float | None = None


@dataclass(frozen=True)
class Sample:
    """One document of a preview. Both texts are catalogue entries with their values."""

    title: str
    readers: Refusal
    obstacle: Refusal | None = None
    """Why others will not be able to read it."""


@dataclass(frozen=True)
class Preview:
    pages: int
    calls: int = 0
    """The API calls that a first sync will cost."""
    calls_left: int | None = None
    samples: tuple[Sample, ...] = ()
    at_least: bool = False
    """The count stopped early."""
    has_space: bool = False
    """`SPACE` can be declared as its audience."""


class Connector(Protocol):
    concurrency: int
    """How many `fetch` calls may run at once."""

    def entries(self, source: Source, known: Mapping[str, StoredDocument], *, by_hand: bool) -> AsyncIterator[Listed]:
        """List the source; `known` is what the store holds of it. Raising a `Refusal` counts as a `Gap`.

        `by_hand` is true when a person asked for this sync.
        """

    async def fetch(self, source: Source, entry: Entry, known: StoredDocument | None) -> Sequence[Document | Skipped]:
        """The entry's document, with its audience, under the entry's key; the engine stamps the entry's version on it.

        Items under other keys are its parts, such as embedded sheets: they are replaced and deleted along with it.
        A plain `Refusal` removes the stored copy and stands until the version changes or someone syncs by hand.
        """

    def revise(self, source: Source, entry: Entry, stored: StoredDocument) -> Revision:
        """Called for an unchanged entry's document and each of its parts, also after the declared audience changed.

        For a document that a sync could not list or fetch, the entry is made from what is stored.
        """


class Addable(Connector, Protocol):
    """A kind of source that is added by its path or link."""

    def claims(self, locator: str) -> bool:
        """Whether a path or address is of this kind, judged by its spelling alone."""

    async def locate(self, locator: str, audience: Audience | None) -> Source:
        """Check that it can be read, and name it. Raises `Refusal`."""

    async def preview(self, source: Source) -> Preview: ...


class FeishuConnector(Addable, Protocol):
    """Wiki spaces, Drive folders and document links. `bot` provides it."""

    async def preview(self, source: Source, asker: Asker | None = None) -> Preview:
        """Samples are named only if the asker may read them."""

    async def admits(self, source: Source, asker: Asker) -> bool:
        """Whether Feishu lets this person, or their whole group, read the source itself."""
