"""Web pages, without their navigation."""

import email
import email.policy
import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from core.documents import Document
from core.errors import Refusal
from core.readers.outline import Heading, Part, caption, code_block, document
from core.readers.tables import Row, grid_parts
from core.readers.text import decode

_UNSEEN = "script, style, noscript, template, svg, canvas, iframe, select, rt, rp, dialog, .headerlink, .mw-editsection"
_FURNITURE = "nav, aside, header, footer, [role], [class], [id]"
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "search", "complementary", "menu", "menubar"}
_FURNITURE_NAME = re.compile(
    r"(?i)(?:^|\s)(?:(?:site|page|main|top|left|right|global)[-_]?)?"
    r"(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|footer|header|topbar|toc|pagination|share|related)(?:\s|$)"
)
_NEVER_CONTENT = re.compile(
    r"(?i)cookie[-_]?(?:banner|consent|notice|bar)|(?:^|\s)(?:ads?|advert\w*|skip-link)(?:\s|$)"
)
_CONTENT = "main, [role=main], article"
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "menu", "nav", "ol", "p"),
    *("section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u00ad\ufeff"))


def _size(node: LexborNode) -> int:
    return len("".join(node.text().split()))


def _is_furniture(node: LexborNode, whole: int) -> bool:
    """A name can mislead (a restaurant's `menu`), so by name alone only what is rich in links goes."""
    names = f"{node.attributes.get('class') or ''} {node.id or ''}"
    role = node.attributes.get("role")
    if node.tag == "nav" or role == "navigation":
        return _size(node) < whole
    by_tag = node.tag in ("aside", "header", "footer") or role in _FURNITURE_ROLES
    if not (by_tag or _FURNITURE_NAME.search(names) or _NEVER_CONTENT.search(names)) or node.css_first(_CONTENT):
        return False
    size = _size(node)
    if size == whole or node.tag in ("tr", "td", "th", *_LEVELS):
        return False
    if 2 * sum(map(_size, node.css("a"))) > size:
        return True
    is_edge = node.tag == "footer" or role == "contentinfo" or "footer" in names or bool(_NEVER_CONTENT.search(names))
    return is_edge and 2 * size < whole and not _is_within(node, ("article", "main", "blockquote"))


def _is_within(node: LexborNode, tags: tuple[str, ...]) -> bool:
    parent = node.parent
    while parent and parent.tag not in tags:
        parent = parent.parent
    return parent is not None


def _content(body: LexborNode) -> LexborNode:
    for node in reversed(body.css(_UNSEEN)):
        node.decompose()
    whole = _size(body)
    for node in reversed([node for node in dict.fromkeys(body.css(_FURNITURE)) if _is_furniture(node, whole)]):
        node.decompose()
    mains = body.css("main, [role=main]")
    return mains[0] if len(mains) == 1 and 3 * _size(mains[0]) > _size(body) else body


def _span(cell: LexborNode, name: str) -> int:
    value = (cell.attributes.get(name) or "").strip()
    return min(int(value), 1000) if re.fullmatch("[1-9][0-9]{0,5}", value) else 1


def _flat(node: LexborNode) -> str:
    if (only := node.first_child) and only.is_text_node and not only.next:
        return " ".join(node.text().translate(_INVISIBLE).split())
    words = (part.text if isinstance(part, Heading) else str(part) for part in _Walk(flat=True).parts(node))
    return " ".join(" ".join(words).split())


def _rows(table: LexborNode) -> list[Row]:
    """A merged cell is repeated in each place it covers."""
    groups = sorted(table.iter(), key=lambda group: group.tag == "tfoot")
    lines = [line for group in groups for line in group.iter() if line.tag == "tr"]
    grid: list[dict[int, str]] = [{} for _ in lines]
    for top, line in enumerate(lines):
        left = 0
        for cell in (cell for cell in line.iter() if cell.tag in ("td", "th")):
            while left in grid[top]:
                left += 1
            covered = dict.fromkeys(range(left, left + _span(cell, "colspan")), _flat(cell))
            for row in grid[top : top + _span(cell, "rowspan")]:
                row.update(covered)
    return [[row.get(column, "") for column in range(max(row) + 1)] for row in grid if row]


