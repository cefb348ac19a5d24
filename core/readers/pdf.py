"""PDF files, page by page, in reading order and under their headings."""

import re
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from liteparse import LiteParse, ParseError
from liteparse.types import LayoutBlock, ParsedPage

from core.documents import Document
from core.errors import Refusal
from core.readers.formats import MAX_OCR_PAGES, MAX_PAGES, has_ocr
from core.readers.layout import WIDE, join_lines
from core.readers.markup import strip_inline
from core.readers.outline import Heading, PageStart, Part, code_block, document
from core.readers.pdf_columns import blocks_in_order, box, lines
from core.readers.pdf_headings import Line, Numbering, is_plausible
from core.readers.tables import is_data, pipe_table

_BATCH_PAGES = 100
_PAGES_PER_CAP = 1000
_WRAP_GAP = re.compile(f"(?<=[{WIDE}]) +(?=[{WIDE}])")
_STYLE = re.compile(r"(?<!\\)\*+|~~|\\(?=[*#`>.-])")
_UNMAPPED = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_OPEN_END = re.compile(r"[a-z,，、\u3400-\u9fff-]$")
_OPEN_START = re.compile(r"(?!第.{1,5}[条章节]|[一二三四五六七八九十]+、|[图表] ?\d)[a-z\u3400-\u9fff]")
_TICKS = str.maketrans("\uf052\uf0fe\uf0a3\uf0a8", "☑☑☐☐")


@dataclass(frozen=True)
class _Guess:
    """What only the library takes for a heading."""

    heading: Heading


def _clean(text: str) -> str:
    return _WRAP_GAP.sub("", _UNMAPPED.sub("", _STYLE.sub("", strip_inline(text)).translate(_TICKS))).strip()


class _Reader:
    def __init__(self) -> None:
        self.parts: list[Part | _Guess] = []
        self.numbering = Numbering()
        self._header: list[str] = []
        self._open = False  # the last paragraph stops in mid-sentence

    def page(self, page: ParsedPage) -> None:
        self._open = False
        blocks = blocks_in_order(page)
        height = statistics.median([item.height for item in page.text_items] or [0])
        for at, block in enumerate(blocks):
            if at and box(block).top - box(blocks[at - 1]).top - box(blocks[at - 1]).height > 1.5 * height:
                self._open = False
            if block.kind == "table":
                self._table(block, continues=at < 2)
            elif block.lines:
                self._add(code_block("\n".join(block.lines)))
            else:
                in_list = any(
                    other.kind == "list_item" for other in blocks[max(0, at - 1) : at] + blocks[at + 1 : at + 2]
                )
                self._text(block, page, height, in_list)

    def _add(self, part: Part | _Guess) -> None:
        self.parts.append(part)
        self._open = False

    def _table(self, block: LayoutBlock, continues: bool) -> None:
        rows = [[_clean(cell.text) for cell in row] for row in [block.header or [], *(block.rows or ())] if row]
        if not rows:
            return
        if continues and len(self._header) == len(rows[0]) and any(is_data(rows[0], row) for row in rows):
            rows.insert(0, self._header)
        self._header = rows[0]
        self._add(pipe_table(rows))

    def _text(self, block: LayoutBlock, page: ParsedPage, height: float, in_list: bool) -> None:
        marker = (block.marker or "-") if block.ordered else "-"
        text = _clean(f"{marker} {block.text}" if block.kind == "list_item" else block.text or "")
        rows, whole = lines(block.text_item_indices, page.text_items), text
        for items in ([page.text_items[at] for at in row] for row in rows):
            words = " ".join(" ".join(item.text for item in items).split())
            stands_out = (len(rows) == 1 and not in_list) or block.kind == "heading" or items[-1].height > 1.15 * height
            is_full = len(rows) > 1 and items[-1].x + items[-1].width > box(block).right - 2 * height
            if level := self.numbering.level(Line(words, stands_out, is_full)):
                pattern = r"\s*".join(map(re.escape, words.replace(" ", "")))
                if found := re.search(pattern, text):
                    self._paragraph(text[: found.start()].strip())
                    self.parts += [Heading(1, "")] if self.numbering.missed_parent else []
                    self._add(Heading(level, _clean(words)))
                    text = text[found.end() :].strip()
        if (
            block.kind == "heading"
            and text == whole
            and is_plausible(text)
            and len(rows) <= (3 if block.level == 1 else 1)
        ):
            self._add(_Guess(Heading(block.level or 1, text)))
        else:
            self._paragraph(text)

    def _paragraph(self, text: str) -> None:
        if not re.search(r"\w", text):
            return
        if self._open and _OPEN_START.match(text):
            text = join_lines(str(self.parts.pop()), text)
        self.parts.append(text)
        self._open = len(text) > 40 and bool(_OPEN_END.search(text))

    def settled(self) -> Iterator[Part]:
        """Where headings are numbered, the other guesses are captions and the like, but for the title."""
        trusted = self.numbering.count < 3
        for at, part in enumerate(self.parts):
            if not isinstance(part, _Guess):
                yield part
            else:
                yield part.heading if trusted or (at < 8 and part.heading.level == 1) else part.heading.text


