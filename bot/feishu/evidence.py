"""The questions that the bot can put to Feishu about members and grants, each answered from the cache while fresh."""

import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bot.feishu.client import Feishu, Json
from bot.feishu.errors import NO_ANSWER, CredentialsRejected, FeishuError, OverBudget
from core.logs import describe
from core.store.facts import Fact, Facts

log = logging.getLogger(__name__)

_PRINCIPALS = {
    "openid": "person",
    "openchat": "chat",
    "opendepartmentid": "department",
    "groupid": "group",
    "wikispaceid": "space",
}
_READING_ROLES = {"view", "edit", "full_access"}
_FAULTS_BEFORE_GIVING_UP = 2
_MEMBER_EVENTS_TRUSTED = 48
"""For how many grant periods a cached member list may rule someone out. It never lets anyone in for longer than one."""


class Unanswered(Exception):
    """Feishu could not be asked just now, which proves nothing either way."""


def chat_keys(chat_id: str) -> tuple[str, str]:
    return f"chat:{chat_id}", f"chat-members:{chat_id}"


@dataclass(frozen=True)
class Evidence:
    """Facts read at `since` or later. One that Feishu refuses to give is `{"refused": code}`, so it grants nothing."""

    feishu: Feishu
    facts: Facts
    since: float
    may_call: bool = True
    _seen: dict[str, Fact] = field(default_factory=dict)
    _faults: Counter[str] = field(default_factory=Counter)

    def cached(self) -> Evidence:
        return replace(self, may_call=False)

    async def chat(self, chat_id: str) -> Fact:
        async def read() -> Fact:
            return {"internal": (await self._get(f"/im/v1/chats/{chat_id}")).get("external") is False}

        return await self._fact(chat_keys(chat_id)[0], read)

    async def chat_members(self, chat_id: str) -> Fact:
        """`members` maps ids to tenant keys; `complete` says that nobody is missing."""
        return await self._fact(chat_keys(chat_id)[1], partial(self._read_chat_members, chat_id))

    async def chats_without(self, user_id: str, chat_ids: Iterable[str]) -> set[str]:
        """The chats whose last member list lacked this user, with no member event since. Makes no call."""
        keys = {chat_keys(chat_id)[1]: chat_id for chat_id in chat_ids}
        since = time.time() - (time.time() - self.since) * _MEMBER_EVENTS_TRUSTED
        known = await self.facts.known(keys, since) if keys else {}
        return {keys[key] for key, fact in known.items() if "members" in fact and user_id not in fact["members"]}

    async def departments(self, user_id: str) -> set[str]:
        """A user's departments and all those above them."""

        async def read_own() -> Fact:
            user = (await self._get(f"/contact/v3/users/{user_id}", user_id_type="open_id")).get("user", {})
            return {"ids": user.get("department_ids") or []}

        async def read_above(department_id: str) -> Fact:
            parents = await self._list("/contact/v3/departments/parent", department_id=department_id, page_size=50)
            return {"ids": [parent["open_department_id"] for parent in parents if "open_department_id" in parent]}

        own = set((await self._fact(f"departments:{user_id}", read_own)).get("ids", ()))
        above = [await self._fact(f"parents:{each}", partial(read_above, each)) for each in own - {"0"}]
        return own.union(*(fact.get("ids", ()) for fact in above))

    async def groups(self, user_id: str) -> set[str]:
        async def read() -> Fact:
            path = "/contact/v3/group/member_belong"
            return {"ids": await self._list(path, "group_list", member_id=user_id, member_id_type="open_id")}

        return set((await self._fact(f"groups:{user_id}", read)).get("ids", ()))

    async def space_is_public(self, space_id: str) -> bool:
        async def read() -> Fact:
            space = (await self._get(f"/wiki/v2/spaces/{space_id}")).get("space", {})
            return {"public": space.get("visibility") == "public"}

        return bool((await self._fact(f"space:{space_id}", read)).get("public"))

    async def space_was_private(self, space_id: str) -> bool:
        """As last seen, however long ago. Makes no call."""
        key = f"space:{space_id}"
        return (await self.facts.known([key], 0)).get(key, {}).get("public") is False

    async def space_members(self, space_id: str) -> set[str]:
        async def read() -> Fact:
            members = await self._list(f"/wiki/v2/spaces/{space_id}/members", "members", page_size=50)
            return {"principals": _principals(each for each in members if each.get("member_type") != "wikispaceid")}

        return set((await self._fact(f"space-members:{space_id}", read)).get("principals", ()))

    async def collaborators(self, token: str, kind: str, perm_type: str = "container") -> Fact:
        """`principals` lists who was granted this very document."""

        async def read() -> Fact:
            query = {"type": kind, "fields": "type", "perm_type": perm_type if kind == "wiki" else None}
            items = (await self._get(f"/drive/v1/permissions/{token}/members", **query)).get("items") or []
            readers = [item for item in items if item.get("perm") in _READING_ROLES]
            return {"principals": _principals(item for item in readers if _covers_everyone_named(item, readers))}

        return await self._fact(f"collaborators:{token}:{perm_type}", read)

    async def sharing(self, token: str, kind: str) -> Fact:
        """`by_link`: anyone in the tenant who has the link may read it. `locked`: it has stopped inheriting."""

        async def read() -> Fact:
            reply = await self._get(f"/drive/v2/permissions/{token}/public", type=kind)
            settings = reply.get("permission_public", {})
            link = settings.get("link_share_entity")
            to_anyone = (
                link in ("anyone_readable", "anyone_editable") and settings.get("external_access_entity") == "open"
            )
            by_link = to_anyone or link in ("tenant_readable", "tenant_editable")
            return {"by_link": by_link, "locked": settings.get("lock_switch")}

        return await self._fact(f"sharing:{token}", read)

    async def place(self, token: str, kind: str = "wiki") -> Fact:
        """A wiki page's `space` and `parent`; the parent is empty at the top."""

        async def read() -> Fact:
            node = (await self._get("/wiki/v2/spaces/get_node", token=token, obj_type=kind)).get("node", {})
            return {"space": node.get("space_id"), "parent": node.get("parent_node_token", "")}

        return await self._fact(f"place:{token}", read)

    async def folder(self, token: str) -> list[str]:
        """The tokens of what is directly in a Drive folder."""

        async def read() -> Fact:
            files = await self._list(
                "/drive/v1/files", "files", folder_token=token, page_size=200, order_by="CreatedTime"
            )
            return {"tokens": [file["token"] for file in files]}

        return list((await self._fact(f"folder:{token}", read)).get("tokens", ()))

    async def owner(self, token: str, kind: str) -> str:
        async def read() -> Fact:
            body = {"request_docs": [{"doc_token": token, "doc_type": kind}]}
            reply = await self.feishu.call("POST", "/drive/v1/metas/batch_query", body=body, purpose="check")
            return {"owner": next((meta.get("owner_id", "") for meta in reply.get("metas") or ()), "")}

        return str((await self._fact(f"owner:{token}", read)).get("owner", ""))

    async def is_plain_bitable(self, token: str) -> bool:
        """Advanced permissions hide rows and columns even from collaborators."""

        async def read() -> Fact:
            return {"plain": (await self._get(f"/bitable/v1/apps/{token}")).get("app", {}).get("is_advanced") is False}

        return bool((await self._fact(f"bitable:{token}", read)).get("plain"))

    async def _read_chat_members(self, chat_id: str) -> Fact:
        members: dict[str, str] = {}
        cut, token = False, None
        while True:
            page = await self._get(f"/im/v1/chats/{chat_id}/members", page_size=100, page_token=token)
            members |= {item["member_id"]: item.get("tenant_key", "") for item in page.get("items") or ()}
            cut = cut or bool(page.get("trigger_security_conf_limit"))
            if not page.get("has_more"):
                complete = not cut and await self._is_everyone(chat_id, len(members), page.get("member_total"))
                return {"members": members, "complete": complete}
            if page.get("page_token") in (token, "", None):
                raise FeishuError(NO_ANSWER, "a list was cut short")
            token = page["page_token"]

    async def _is_everyone(self, chat_id: str, listed: int, total: int | None) -> bool:
        """Bots are never listed, and Feishu does not say whether `total` counts them. The chat counts both apart."""
        if listed == total:
            return True
        try:
            chat = await self._get(f"/im/v1/chats/{chat_id}")
        except FeishuError as error:
            if error.transient:
                raise
            return False
        return listed == int(chat.get("user_count") or -1) and total == listed + int(chat.get("bot_count") or 0)

    async def _get(self, path: str, **query: Any) -> Json:
        return await self.feishu.call("GET", path, query, purpose="check")

    async def _list(self, path: str, items: str = "items", **query: Any) -> list[Any]:
        return [item async for item in self.feishu.pages(path, query, items, purpose="check")]

    async def _fact(self, key: str, read: Callable[[], Awaitable[Fact]]) -> Fact:
        kind = key.partition(":")[0]
        if key in self._seen:
            return self._seen[key]
        if self.may_call and self._faults[kind] < _FAULTS_BEFORE_GIVING_UP:
            try:
                self._seen[key] = await self.facts.get(key, self.since, partial(_answer, kind, read))
            except Unanswered:
                self._faults[kind] += 1
        else:
            self._seen.update(await self.facts.known([key], self.since))
        if key not in self._seen:
            raise Unanswered
        return self._seen[key]


async def _answer(kind: str, read: Callable[[], Awaitable[Fact]]) -> Fact:
    try:
        return await read()
    except FeishuError as error:
        passing = error.transient or isinstance(error, OverBudget | CredentialsRejected)
        if passing or error.scopes:
            log.warning("Could not check access (%s): %s", kind, describe(error))
        if passing:
            raise Unanswered from None
        return {"refused": error.code, "scopes": error.scopes}


def _principals(members: Iterable[Json]) -> list[str]:
    known = (member for member in members if member.get("member_type") in _PRINCIPALS)
    return sorted({f"{_PRINCIPALS[member['member_type']]}:{member['member_id']}" for member in known})


def _covers_everyone_named(item: Json, items: list[Json]) -> bool:
    """Feishu does not say who in a grouped wiki space is a viewer and who an editor, so both must be listed."""
    if item.get("member_type") != "wikispaceid":
        return True
    roles = {other.get("type") for other in items if other.get("member_id") == item["member_id"]}
    return "wiki_space_member" in roles or roles >= {"wiki_space_viewer", "wiki_space_editor"}