def table_rows(html: str) -> list[Row]:
    table = LexborHTMLParser(html).css_first("table")
    return _rows(table) if table else []


def _is_layout(table: LexborNode) -> bool:
    return table.attributes.get("role") == "presentation" or (
        bool(table.css_first("td h1, td h2") or table.css("table")[1:]) and not table.css_first("thead")
    )


class _Walk:
    """Keeps its own stack, since pages with unclosed tags nest deeper than Python recurses."""

    def __init__(self, flat: bool = False) -> None:
        self._flat = flat
        self._words: list[str] = []
        self._marker = ""
        self._lists: list[int | None] = []

    def parts(self, root: LexborNode) -> Iterator[Part]:
        stack = [(root, root.iter(include_text=True))]
        while stack:
            parent, children = stack[-1]
            if (node := next(children, None)) is None:
                stack.pop()
                if parent.tag in _BLOCKS or not stack:
                    yield from self._paragraph()
                if parent.tag in ("ul", "ol") and stack:
                    self._lists.pop()
            elif node.is_text_node:
                self._words.append(re.sub(r"\s+", " ", node.text_content or ""))
            elif node.is_element_node and (whole := self._whole(node)) is not None:
                yield from self._paragraph()
                yield from whole
            elif node.is_element_node:
                if node.tag in _BLOCKS:
                    yield from self._paragraph()
                self._open(node)
                stack.append((node, node.iter(include_text=True)))

    def _whole(self, node: LexborNode) -> list[Part] | None:
        """The parts of an element that is read in one piece."""
        if self._flat:
            return None
        if node.tag in _LEVELS and len(text := _flat(node)) < 200:
            return [Heading(_LEVELS[node.tag], text.rstrip("¶ "))] if text else []
        if node.tag == "pre":
            for line_break in node.css("br"):
                line_break.replace_with("\n")
            return [code_block(node.text())]
        if node.tag == "table" and not _is_layout(node):
            return [*(_flat(child) for child in node.iter() if child.tag == "caption"), *grid_parts(_rows(node))]
        return None

    def _open(self, node: LexborNode) -> None:
        if node.tag == "br":
            self._words.append("\n")
        elif node.tag == "img":
            self._words.append(f" {alt} " if (alt := caption(node.attributes.get("alt") or "")) else "")
        elif node.tag in ("ul", "ol"):
            self._lists.append(_span(node, "start") if node.tag == "ol" else None)
        elif node.tag == "li" and self._lists and not self._flat:
            number = self._lists[-1]
            self._marker = "   " * min(len(self._lists) - 1, 8) + ("- " if number is None else f"{number}. ")
            self._lists[-1] = number and number + 1

    def _paragraph(self) -> Iterator[str]:
        lines = "".join(self._words).translate(_INVISIBLE).split("\n")
        self._words.clear()
        if text := "\n".join(" ".join(line.split()) for line in lines).strip():
            yield self._marker + text
            self._marker = ""


def fragment(html: str) -> list[Part]:
    body = LexborHTMLParser(html).body
    return list(_Walk().parts(_content(body))) if body else []


def read_page(name: str, html: str) -> Document:
    page = LexborHTMLParser(html)
    title = " ".join(node.text().split()) if (node := page.css_first("title:not(svg title)")) else ""
    if node:
        node.decompose()
    parts = list(_Walk().parts(_content(page.body))) if page.body else []
    if not any(parts):
        raise Refusal("readers.empty_page")
    # A page's title usually has the site's name added to its heading.
    headings = (part.text for part in parts if isinstance(part, Heading) and part.level == 1)
    return document(name, parts, next((text for text in headings if text in title), title))


def read_archived_page(name: str, data: bytes) -> Document:
    for part in email.message_from_bytes(data, policy=email.policy.default).walk():
        if part.get_content_type() == "text/html" and isinstance(html := part.get_payload(decode=True), bytes):
            return read_page(name, decode(html))
    raise Refusal("readers.empty_page")
