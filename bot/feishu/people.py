"""Finds people and groups by name."""

import contextlib
from collections.abc import Iterator

from bot.feishu.client import Feishu, Json
from bot.feishu.errors import SCOPE_MISSING, FeishuError
from core.access import Asker
from core.errors import Refusal
from handlers.people import Contact

_IDS_PER_CALL = 10
_NAME_SCOPE = "directory:employee.base.name.name:read"
_FIELDS = ["base_info.employee_id", "base_info.name.name", "base_info.departments.name"]
_CHAT_CLOSED = {232006, 232009, 232010, 232011, 232033}


class FeishuPeople:
    def __init__(self, feishu: Feishu) -> None:
        self._feishu = feishu

    async def is_colleague(self, asker: Asker) -> bool:
        return bool(asker.tenant_key) and asker.tenant_key == (await self._feishu.identity()).tenant_key

    async def names(self, user_ids: list[str], group_id: str = "") -> dict[str, str]:
        names: dict[str, str] = {}
        with _unless_refused():  # the contact API goes first, as it is free of the monthly quota
            for start in range(0, len(user_ids), _IDS_PER_CALL):
                body = {"user_ids": user_ids[start : start + _IDS_PER_CALL]}
                found = await self._feishu.call("POST", "/contact/v3/users/basic_batch", body=body)
                names |= {user["user_id"]: user["name"] for user in found.get("users") or () if user.get("name")}
        if group_id and not names.keys() >= set(user_ids):
            with _unless_refused():
                names |= {member.address.removeprefix("user:"): member.name for member in await self.members(group_id)}
        return names

    async def search(self, name: str) -> list[Contact]:
        body = {"query": name, "page_request": {"page_size": 100}, "required_fields": _FIELDS}
        with _needing(f"directory:employee:search, {_NAME_SCOPE}"):
            found = await self._feishu.call("POST", "/directory/v1/employees/search", body=body)
        contacts = [_employee(employee.get("base_info") or {}) for employee in found.get("employees") or ()]
        if contacts and not any(contact.name for contact in contacts):  # a field without its scope is just left out
            raise Refusal("relay.no_scope", {"scope": _NAME_SCOPE})
        return [contact for contact in contacts if contact.name]

    async def groups(self) -> list[Contact]:
        with _needing("im:chat:read"):
            return [
                Contact(f"chat:{chat['chat_id']}", chat.get("name") or "", external=bool(chat.get("external")))
                async for chat in self._feishu.pages("/im/v1/chats", {"page_size": 100})
                if chat.get("chat_status", "normal") == "normal"
            ]

    async def members(self, group_id: str) -> list[Contact]:
        tenant = (await self._feishu.identity()).tenant_key
        try:
            with _needing("im:chat.members:read"):
                return [
                    Contact(
                        f"user:{user['member_id']}", user.get("name", ""), external=user.get("tenant_key") != tenant
                    )
                    async for user in self._feishu.pages(f"/im/v1/chats/{group_id}/members", {"page_size": 100})
                ]
        except FeishuError as error:
            if error.code not in _CHAT_CLOSED:
                raise
            return []


def _employee(info: Json) -> Contact:
    department: Json = next(iter(info.get("departments") or ()), {})
    return Contact(f"user:{info.get('employee_id')}", _name(info.get("name") or {}), _name(department))


def _name(holder: Json) -> str:
    return str((holder.get("name") or {}).get("default_value") or "")


@contextlib.contextmanager
def _needing(scope: str) -> Iterator[None]:
    try:
        yield
    except FeishuError as error:
        if error.code == SCOPE_MISSING:
            raise Refusal("relay.no_scope", {"scope": scope}) from None
        raise


@contextlib.contextmanager
def _unless_refused() -> Iterator[None]:
    try:
        yield
    except (FeishuError, Refusal) as error:
        if isinstance(error, FeishuError) and error.transient:
            raise
