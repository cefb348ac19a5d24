"""Builds the blocks of a docx from Markdown.

In a table, a cell that holds only `<` is merged into the one on its left, and `^` into the one above.
"""

from collections.abc import Iterator
from itertools import takewhile
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from bot.simulator.model import Json
from bot.simulator.pages import Page, new_token

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_PLAIN = dict.fromkeys(("bold", "inline_code", "italic", "strikethrough", "underline"), False)
_TYPES = {
    "page": 1, "text": 2, **{f"heading{level}": level + 2 for level in range(1, 10)}, "bullet": 12, "ordered": 13,
    "code": 14, "todo": 17, "bitable": 18, "divider": 22, "file": 23, "image": 27, "sheet": 30, "table": 31,
    "table_cell": 32, "view": 33, "quote_container": 34,
}  # fmt: skip


def blocks_of(page: Page) -> list[Json]:
    """A flat list in pre-order, with the page block first."""
    if page.blocks is None:
        page.blocks = _Builder(page).blocks
    return page.blocks


def plain_text(page: Page) -> str:
    payloads = (value for block in blocks_of(page) for value in block.values() if isinstance(value, dict))
    lines = (payload["elements"] for payload in payloads if "elements" in payload)
    return "".join("".join(run.get("text_run", {}).get("content", "") for run in line) + "\n" for line in lines)


def _run(text: str, style: Json | None = None) -> Json:
    return {"text_run": {"content": text, "text_element_style": _PLAIN | (style or {})}}


def _runs(node: Node, style: Json) -> Iterator[Json]:
    for child in node.children:
        if child.type == "link":
            yield from _runs(child, style | {"link": {"url": quote(str(child.attrs["href"]), safe="")}})
        elif child.type in _STYLES:
            yield from _runs(child, style | {_STYLES[child.type]: True})
        elif child.type == "inline":
            yield from _runs(child, style)
        elif child.type in ("softbreak", "hardbreak"):
            yield _run("\n", style)
        elif child.type != "image" and child.content:
            yield _run(child.content, style | {"inline_code": child.type == "code_inline"})


def _text(node: Node) -> Json:
    return {"elements": list(_runs(node, {})) or [_run("")], "style": {"align": 1}}


class _Builder:
    def __init__(self, page: Page) -> None:
        title = {"elements": [_run(page.title)], "style": {"align": 1}}
        root: Json = {"block_id": page.token, "parent_id": "", "block_type": 1, "page": title}
        self.blocks = [root]
        for part in page.parts:
            if isinstance(part, str):
                self._add_all(root, Node(_MARKDOWN.parse(part)).children)
            elif isinstance(part, Page):
                self._embed(root, part)
            else:
                self._append(root, part)

    def _append(self, parent: Json, fields: Json) -> Json:
        block = {"block_id": f"doxcn{len(self.blocks):022d}", "parent_id": parent["block_id"], **fields}
        parent.setdefault("children", []).append(block["block_id"])
        self.blocks.append(block)
        return block

    def _add(self, parent: Json, kind: str, payload: Json) -> Json:
        return self._append(parent, {"block_type": _TYPES[kind], kind: payload})

    def _embed(self, parent: Json, page: Page) -> None:
        if page.type == "file":
            self._add(self._add(parent, "view", {"view_type": 1}), "file", {"token": page.token, "name": page.title})
        else:
            self._add(parent, page.type, {"token": f"{page.token}_{page.tables[0].id}"})

    def _add_all(self, parent: Json, nodes: list[Node]) -> None:
        for node in nodes:
            match node.type:
                case "heading":
                    self._add(parent, f"heading{node.tag[1]}", _text(node))
                case "paragraph":
                    self._paragraph(parent, node)
                case "bullet_list" | "ordered_list":
                    for item in filter(lambda item: item.children, node.children):
                        self._item(parent, item, node.type.removesuffix("_list"))
                case "fence" | "code_block":
                    self._add(parent, "code", {"elements": [_run(node.content.rstrip("\n"))], "style": {"language": 1}})
                case "blockquote":
                    self._add_all(self._add(parent, "quote_container", {}), node.children)
                case "hr":
                    self._add(parent, "divider", {})
                case "table":
                    self._table(parent, [row.children for section in node.children for row in section.children])

    def _paragraph(self, parent: Json, node: Node) -> None:
        if any(_runs(node, {})):
            self._add(parent, "text", _text(node))
        for image in (child for child in node.walk() if child.type == "image"):
            self._add(parent, "image", {"token": new_token("boxcn"), "caption": {"content": image.content}})

    def _item(self, parent: Json, item: Node, kind: str) -> None:
        payload = _text(item.children[0])
        first = payload["elements"][0]["text_run"]
        if first["content"].startswith(("[ ] ", "[x] ")):
            kind, payload["style"]["done"], first["content"] = "todo", first["content"][1] == "x", first["content"][4:]
        self._add_all(self._add(parent, kind, payload), item.children[1:])

    def _table(self, parent: Json, rows: list[list[Node]]) -> None:
        marks = [[cell.children[0].content for cell in row] for row in rows]
        shape: Json = {"row_size": len(rows), "column_size": len(rows[0]), "header_row": True, "merge_info": []}
        table = self._add(parent, "table", {"property": shape})
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                covered = marks[r][c] in ("<", "^")
                right = [] if covered else list(takewhile("<".__eq__, marks[r][c + 1 :]))
                below = [] if covered else list(takewhile("^".__eq__, (line[c] for line in marks[r + 1 :])))
                shape["merge_info"].append({"row_span": 1 + len(below), "col_span": 1 + len(right)})
                content = {"elements": [_run("")], "style": {}} if covered else _text(cell)
                self._add(self._add(table, "table_cell", {}), "text", content)
        table["table"]["cells"] = table["children"]
