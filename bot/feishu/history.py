"""Reads what people said in a chat."""

import asyncio
from typing import Any

from bot.feishu.client import Feishu, Json
from bot.feishu.errors import SCOPE_MISSING, FeishuError, OverBudget
from bot.feishu.messages import content_of
from bot.feishu.people import FeishuPeople
from core.errors import Refusal
from core.settings import Settings
from handlers import Person
from handlers.people import Line, Transcript

_GROUP_SCOPE = "im:message.group_msg"
_NOT_PERMITTED = 230027
_RESTRICTED = 231203
_THREAD_CLOSED = (230073, 230110)
"""Hidden from the bot, or deleted."""
_PAGE = 50
_THREADS = 20


class FeishuHistory:
    def __init__(self, settings: Settings, feishu: Feishu, people: FeishuPeople) -> None:
        self._app_id = settings.feishu.app_id
        self._feishu = feishu
        self._people = people

    async def read(self, chat_id: str, thread_id: str, start: float, end: float, most: int) -> Transcript:
        try:
            if thread_id:
                items, complete = await self._list("thread", thread_id, start, end, most)
            else:
                items, complete = await self._chat(chat_id, start, end, most)
        except FeishuError as error:
            if error.transient:
                raise
            raise _explained(error) from None
        bot_id = (await self._feishu.identity()).open_id
        items = sorted((item for item in reversed(items) if self._is_talk(item, bot_id)), key=_time)
        senders = {item["sender"]["id"] for item in items if item["sender"].get("sender_type") == "user"}
        names = await self._people.names(sorted(senders), chat_id)
        lines = [line for item in items if (line := _line(item, names)).text]
        return Transcript(lines[-most:], complete and len(lines) <= most)

    async def _chat(self, chat_id: str, start: float, end: float, most: int) -> tuple[list[Json], bool]:
        """A chat's list has only the first message of each thread."""
        items, complete = await self._list("chat", chat_id, start, end, most)
        threads = list(dict.fromkeys(item["thread_id"] for item in items if item.get("thread_id")))
        lists = await asyncio.gather(*(self._list("thread", thread, start, end, most) for thread in threads[:_THREADS]))
        # A list runs newest first, and messages of one millisecond have no other order.
        by_id = {item["message_id"]: item for part in (items, *(part for part, _ in lists)) for item in reversed(part)}
        return list(by_id.values())[::-1], complete and len(threads) <= _THREADS and all(whole for _, whole in lists)

    async def _list(self, kind: str, container: str, start: float, end: float, most: int) -> tuple[list[Json], bool]:
        query: dict[str, Any] = {"container_id_type": kind, "container_id": container, "page_size": _PAGE}
        query["sort_type"] = "ByCreateTimeDesc"
        if kind == "chat":  # a thread takes no times
            query |= {"start_time": int(start), "end_time": int(end) + 1}
        items: list[Json] = []
        try:
            async for item in self._feishu.pages("/im/v1/messages", query, purpose="check"):
                if _time(item) < start:
                    break
                if len(items) > most:
                    return items, False
                if _time(item) <= end:
                    items.append(item)
        except FeishuError as error:
            if kind != "thread" or error.code not in _THREAD_CLOSED:
                raise
            return items, False
        return items, True

    def _is_talk(self, item: Json, bot_id: str) -> bool:
        """What someone asked the bot is theirs, and may be companion talk."""
        asks_bot = any(mention.get("id") in (bot_id, self._app_id) for mention in item.get("mentions") or ())
        sender = (item.get("sender") or {}).get("id")
        return bool(sender) and sender != self._app_id and not asks_bot and not item.get("deleted")


def _time(item: Json) -> float:
    return int(item["create_time"]) / 1000


def _line(item: Json, names: dict[str, str]) -> Line:
    content, sender = content_of(item), item["sender"]["id"]
    text = " ".join([content.text, *(file.name for file in content.attachments if file.kind == "file")]).strip()
    mentions = tuple(Person(m["id"], m.get("name", "")) for m in item.get("mentions") or () if m.get("id"))
    person = Person(sender, names.get(sender, ""))
    return Line(item["message_id"], person, text, _time(item), mentions, item.get("parent_id") or "")


def _explained(error: FeishuError) -> Refusal:
    if isinstance(error, OverBudget):
        return Refusal("digest.over_budget")
    if error.code == SCOPE_MISSING and _GROUP_SCOPE not in error.scopes:
        return Refusal("digest.no_scope", {"scope": f"im:message:readonly, {_GROUP_SCOPE}"})
    if error.code in (SCOPE_MISSING, _NOT_PERMITTED):
        return Refusal("digest.no_scope", {"scope": _GROUP_SCOPE})
    return Refusal("digest.restricted" if error.code == _RESTRICTED else "digest.refused", {"code": error.code})
