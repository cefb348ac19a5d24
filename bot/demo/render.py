"""Draws a message as HTML. Every piece of text is escaped, and only the card's own markup becomes tags."""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.simulator.markup import CARD_TAG, card_markdown
from bot.simulator.model import Json, Message
from bot.simulator.pages import SITE, Page

_FONT = re.compile(r"""<font color=["']?(grey|red|green|blue|orange)["']?>""")


def _link(url: str) -> str:
    """The simulated tenant's own links lead to the demo's copy of the page."""
    local = f"document/{url.rpartition('/')[2]}" if url.startswith(f"{SITE}/") else ""
    address = local or (url if url.startswith(("https://", "http://")) else "")
    return f'<a href="{escape(address)}" target="_blank" rel="noreferrer">' if address else "<a>"


def _tag(source: str) -> str:
    tag = CARD_TAG.fullmatch(source)
    if not tag:
        return escape(source)
    if colour := _FONT.fullmatch(source):
        return f'<span class="{colour[1]}">'
    return {"br": "<br>", "hr": "<hr>", "font": "</span>" if source.startswith("</") else "<span>"}.get(tag[1], "")


def _markdown_renderer() -> MarkdownIt:
    def rule(draw: Callable[[Token], str]) -> Callable[[Any, Sequence[Token], int, Any, Any], str]:
        return lambda renderer, tokens, index, options, env: draw(tokens[index])

    markdown = card_markdown()
    markdown.options["breaks"] = True
    markdown.add_render_rule("html_inline", rule(lambda token: _tag(token.content)))
    markdown.add_render_rule("link_open", rule(lambda token: _link(str(token.attrs["href"]))))
    markdown.add_render_rule("image", rule(lambda token: escape(f"[图片] {token.content}")))
    return markdown


_MARKDOWN = _markdown_renderer()


def message_html(message: Message) -> str:
    if message.recalled:
        return '<div class="grey">此消息已撤回</div>'
    if message.card:
        return _Card().draw(message.card)
    if message.file is not None:
        size = f"{len(message.file) / 1024:.1f} KB"
        return f'<a class="file" href="file/{message.id}" download>{escape(message.text)}<small>{size}</small></a>'
    text = escape(message.text)
    for name in {escape(mention["name"]) for mention in message.mentions}:
        text = text.replace(f"@{name}", f'<span class="blue">@{name}</span>')
    return f'<div class="plain">{text}</div>'


def page_html(page: Page) -> str:
    def table(embedded: Page) -> str:
        rows = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in embedded.tables[0].rows)
        return f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"

    parts = (_MARKDOWN.render(p) if isinstance(p, str) else table(p) for p in page.parts if not isinstance(p, dict))
    content = table(page) if page.tables else "".join(parts)
    head = f'<!doctype html><meta charset="utf-8"><title>{escape(page.title)}</title>'
    style = '<link rel="stylesheet" href="../static/chat.css">'
    return f'{head}{style}<article class="markdown"><h1>{escape(page.title)}</h1>{content}</article>'


class _Card:
    """Numbers the buttons in reading order, as `View.buttons` does."""

    def __init__(self) -> None:
        self._buttons = 0

    def draw(self, card: Json) -> str:
        header = f"<header>{self._node(card['header']['title'])}</header>" if "header" in card else ""
        return f'<div class="card">{header}<div class="elements">{self._all(card.get("body", {}))}</div></div>'

    def _all(self, node: Json, key: str = "elements") -> str:
        return "".join(self._node(child) for child in node.get(key, []))

    def _node(self, node: Json) -> str:
        match node.get("tag"):
            case "markdown" | "lark_md":
                return f'<div class="markdown">{_MARKDOWN.render(node["content"])}</div>'
            case "plain_text":
                note = " note" if node.get("text_size") == "notation" else ""
                return f'<div class="plain{note}">{escape(node["content"])}</div>'
            case "div":
                return self._node(node.get("text", {}))
            case "hr":
                return "<hr>"
            case "column_set":
                return f'<div class="columns">{self._all(node, "columns")}</div>'
            case "collapsible_panel":
                title, state = self._node(node["header"].get("title", {})), " open" if node.get("expanded") else ""
                return f"<details{state}><summary>{title}</summary>{self._all(node)}</details>"
            case "button":
                return self._button(node)
        return f"<div>{self._all(node)}</div>"

    def _button(self, node: Json) -> str:
        index, label = self._buttons, escape(node.get("text", {}).get("content", ""))
        self._buttons += 1
        for behaviour in node.get("behaviors", []):
            if behaviour.get("type") == "open_url":
                return f"{_link(behaviour['default_url'])}{label}</a>"
        look = "primary" if str(node.get("type")).startswith("primary") else "default"
        return (
            f'<button class="{look}" data-button="{index}"{" disabled" * bool(node.get("disabled"))}>{label}</button>'
        )
