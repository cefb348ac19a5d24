"""What every API call passes first: the log, injected faults, token, scope, quota and rate."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from typing import TYPE_CHECKING

from aiohttp import BodyPartReader, web

from bot.simulator.faults import Fault, Limiter, matcher
from bot.simulator.model import new_id
from bot.simulator.protocol import Call, Endpoint, Rate, Rejection, compact, json_object

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

TOKEN_SECONDS = 7200
_FREE_OF_QUOTA = ("/auth/", "/contact/")


class Gateway:
    def __init__(self, feishu: Simulator) -> None:
        self._feishu = feishu
        self._limiter = Limiter(feishu.clock)
        self._tokens: dict[str, float] = {}
        self._monthly: Counter[tuple[int, int]] = Counter()
        self.faults: list[Fault] = []
        self.calls: list[Call] = []

    def issue_token(self) -> tuple[str, int]:
        now = self._feishu.clock.now()
        token = next(reversed(self._tokens), "")
        if not token or self._tokens[token] - now < 1800:
            token = new_id("t-")
            self._tokens[token] = now + TOKEN_SECONDS
        return token, round(self._tokens[token] - now)

    def expire_tokens(self) -> None:
        self._tokens.clear()

    @property
    def quota_used(self) -> int:
        return self._monthly[self._month()]

    def _month(self) -> tuple[int, int]:
        beijing = time.gmtime(self._feishu.clock.now() + 8 * 3600)
        return beijing.tm_year, beijing.tm_mon

    def over_rate(self, key: Hashable, rate: Rate) -> tuple[int, int] | None:
        return self._limiter.take(key, rate) if self._feishu.rate_limits else None

    def fail(
        self,
        pattern: str = "*",
        *,
        code: int | None = None,
        status: int | None = None,
        message: str = "injected fault",
        times: int | None = 1,
        skip: int = 0,
        probability: float | None = None,
        seed: int = 0,
        hang: float = 0,
        after_effect: bool = False,
        retry_after: float = 0,
        when: Callable[[Call], bool] = lambda call: True,
    ) -> Fault:
        """Make calls that match `pattern` and `when` fail.

        The reply holds `code`; with none it is an HTML page, by default a 502. It strikes `times` times (None for
        always) after `skip` good calls, or else with a seeded `probability`. `hang` first holds the reply for so many
        seconds. With `after_effect` the call takes effect before it fails.
        """
        on_path = matcher(pattern)
        usual_status = 502 if code is None else 429 if code in (99991400, 99991403) else 400
        fault = Fault(
            matches=lambda call: on_path(call) and when(call),
            code=code,
            message=message,
            status=status or usual_status,
            times=times if probability is None else None,
            skip=skip,
            probability=1 if probability is None else probability,
            chance=random.Random(f"{seed}/{len(self.faults)}"),
            hang=hang,
            after_effect=after_effect,
            retry_after=retry_after,
        )
        self.faults.append(fault)
        return fault

    def handler(self, endpoint: Endpoint) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            call = Call(request.method, request.path.removeprefix("/open-apis"), {**request.match_info}, request.query)
            try:
                await _read_body(request, call)
                self.calls.append(call)
                response = await self._with_faults(endpoint, call, request.headers.get("Authorization", ""))
            except Rejection as rejection:
                call.code, response = rejection.code, rejection.response()
            finally:
                self._feishu.changed.notify()
            response.headers["X-Tt-Logid"] = new_id("")
            return response

        return handle

    async def _with_faults(self, endpoint: Endpoint, call: Call, authorization: str) -> web.Response:
        fault = next((fault for fault in self.faults if fault.strikes(call)), None)
        if fault is None:
            return self._serve(endpoint, call, authorization)
        if fault.after_effect:
            self._serve(endpoint, call, authorization)
        if fault.hang:
            self._feishu.changed.notify()
            await asyncio.sleep(fault.hang)
        call.code = -1 if fault.code is None else fault.code
        return fault.response()

    def _serve(self, endpoint: Endpoint, call: Call, authorization: str) -> web.Response:
        feishu = self._feishu
        if endpoint.needs_token:
            self._check_token(authorization)
        feishu.need_scope(*endpoint.scopes)
        counted = not call.path.startswith(_FREE_OF_QUOTA)
        if counted and feishu.monthly_quota is not None and self.quota_used >= feishu.monthly_quota:
            raise Rejection(99991403, "This month's API call quota has been exceeded", 429)
        if over := self.over_rate((endpoint.method, endpoint.path), endpoint.rate):
            headers = {"x-ogw-ratelimit-limit": str(over[0]), "x-ogw-ratelimit-reset": str(over[1])}
            raise Rejection(99991400, "request trigger frequency limit", endpoint.rate_status, headers)
        data = endpoint.handler(feishu, call)
        self._monthly[self._month()] += counted
        call.code = 0
        if isinstance(data, web.Response):
            return data
        return web.json_response({"code": 0, "msg": "success", "data": data}, dumps=compact)

    def _check_token(self, authorization: str) -> None:
        status = self._feishu.behaviour.token_error_status
        scheme, _, token = authorization.partition(" ")
        if scheme != "Bearer" or not token:
            raise Rejection(99991661, "Missing access token for authorization", status)
        if not token.startswith("t-"):
            raise Rejection(99991671, "Invalid token: must start with t-/u-", status)
        if self._tokens.get(token, 0) <= self._feishu.clock.now():
            raise Rejection(99991663, "Invalid access token for authorization", status)


async def _read_body(request: web.Request, call: Call) -> None:
    if request.content_type == "multipart/form-data":
        async for part in await request.multipart():
            if isinstance(part, BodyPartReader) and part.name:
                call.body[part.name] = await (part.read() if part.name in ("file", "image") else part.text())
    elif raw := await request.read():
        call.size = len(raw)
        if request.method != "GET" and raw != b"null":
            call.body = json_object(raw.decode(errors="replace"), 9499, "Bad Request: the body is not a JSON object")
