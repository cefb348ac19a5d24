"""Documents and chunks as the store gives them back."""

from dataclasses import dataclass
from typing import Any

from core.access import Audience


@dataclass(frozen=True, slots=True)
class StoredDocument:
    id: int
    source_id: int
    key: str
    title: str
    url: str
    version: str
    audience: Audience
    aliases: tuple[str, ...]
    details: dict[str, Any]
    checked_at: float | None
    """When the audience was last verified; None if it needs no verifying."""
    chunk_ids: range = range(0)
    """Changes whenever the title, aliases or text do."""


@dataclass(frozen=True, slots=True)
class Chunk:
    id: int
    document_id: int
    position: int
    section: int
    headings: tuple[str, ...]
    page: int | None
    text: str
    digest: bytes
    """Of the text that is embedded."""


@dataclass(frozen=True, slots=True)
class Change:
    """A document as it stands now; None once deleted."""

    revision: int
    document_id: int
    document: StoredDocument | None
    chunks: list[Chunk]
