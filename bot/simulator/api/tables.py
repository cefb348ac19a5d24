"""Spreadsheets and bitables."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Any

from bot.simulator.api.drive import DRIVE, Errors, opened
from bot.simulator.model import Json, User
from bot.simulator.pages import Page, Table
from bot.simulator.protocol import HUNDRED_A_MINUTE, TWENTY_A_SECOND, Call, Rejection, compact, endpoint, paged

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

SHEETS = ("sheets:spreadsheet:readonly", "sheets:spreadsheet", *DRIVE)
BITABLE = ("bitable:app:readonly", "bitable:app")
_SHEET_ERRORS: Errors = ((1310214, 400), (1310249, 400), (1310213, 400))
_BITABLE_ERRORS: Errors = ((1254040, 200), (1254040, 200), (91403, 403))
_RANGE = re.compile(r"([^!]+)(?:!([A-Z]+)(\d*):([A-Z]+)(\d*))?")
_MERGE_EDGES = ("start_row_index", "end_row_index", "start_column_index", "end_column_index")
_FIELD_TYPES = {
    int: (2, "Number"),
    float: (2, "Number"),
    list: (4, "MultiSelect"),
    datetime: (5, "DateTime"),
    bool: (7, "Checkbox"),
    User: (11, "User"),
}


def _table(page: Page, table_id: str, code: int) -> Table:
    table = next((table for table in page.tables if table.id == table_id), None)
    if table is None:
        raise Rejection(code, "no such sheet or table", 200)
    return table


def _grid(table: Table) -> tuple[int, int]:
    """A new sheet has 200 rows and 20 columns, however few are filled."""
    return max(200, len(table.rows)), max([20, *map(len, table.rows)])


def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


@endpoint("GET /sheets/v3/spreadsheets/{token}", *SHEETS, rate=HUNDRED_A_MINUTE)
def spreadsheet(feishu: Simulator, call: Call) -> Json:
    page = opened(feishu, call.params["token"], "sheet", _SHEET_ERRORS)
    return {"spreadsheet": {"title": page.title, "owner_id": page.owner.open_id, "token": page.token, "url": page.url}}


@endpoint("GET /sheets/v3/spreadsheets/{token}/sheets/query", *SHEETS, rate=HUNDRED_A_MINUTE)
def sheets(feishu: Simulator, call: Call) -> Json:
    def render(index: int, table: Table) -> Json:
        grid = dict(zip(("row_count", "column_count"), _grid(table), strict=True))
        merges = [dict(zip(_MERGE_EDGES, merge, strict=True)) for merge in table.merges]
        sheet = {"sheet_id": table.id, "title": table.title, "index": index, "hidden": table.hidden}
        return sheet | {"resource_type": "sheet", "grid_properties": grid} | ({"merges": merges} if merges else {})

    page = opened(feishu, call.params["token"], "sheet", _SHEET_ERRORS)
    return {"sheets": [render(index, table) for index, table in enumerate(page.tables)]}


def _value_range(page: Page, call: Call, name: str) -> Json:
    area = _RANGE.fullmatch(name)
    if area is None:
        raise Rejection(90202, "wrong range", 200)
    table = _table(page, area[1], 90215)
    height, width = _grid(table) if area[2] else (len(table.rows), max(map(len, table.rows), default=0))
    rows = range(int(area[3] or 1) - 1, min(int(area[5] or height), height))
    columns = range(_column(area[2] or "A") - 1, min(_column(area[4] or "ZZZ"), width))

    def cell(row: int, column: int) -> Any:
        value = table.rows[row][column] if row < len(table.rows) and column < len(table.rows[row]) else None
        if isinstance(value, datetime):
            as_text = call.query.get("dateTimeRenderOption") == "FormattedString"
            return f"{value:%Y/%m/%d}" if as_text else value.toordinal() - datetime(1899, 12, 30).toordinal()
        return None if value == "" else value

    values = [[cell(row, column) for column in columns] for row in rows]
    if len(compact(values).encode()) > 10 * 2**20:
        raise Rejection(90221, "TooLargeResponse", 200)
    return {"majorDimension": "ROWS", "range": name, "revision": page.revision, "values": values}


@endpoint("GET /sheets/v2/spreadsheets/{token}/values/{range}", *SHEETS, rate=((100, 1),))
def values(feishu: Simulator, call: Call) -> Json:
    page = opened(feishu, call.params["token"], "sheet", _SHEET_ERRORS)
    found = _value_range(page, call, call.params["range"])
    return {"revision": page.revision, "spreadsheetToken": page.token, "valueRange": found}


@endpoint("GET /sheets/v2/spreadsheets/{token}/values_batch_get", *SHEETS, rate=((100, 1),))
def many_values(feishu: Simulator, call: Call) -> Json:
    page = opened(feishu, call.params["token"], "sheet", _SHEET_ERRORS)
    found = [_value_range(page, call, name) for name in call.query.get("ranges", "").split(",")]
    return {"revision": page.revision, "spreadsheetToken": page.token, "valueRanges": found}


def _bitable(feishu: Simulator, call: Call) -> Page:
    return opened(feishu, call.params["token"], "bitable", _BITABLE_ERRORS)


@endpoint("GET /bitable/v1/apps/{token}", *BITABLE, rate=TWENTY_A_SECOND)
def bitable(feishu: Simulator, call: Call) -> Json:
    page = _bitable(feishu, call)
    app = {"app_token": page.token, "name": page.title, "revision": page.revision, "is_advanced": page.advanced}
    return {"app": app | {"time_zone": page.time_zone}}


@endpoint("GET /bitable/v1/apps/{token}/tables", *BITABLE, rate=TWENTY_A_SECOND)
def tables(feishu: Simulator, call: Call) -> Json:
    page = _bitable(feishu, call)
    listed = [{"table_id": table.id, "name": table.title, "revision": page.revision} for table in page.tables]
    return paged(call.query, listed, lambda table: table, most=100) | {"total": len(listed)}


@endpoint("GET /bitable/v1/apps/{token}/tables/{table}/fields", *BITABLE, rate=TWENTY_A_SECOND)
def fields(feishu: Simulator, call: Call) -> Json:
    names, *rows = _table(_bitable(feishu, call), call.params["table"], 1254041).rows

    def render(index: int) -> Json:
        sample = next((row[index] for row in rows if index < len(row) and row[index] is not None), "")
        code, ui_type = _FIELD_TYPES.get(type(sample), (1, "Text"))
        field = {"field_id": f"fld{index:07d}", "field_name": names[index], "is_primary": index == 0}
        return field | {"type": code, "ui_type": ui_type}

    return paged(call.query, range(len(names)), render, most=100) | {"total": len(names)}


def _field_value(value: Any) -> Any:
    match value:
        case str():
            return [{"type": "text", "text": value}]
        case datetime():
            return int(value.timestamp() * 1000)
        case User():
            return [{"id": value.open_id, "name": value.name, "en_name": value.name, "email": value.email}]
    return value


@endpoint("POST /bitable/v1/apps/{token}/tables/{table}/records/search", *BITABLE, rate=TWENTY_A_SECOND)
def records(feishu: Simulator, call: Call) -> Json:
    page = _bitable(feishu, call)
    names, *rows = _table(page, call.params["table"], 1254041).rows

    def render(index: int) -> Json:
        filled = {name: value for name, value in zip(names, rows[index], strict=False) if value not in (None, "")}
        return {"record_id": f"rec{index:07d}", "fields": {name: _field_value(filled[name]) for name in sorted(filled)}}

    total = 0 if page.advanced else len(rows)
    return paged(call.query, range(total), render, most=500) | {"total": total}
