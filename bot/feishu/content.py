"""Turns the `content` of any Feishu message into text, links and attachments."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from handlers import Attachment

_MENTION = re.compile(r"@_(?:user_\d+|all)")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]\n]*)\]\((https?://[^\s()]+(?:\([^\s()]*\)[^\s()]*)*)\)")
_LINK = re.compile(r"https?://[^\s<>\"“”‘’，。；！？、（）【】「」《》]+", re.IGNORECASE)
_MAX_DEPTH = 30


@dataclass(frozen=True)
class Content:
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    readable: bool = True

    @property
    def links(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_without_closing_marks(link) for link in _LINK.findall(self.text)))


def parse(message_id: str, kind: str, content: str, names: Mapping[str, str]) -> Content:
    """`names` maps mention keys such as `@_user_1` to names; an empty name drops the mention."""
    try:
        text, attachments = _read(message_id, kind, orjson.loads(content))
    except ValueError, LookupError, TypeError, AttributeError:
        return Content(readable=False)

    def mention(match: re.Match[str]) -> str:
        name = "所有人" if match[0] == "@_all" else names.get(match[0], match[0][1:])
        return name and f"@{name}"

    text = _MARKDOWN_LINK.sub(lambda link: _labelled(link[1], link[2]), _MENTION.sub(mention, text))
    return Content(text.replace("\0", "").strip(), attachments)


def _read(message_id: str, kind: str, body: Any) -> tuple[str, tuple[Attachment, ...]]:
    match kind:
        case "text":
            return _string(body["text"]), ()
        case "file":
            return "", (Attachment(message_id, _string(body["file_key"]), _string(body["file_name"])),)
        case "image":
            return "", (_picture(message_id, body),)
        case "post":
            return _post(message_id, body)
        case "interactive":
            return "\n".join(_card_lines(body, 0)), ()
    raise LookupError(kind)


def _post(message_id: str, body: Any) -> tuple[str, tuple[Attachment, ...]]:
    if "content" not in body and "content_v2" not in body:
        body = next((inner for inner in body.values() if isinstance(inner, dict)), None)  # under a language
    paragraphs = body.get("content") or body.get("content_v2") or []
    lines = [_string(body.get("title") or ""), *("".join(map(_node, nodes)) for nodes in paragraphs)]
    pictures = (_picture(message_id, node) for nodes in paragraphs for node in nodes if node.get("tag") == "img")
    return "\n".join(lines), tuple(pictures)


def _node(node: Any) -> str:
    text = _string(node.get("text") or "")
    match node.get("tag"):
        case "a":
            return _labelled(text, _string(node.get("href") or "")) + " "
        case "at":
            key = _string(node.get("user_id") or "")
            return key if _MENTION.fullmatch(key) else f"@{node.get('user_name') or key}"
        case "code_block":
            return f"```{node.get('language') or ''}\n{text.rstrip()}\n```"
    return text


def _card_lines(element: Any, depth: int) -> Iterator[str]:
    """The words of a card, whether in its original JSON or in the flattened form that events carry."""
    if depth > _MAX_DEPTH or not isinstance(element, list | dict):
        return
    if isinstance(element, dict) and element.get("tag") == "button":
        return
    for key, value in element.items() if isinstance(element, dict) else enumerate(element):
        if isinstance(value, str) and key in ("title", "content", "text") and value:
            yield value
        elif key != "config":
            yield from _card_lines(value, depth + 1)


def _picture(message_id: str, node: Any) -> Attachment:
    return Attachment(message_id, _string(node["image_key"]), "image.png", "image")


def _labelled(label: str, url: str) -> str:
    return url if label in ("", url) else f"{label} {url}"


def _without_closing_marks(link: str) -> str:
    link = link.rstrip(".,;:!?'")
    return link[:-1] if link.endswith(")") and link.count(")") > link.count("(") else link


def _string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("expected text")
    return value
