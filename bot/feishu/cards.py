"""Lays a reply out as one or more cards, each within Feishu's limits and each with a plain-text twin."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import orjson

from bot.feishu.client import Json
from bot.feishu.markup import Fragment, escape, for_text_message, fragments, link, printable, slices
from handlers import Block, Button, Buttons, Fold, Link, Markdown, Reply, Rule, Text

# Feishu allows 30 KB and 200 elements, and markup grows on its side. A fourth table has been seen to fail.
_CARD_BYTES = 24_000
_PANEL_BYTES = 20_000
_ELEMENTS = 150
_TABLES = 3
_BUTTONS_PER_ROW = 10
_LABEL_CHARS = 100
_URL_CHARS = 1000


@dataclass(frozen=True)
class Page:
    card: Json
    text: str


@dataclass(frozen=True)
class _Piece:
    element: Json
    plain: str
    tables: int = 0


def pages(reply: Reply, card: str) -> list[Page]:
    """`card` is the reference that the buttons carry."""
    pieces = (piece for row, block in enumerate(reply.blocks) for piece in _pieces(block, card, row))
    groups = list(_pack(pieces, _CARD_BYTES)) or [[_Piece(_markdown("…"), "…")]]  # Feishu refuses an empty card
    title = printable(reply.title)[:_LABEL_CHARS]
    result = []
    for number, group in enumerate(groups, 1):
        heading = f"{title} ({number}/{len(groups)})".strip() if len(groups) > 1 else title
        text = for_text_message("\n".join(piece.plain for piece in group if piece.plain))
        json = card_json([piece.element for piece in group], summary=" ".join(text[:60].split()))
        if heading:
            json["header"] = {"title": _plain(heading), "template": "blue"}
        result.append(Page(json, f"{for_text_message(heading)}\n{text}".strip()))
    return result


def card_json(elements: list[Json], summary: str, **config: object) -> Json:
    # Not forwardable: who may read an answer was decided for the chat it went to.
    settings = {"update_multi": True, "enable_forward": False, "summary": {"content": summary}, **config}
    return {"schema": "2.0", "config": settings, "body": {"elements": elements}}


def _pack(pieces: Iterable[_Piece], most_bytes: int) -> Iterator[list[_Piece]]:
    group: list[_Piece] = []
    used = [0, 0, 0]
    for piece in pieces:
        json = orjson.dumps(piece.element).decode()
        # The card travels as a string inside the request's JSON, so it is encoded twice.
        cost = [len(orjson.dumps(json)), json.count('"tag":'), piece.tables]
        used = [so_far + more for so_far, more in zip(used, cost, strict=True)]
        if group and (used[0] > most_bytes or used[1] > _ELEMENTS or used[2] > _TABLES):
            yield group
            group, used = [], cost
        group.append(piece)
    if group:
        yield group


def _pieces(block: Block, card: str, row: int) -> Iterator[_Piece]:
    match block:
        case Text(style="bold"):
            for line in printable(block.text).splitlines():
                bold = (text.strip() for text in slices(line))
                yield from (_Piece(_markdown(f"**{escape(text)}**"), text) for text in bold if text)
        case Text():
            look = {"text_size": "notation", "text_color": "grey"} if block.style == "note" else {}
            for text in slices(printable(block.text)):
                yield _Piece({"tag": "div", "text": _plain(text) | look}, text)
        case Markdown():
            yield from _markdown_pieces(block.text)
        case Link():
            yield _link(block)
        case Fold():
            for group in _pack(_markdown_pieces(block.text), _PANEL_BYTES):
                yield _panel(printable(block.title)[:_LABEL_CHARS], group)
        case Buttons():
            columns = [_button(button, card, f"{row}.{column}") for column, button in enumerate(block.buttons)]
            for start in range(0, len(columns), _BUTTONS_PER_ROW):
                shown = columns[start : start + _BUTTONS_PER_ROW]
                yield _Piece({"tag": "column_set", "flex_mode": "flow", "columns": shown}, "")
        case Rule():
            yield _Piece({"tag": "hr"}, "")


def _markdown_pieces(text: str) -> Iterator[_Piece]:
    """Neighbouring fragments share an element, so that a list stays one list."""
    run: list[Fragment] = []
    for fragment in fragments(text):
        if run and (fragment.is_table or run[-1].is_table or sum(len(f.markdown) for f in (*run, fragment)) > 2000):
            yield _joined(run)
            run = []
        if fragment.markdown:
            run.append(fragment)
    if run:
        yield _joined(run)


def _joined(run: list[Fragment]) -> _Piece:
    markdown = "\n\n".join(fragment.markdown for fragment in run)
    return _Piece(_markdown(markdown), "\n".join(fragment.plain for fragment in run), int(run[0].is_table))


def _link(block: Link) -> _Piece:
    label, detail = (" ".join(printable(text)[: 3 * _LABEL_CHARS].split()) for text in (block.label, block.detail))
    url = block.url if len(block.url) <= _URL_CHARS else ""
    markdown = link(label or url, url) + (detail and f" <font color='grey'>{escape(detail)}</font>")
    return _Piece(_markdown(markdown or " "), " ".join(filter(None, (label, detail, url))))


def _panel(title: str, group: list[_Piece]) -> _Piece:
    icon = {"tag": "standard_icon", "token": "down-small-ccm_outlined"}
    header = {"title": _plain(title), "icon": icon, "icon_position": "right", "icon_expanded_angle": -180}
    panel = {"tag": "collapsible_panel", "expanded": False, "header": header, "elements": [p.element for p in group]}
    return _Piece(panel, "\n".join([title, *(p.plain for p in group)]), sum(p.tables for p in group))


def _button(button: Button, card: str, name: str) -> Json:
    element = {
        "tag": "button",
        "type": "primary" if button.primary else "default",
        "size": "small",
        "text": _plain(printable(button.label)[:_LABEL_CHARS]),
        "behaviors": [{"type": "callback", "value": {"card": card, "button": name}}],
    }
    return {"tag": "column", "width": "auto", "elements": [element]}


def _plain(text: str) -> Json:
    return {"tag": "plain_text", "content": text}


def _markdown(content: str) -> Json:
    return {"tag": "markdown", "content": content}
