"""Turns the blocks of a docx into sections of Markdown."""

from collections.abc import Iterator, Mapping
from datetime import datetime, tzinfo
from urllib.parse import unquote

from bot.feishu.client import Json
from bot.feishu.documents.grids import fill_merge
from core.documents import Section
from core.readers.outline import Heading, Part, caption, code_block, outline
from core.readers.tables import grid_parts

_HEADINGS = range(3, 12)
_BULLET, _ORDERED, _CODE, _TODO, _BITABLE, _SHEET, _TABLE, _SYNCED_COPY = 12, 13, 14, 17, 18, 30, 31, 50
_LIST_ITEMS = (_BULLET, _ORDERED, _TODO)
_EMBEDDED = {_SHEET: "sheet", _BITABLE: "bitable"}
_UNREAD = {21: "diagram", 23: "attachment", 29: "mindnote", 35: "task", 36: "okr", 43: "board", _SYNCED_COPY: "synced"}


class Docx:
    """One document's blocks. What it embeds has permissions of its own, so none of that enters its text."""

    def __init__(self, blocks: list[Json], timezone: tzinfo) -> None:
        self._blocks = {block["block_id"]: block for block in blocks}
        self._root = blocks[0] if blocks else {}
        self._timezone = timezone
        self._names: Mapping[str, str] = {}

    def mentioned(self) -> list[str]:
        """The ids of the people it mentions."""
        elements = (element for block in self._blocks.values() for element in _elements(block))
        return sorted({element.get("mention_user", {}).get("user_id", "") for element in elements} - {""})

    def sections(self, title: str, names: Mapping[str, str]) -> tuple[Section, ...]:
        self._names = names
        return outline(filter(None, self._parts(self._root)), title)

    def embedded(self) -> list[tuple[str, str, str]]:
        """The type, document token and table id of each embedded sheet and bitable."""
        found = []
        for block in self._blocks.values():
            if kind := _EMBEDDED.get(block["block_type"]):
                token, _, table_id = block.get(kind, {}).get("token", "").partition("_")
                found.append((kind, token, table_id))
        return [each for each in dict.fromkeys(found) if each[1]]

    def unread(self) -> set[str]:
        """The kinds of block here that hold words which the API does not give with the document."""
        return {_UNREAD[block["block_type"]] for block in self._blocks.values() if block["block_type"] in _UNREAD}

    def _children(self, block: Json) -> list[Json]:
        return [self._blocks[child] for child in block.get("children") or () if child in self._blocks]

    def _parts(self, parent: Json) -> Iterator[Part]:
        """Neighbouring list items make one part."""
        items: list[str] = []
        number = 0
        for block in self._children(parent):
            if block["block_type"] == _ORDERED:
                number = _number(block, number, follows_item=bool(items))
            if block["block_type"] in _LIST_ITEMS:
                items.append(self._item(block, number))
                continue
            yield "\n".join(items)
            items = []
            yield from self._part(block)
        yield "\n".join(items)

    def _part(self, block: Json) -> Iterator[Part]:
        kind, text = block["block_type"], self._text(block)
        if kind == _TABLE:
            yield from self._table(block)
            return
        if kind == _SYNCED_COPY:
            return
        if kind in _HEADINGS and text.strip():
            yield Heading(kind - _HEADINGS.start + 1, " ".join(text.split()))
        elif kind == _CODE:
            yield code_block(text)
        else:
            yield text.strip()
        yield from self._parts(block)

    def _item(self, block: Json, number: int) -> str:
        marker = f"{number}. " if block["block_type"] == _ORDERED else "- "
        box = ("[x] " if block["todo"].get("style", {}).get("done") else "[ ] ") if "todo" in block else ""
        below = self._flat(block)
        return marker + "\n".join([box + self._text(block).strip(), *below]).replace("\n", "\n" + " " * len(marker))

    def _table(self, block: Json) -> Iterator[Part]:
        shape = block["table"].get("property", {})
        cells = [self._blocks.get(cell, {}) for cell in block["table"].get("cells") or block.get("children", ())]
        if len(cells) == 1:  # only a frame
            yield from self._parts(cells[0])
            return
        width = shape.get("column_size") or 1
        texts = [" ".join(self._flat(cell)) for cell in cells]
        rows = [texts[start : start + width] for start in range(0, len(texts), width)]
        for at, merge in enumerate(shape.get("merge_info") or ()):
            top, left = divmod(at, width)
            fill_merge(rows, range(top, top + merge.get("row_span", 1)), range(left, left + merge.get("col_span", 1)))
        yield from grid_parts(rows)

    def _flat(self, block: Json) -> list[str]:
        """What a cell or a list item holds, where a heading starts no section."""
        texts = (part.text if isinstance(part, Heading) else str(part) for part in self._parts(block))
        return [text for text in texts if text]

    def _text(self, block: Json) -> str:
        if "image" in block:
            return caption(block["image"].get("caption", {}).get("content", ""))
        if "file" in block:
            return str(block["file"].get("name", ""))
        plain = block["block_type"] == _CODE or block["block_type"] in _HEADINGS
        return "".join(self._element(element, plain) for element in _elements(block))

    def _element(self, element: Json, plain: bool) -> str:
        if run := element.get("text_run"):
            text, style = str(run.get("content", "")), run.get("text_element_style") or {}
            if plain or not text.strip():
                return text
            url = unquote(style.get("link", {}).get("url", ""))
            text = f"[{text}]({url})" if url and url != text else f"`{text}`" if style.get("inline_code") else text
            return f"~~{text}~~" if style.get("strikethrough") else text
        if mention := element.get("mention_doc"):
            # Its title is shown only to those who may read that other document.
            return f" {unquote(mention.get('url', ''))} "
        if equation := element.get("equation"):
            return f"${equation.get('content', '').strip()}$"
        if (reminder := element.get("reminder")) and reminder.get("expire_time"):
            when = datetime.fromtimestamp(int(reminder["expire_time"]) / 1000, self._timezone)
            return f"{when:%Y-%m-%d}" if reminder.get("is_whole_day") else f"{when:%Y-%m-%d %H:%M}"
        if user := element.get("mention_user"):
            return f"@{self._names.get(user.get('user_id', ''), '…')} "
        return ""


def _elements(block: Json) -> list[Json]:
    payloads = (value for value in block.values() if isinstance(value, dict))
    return next((payload["elements"] for payload in payloads if payload.get("elements")), [])


def _number(block: Json, previous: int, follows_item: bool) -> int:
    """An ordered item's number. Older documents do not say, and there each list starts at one."""
    sequence = str(block["ordered"].get("style", {}).get("sequence", ""))
    if sequence.isdecimal():
        return int(sequence)
    return previous + 1 if follows_item or sequence == "auto" else 1
