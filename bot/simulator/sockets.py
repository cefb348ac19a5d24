"""The long connection: discovery, handshake, heartbeats and events over a WebSocket."""

import asyncio
import base64
import json
import random
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aiohttp import WSMsgType, web

from bot.simulator.frames import CONTROL, DATA, Frame
from bot.simulator.model import Json, new_id
from bot.simulator.protocol import compact

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

SERVICE = 7


@dataclass(eq=False)
class Connection:
    socket: web.WebSocketResponse
    silent: bool = False


class Sockets:
    """While a connection is open, events go there and not to the webhook."""

    def __init__(self, feishu: Simulator) -> None:
        self._feishu = feishu
        self._tickets: set[str] = set()
        self._acks: dict[str, asyncio.Future[Json]] = {}
        self._refusals, self._refusal_code, self._refusal_status = 0, 0, 0
        self.connections: list[Connection] = []
        self.config: dict[str, float] = {
            "ReconnectCount": -1,
            "ReconnectInterval": 120,
            "ReconnectNonce": 30,
            "PingInterval": 120,
        }
        """The `ClientConfig`, in seconds. It comes with discovery and with each pong."""
        self.max_connections = 50
        self.part_bytes = 2**20
        """A longer payload is split, and its parts are sent last first."""
        self.discoveries = 0
        self.pings = 0

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/callback/ws/endpoint", self._discover), web.get("/ws/v2", self._connect)]

    async def connected(self) -> None:
        """Wait for a connection that is not silent."""
        await self._feishu.until(lambda: any(not connection.silent for connection in self.connections))

    def go_silent(self) -> None:
        """The open connections stay open, but get no more pongs or events."""
        for connection in self.connections:
            connection.silent = True

    def refuse(self, times: int, *, code: int = 1000040343, handshake_status: int = 0) -> None:
        """Refuse so many reconnects: at discovery with `code`, or else at the handshake with that status."""
        self._refusals, self._refusal_code, self._refusal_status = times, code, handshake_status

    async def drop(self) -> None:
        await asyncio.gather(*(connection.socket.close() for connection in self.connections))

    async def deliver(self, envelope: Json) -> tuple[int, bytes]:
        """Send to one connection, chosen at random, and wait for its acknowledgement."""
        connection, message_id = random.choice(self.connections), new_id("")
        payload, size = compact(envelope).encode(), self.part_bytes
        parts = [payload[start : start + size] for start in range(0, len(payload), size)]
        headers = {"type": "event", "message_id": message_id, "trace_id": new_id(""), "sum": str(len(parts))}
        ack = self._acks[message_id] = asyncio.get_running_loop().create_future()
        try:
            for seq in () if connection.silent else reversed(range(len(parts))):
                frame = Frame(SERVICE, DATA, headers | {"seq": str(seq)}, parts[seq])
                await connection.socket.send_bytes(frame.encode())
            answer = await ack
        finally:
            del self._acks[message_id]
        return answer.get("code", 0), base64.b64decode(answer.get("data") or "")

    async def _discover(self, request: web.Request) -> web.Response:
        body, feishu = await request.json(), self._feishu
        self.discoveries += 1
        feishu.changed.notify()
        if (body.get("AppID"), body.get("AppSecret")) != (feishu.app_id, feishu.app_secret):
            return web.json_response({"code": 1000040345, "msg": "app_id or app_secret is invalid"})
        if self._refusals and not self._refusal_status:
            self._refusals -= 1
            return web.json_response({"code": self._refusal_code, "msg": "internal error"})
        ticket = new_id("")
        self._tickets.add(ticket)
        url = f"{feishu.url.replace('http', 'ws')}/ws/v2?device_id={self.discoveries}&service_id={SERVICE}"
        data = {"URL": f"{url}&ticket={ticket}", "ClientConfig": self.config}
        return web.json_response({"code": 0, "msg": "", "data": data})

    def _handshake_refusal(self, ticket: str) -> tuple[int, int] | None:
        if ticket not in self._tickets:
            return 514, 1000040345
        self._tickets.remove(ticket)
        if self._refusals and self._refusal_status:
            self._refusals -= 1
            return self._refusal_status, self._refusal_code
        return (514, 1000040350) if len(self.connections) >= self.max_connections else None

    async def _connect(self, request: web.Request) -> web.StreamResponse:
        if refusal := self._handshake_refusal(request.query.get("ticket", "")):
            status, code = map(str, refusal)
            headers = {"handshake-status": status, "handshake-msg": "refused", "handshake-autherrcode": code}
            return web.Response(status=400, headers=headers)
        connection = Connection(web.WebSocketResponse(autoping=False, timeout=1))
        await connection.socket.prepare(request)
        self.connections.append(connection)
        self._feishu.changed.notify()
        try:
            async for message in connection.socket:
                if message.type is WSMsgType.BINARY and not connection.silent:
                    await self._receive(connection, Frame.decode(message.data))
                elif message.type is WSMsgType.PING and not connection.silent:
                    await connection.socket.pong(message.data)
        finally:
            self.connections.remove(connection)
            self._feishu.changed.notify()
        return connection.socket

    async def _receive(self, connection: Connection, frame: Frame) -> None:
        if frame.method == DATA:
            ack = self._acks.get(frame.headers.get("message_id", ""))
            if ack and not ack.done():
                ack.set_result(json.loads(frame.payload))
        elif frame.headers.get("type") == "ping" and frame.service == SERVICE:
            pong = Frame(SERVICE, CONTROL, {"type": "pong"}, compact(self.config).encode())
            await connection.socket.send_bytes(pong.encode())
            self.pings += 1
            self._feishu.changed.notify()
