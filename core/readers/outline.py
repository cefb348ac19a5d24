"""What every format is read into, and how that becomes a document."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

from core.documents import Document, Section

_CHOSEN_NAME = re.compile(r"[\u3400-\u9fff]{2}|[A-Za-z] [A-Za-z]")
_FILE_NAME = re.compile(
    r"(?i)(https?:\S*|.*\.(png|jpe?g|gif|svg|webp|bmp)(\W.*)?|(image|img|alt|alt text|图片)?[\W\d_]*)"
)
_NO_TITLE = re.compile(
    r"(?i)第.{1,4}[章节条部]|[一二三四五六七八九十]+、|\d{1,2}[.、 ]|目\s*录|前\s*言|(table of )?contents$"
)


@dataclass(frozen=True)
class Heading:
    """One with no text only ends the sections of its level."""

    level: int
    text: str


@dataclass(frozen=True)
class PageStart:
    number: int


Part = Heading | PageStart | str
"""A document in reading order; a string is a finished block of Markdown."""


def caption(alt: str) -> str:
    """What stands for a picture: its description, unless that is only a file name."""
    return "" if _FILE_NAME.fullmatch(alt) else alt


def code_block(code: str, language: str = "") -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
    return "\n".join([fence + language, code.strip("\n").rstrip(), fence]) if code.strip() else ""


def outline(items: Iterable[Part], title: str = "") -> tuple[Section, ...]:
    """Group blocks under their headings. A heading that repeats the title is left out of the path."""
    found: list[Section] = []
    path: list[Heading] = []
    blocks: list[str] = []
    page: int | None = None
    unused = False  # the last heading has had nothing under it

    def close(next_level: int | None) -> None:
        nonlocal unused
        names = tuple(heading.text for heading in path if heading.text not in ("", title))
        if blocks:
            found.append(Section("\n\n".join(blocks), names, page))
            blocks.clear()
            unused = False
        elif unused and next_level is not None and next_level <= path[-1].level and path[-1].text not in ("", title):
            found.append(Section(path[-1].text, names[:-1], page))

    for item in items:
        if isinstance(item, str):
            blocks.append(item)
        elif isinstance(item, PageStart):
            close(None)
            page = item.number
        else:
            close(item.level)
            path[:] = [*(heading for heading in path if heading.level < item.level), item]
            unused = True
    close(0)
    return tuple(found)


def title_of(items: Iterable[Part]) -> str:
    """The first heading, if it is of the first level."""
    first = next((item for item in items if isinstance(item, Heading)), None)
    return first.text if first and first.level == 1 else ""


def document(name: str, items: Iterable[Part], title: str = "") -> Document:
    """A file that its author named in words is known by that name; another by its opening heading."""
    items = [item for item in items if item]
    stem = PurePath(name).stem
    heading = title or title_of(items[:8])
    heading = "" if _NO_TITLE.match(heading) and not title else heading
    title = title or (stem if _CHOSEN_NAME.search(stem) or not heading else heading)
    aliases = tuple(other for other in (stem, heading) if other not in ("", title))
    return Document(name, title, outline(items, title), aliases=aliases)
