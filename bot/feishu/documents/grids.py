"""Reads spreadsheets and bitables as rows of text."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime, time, tzinfo
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.feishu.client import Feishu, Json
from bot.feishu.errors import FeishuError
from core.budget import Purpose
from core.errors import Refusal

Rows = list[list[str]]

MAX_CELLS = 2_000_000
_COLUMNS_PER_CALL = 100
_CELLS_PER_CALL = 100_000
_AS_SHOWN = {"valueRenderOption": "FormattedValue", "dateTimeRenderOption": "FormattedString"}
_DATE_FIELDS = (5, 1001, 1002)
_BUTTON_FIELD = 3001
_AREA_TOO_LARGE = 90221
_PAGE_TOO_LARGE = 1254030


def fill_merge(rows: Rows, down: range, across: range) -> None:
    """Repeat a merged cell in each place it covers, so that every row can be read on its own."""
    if down.start >= len(rows) or across.start >= len(rows[down.start]):
        return
    text = rows[down.start][across.start]
    for row in rows[down.start : down.stop]:
        row[across.start : across.stop] = [text] * len(row[across.start : across.stop])


async def read_spreadsheet(feishu: Feishu, purpose: Purpose, token: str, only: str = "") -> list[tuple[str, Rows]]:
    """The visible sheets by title, or just the one whose id is `only`."""
    reply = await feishu.call("GET", f"/sheets/v3/spreadsheets/{token}/sheets/query", purpose=purpose)
    sheets = [
        sheet
        for sheet in sorted(reply.get("sheets") or (), key=lambda sheet: sheet.get("index", 0))
        if "grid_properties" in sheet and not sheet.get("hidden") and only in ("", sheet["sheet_id"])
    ]
    return [(sheet.get("title", ""), await _read_sheet(feishu, purpose, token, sheet)) for sheet in sheets]


async def _read_sheet(feishu: Feishu, purpose: Purpose, token: str, sheet: Json) -> Rows:
    height, width = (sheet["grid_properties"].get(name, 0) for name in ("row_count", "column_count"))
    if height * width > MAX_CELLS:
        raise Refusal("feishu.too_many_cells", {"cells": f"{MAX_CELLS:,}"})
    rows: Rows = [[""] * width for _ in range(height)]
    step = _CELLS_PER_CALL // max(1, min(width, _COLUMNS_PER_CALL))
    for top in range(0, height, step):
        for left in range(0, width, _COLUMNS_PER_CALL):
            down, across = range(top, min(height, top + step)), range(left, min(width, left + _COLUMNS_PER_CALL))
            cells = await _read_area(feishu, purpose, f"{token}/values/{sheet['sheet_id']}", down, across)
            for row, values in zip(rows[top : down.stop], cells, strict=False):
                row[left : left + len(values or ())] = map(_text, values or ())
    for merge in sheet.get("merges") or ():
        down = range(merge.get("start_row_index", 0), merge.get("end_row_index", 0) + 1)
        fill_merge(rows, down, range(merge.get("start_column_index", 0), merge.get("end_column_index", 0) + 1))
    return rows


async def _read_area(feishu: Feishu, purpose: Purpose, sheet: str, down: range, across: range) -> list[Any]:
    """One list for each row. A reply holds at most 10 MB, so an area with more is read in halves."""
    area = f"{_letters(across.start + 1)}{down.start + 1}:{_letters(across.stop)}{down.stop}"
    try:
        reply = await feishu.call("GET", f"/sheets/v2/spreadsheets/{sheet}!{area}", _AS_SHOWN, purpose=purpose)
    except FeishuError as error:
        if error.code != _AREA_TOO_LARGE or len(down) == 1:
            raise
        halves = (down[: len(down) // 2], down[len(down) // 2 :])
        return [row for half in halves for row in await _read_area(feishu, purpose, sheet, half, across)]
    values = reply.get("valueRange", {}).get("values") or []
    return [*values, *[[]] * (len(down) - len(values))]


async def read_bitable(
    feishu: Feishu, purpose: Purpose, token: str, timezone: tzinfo, only: str = ""
) -> list[tuple[str, Rows]]:
    """The tables by name, each with its field names as the first row; or just the one whose id is `only`."""
    base = f"/bitable/v1/apps/{token}"
    app = (await feishu.call("GET", base, purpose=purpose)).get("app", {})
    if app.get("is_advanced") is not False:
        raise Refusal("feishu.advanced_bitable")
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):  # Feishu's own example is "Asia/Beijing"
        timezone = ZoneInfo(app.get("time_zone") or "")
    tables = [table async for table in feishu.pages(f"{base}/tables", {"page_size": 100}, purpose=purpose)]
    return [
        (table.get("name", ""), await _read_table(feishu, purpose, f"{base}/tables/{table['table_id']}", timezone))
        for table in tables
        if only in ("", table["table_id"])
    ]


async def _read_table(feishu: Feishu, purpose: Purpose, path: str, timezone: tzinfo) -> Rows:
    listed = feishu.pages(f"{path}/fields", {"page_size": 100}, purpose=purpose)
    types = {field["field_name"]: field.get("type") async for field in listed if field.get("type") != _BUTTON_FIELD}
    rows = [list(types)]
    async for record in _records(feishu, purpose, path):
        values = record.get("fields") or {}
        rows.append([_field_text(values.get(name), kind, timezone) for name, kind in types.items()])
        if len(rows) * len(types) > MAX_CELLS:
            raise Refusal("feishu.too_many_cells", {"cells": f"{MAX_CELLS:,}"})
    return rows


async def _records(feishu: Feishu, purpose: Purpose, path: str) -> AsyncIterator[Json]:
    """If a reply would be too large, it starts over with smaller pages and passes over what it has given."""
    given: set[str] = set()
    page_size = 500
    while True:
        query = {"page_size": page_size}
        try:
            async for record in feishu.pages(f"{path}/records/search", query, purpose=purpose, method="POST", body={}):
                if record["record_id"] not in given:
                    given.add(record["record_id"])
                    yield record
            return
        except FeishuError as error:
            if error.code != _PAGE_TOO_LARGE or not (page_size := page_size // 4):
                raise


def _field_text(value: Any, kind: int | None, timezone: tzinfo) -> str:
    if isinstance(value, dict) and "value" in value:  # a formula or look-up, with the type of its result
        return _field_text(value["value"], value.get("type"), timezone)
    if kind not in _DATE_FIELDS:
        return _text(value)
    stamps = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, int | float)]
    moments = (datetime.fromtimestamp(stamp / 1000, timezone) for stamp in stamps)
    return ", ".join(f"{when:%Y-%m-%d}" if when.time() == time() else f"{when:%Y-%m-%d %H:%M}" for when in moments)


def _text(value: Any) -> str:
    match value:
        case None | False:
            return ""
        case True:
            return "✓"
        case float():
            return f"{value:.15g}"
        case list() if all(isinstance(piece, dict) and "type" in piece and "text" in piece for piece in value):
            return "".join(map(_text, value))
        case list():
            return ", ".join(filter(None, map(_text, value)))
        case {"type": "mention"} if value.get("mentionType") not in (0, "User"):
            return unquote(value.get("link") or "")  # another document, whose title is not for every reader of this one
        case {"type": "embed-image"}:
            return ""
        case dict():
            return _text(
                next((value[key] for key in ("text", "full_address", "name", "values", "link") if value.get(key)), None)
            )
    return str(value)


def _letters(column: int) -> str:
    """A spreadsheet's name for a column, counting from one."""
    rest, last = divmod(column - 1, 26)
    return (_letters(rest) if rest else "") + chr(ord("A") + last)
