"""Pushes events to the app, signed and encrypted, and again until they are acknowledged."""

import asyncio
import base64
import hashlib
import json
import os
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import aiohttp
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from bot.simulator.model import HOME_TENANT, Json, new_id
from bot.simulator.protocol import compact

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

CARD_ACTION = "card.action.trigger"


@dataclass(eq=False)
class Delivery:
    envelope: Json = field(repr=False)
    statuses: list[int] = field(default_factory=list)
    """One for each attempt; 0 where no answer came in time."""
    answer: Json | None = None
    request: tuple[bytes, dict[str, str]] | None = field(default=None, repr=False)

    @property
    def acknowledged(self) -> bool:
        return 200 in self.statuses


class Events:
    def __init__(self, feishu: Simulator) -> None:
        self._feishu = feishu
        self._session: aiohttp.ClientSession | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self.deliveries: list[Delivery] = []
        self.unacknowledged = 0

    def envelope(self, kind: str, event: Json) -> Json:
        feishu = self._feishu
        header = {
            "event_id": new_id(""),
            "event_type": kind,
            "create_time": str(feishu.clock.millis() * (1000 if kind == CARD_ACTION else 1)),
            "token": feishu.verification_token,
            "app_id": feishu.app_id,
            "tenant_key": HOME_TENANT,
        }
        return {"schema": "2.0", "header": header, "event": event}

    def seal(self, envelope: Json) -> tuple[bytes, dict[str, str]]:
        """The body and headers of a webhook request."""
        key = self._feishu.encrypt_key
        body, headers = compact(envelope).encode(), {"Content-Type": "application/json; charset=utf-8"}
        if not key:
            return body, headers
        body = compact({"encrypt": encrypt(key, body, os.urandom(16))}).encode()
        if envelope.get("type") == "url_verification":
            return body, headers
        timestamp, nonce = str(int(self._feishu.clock.now())), new_id("")
        return body, headers | {
            "X-Lark-Request-Timestamp": timestamp,
            "X-Lark-Request-Nonce": nonce,
            "X-Lark-Signature": hashlib.sha256((timestamp + nonce + key).encode() + body).hexdigest(),
        }

    async def push(self, envelope: Json, *, retry: bool = True) -> Delivery:
        """Return after the first attempt. Retries go on in the background."""
        delivery = Delivery(envelope)
        self.deliveries.append(delivery)
        self.unacknowledged += retry
        await self._attempt(delivery)
        if retry and delivery.acknowledged:
            self.unacknowledged -= 1
        elif retry:
            self.spawn(self._retry(delivery, self._feishu.clock.now()))
        self._feishu.changed.notify()
        return delivery

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _retry(self, delivery: Delivery, failed_at: float) -> None:
        for delay in self._feishu.retry_delays:
            await self._feishu.clock.sleep_until(failed_at + delay)
            await self._attempt(delivery)
            failed_at = self._feishu.clock.now()
            self.unacknowledged -= delivery.acknowledged
            self._feishu.changed.notify()
            if delivery.acknowledged:
                return

    async def _attempt(self, delivery: Delivery) -> None:
        try:
            async with asyncio.timeout(self._feishu.ack_seconds):
                status, answer = await self._post(delivery)
        except TimeoutError, aiohttp.ClientError, ConnectionError:
            status, answer = 0, b""
        delivery.statuses.append(status)
        try:
            delivery.answer = json.loads(answer or b"{}")
        except ValueError:
            delivery.answer = None

    async def _post(self, delivery: Delivery) -> tuple[int, bytes]:
        feishu = self._feishu
        if feishu.sockets.connections:
            return await feishu.sockets.deliver(delivery.envelope)
        if not feishu.webhook_url:
            return 0, b""
        body, headers = delivery.request or self.seal(delivery.envelope)
        if not feishu.behaviour.retries_signed_again:
            delivery.request = body, headers
        self._session = self._session or aiohttp.ClientSession()
        async with self._session.post(feishu.webhook_url, data=body, headers=headers, allow_redirects=False) as reply:
            return reply.status, await reply.read()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._session:
            await self._session.close()


def encrypt(key: str, plaintext: bytes, iv: bytes) -> str:
    padder = padding.PKCS7(128).padder()
    cipher = Cipher(algorithms.AES(hashlib.sha256(key.encode()).digest()), modes.CBC(iv)).encryptor()
    return base64.b64encode(iv + cipher.update(padder.update(plaintext) + padder.finalize())).decode()
