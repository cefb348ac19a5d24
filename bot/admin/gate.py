"""Lets in only those who hold the admin token. A local address proves nothing: a reverse proxy has one too."""

import asyncio
import hmac
import secrets
import time
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.admin.html import PRIVATE, Html, Page, see_other, tag
from core.services import Services
from core.settings import Settings
from core.store.state import State

View = Callable[[web.Request, Page], Awaitable[web.Response]]

_COOKIE = "larkwise_admin"
_SESSION_SECONDS = 7 * 86400


def admin_token(services: Services) -> str:
    """The one in the settings, or else one that is generated once and kept in the store. Blocks."""
    configured = services.get(Settings).admin_token.get_secret_value().strip()
    return configured or str(services.get(State).setdefault("admin_token", secrets.token_urlsafe(24)))


def admin_address(services: Services) -> str:
    """It signs its visitor in, unless the token is from the settings: that one is never printed."""
    settings = services.get(Settings)
    host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    address = f"http://{f'[{host}]' if ':' in host else host}:{settings.port}/admin/"
    return address if settings.admin_token.get_secret_value().strip() else f"{address}#{admin_token(services)}"


class Gate:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._known_token = ""

    def guard(self, view: View) -> Handler:
        async def guarded(request: web.Request) -> web.Response:
            token, session = await self._token(), request.cookies.get(_COOKIE, "")
            if not (_has_bearer(request, token) or _is_session(session, token)):
                return _sign_in_page(request)
            page = _page(request, _sign(token, "form"))
            if request.method == "POST" and not _same(await field(request, "key"), page.form_key):
                raise web.HTTPForbidden(text="This form is out of date. Reload the page.")
            return await view(request, page)

        return guarded

    def guard_for_programs(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            if not _has_bearer(request, await self._token()):
                hint = "Send the admin token as: Authorization: Bearer TOKEN\n"
                raise web.HTTPUnauthorized(text=hint, headers={"WWW-Authenticate": "Bearer", **PRIVATE})
            return await handler(request)

        return guarded

    async def enter(self, request: web.Request) -> web.Response:
        return see_other("admin/")

    async def sign_in(self, request: web.Request) -> web.Response:
        token = await self._token()
        if not _same((await field(request, "token")).strip(), token):
            return _sign_in_page(request, was_wrong=True)
        ends = str(int(time.time()) + _SESSION_SECONDS)
        return _with_session(request, f"{ends}.{_sign(token, ends)}", _SESSION_SECONDS)

    async def sign_out(self, request: web.Request, page: Page) -> web.Response:
        return _with_session(request, "", 0)

    async def _token(self) -> str:
        self._known_token = self._known_token or await asyncio.to_thread(admin_token, self._services)
        return self._known_token


async def field(request: web.Request, name: str) -> str:
    return next(iter(await fields(request, name)), "")


async def fields(request: web.Request, name: str) -> list[str]:
    if request.content_type != "application/x-www-form-urlencoded":
        return []
    try:
        return [str(value) for value in (await request.post()).getall(name, [])]
    except ValueError, LookupError:
        raise web.HTTPBadRequest(text="The form cannot be read.") from None


def _with_session(request: web.Request, value: str, seconds: int) -> web.Response:
    """With no path, the cookie belongs to the page's folder, whatever a proxy calls it."""
    response = see_other("./")
    secure = "; Secure" if request.secure or request.headers.get("X-Forwarded-Proto") == "https" else ""
    response.headers["Set-Cookie"] = f"{_COOKIE}={value}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
    return response


def _is_session(session: str, token: str) -> bool:
    ends, _, signature = session.partition(".")
    return ends.isascii() and ends.isdigit() and _same(signature, _sign(token, ends)) and int(ends) > time.time()


def _has_bearer(request: web.Request, token: str) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and _same(given.strip(), token)


def _sign(token: str, text: str) -> str:
    return hmac.new(token.encode(), text.encode(), "sha256").hexdigest()


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _page(request: web.Request, form_key: str = "") -> Page:
    return Page("en" if request.headers.get("Accept-Language", "zh")[:2].lower() != "zh" else "zh", form_key)


def _sign_in_page(request: web.Request, *, was_wrong: bool = False) -> web.Response:
    page = _page(request)
    box = tag("input", type="password", name="token", required="", autofocus="", autocomplete="current-password")
    parts: list[Html | None] = [
        tag("label", page.say("token"), box),
        tag("p", page.say("token_wrong"), class_="bad", role="alert") if was_wrong else None,
        tag("button", page.say("sign_in"), class_="primary"),
        tag("p", page.say("token_hint"), class_="note"),
    ]
    form = tag("form", parts, name="enter", method="post", action="sign-in")
    response = page.respond("sign_in", tag("section", form), status=401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
