"""The webhook: verifies a request, has the event stored, and only then acknowledges it."""

import base64
import hashlib
import hmac
import logging
import time
from collections.abc import Mapping
from typing import Any

import orjson
from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from bot.feishu.events import Envelope
from bot.inbox import Inbox, NotStored
from core.settings import Settings

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 2 << 20
_PADDING = PKCS7(128)
_FRESH_SECONDS = 86400  # longer than Feishu's 7.1 h of retries, shorter than the inbox remembers an id


class Webhook:
    def __init__(self, settings: Settings, inbox: Inbox) -> None:
        self._app_id = settings.feishu.app_id
        self._token = settings.feishu.verification_token.get_secret_value()
        self._key = settings.feishu.encrypt_key.get_secret_value().encode()
        self._aes = Cipher(algorithms.AES(hashlib.sha256(self._key).digest()), modes.CBC(bytes(16))).decryptor()
        self._inbox = inbox

    async def receive(self, request: web.Request) -> web.Response:
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        body = await request.read()
        try:
            answer = await self._answer(request.headers, body)
        except ValueError, LookupError, TypeError, AttributeError:
            # One reply for every failure: telling bad padding from bad JSON would help to decrypt events.
            log.warning("Refused a request: it is malformed, or its signature, token or app id is wrong.")
            return web.Response(status=400, text="Bad request")
        except NotStored:
            return web.Response(status=503, text="Not stored")
        return web.Response(body=orjson.dumps(answer), content_type="application/json")

    async def _answer(self, headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
        signed = bool(self._key) and "X-Lark-Signature" in headers
        if signed:
            timestamp = headers["X-Lark-Request-Timestamp"]
            prefix = (timestamp + headers["X-Lark-Request-Nonce"]).encode()
            _expect(headers["X-Lark-Signature"], hashlib.sha256(prefix + self._key + body).hexdigest())
        data = orjson.loads(body)
        if self._key and ("encrypt" in data or not signed):
            data = orjson.loads(self._decrypt(data["encrypt"]))
        if self._token:
            _expect(data["header"]["token"] if "header" in data else data["token"], self._token)
        if data.get("type") == "url_verification":
            return {"challenge": data["challenge"]}
        if self._key and not (signed and _is_fresh(timestamp)):
            raise ValueError("unsigned or replayed")
        if data.get("type") == "event_callback":  # the 1.0 envelope, which carries nothing the bot needs
            return {}
        envelope = Envelope.model_validate(data)
        _expect(envelope.header.app_id, self._app_id)
        return await self._inbox.accept(envelope)

    def _decrypt(self, encrypted: str) -> bytes:
        """In CBC a block depends only on the one before, so one context serves all: the IV goes in as a block."""
        raw = base64.b64decode(encrypted)
        if len(raw) % 16:
            raise ValueError("a partial block would stay in the context")
        unpadder = _PADDING.unpadder()
        return unpadder.update(self._aes.update(raw)[16:]) + unpadder.finalize()


def _expect(given: str, expected: str) -> None:
    if not hmac.compare_digest(given.encode(), expected.encode()):
        raise ValueError("mismatch")


def _is_fresh(timestamp: str) -> bool:
    """Feishu documents no format, so only a plain number is judged, in any unit from seconds to nanoseconds."""
    if not timestamp.isdecimal():
        return True
    return abs(time.time() - int(timestamp[:10])) < _FRESH_SECONDS