def _is_garbled(page: ParsedPage) -> bool:
    """The library's own flag is raised by a single formula, so its count of usable text is what tells."""
    letters = "".join(page.text.split())
    stats = page.complexity
    unusable = bool(stats and stats.is_garbled and 3 * stats.text_length < len(letters))
    return unusable or 3 * len(_UNMAPPED.findall(letters)) > len(letters)


def _is_scan(page: ParsedPage) -> bool:
    """A scan may bear a stamp or page number as text."""
    letters = len("".join(page.text.split()))
    if letters > 40 or not (stats := page.complexity):
        return False
    return stats.full_page_image or stats.image_coverage > (0.5 if letters else 0.05) or "vector-text" in stats.reasons


def _pages(data: bytes) -> Iterator[ParsedPage]:
    parser = LiteParse(
        ocr_enabled=False,
        quiet=True,
        extract_blocks=True,
        extract_links=False,
        include_complexity=True,
        max_pages=MAX_PAGES,
    )
    try:
        for batch in parser.parse_batches(data, _BATCH_PAGES):
            if batch.total_pages > MAX_PAGES:
                raise Refusal("readers.too_many_pages", {"pages": batch.total_pages, "limit": MAX_PAGES})
            yield from batch.result.pages
    except ParseError as error:
        if "password" in str(error).lower():
            raise Refusal("readers.encrypted") from None
        raise Refusal("readers.corrupt", {"cause": str(error)[:100]}) from None


def _recognised(data: bytes, numbers: list[int], restart_clock: Callable[[], None]) -> dict[int, list[str]]:
    from core.readers.ocr import paragraphs

    parser = LiteParse(ocr_enabled=False, quiet=True, dpi=150, max_pages=MAX_PAGES)
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "scan.pdf")).write_bytes(data)
        for number in numbers:
            restart_clock()
            found[number] = paragraphs(parser.screenshot(path, page_numbers=[number])[0].image_bytes)
    return found


def read_pdf(name: str, data: bytes, restart_clock: Callable[[], None]) -> Document:
    reader = _Reader()
    unread: list[int] = []
    garbled = False
    for page in _pages(data[data.index(b"%PDF-") :]):
        if page.page_num % _PAGES_PER_CAP == 0:
            restart_clock()
        reader.parts.append(PageStart(page.page_num))
        if _is_garbled(page):
            garbled = True
            unread.append(page.page_num)
        else:
            unread += [page.page_num] if _is_scan(page) else []
            reader.page(page)
    scans = _recognised(data, unread, restart_clock) if unread and has_ocr() and len(unread) <= MAX_OCR_PAGES else {}
    parts = [
        p
        for part in reader.settled()
        for p in [part, *(scans.get(part.number, ()) if isinstance(part, PageStart) else ())]
    ]
    read = document(name, parts)
    if scans or not unread:
        return read
    if not read.sections:
        cause = "too_many_scans" if has_ocr() else "unmapped_fonts" if garbled else "needs_ocr"
        raise Refusal(f"readers.{cause}", {"limit": MAX_OCR_PAGES})
    values = {"count": len(unread), "first": unread[0], "limit": MAX_OCR_PAGES}
    return replace(
        read, details={"omitted": ["readers.scans_left_out" if has_ocr() else "readers.pages_need_ocr", values]}
    )
