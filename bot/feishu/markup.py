"""Rewrites untrusted text as card Markdown that keeps its structure but can mention no one and hide no link."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

FRAGMENT_CHARS = 2000

_PARSER = MarkdownIt("js-default", {"maxNesting": 40})
_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "&<>[]*_~#`|\\"}
_EMOJI_CODE = re.compile(r":(?=[A-Za-z]\w*:)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_PING = re.compile(r"<(?=\s*/?\s*(?:at|person)\b)", re.IGNORECASE)
_WEB = re.compile(r"https?://\S+", re.IGNORECASE)
_UNPARSED_BOLD = re.compile(r"\*\*([^*\s][^*\n]{0,200}?)\*\*")
_MARKS = {"strong": "**", "em": "*", "s": "~~"}


@dataclass(frozen=True)
class Fragment:
    """A few kilobytes at most, in card Markdown and as plain text."""

    markdown: str
    plain: str
    is_table: bool = False


def printable(text: str) -> str:
    return _CONTROL.sub("", text)


def escape(text: str) -> str:
    return _EMOJI_CODE.sub("&#58;", printable(text).translate(_ENTITIES))


def for_text_message(text: str) -> str:
    """A text message has tags and links but no documented escape, so their opening marks are changed."""
    return re.sub(r"<(?=\s*/?\s*[A-Za-z])", "＜", printable(text)).replace("](", "] (")


def link(label: str, url: str) -> str:
    if not _WEB.match(url):
        return escape(label)
    return f"[{escape(label)}]({quote(printable(url), safe='/:?#@!$&+,;=%')})"


def slices(text: str, size: int = FRAGMENT_CHARS) -> Iterator[str]:
    """Cut text into pieces that add up to it, at a line's or a sentence's end where there is one."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            breaks = (text.rfind(mark, start + size // 2, end) + 1 for mark in ("\n", "。", " "))
            end = next((position for position in breaks if position), end)
        yield text[start:end]
        start = end


def fragments(markdown: str) -> Iterator[Fragment]:
    for node in Node(_PARSER.parse(printable(markdown))).children:
        if node.type in ("fence", "code_block"):
            for code in slices(node.content):
                yield Fragment(_fence(code, node.info), code.rstrip("\n"))
        elif node.type == "table":
            yield from _table(node)
        else:
            for part in node.children if node.type.endswith("_list") else [node]:
                yield from _bounded(_block(part, rich=True), _block(part, rich=False))


def _bounded(markdown: str, plain: str, is_table: bool = False) -> Iterator[Fragment]:
    if len(markdown) <= FRAGMENT_CHARS and len(plain) <= FRAGMENT_CHARS:
        yield Fragment(markdown, plain, is_table)
    else:
        yield from (Fragment(escape(text), text) for text in slices(plain))


def _table(table: Node) -> Iterator[Fragment]:
    """A long table is cut between rows, and each part repeats the header."""
    header, *rows = zip(_rows(table, rich=True), _rows(table, rich=False), strict=True)
    rule = "|" + " --- |" * len(table.children[0].children[0].children)
    markdown, plain = opening = f"| {header[0]} |\n{rule}", header[1]
    for row, plain_row in rows:
        if len(markdown) + len(row) + 5 > FRAGMENT_CHARS and markdown != opening[0]:
            yield from _bounded(markdown, plain, is_table=True)
            markdown, plain = opening
        markdown, plain = f"{markdown}\n| {row} |", f"{plain}\n{plain_row}"
    yield from _bounded(markdown, plain, is_table=True)


def _rows(table: Node, rich: bool) -> list[str]:
    return [
        " | ".join(_inline(cell, rich) for cell in row.children) for part in table.children for row in part.children
    ]


def _fence(code: str, language: str) -> str:
    # Feishu documents no escape inside code, so a zero-width space disarms what could end the block or ping.
    code = _PING.sub("<\u200b", code).replace("``", "`\u200b`\u200b")
    name = language if re.fullmatch(r"[\w+#-]{1,20}", language) else ""
    return f"```{name}\n{code.rstrip(chr(10))}\n```"


def _block(node: Node, rich: bool) -> str:
    match node.type:
        case "paragraph":
            return _inline(node, rich)
        case "heading":
            return ("#### " if rich else "") + _inline(node, rich)
        case "hr":
            return "---"
        case "fence" | "code_block":  # nested, where Feishu might not see a fence as one
            return _literal(node.content.rstrip("\n"), rich)
        case "table":
            return "\n".join(_rows(node, rich))
    inner = "\n".join(_block(child, rich) for child in node.children)
    if node.type == "blockquote":
        return "> " + inner.replace("\n", "\n> ")
    if node.type == "list_item":
        return (f"{node.info}. " if node.info else "- ") + inner.replace("\n", "\n    ")
    return inner


def _inline(node: Node, rich: bool) -> str:
    match node.type:
        case "text":
            # CommonMark misses bold that ends in Chinese punctuation, as in **注意：**请先.
            parts = _UNPARSED_BOLD.split(node.content)
            return "".join(
                f" **{escape(part)}** " if rich and odd % 2 else _literal(part, rich) for odd, part in enumerate(parts)
            )
        case "code_inline":
            is_safe = rich and not re.search(r"[<\[`|]", node.content)
            return f"`{node.content}`" if is_safe else _literal(node.content, rich)
        case "softbreak" | "hardbreak":
            return "\n"
    inner = "".join(_inline(child, rich and node.type != "link") for child in node.children)
    if node.type == "image":
        return inner and f"（{inner}）"
    if node.type == "link":
        url = str(node.attrs["href"])
        address = "" if not _WEB.match(url) else link(url, url) if rich else url
        return address if inner == url and address else _literal(inner, rich) + (address and f" ({address})")
    mark = _MARKS.get(node.type, "") if rich else ""
    return f"{mark}{inner}{mark}"


def _literal(text: str, rich: bool) -> str:
    return escape(text) if rich else text
