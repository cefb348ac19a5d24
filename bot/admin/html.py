"""Builds HTML in which every plain string is escaped, and the frame around each page."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib.resources import files

from aiohttp import web

from core.wording import Language, say

# The token travels in the fragment, which browsers send to no server, so it ends up in no proxy's log.
_SCRIPT = """const form = document.forms.enter, token = decodeURIComponent(location.hash.slice(1));
if (token) history.replaceState(null, "", location.pathname);
if (token && form) { form.token.value = token; form.submit(); }"""
_VOID = {"input", "meta", "link"}
PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}


class Html(str):
    """Markup that is safe as it stands."""


def tag(element: str, /, *children: object, **attributes: object) -> Html:
    """Children may be lists; None is left out. `class_` becomes `class`, and `text_anchor` `text-anchor`."""
    written = "".join(
        f' {name.strip("_").replace("_", "-")}="{escape(str(value))}"'
        for name, value in attributes.items()
        if value is not None and value is not False
    )
    return Html(f"<{element}{written}>" if element in _VOID else f"<{element}{written}>{_join(children)}</{element}>")


def _join(children: Iterable[object]) -> str:
    return "".join(
        child if isinstance(child, Html) else _join(child) if isinstance(child, list) else escape(str(child))
        for child in children
        if child is not None
    )


@dataclass(frozen=True)
class Page:
    """One visitor's view. All addresses are relative, so that a proxy may serve the page under any path."""

    language: Language
    form_key: str = ""
    """Empty until they have signed in."""

    def say(self, key: str, **values: object) -> str:
        return say(key if "." in key else f"admin.{key}", self.language, **values)

    def form(self, action: str, *children: object, **hidden: object) -> Html:
        fields = [
            tag("input", type="hidden", name=name, value=v) for name, v in {"key": self.form_key, **hidden}.items()
        ]
        return tag("form", fields, *children, method="post", action=action)

    def panel(self, title: str, *children: object, about: str = "", wide: bool = False) -> Html:
        note = tag("p", self.say(about), class_="note") if about else None
        return tag("section", tag("h2", self.say(title)), note, *children, id=title, class_="wide" if wide else None)

    def table(self, header: str, rows: list[list[object]]) -> Html:
        """`header` names the columns' wording. `#` before one aligns it right, and `=` shows it as it is."""
        if not rows:
            return tag("p", self.say("nothing"), class_="empty")
        kinds = ["number" if name.startswith("#") else None for name in header.split()]
        names = [name[1:] if name[0] == "=" else self.say(name) for name in header.replace("#", "").split()]

        def line(cell: str, values: Iterable[object]) -> Html:
            return tag("tr", [tag(cell, value, class_=kind) for value, kind in zip(values, kinds, strict=True)])

        return tag("div", tag("table", line("th", names), [line("td", row) for row in rows]), class_="scroll")

    def respond(self, current: str, *content: object, status: int = 200) -> web.Response:
        links = [
            tag("a", self.say(name), href=address, aria_current=name == current and "page")
            for name, address in (("overview", "./"), ("labelling", "label"))
        ]
        menu = [tag("nav", links), self.form("sign-out", tag("button", self.say("sign_out")))] if self.form_key else []
        head = [
            tag("meta", charset="utf-8"),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", f"Larkwise · {self.say(current)}"),
            tag("link", rel="icon", href="data:,"),
            tag("style", Html(_style())),
        ]
        body = [tag("header", tag("h1", "Larkwise"), menu), tag("main", *content, class_=current)]
        html = tag("html", tag("head", head), tag("body", body, tag("script", Html(_SCRIPT))), lang=self.language)
        headers = PRIVATE | {"Content-Security-Policy": _policy()}
        return web.Response(text=f"<!doctype html>{html}", content_type="text/html", status=status, headers=headers)


def see_other(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address, **PRIVATE})


@cache
def _style() -> str:
    return (files("bot.admin") / "page.css").read_text("utf-8")


@cache
def _policy() -> str:
    style, script = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (_style(), _SCRIPT))
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )
