"""Grids of cells as pipe tables, each row under its own header.

People put titles, notes and several tables into one grid, so headers are found rather than assumed.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, zip_longest

from core.documents import Section
from core.readers.outline import Heading, Part, outline

Row = list[str]

_TITLE_LEVEL = 20
_LOOK_AHEAD = 12
_NUMBER = re.compile(r"[-+(¥￥$€£]{0,2}\s?\d[\d\s,.'’:/-]*+(?:[eE][-+]?\d+)?\s?[%)元万亿天€]{0,2}")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/.]\d\d?){0,2}|\d\d?")
_PLACEHOLDER = re.compile(r"(?i)[-—–/?]+|n/?a|tbd|none|null|free|无|暂无|待定|面议|免费|不限|未知|合计|小计|总计|total")
_COLUMN_NAME = re.compile(
    r"(?i).{0,4}(?:姓名|名称|部门|岗位|职位|职务|序号|编号|工号|电话|分机|邮箱|地址|日期|时间|金额|价格|单价|数量"
    r"|备注|说明|类型|类别|状态|负责人|城市|标准)"
    r"|(?:\w+ )?(?:name|id|date|price|amount|department|role|title|phone|email|status|type)"
)


def _line(row: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"


def _tidy(rows: Iterable[Sequence[str]]) -> list[Row]:
    return [[" ".join(cell.split()) for cell in row] for row in rows]


def _table(header: Row, body: Sequence[Row]) -> str:
    width = max(map(len, [header, *body]))
    columns = [at for at in range(width) if any(at < len(row) and row[at] for row in chain([header], body))]
    rows: Iterable[Row] = (row + [""] * (width - len(row)) for row in [header, ["---"] * width, *body])
    if len(columns) < width:
        rows = ([row[at] for at in columns] for row in rows)
    return "\n".join(map(_line, rows))


def pipe_table(rows: Iterable[Sequence[str]]) -> str:
    """The rows as Markdown, the first being the header."""
    tidy = _tidy(rows)
    return _table(tidy[0], tidy[1:]) if any(map(any, tidy)) else ""


def _values(row: Row) -> list[str]:
    """A row's texts, a merged cell's only once."""
    return [cell for cell, _ in groupby(row) if cell]


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _numbers(row: Row) -> set[int]:
    return {at for at, cell in enumerate(row) if _NUMBER.fullmatch(cell)}


def is_data(row: Row, below: Row) -> bool:
    """Whether a first row has figures just where the next one has. Years and months can name columns."""
    return any(not _PERIOD.fullmatch(row[at]) for at in _numbers(row) & _numbers(below))


def _is_new_header(row: Row, above: Row, below: Row) -> bool:
    """Asked only after a gap or a title, where the same table may just as well go on."""
    if _filled(row) < 2 or not any(below) or _numbers(row) or any(map(_PLACEHOLDER.fullmatch, row)):
        return False
    if 2 * sum(bool(_COLUMN_NAME.fullmatch(cell)) for cell in row) > _filled(row):
        return True
    figures = _numbers(above) | _numbers(below)
    return any(at < len(row) and row[at] and not any(map(str.isdigit, row[at])) for at in figures)


class _Grid:
    def __init__(self, rows: Iterable[Sequence[str]], merges: bool) -> None:
        self._rows: list[Row] = []
        self._after_gap: set[int] = set()
        for row in _tidy(rows):
            self._rows.append(row) if any(row) else self._after_gap.add(len(self._rows))
        self._merges = merges
        self._width = max(map(_filled, self._rows), default=0)

    def parts(self) -> Iterator[Part]:
        if self._width < 2:
            yield "\n".join("".join(row) for row in self._rows)
            return
        start = self._first_header()
        for at, row in enumerate(self._rows[:start]):
            values = _values(row)
            yield _title(values[0], _TITLE_LEVEL) if at == 0 and len(values) == 1 else " ".join(values)
        if start < len(self._rows):
            yield from self._tables(start)

    def _row(self, at: int) -> Row:
        return self._rows[at] if at < len(self._rows) else []

    def _is_banner(self, row: Row) -> bool:
        """One text merged across the table."""
        if not self._merges or _filled(row) < max(2, self._width - self._width // 4):
            return False
        values = _values(row)
        return (
            len(values) == 1 and len(values[0]) > 1 and not _numbers(values) and not _PLACEHOLDER.fullmatch(values[0])
        )

    def _first_header(self) -> int:
        for at, row in enumerate(self._rows[:_LOOK_AHEAD]):
            below = self._row(at + 1)
            widest = max(map(_filled, self._rows[at : at + 4]))
            is_note = _filled(row) < _filled(below) and (at + 1 in self._after_gap or _numbers(row) > _numbers(below))
            if _filled(row) > 1 and 2 * _filled(row) > widest and not is_note and not self._is_banner(row):
                return at
            if _filled(row) > 1 and _numbers(below) and _filled(below) == widest and not self._is_banner(row):
                return at  # a header that leaves most columns unnamed
        return 0

    def _header(self, at: int) -> tuple[Row, int]:
        """The header that starts at a row, and where its body starts. Two tiers are joined."""
        top, below = self._row(at), self._row(at + 1)
        if is_data(top, below):
            return [], at
        tiered = self._merges and len(_values(top)) < _filled(top) and len(_values(below)) > len(_values(top))
        if tiered and self._row(at + 2) and not is_data(below, self._row(at + 2)):
            return [" ".join(_values(list(pair))) for pair in zip_longest(top, below, fillvalue="")], at + 2
        return top, at + 1

    def _tables(self, at: int) -> Iterator[Part]:
        header, at = self._header(at)
        body: list[Row] = []
        last: Row = []
        shown = False
        while at < len(self._rows):
            row, below = self._rows[at], self._row(at + 1)
            titles_a_table = _filled(row) == 1 and (below == header or self._heads(at + 1, last))
            is_title = bool(below) and (titles_a_table or self._is_banner(row))
            follows_break = at in self._after_gap or (shown and not body)
            if is_title or row == header or (follows_break and _is_new_header(row, last, below)):
                if body or not (shown or row == header or is_title):
                    yield _table(header, body)
                body, shown = [], shown or bool(body)
                if is_title:
                    yield _title(_values(row)[0], _TITLE_LEVEL if titles_a_table or self._heads(at + 1, last) else 21)
                    at += 1
                else:
                    header, at = (header, at + 1) if row == header else self._header(at)
                    shown = False
                    if row is self._row(at):  # no header after all
                        body, at = [row], at + 1
            else:
                last = _values(row) if self._is_banner(row) else row
                body.append(last)
                at += 1
        if body or not shown:
            yield _table(header, body)

    def _heads(self, at: int, above: Row) -> bool:
        return not self._is_banner(self._row(at)) and _is_new_header(self._row(at), above, self._row(at + 1))


def _title(text: str, level: int) -> Part:
    return Heading(level, text) if len(text) <= 80 else text


def grid_parts(rows: Iterable[Sequence[str]], *, merges: bool = True) -> Iterator[Part]:
    """With `merges`, a merged cell is repeated in each place it covers. Titles in the grid become headings."""
    parts = [part for part in _Grid(rows, merges).parts() if part]
    yield from parts
    if any(isinstance(part, Heading) for part in parts):
        yield Heading(_TITLE_LEVEL, "")


def sheet_sections(rows: Iterable[Sequence[str]], name: str = "") -> tuple[Section, ...]:
    parts = list(grid_parts(rows))
    return outline([Heading(1, name), *parts]) if parts else ()
