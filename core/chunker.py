"""Cuts a document into chunks that fit the smallest window an encoder may have, 128 tokens.

Tokens are estimated, so that chunks are the same with any encoder or none.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from core.documents import Document
from core.priority import give_way

TEXT_TOKENS = 100
CONTEXT_TOKENS = 24
_CHARS_PER_TOKEN_AT_MOST = 12

_ASCII_TOKEN = re.compile(r"[A-Za-z]{1,6}|[0-9]{1,3}|[!-~]")
_TARGET = r"\]\((?:[^()\s]|\([^()\s]{0,80}\)){1,500}(?: \"[^\"\n]{0,200}\")?\)"
_RULE = r"^ *\|(?: *:?-+:? *\|)+ *$"
# Markup that means nothing to an encoder: link targets, the rule under a table's header, and code fences.
_SILENT = re.compile(rf"{_TARGET}|!?\[(?=[^\[\]\n]{{0,300}}\]\()|{_RULE}|^ *(?:```+|~~~+)|\*\*", re.MULTILINE)
_BLOCK = re.compile(
    r"^ *(?P<fence>`{3,20}+|~{3,20}+)(?P<language>[\w+#-]{0,20}+)(?P<code>[^`\n]*\n(?s:.*?))"
    r"(?:^ *(?P=fence)[`~]* *$|\Z)"
    rf"|^(?P<header> *\|.*\n{_RULE})(?P<rows>(?:\n *\|.*)+)",
    re.MULTILINE,
)
_CELL_EDGE = re.compile(r"(?<!\\)\|")
# Where a text that is too long may be cut, best first.
_CUTS = [
    re.compile(pattern)
    for pattern in (
        r"\n\n+",
        r"\n(?=[ >]{0,16}(?:[-*+]|\d{1,3}[.)]) )",
        r"[。！？；]++[”’」』）*]*+\s*|(?<!\d)[.!?;][\"'”’)*]{0,3}\s+",
        r"\n",
        r"[，、：]|[,:] ",
        r" +",
        r"\x00{4,}",
    )
]
_LINE_CUTS = _CUTS[3:]


class Piece(NamedTuple):
    section: int
    headings: tuple[str, ...]
    page: int | None
    text: str


def split(document: Document) -> list[Piece]:
    """Every sentence once, in order. A chunk never spans two sections."""
    pieces = []
    for number, section in enumerate(document.sections):
        texts = [text.strip("\n").rstrip() for text in _pack(_units(section.text), TEXT_TOKENS) if text.strip()]
        if not texts and section.headings and not _has_subsection(document, number):
            texts = _fit(section.headings[-1], TEXT_TOKENS)
        pieces += [Piece(number, section.headings, section.page, text) for text in texts if text.strip()]
    return pieces or [Piece(0, (), None, text) for text in _fit(document.title, TEXT_TOKENS) if text.strip()]


def passage(title: str, headings: Sequence[str], text: str) -> str:
    """What the encoder reads for a chunk: where it stands, then its text."""
    names = [name for name in dict.fromkeys([title, *headings[-1:]]) if name.strip() and name != text]
    context = [_fit(_plain(name[:200]), CONTEXT_TOKENS // len(names))[0] for name in names]
    return " ".join(" ".join([*context, _plain(text)]).split())


def tokens(text: str) -> float:
    """About how many tokens an encoder makes of a text."""
    return _cost(_masked(text))


def _has_subsection(document: Document, number: int) -> bool:
    headings = document.sections[number].headings
    return any(after.headings[: len(headings)] == headings for after in document.sections[number + 1 : number + 2])


def _plain(text: str) -> str:
    return _SILENT.sub("", text)


def _masked(text: str) -> str:
    """The text at its own length, with silent markup blanked so that it is neither counted nor cut."""
    return _SILENT.sub(lambda match: "\0" * len(match[0]), text)


def _cost(masked: str) -> float:
    give_way()
    beyond_ascii = len(masked.encode(errors="replace")) - len(masked)
    return max(len(_ASCII_TOKEN.findall(masked)) + 0.4 * beyond_ascii, len(masked) / _CHARS_PER_TOKEN_AT_MOST)


Unit = tuple[str, float]
"""A stretch of text that stays together, with its tokens."""


def _units(text: str) -> Iterator[Unit]:
    start = 0
    for block in _BLOCK.finditer(text):
        yield from _cut(text[start : block.start()], TEXT_TOKENS)
        start = block.end()
        if (cost := tokens(block[0])) <= TEXT_TOKENS:
            yield block[0], cost
        else:
            parts = _code_parts(block) if block["fence"] else _table_parts(block["header"], block["rows"])
            yield from ((f"{part}\n\n", tokens(part)) for part in parts)
    yield from _cut(text[start:], TEXT_TOKENS)


def _cut(text: str, limit: float, cuts: Sequence[re.Pattern[str]] = _CUTS, masked: str = "") -> Iterator[Unit]:
    masked = masked or _masked(text)
    if (cost := _cost(masked)) <= limit:
        yield text, cost
        return
    if cuts:
        edges = [match.end() for match in cuts[0].finditer(masked)]
    else:
        step = max(1, int(len(text) * limit / cost * 0.9))
        edges = list(range(step, len(text), step))
    for start, end in pairwise([0, *edges, len(text)]):
        if start < end:
            yield from _cut(text[start:end], limit, cuts[1:], masked[start:end])


def _pack(units: Iterable[Unit], limit: float) -> list[str]:
    """Join neighbours up to the limit, and even out the last two so that no scrap is left over."""
    groups: list[list[Unit]] = [[]]
    used = 0.0
    for text, cost in units:
        if groups[-1] and used + cost > limit:
            groups.append([])
            used = 0
        groups[-1].append((text, cost))
        used += cost
    while len(groups) > 1 and len(groups[-2]) > 1 and used < limit / 3 and used + groups[-2][-1][1] <= limit * 2 / 3:
        groups[-1].insert(0, groups[-2].pop())
        used += groups[-1][0][1]
    return ["".join(text for text, _ in group) for group in groups]


def _fit(text: str, limit: float, cuts: Sequence[re.Pattern[str]] = _CUTS) -> list[str]:
    return _pack(_cut(text, limit, cuts), limit)


def _code_parts(block: re.Match[str]) -> Iterator[str]:
    """Each part is fenced again, so that it still reads as code."""
    opening = f"{block['fence']}{block['language']}\n"
    for lines in _fit(block["code"], TEXT_TOKENS - tokens(opening) - 2, _LINE_CUTS):
        if lines.strip():
            yield opening + lines.strip("\n") + "\n" + block["fence"]


def _table_parts(header: str, body: str) -> Iterator[str]:
    """Runs of rows, each under the header."""
    whole = _cells(header.partition("\n")[0])
    names = [_fit(name, CONTEXT_TOKENS)[0].strip() for name in whole]
    for name, shortened in zip(whole, names, strict=True):
        if name != shortened:  # too long to repeat, so it is given once
            yield from _fit(name, TEXT_TOKENS)
    head = _table(names)
    room = TEXT_TOKENS - tokens(head)
    run: list[Unit] = []
    for cells in map(_cells, body.strip("\n").split("\n")):
        row = "\n" + _row(cells)
        if (cost := tokens(row)) <= room:
            run.append((row, cost))
            continue
        yield from (head + rows for rows in _pack(run, room) if rows)
        run = []
        yield from _wide_row_parts(names, cells)
    yield from (head + rows for rows in _pack(run, room) if rows)


def _wide_row_parts(names: list[str], cells: list[str]) -> Iterator[str]:
    """A row too long for one chunk becomes one-row tables, each led by the cells that name the row."""
    columns = [(names[at] if at < len(names) else "", cell) for at, cell in enumerate(cells) if cell]
    keys = 2 if columns and columns[0][1].isdigit() else 1
    key = columns[:keys] if len(columns) > keys and _width(columns[:keys]) <= TEXT_TOKENS / 3 else []
    room = TEXT_TOKENS - _width(key) - 4
    group: list[tuple[str, str]] = []
    for name, cell in columns[len(key) :]:
        for part in _fit(cell, room - tokens(name) - 4):
            if group and _width([*group, (name, part)]) > room:
                yield _table(*zip(*key, *group, strict=True))
                group = []
            group.append((name, part.strip()))
    if group:
        yield _table(*zip(*key, *group, strict=True))


def _width(columns: list[tuple[str, str]]) -> float:
    return sum(tokens(name) + tokens(cell) + 3 for name, cell in columns)


def _cells(line: str) -> list[str]:
    cells = [cell.strip() for cell in _CELL_EDGE.split(line)[1:]]
    return cells if cells[-1] else cells[:-1]


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(names: Sequence[str], *rows: Sequence[str]) -> str:
    return "\n".join(map(_row, [names, ["---"] * len(names), *rows]))
