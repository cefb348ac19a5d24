"""Feishu's REST API over one connection pool: tokens, rate limits, retries and call counting."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import aiohttp
import orjson

from bot.feishu.errors import NO_ANSWER, QUOTA_SPENT, TOKEN_REJECTED, CredentialsRejected, FeishuError, OverBudget
from bot.feishu.pacing import Pacer
from core.budget import Budget, Purpose
from core.errors import Refusal
from core.settings import Settings
from core.store.state import State

Json = dict[str, Any]
Query = Mapping[str, Any] | None

MAX_DOWNLOAD_MB = 100
_TRIES = 3
_TRIES_WHEN_LIMITED = 6
_UNCOUNTED = ("/auth/", "/contact/")
_TIMEOUT = aiohttp.ClientTimeout(total=600, sock_connect=10, sock_read=15)


@dataclass(frozen=True)
class Identity:
    open_id: str
    name: str
    tenant_key: str


class Feishu:
    def __init__(self, settings: Settings, budget: Budget, pacer: Pacer, state: State) -> None:
        self._settings = settings.feishu
        self._budget = budget
        self._pacer = pacer
        self._state = state
        self._token = ""
        self._token_good_until = 0.0
        self._token_lock = asyncio.Lock()
        self._identity: Identity | None = None
        self._identity_lock = asyncio.Lock()
        self.event_tenant = ""
        """The tenant named in event headers, which stands in when the app may not query its own."""

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True, cookie_jar=aiohttp.DummyCookieJar())

    async def call(
        self,
        method: str,
        path: str,
        query: Query = None,
        body: Json | Callable[[], aiohttp.FormData] | None = None,
        purpose: Purpose = "reply",
        recipient: str = "",
    ) -> Json:
        """Return the reply's `data`. `recipient` names the chat or user whose own rate limit applies."""
        reply = await self._request(method, path, query, body, purpose, recipient)
        assert isinstance(reply, dict)
        return reply.get("data") or {} if "data" in reply else reply

    async def pages(
        self,
        path: str,
        query: Query = None,
        items: str = "items",
        purpose: Purpose = "reply",
        method: str = "GET",
        body: Json | None = None,
    ) -> AsyncIterator[Json]:
        """Every item of a paged list. A page may be empty and still have a successor."""
        query = dict(query or {})
        while True:
            page = await self.call(method, path, query, body, purpose)
            for item in page.get(items) or ():
                yield item
            if not page.get("has_more"):
                return
            token = page.get("page_token") or page.get("next_page_token")
            if not token or token == query.get("page_token"):
                raise FeishuError(NO_ANSWER, "a list was cut short")
            query["page_token"] = token

    async def download(self, path: str, query: Query = None, purpose: Purpose = "reply") -> bytes:
        content = await self._request("GET", path, query, None, purpose, binary=True)
        assert isinstance(content, bytes)
        return content

    async def identity(self) -> Identity:
        """Who the bot is. It is asked for once and stored, as every call counts against the quota."""
        async with self._identity_lock:
            if self._identity is None or (self.event_tenant and not self._identity.tenant_key):
                bot = await self._stored("bot", "/bot/v3/info")
                self._identity = Identity(bot["open_id"], bot.get("app_name", ""), await self._tenant_key())
            return self._identity

    async def token(self) -> str:
        async with self._token_lock:
            if time.time() >= self._token_good_until:
                credentials = {
                    "app_id": self._settings.app_id,
                    "app_secret": self._settings.app_secret.get_secret_value(),
                }
                try:
                    reply = await self._send("POST", "/auth/v3/tenant_access_token/internal", None, credentials, "")
                except FeishuError as error:
                    raise error if error.transient else CredentialsRejected(*error.args) from None
                assert isinstance(reply, dict)
                self._token = reply["tenant_access_token"]
                self._token_good_until = time.time() + max(reply["expire"] - 600, reply["expire"] / 2)
            return self._token

    async def close(self) -> None:
        if "session" in vars(self):
            await self.session.close()

    async def _tenant_key(self) -> str:
        try:
            return str((await self._stored("tenant", "/tenant/v2/tenant/query"))["tenant_key"])
        except FeishuError as error:
            if error.transient:
                raise
            return self.event_tenant

    async def _stored(self, name: str, path: str) -> Json:
        key = f"feishu.{name}.{self._settings.app_id}"
        value: Json | None = await asyncio.to_thread(self._state.get, key)
        if value is None:
            if not (value := (await self.call("GET", path)).get(name)):
                raise FeishuError(0, f"the reply names no {name}")
            await asyncio.to_thread(self._state.put, key, value)
        return value

    async def _request(
        self,
        method: str,
        path: str,
        query: Query,
        body: Any,
        purpose: Purpose,
        recipient: str = "",
        binary: bool = False,
    ) -> Json | bytes:
        counted = not path.startswith(_UNCOUNTED)
        if counted and purpose != "reply" and self._budget.remaining(purpose) == 0:
            raise OverBudget
        tries = 0
        while True:
            tries += 1
            token = ""
            try:
                await self._pacer.wait(method, path, recipient)
                token = await self.token()
                reply = await self._send(method, path, query, body, token, binary)
            except FeishuError as error:
                await self._recover(error, token, tries)
            else:
                if counted:
                    self._budget.spend(purpose)
                return reply

    async def _recover(self, error: FeishuError, token: str, tries: int) -> None:
        """Get ready for another try, or raise."""
        if error.code == QUOTA_SPENT:
            await asyncio.to_thread(self._budget.mark_spent)
            raise OverBudget(error.message)
        if error.code in TOKEN_REJECTED and token == self._token:
            self._token_good_until = 0
        if not error.transient or tries >= (_TRIES_WHEN_LIMITED if error.rate_limited else _TRIES):
            raise error
        if error.code not in TOKEN_REJECTED:
            await asyncio.sleep(min(60, error.wait or 0.1 * 2**tries))

    async def _send(
        self, method: str, path: str, query: Query, body: Any, token: str, binary: bool = False
    ) -> Json | bytes:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        if isinstance(body, dict):
            headers["Content-Type"] = "application/json; charset=utf-8"
        data = body() if callable(body) else None if body is None else orjson.dumps(body)
        params = {k: str(v).lower() if isinstance(v, bool) else v for k, v in (query or {}).items() if v is not None}
        url = f"{self._settings.base_url}/open-apis{path}"
        try:
            async with self.session.request(method, url, params=params, data=data, headers=headers) as response:
                content = await _read(response)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise FeishuError(NO_ANSWER, f"{type(error).__name__} at {self._settings.base_url}") from None
        return content if binary and response.ok else _parse(response, content)


async def _read(response: aiohttp.ClientResponse) -> bytes:
    content = bytearray()
    async for piece in response.content.iter_any():
        content += piece
        if max(len(content), response.content_length or 0) > MAX_DOWNLOAD_MB << 20:
            raise Refusal("chat.file_too_large", {"megabytes": MAX_DOWNLOAD_MB})
    return bytes(content)


def _parse(response: aiohttp.ClientResponse, content: bytes) -> Json:
    reset = response.headers.get("x-ogw-ratelimit-reset", "")
    wait = float(reset) if reset.isdecimal() else 0
    try:
        reply: Json = orjson.loads(content)
        code = int(reply["code"])
    except ValueError, KeyError, TypeError:
        code = response.status if 400 <= response.status < 500 else NO_ANSWER
        raise FeishuError(code, f"HTTP {response.status}", response.status, wait) from None
    if code != 0:
        raise FeishuError(code, str(reply.get("msg", "")), response.status, wait)
    return reply
