"""Mends the layout library's reading order on pages of two columns.

Beside a table or figure it can run lines of both columns into one block, or take the top of both before the rest.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from liteparse.types import AnnotationRect, LayoutBlock, ParsedPage, TextItem

from core.readers.layout import Box, in_columns, join_lines

_COLUMN_LINES = 5


def box(block: LayoutBlock) -> Box:
    assert block.bbox
    return Box(block.bbox.x, block.bbox.y, block.bbox.width, block.bbox.height)


def lines(indices: list[int], items: list[TextItem]) -> list[list[int]]:
    """Text items, given and returned by index, line by line."""
    found: list[list[int]] = []
    for at in sorted(indices, key=lambda at: items[at].y):
        first = items[found[-1][0]] if found else None
        if first and items[at].y - first.y < 0.7 * max(first.height, items[at].height):
            found[-1].append(at)
        else:
            found.append([at])
    return [sorted(line, key=lambda at: items[at].x) for line in found]


def _paragraph(run: list[list[int]], items: list[TextItem]) -> LayoutBlock:
    indices = [at for line in run for at in line]
    left, top = min(items[at].x for at in indices), min(items[at].y for at in indices)
    right = max(items[at].x + items[at].width for at in indices)
    bottom = max(items[at].y + items[at].height for at in indices)
    text = reduce(join_lines, (" ".join(items[at].text.strip() for at in line) for line in run))
    area = AnnotationRect(left, top, right - left, bottom - top)
    return LayoutBlock("paragraph", text, bbox=area, text_item_indices=indices)


def _paragraphs(indices: list[int], items: list[TextItem]) -> Iterator[LayoutBlock]:
    run: list[list[int]] = []
    for line in lines(indices, items):
        if run and items[line[0]].y - items[run[-1][0]].y > 2 * items[line[0]].height:
            yield _paragraph(run, items)
            run = []
        run.append(line)
    yield _paragraph(run, items)


def _without(table: LayoutBlock, strays: list[int], items: list[TextItem]) -> LayoutBlock:
    """A table without the rows that it took from the other column."""
    rows = [row for row in table.rows or () if any(set(cell.text_item_indices).difference(strays) for cell in row)]
    own = [at for at in table.text_item_indices if at not in strays]
    return replace(table, rows=rows, bbox=_paragraph([own], items).bbox)


class _Gutter:
    def __init__(self, items: list[TextItem]) -> None:
        self._items = items
        prose = [item for item in items if len(item.text) > 15] or items
        left, right = min(item.x for item in prose), max(item.x + item.width for item in prose)
        self._middle, self._width = (left + right) / 2, right - left

    def fills_a_column(self, at: int) -> bool:
        return 0.4 < self._items[at].width / (self._width or 1) < 0.5

    def sides(self, indices: list[int]) -> tuple[list[int], list[int]]:
        left = [at for at in indices if self._items[at].x + self._items[at].width < self._middle]
        return left, [at for at in indices if self._items[at].x > self._middle]

    def is_there(self) -> bool:
        full = list(filter(self.fills_a_column, range(len(self._items))))
        return min(map(len, self.sides(full))) >= _COLUMN_LINES

    def divides(self, block: LayoutBlock) -> bool:
        left, right = self.sides(block.text_item_indices)
        return bool(left and right) and len(left) + len(right) == len(block.text_item_indices)


def blocks_in_order(page: ParsedPage) -> list[LayoutBlock]:
    blocks = [block for block in page.blocks or () if block.bbox and block.kind not in ("rule", "figure")]
    if not page.text_items or not (gutter := _Gutter(page.text_items)).is_there():
        return in_columns(blocks, box)
    if not any(gutter.divides(block) for block in blocks if block.kind != "table"):
        return in_columns(blocks, box)
    mended: list[LayoutBlock] = []
    for block in blocks:
        indices = block.text_item_indices
        if gutter.divides(block) and (block.kind != "table" or any(map(gutter.fills_a_column, indices))):
            mended += [paragraph for side in gutter.sides(indices) for paragraph in _paragraphs(side, page.text_items)]
        elif gutter.divides(block) and 10 * len(strays := min(gutter.sides(indices), key=len)) < len(indices):
            mended += [_without(block, strays, page.text_items), *_paragraphs(strays, page.text_items)]
        else:
            mended.append(block)
    return in_columns(sorted(mended, key=lambda block: box(block).top), box)
