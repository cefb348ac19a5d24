"""Checks what the bot wants to show, as Feishu does before it accepts a message."""

import re

from bot.simulator import cards
from bot.simulator.markup import post_body, read
from bot.simulator.model import Chat, Json, Message, View
from bot.simulator.protocol import Rejection
from bot.simulator.tenant import Tenant

_POST_TAGS = ("text", "a", "at", "img", "media", "emotion", "code_block", "hr", "md")


def bad_content(detail: str) -> Rejection:
    return Rejection(230001, f"Your request contains an invalid request parameter, ext={detail}")


def check_size(kind: str, size: int) -> None:
    if size > (150 * 1024 if kind == "text" else cards.MAX_BYTES):
        raise Rejection(230025, "The length of the message content reaches its limit.")


def checked_view(tenant: Tenant, chat: Chat | None, kind: str, content: Json) -> View:
    _check_shape(tenant, kind, content)
    view = read(kind, content, tenant.behaviour)
    if kind == "interactive":
        cards.check_tables(view, tenant.behaviour)
    for key in view.images:
        if not (key.startswith("img_") and key in tenant.uploads):
            detail = f"invalid image key {key}"
            raise cards.BadCard(cards.BAD_IMAGE, detail) if kind == "interactive" else bad_content(detail)
    for who in view.pinged:
        allowed = (chat is None or chat.allows_at_all) if who == "all" else who in (*tenant.users, tenant.bot.open_id)
        if not allowed and kind != "text":
            detail = "there is an invalid user resource (at/person) in your card"
            raise cards.BadCard(cards.BAD_MENTION, detail) if kind == "interactive" else bad_content(detail)
    if tenant.content_filter and re.search(tenant.content_filter, view.text):
        raise Rejection(230028, "The messages do NOT pass the audit.")
    return view


def _check_shape(tenant: Tenant, kind: str, content: Json) -> None:
    match kind:
        case "interactive":
            cards.check_structure(content)
        case "text":
            if not isinstance(content.get("text"), str) or not content["text"]:
                raise bad_content("text is empty")
        case "post":
            lines = post_body(content).get("content")
            if "content" in content or not isinstance(lines, list) or not all(map(_is_paragraph, lines)):
                raise bad_content("a post is {locale: {title, content: [[node]]}}")
        case "file" | "image":
            if content.get(f"{kind}_key") not in tenant.uploads:
                raise bad_content(f"invalid {kind}_key")
        case _:
            raise bad_content("invalid msg_type")


def _is_paragraph(line: object) -> bool:
    return isinstance(line, list) and all(isinstance(node, dict) and node.get("tag") in _POST_TAGS for node in line)


def show(tenant: Tenant, message: Message, content: Json, view: View) -> None:
    message.earlier.append(message.view)
    message.content, message.view, message.updated = content, view, tenant.clock.millis()
    tenant.changed.notify()


def show_card(tenant: Tenant, message: Message, card: Json) -> None:
    show(tenant, message, card, checked_view(tenant, message.chat, "interactive", card))
    message.streaming = False
