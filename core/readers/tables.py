"""Grids of cells as pipe tables."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4 import Tag

Row = list[str]


def pipe_table(rows: Iterable[Sequence[str]]) -> str:
    """The rows as Markdown, the first being the header."""
    lines = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    if not lines:
        return ""
    width = max(map(len, lines))
    lines[0] += [""] * (width - len(lines[0]))
    lines.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _span(cell: "Tag", name: str) -> int:
    value = str(cell.get(name, ""))
    return min(int(value), 1000) if re.fullmatch("[1-9][0-9]{0,5}", value) else 1


def html_rows(table: "Tag") -> list[Row]:
    """The cells of an HTML table. A merged cell is repeated in each place it covers."""
    lines = [line for line in table.find_all("tr") if line.find_parent("table") is table]
    grid: list[dict[int, str]] = [{} for _ in lines]
    for mark in table.find_all(["br", "p", "li", "div", "td", "th"]):
        mark.insert_before(" ")
    for top, line in enumerate(lines):
        left = 0
        for cell in line.find_all(["td", "th"], recursive=False):
            while left in grid[top]:
                left += 1
            covered = dict.fromkeys(range(left, left + _span(cell, "colspan")), cell.get_text().strip())
            for row in grid[top : top + _span(cell, "rowspan")]:
                row.update(covered)
    return [[row.get(column, "") for column in range(max(row) + 1)] for row in grid if row]
