"""What an endpoint is given, how it is declared, and how it refuses."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from aiohttp import web

from bot.simulator.model import Json

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

Rate = tuple[tuple[int, int], ...]
"""Pairs of calls and seconds."""
STANDARD: Rate = ((50, 1), (1000, 60))
FIVE_A_SECOND: Rate = ((5, 1),)
TWENTY_A_SECOND: Rate = ((20, 1),)
HUNDRED_A_MINUTE: Rate = ((100, 60),)
BAD_FIELD = 99992402


class Rejection(Exception):
    def __init__(self, code: int, message: str, status: int = 400, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status, self.headers = code, message, status, headers

    def response(self) -> web.Response:
        return web.json_response({"code": self.code, "msg": self.message}, status=self.status, headers=self.headers)


@dataclass(slots=True)
class Call:
    """One API request. `path` lacks `/open-apis`."""

    method: str
    path: str
    params: Mapping[str, str]
    query: Mapping[str, str]
    body: Json = field(default_factory=dict)
    size: int = 0
    code: int | None = None
    """What it was answered with: None while it runs, -1 for a reply that was not JSON."""

    def need[T](self, name: str, kind: type[T]) -> T:
        value = self.body.get(name)
        if not isinstance(value, kind):
            raise Rejection(BAD_FIELD, f"field validation failed: {name} is required")
        return value

    def choice(self, name: str, allowed: Sequence[str], default: str = "") -> str:
        value = self.query.get(name, default)
        if value not in allowed:
            raise Rejection(BAD_FIELD, f"field validation failed: {name} must be one of {', '.join(allowed)}")
        return value


Handler = Callable[["Simulator", Call], Json | web.Response]


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handler: Handler
    scopes: tuple[str, ...]
    """Any one of them opens it."""
    rate: Rate
    rate_status: int
    needs_token: bool


ENDPOINTS: list[Endpoint] = []


def endpoint(
    route: str, *scopes: str, rate: Rate = STANDARD, rate_status: int = 429, needs_token: bool = True
) -> Callable[[Handler], Handler]:
    """Declare `METHOD /path`. The handler returns the reply's `data`, or a whole response."""

    def declare(handler: Handler) -> Handler:
        method, path = route.split()
        ENDPOINTS.append(Endpoint(method, path, handler, scopes, rate, rate_status, needs_token))
        return handler

    return declare


def paged[T](
    query: Mapping[str, Any],
    items: Sequence[T],
    render: Callable[[T], Any],
    *,
    most: int,
    default: int = 20,
    key: str = "items",
    token_key: str = "page_token",
) -> Json:
    try:
        size = int(query.get("page_size") or default)
        start = int(str(query.get("page_token") or "page-0").removeprefix("page-"))
    except ValueError:
        raise Rejection(BAD_FIELD, "field validation failed: bad page_size or page_token") from None
    if not 0 < size <= most:
        raise Rejection(BAD_FIELD, f"field validation failed: the max page_size is {most}")
    more = start + size < len(items)
    page = {key: [render(item) for item in items[start : start + size]], "has_more": more}
    return page | {token_key: f"page-{start + size}"} if more else page


def json_object(text: str, code: int, message: str) -> Json:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise Rejection(code, message)
    return value


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
