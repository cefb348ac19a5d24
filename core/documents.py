"""A document on its way from a source into the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from core.access import Audience


@dataclass(frozen=True)
class Section:
    """The Markdown under one heading, on one page. Tables are pipe tables whose first row is the header."""

    text: str
    headings: tuple[str, ...] = ()
    page: int | None = None


def section_rows(sections: Iterable[Section]) -> list[list[Any]]:
    """Sections as JSON, which `sections_from` reads."""
    return [[section.text, section.headings, section.page] for section in sections]


def sections_from(rows: Iterable[Sequence[Any]]) -> tuple[Section, ...]:
    return tuple(Section(text, tuple(headings), page) for text, headings, page in rows)


@dataclass(frozen=True)
class Document:
    key: str
    """Names the document within its source, such as a relative path or a token."""
    title: str
    sections: tuple[Section, ...]
    audience: Audience = frozenset()
    url: str = ""
    """Where a citation leads; empty for a local file."""
    version: str = ""
    """Changes whenever the content does."""
    aliases: tuple[str, ...] = ()
    """Other names and tags, searched as the title is."""
    details: dict[str, Any] = field(default_factory=dict)
    """JSON that only the document's source understands."""
