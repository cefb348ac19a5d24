"""Word, PowerPoint and Excel files, and their older and open counterparts."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator

import anydoc

from core.documents import Document
from core.errors import Refusal
from core.readers.outline import Heading, Part, caption, code_block, document
from core.readers.tables import grid_parts

_HIDDEN_ROW = re.compile(rb'(<row\b[^>]*?) hidden="(?:1|true)"')
_FOLDED_ROW = re.compile(rb'(<row\b(?=[^>]* outlineLevel="[1-7]")[^>]*?) hidden="(?:1|true)"')
_LARGEST_SHEET = 1 << 30
_ROMAN = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]


def _text(inlines: Iterable[anydoc.Inline] | None) -> str:
    return "".join(map(_inline, inlines or ()))


def _inline(inline: anydoc.Inline) -> str:
    match inline.kind:
        case "text":
            text = inline.text or ""
            return f"~~{text}~~" if inline.style and inline.style.strike and text.strip() else text
        case "link":
            return _text(inline.content)
        case "image":
            return caption(inline.alt or "")
        case "line_break":
            return "\n"
        case "math":
            return f" ${inline.text}$ "
        case "checkbox":
            return "☑ " if inline.checked else "☐ "
    return ""


def _is_contents_line(inlines: list[anydoc.Inline]) -> bool:
    """A link into the document that ends in a page number: it would match whatever its heading does."""
    shown = [inline for inline in inlines if _inline(inline).strip()]
    inward = all(inline.target and inline.target.kind == "anchor" for inline in shown)
    return inward and bool(re.search(r"\s(\d{1,4}|[ivx]{1,5})$", _text(shown)))


def _marker(kind: str, number: int) -> str:
    if kind == "bullet":
        return "-"
    label = str(number)
    if kind.endswith("alpha") and 0 < number <= 26:
        label = chr(96 + number)
    elif kind.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + _ROMAN[number % 10]
    return f"{label.upper() if kind.startswith('upper') else label}."


def _list(items: anydoc.List, depth: int) -> Iterator[Part]:
    for number, item in enumerate(items.items, items.start):
        lead = f"{'  ' * depth}{item.marker_label or _marker(items.marker, number)} "
        for block in item.blocks:
            for part in _block(block, depth + 1):
                yield lead + part if isinstance(part, str) and block.kind == "paragraph" else part
                lead = "  " * (depth + 1)


def _cell_text(blocks: list[anydoc.Block]) -> str:
    texts = []
    for block in blocks:
        if block.kind == "paragraph":
            texts.append(_text(block.content))
        elif block.table:
            texts += [_cell_text(slot.cell.blocks) for row in block.table.grid for slot in row if slot.cell]
        else:
            texts += [part.text if isinstance(part, Heading) else str(part) for part in _block(block)]
    return " ".join(texts)


def _table(table: anydoc.Table) -> Iterator[Part]:
    grid = table.grid
    if table.kind == "layout" or (len(grid) == 1 and len(grid[0]) == 1):
        yield from (part for row in grid for slot in row if slot.cell for part in _blocks(slot.cell.blocks))
        return
    rows: list[list[str]] = []
    for slots in grid:
        rows.append(row := [])
        for slot in slots:
            row.append(
                _cell_text(cell.blocks) if (cell := slot.cell) else rows[slot.origin_row or 0][slot.origin_col or 0]
            )
    yield from grid_parts(rows)


def _block(block: anydoc.Block, depth: int = 0) -> Iterator[Part]:
    if block.kind in ("heading", "paragraph"):
        inlines = block.content or []
        text = _text(inlines).strip()
        if block.kind == "heading" and 0 < len(text) < 200:
            yield Heading(block.level or 1, " ".join(text.split()))
        elif text and not _is_contents_line(inlines):
            yield text
    elif block.list:
        yield from _list(block.list, depth)
    elif table := block.table:
        yield from _table(table)
    elif block.kind == "code_block":
        yield code_block(block.text or "", block.lang or "")
    elif block.kind == "math":
        yield f"${block.text}$"
    else:
        yield from _blocks(block.blocks or [])


def _blocks(blocks: Iterable[anydoc.Block]) -> Iterator[Part]:
    return (part for block in blocks for part in _block(block))


def _with_filtered_rows(data: bytes) -> bytes:
    """The library leaves out hidden rows. Those that a filter or a folded group hides are not meant as secrets."""
    shown = {}
    with zipfile.ZipFile(io.BytesIO(data)) as workbook:
        for entry in workbook.infolist():
            if entry.filename.startswith("xl/worksheets/") and entry.file_size < _LARGEST_SHEET:
                sheet = workbook.read(entry)
                if b' hidden="' in sheet:
                    filtered = b"<filterColumn" in sheet or b'filterMode="1"' in sheet or b"<tablePart " in sheet
                    shown[entry.filename] = (_HIDDEN_ROW if filtered else _FOLDED_ROW).sub(rb"\1", sheet)
        if not shown:
            return data
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as unfolded:
            for name in workbook.namelist():
                unfolded.writestr(name, shown.get(name) or workbook.read(name))
    return copy.getvalue()


def read_office(name: str, data: bytes) -> Document:
    kind = anydoc.format_from_bytes(data) or anydoc.format_from_path(name)
    try:
        parsed = anydoc.to_document(_with_filtered_rows(data) if kind == "xlsx" and data[:2] == b"PK" else data, kind)
    except anydoc.EncryptedError:
        raise Refusal("readers.encrypted") from None
    except anydoc.ResourceLimitError as error:
        raise Refusal("readers.too_complex", {"cause": error.limit}) from None
    except (anydoc.ConvertError, zipfile.BadZipFile) as error:
        raise Refusal("readers.corrupt", {"cause": str(error)[:100]}) from None
    notes = [part for note in parsed.notes for part in _blocks(note.blocks)]
    return document(name, [*_blocks(parsed.blocks), Heading(1, ""), *notes])
