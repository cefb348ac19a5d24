"""The long connection: events over a WebSocket, for a server with no public address."""

import asyncio
import base64
import importlib
import logging
import random
import time
from typing import Any

import aiohttp
import orjson
from yarl import URL

from bot.feishu.client import Feishu
from bot.feishu.errors import NO_ANSWER, FeishuError
from bot.feishu.events import Envelope
from bot.inbox import Inbox, NotStored
from core.logs import describe
from core.settings import Settings

log = logging.getLogger(__name__)

_CONTROL, _DATA = 0, 1
_LONGEST_PING_SECONDS = 30
_PINGS_MISSED = 2.5
_PARTS_SECONDS = 30
_FIRST_WAIT_SECONDS = 0.5


class LongConnection:
    def __init__(self, settings: Settings, feishu: Feishu, inbox: Inbox) -> None:
        self._settings = settings.feishu
        self._feishu = feishu
        self._inbox = inbox
        self._config: dict[str, float] = {"PingInterval": 120, "ReconnectInterval": 120}
        self._parts: dict[str, tuple[float, dict[int, bytes]]] = {}
        self._failures = 0
        self.connected = False

    async def run(self) -> None:
        # The protocol is undocumented, so the frame type is the SDK's, which takes seconds to import.
        self._frame = (await asyncio.to_thread(importlib.import_module, "lark_oapi.ws.pb.pbbp2_pb2")).Frame
        while True:
            try:
                await self._listen(await self._discover())
                log.warning("Feishu closed the long connection.")
            except Exception as error:
                log.warning("The long connection is down: %s", describe(error))
            finally:
                self.connected = False
            wait = min(self._config["ReconnectInterval"], _FIRST_WAIT_SECONDS * 2 ** min(self._failures, 10))
            self._failures += 1
            await asyncio.sleep(wait * random.uniform(0.5, 1))

    async def _discover(self) -> URL:
        credentials = {"AppID": self._settings.app_id, "AppSecret": self._settings.app_secret.get_secret_value()}
        async with self._feishu.session.post(
            f"{self._settings.base_url}/callback/ws/endpoint", json=credentials
        ) as got:
            reply = await got.json(content_type=None)
        if reply["code"] != 0:
            raise FeishuError(reply["code"], reply.get("msg", ""), got.status)
        self._configure(reply["data"].get("ClientConfig"))
        return URL(reply["data"]["URL"])

    async def _listen(self, url: URL) -> None:
        try:
            socket = await self._feishu.session.ws_connect(url, timeout=aiohttp.ClientWSTimeout(ws_close=1))
        except aiohttp.WSServerHandshakeError as error:
            reason = error.headers.get("handshake-msg") if error.headers else None
            raise FeishuError(error.status, reason or "refused") from None
        async with socket, asyncio.TaskGroup() as tasks:
            self.connected = True
            pinging = tasks.create_task(self._ping(socket, int(url.query.get("service_id", 0))))
            while data := await self._next(socket):
                self._failures = 0
                frame = self._frame.FromString(data)
                if frame.method == _DATA:
                    tasks.create_task(self._take(socket, frame))
                elif frame.payload:
                    self._configure(orjson.loads(frame.payload))
            self.connected = False
            pinging.cancel()

    async def _next(self, socket: aiohttp.ClientWebSocketResponse[Any]) -> bytes | None:
        """The next frame; None once the socket is closed. Every ping gets a pong, so silence means it is dead."""
        try:
            async with asyncio.timeout(self._ping_seconds * _PINGS_MISSED):
                async for message in socket:
                    if message.type == aiohttp.WSMsgType.BINARY:
                        return bytes(message.data)
        except TimeoutError:
            self.connected = False
            raise FeishuError(NO_ANSWER, "heartbeats stopped") from None
        return None

    async def _ping(self, socket: aiohttp.ClientWebSocketResponse[Any], service: int) -> None:
        ping = self._frame(SeqID=0, LogID=0, service=service, method=_CONTROL)
        ping.headers.add(key="type", value="ping")
        while True:
            await socket.send_bytes(ping.SerializeToString())
            await asyncio.sleep(self._ping_seconds)

    async def _take(self, socket: aiohttp.ClientWebSocketResponse[Any], frame: Any) -> None:
        started = time.monotonic()
        headers = {header.key: header.value for header in frame.headers}
        payload = self._join(headers, frame.payload)
        if payload is None:
            return
        ack: dict[str, Any] = {"code": 200}
        try:
            if answer := await self._inbox.accept(Envelope.model_validate_json(payload)):
                ack["data"] = base64.b64encode(orjson.dumps(answer)).decode()
        except ValueError:
            log.info("Ignored an event in a shape that the bot does not read.")
        except NotStored:
            ack = {"code": 500}
        frame.headers.add(key="biz_rt", value=str(int((time.monotonic() - started) * 1000)))
        frame.payload = orjson.dumps(ack)
        await socket.send_bytes(frame.SerializeToString())

    def _join(self, headers: dict[str, str], payload: bytes) -> bytes | None:
        """The whole event, once its last part is here."""
        total = int(headers.get("sum", 1))
        if total <= 1:
            return payload
        now = time.monotonic()
        self._parts = {name: entry for name, entry in self._parts.items() if entry[0] > now - _PARTS_SECONDS}
        _, parts = self._parts.setdefault(headers["message_id"], (now, {}))
        parts[int(headers["seq"])] = payload
        if len(parts) < total:
            return None
        del self._parts[headers["message_id"]]
        return b"".join(parts[number] for number in sorted(parts))

    def _configure(self, config: dict[str, float] | None) -> None:
        self._config |= {name: value for name, value in (config or {}).items() if name in self._config and value > 0}

    @property
    def _ping_seconds(self) -> float:
        return min(self._config["PingInterval"], _LONGEST_PING_SECONDS)
