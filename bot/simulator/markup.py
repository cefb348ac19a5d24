"""Reads a message as a Feishu client would: its visible text, links, buttons and mentions."""

import html
import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.simulator.behaviour import Behaviour
from bot.simulator.model import Button, Json, View

CARD_TAG = re.compile(r"</?(at|person|link|a|font|text_tag|number_tag|local_datetime|raw|br|hr)\b[^>]*>", re.I)
_AT = re.compile(r"""<at\s+(?:user_id|open_id|ids?|email)\s*=\s*["']?([^"'\s>]*)["']?[^>]*>""", re.I)
_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", re.S)
_TAG_URL = re.compile(r"""\b(?:href|url)\s*=\s*["']?([^"'\s>]+)""")
_TEXT_LINK = re.compile(r"\[([^\]\n]*)\]\(([^)\s]+)\)")
_BARE_URL = re.compile(r"https?://[!-~]+")


def card_markdown() -> MarkdownIt:
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("html_block")


_MARKDOWN = card_markdown()


def read(kind: str, content: Json, behaviour: Behaviour) -> View:
    reader = _Reader(behaviour)
    if kind == "text":
        reader.text_message(str(content.get("text", "")))
    elif kind == "post":
        reader.post(content)
    elif kind == "interactive":
        for node in components(content):
            reader.component(node)
    else:
        reader.lines.append(str(content.get("file_name", f"[{kind}]")))
    reader.view.text = "\n".join(line for line in reader.lines if line)
    if behaviour.bare_urls_are_links:
        reader.view.links += [(url, url) for url in _BARE_URL.findall(reader.view.text)]
    return reader.view


def components(node: Any) -> Iterator[Json]:
    """Every tagged object of a card, in reading order."""
    if isinstance(node, list):
        for child in node:
            yield from components(child)
    elif isinstance(node, dict):
        if "tag" in node:
            yield node
        for key in sorted(node, key=lambda key: key != "header"):
            if key not in ("behaviors", "value", "rows", "config"):
                yield from components(node[key])


def post_body(content: Json) -> Json:
    wrapped = content if "content" in content else next(iter(content.values()), {})
    return wrapped if isinstance(wrapped, dict) else {}


class _Reader:
    def __init__(self, behaviour: Behaviour) -> None:
        self.behaviour = behaviour
        self.view = View()
        self.lines: list[str] = []

    def text_message(self, text: str) -> None:
        self.view.pinged += _AT.findall(text)
        self.view.links += _TEXT_LINK.findall(text)
        text = re.sub(r"</at>|</?[bius]>", "", _AT.sub(r"@\1", text))
        self.lines.append(_TEXT_LINK.sub(r"\1", text))

    def post(self, content: Json) -> None:
        body = post_body(content)
        self.lines.append(body.get("title", ""))
        for paragraph in body.get("content", []):
            self.lines.append("".join(self._post_node(node) for node in paragraph))

    def _post_node(self, node: Json) -> str:
        match node.get("tag"):
            case "md":
                return self._markdown(node.get("text", ""))
            case "at":
                self.view.pinged.append(node.get("user_id", ""))
                return f"@{node.get('user_name') or node.get('user_id')}"
            case "a":
                self.view.links.append((node.get("text", ""), node.get("href", "")))
            case "img":
                self.view.images.append(node.get("image_key", ""))
        return str(node.get("text", ""))

    def component(self, node: Json) -> None:
        match node["tag"]:
            case "plain_text":
                self.lines.append(node.get("content", ""))
            case "markdown" | "lark_md":
                self.lines.append(self._markdown(node.get("content", "")))
            case "img":
                self.view.images.append(node.get("img_key", ""))
            case "button" | "interactive_container":
                self._button(node)
            case "table":
                self._table(node)

    def _button(self, node: Json) -> None:
        label = next((part["content"] for part in components(node) if "content" in part), "")
        button = Button(label, node.get("value"), disabled=bool(node.get("disabled")))
        for behaviour in node.get("behaviors", []):
            if behaviour.get("type") == "callback":
                button.value = behaviour.get("value", {})
            elif behaviour.get("type") == "open_url":
                button.url = behaviour.get("default_url", "")
                self.view.links.append((label, button.url))
        self.view.buttons.append(button)

    def _table(self, node: Json) -> None:
        columns = node.get("columns", [])
        self.view.tables.append(1)
        self.lines.append(" | ".join(column.get("display_name", "") for column in columns))
        for row in node.get("rows", []):
            cells = ((str(row.get(column.get("name"), "")), column.get("data_type")) for column in columns)
            self.lines.append(
                " | ".join(self._markdown(cell) if kind in ("markdown", "lark_md") else cell for cell, kind in cells)
            )

    def _markdown(self, source: str) -> str:
        lines: list[str] = []
        row: list[str] | None = None
        marker, tables = "", 0
        for token in _MARKDOWN.parse(source):
            match token.type:
                case "table_open":
                    tables += 1
                case "tr_open":
                    row = []
                case "tr_close":
                    lines.append(" | ".join(row or []))
                    row = None
                case "list_item_open":
                    marker = f"{token.info}{token.markup} "
                case "fence" | "code_block":
                    lines.append(self._code(token.content.removesuffix("\n")))
                case "inline":
                    (lines if row is None else row).append(marker + self._inline(token))
                    marker = ""
        self.view.tables.append(tables)
        return "\n".join(lines)

    def _code(self, text: str) -> str:
        return html.unescape(text) if self.behaviour.entities_decoded_in_code else text

    def _inline(self, inline: Token) -> str:
        # Feishu documents no backslash escape for tags, so a mention is looked for in the source.
        for ids in _AT.findall(_CODE_SPAN.sub("", inline.content)):
            self.view.pinged += ids.split(",")
        text, url, label_start = "", "", 0
        for token in inline.children or []:
            match token.type:
                case "text":
                    text += token.content
                case "code_inline":
                    text += self._code(token.content)
                case "softbreak" | "hardbreak":
                    text += "\n"
                case "link_open":
                    url, label_start = str(token.attrs["href"]), len(text)
                case "link_close":
                    self.view.links.append((text[label_start:], url))
                case "image":
                    self.view.images.append(str(token.attrs["src"]))
                case "html_inline":
                    text += self._tag(token.content)
        return text

    def _tag(self, source: str) -> str:
        tag = CARD_TAG.fullmatch(source)
        if not tag:
            return source
        self.view.links += [("", html.unescape(url)) for url in _TAG_URL.findall(source)]
        if mention := _AT.fullmatch(source):
            return f"@{mention[1]}"
        return "\n" if tag[1].lower() in ("br", "hr") else ""
