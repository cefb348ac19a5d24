"""The calls that send, recall and read single messages and their files."""

import asyncio
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import aiohttp
import orjson

from bot.feishu import content
from bot.feishu.client import MAX_DOWNLOAD_MB, Feishu, Json
from bot.feishu.errors import STILL_SENDING, FeishuError
from core.errors import Refusal
from core.settings import Settings
from handlers import Attachment, Message, Quote

RECALLED = {230011, 230110}
_NO_THREADS = {230071, 230072}
_RESOURCE_TOO_LARGE = 234037
_STILL_SENDING_SECONDS = 2
_MAX_UPLOAD_BYTES = 30 << 20


@dataclass(frozen=True)
class Address:
    kind: str
    """`user` or `chat`."""
    id: str
    reply_to: str = ""
    in_thread: bool = False

    @classmethod
    def of(cls, origin: Message, to: str = "") -> Address:
        """Where a reply goes, given its `to`."""
        if to and (origin.in_group or to != origin.asker.address):
            kind, _, target = to.partition(":")
            return cls(kind, target)
        kind, target = ("chat", origin.asker.group_id) if origin.in_group else ("user", origin.asker.user_id)
        return cls(kind, target, origin.id, bool(origin.thread_id))


def uuid_of(*parts: object) -> str:
    """The same for every try at one send, so that Feishu drops the repeats."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Messages:
    def __init__(self, settings: Settings, feishu: Feishu) -> None:
        self._app_id = settings.feishu.app_id
        self._feishu = feishu

    async def send(self, address: Address, kind: str, body: Json, uuid: str) -> str:
        """Return the new message's id, or nothing if Feishu has this one already and does not say which it is."""
        request: Json = {"msg_type": kind, "content": orjson.dumps(body).decode(), "uuid": uuid}
        if address.reply_to:
            path, query = f"/im/v1/messages/{address.reply_to}/reply", None
            request["reply_in_thread"] = address.in_thread
        else:
            path, query = "/im/v1/messages", {"receive_id_type": "open_id" if address.kind == "user" else "chat_id"}
            request["receive_id"] = address.id
        for wait in (0, _STILL_SENDING_SECONDS):
            await asyncio.sleep(wait)
            try:
                sent = await self._feishu.call("POST", path, query, request, recipient=address.id)
                return str(sent.get("message_id", ""))
            except FeishuError as error:
                if error.code in _NO_THREADS and address.in_thread:
                    return await self.send(replace(address, in_thread=False), kind, body, uuid)
                if error.code != STILL_SENDING:
                    raise
        return ""

    async def recall(self, message_id: str) -> None:
        await self._feishu.call("DELETE", f"/im/v1/messages/{message_id}")

    async def react(self, message_id: str, emoji: str) -> None:
        body = {"reaction_type": {"emoji_type": emoji}}
        await self._feishu.call("POST", f"/im/v1/messages/{message_id}/reactions", body=body, purpose="check")

    async def upload(self, path: Path) -> str:
        if not 0 < (await asyncio.to_thread(path.stat)).st_size <= _MAX_UPLOAD_BYTES:
            raise Refusal("chat.file_unsendable")
        data = await asyncio.to_thread(path.read_bytes)

        def form() -> aiohttp.FormData:
            fields = aiohttp.FormData({"file_type": "stream", "file_name": path.name})
            fields.add_field("file", data, filename="file", content_type="application/octet-stream")
            return fields

        return str((await self._feishu.call("POST", "/im/v1/files", body=form))["file_key"])

    async def fetch(self, attachment: Attachment) -> bytes:
        path = f"/im/v1/messages/{attachment.message_id}/resources/{quote(attachment.key, safe='')}"
        try:
            return await self._feishu.download(path, {"type": attachment.kind})
        except FeishuError as error:
            if error.transient:
                raise
            if error.code == _RESOURCE_TOO_LARGE:
                raise Refusal("chat.file_too_large", {"megabytes": MAX_DOWNLOAD_MB}) from None
            raise Refusal("chat.file_unavailable", {"name": attachment.name, "code": error.code}) from None

    async def read(self, message_id: str) -> Quote | None:
        """A message's words and files, or those of the messages it forwards; None if Feishu withholds it."""
        query = {"card_msg_content_type": "user_card_content"}
        try:
            found = await self._feishu.call("GET", f"/im/v1/messages/{quote(message_id, safe='')}", query)
        except FeishuError as error:
            if error.transient:
                raise
            return None
        items = [item for item in found.get("items") or () if not item.get("deleted")]
        parts = [part for part in map(content_of, items) if part.readable]
        if not parts:
            return None
        attachments = tuple(attachment for part in parts for attachment in part.attachments)
        from_bot = any((item.get("sender") or {}).get("id") == self._app_id for item in items)
        return Quote("\n".join(part.text for part in parts if part.text), attachments, from_bot)


def content_of(item: Json) -> content.Content:
    """Parse a message in the shape that the REST API gives it."""
    names = {mention["key"]: mention.get("name", "") for mention in item.get("mentions") or ()}
    return content.parse(item["message_id"], item["msg_type"], (item.get("body") or {}).get("content", ""), names)
