"""Works out which principals the people in a conversation hold, asking only about those that an audience names."""

import asyncio
import logging
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from bot.feishu.client import Feishu
from bot.feishu.errors import FeishuError
from bot.feishu.evidence import Evidence, Unanswered
from core.access import ADMINS, EVERYONE, OWN_TENANT, UNKNOWN, Asker, Audience, Reader
from core.admins import Admins
from core.logs import describe
from core.settings import Settings
from core.store.facts import Facts

log = logging.getLogger(__name__)

_ANYONE = ""
"""Stands for every member of a group until its complete member list is known."""
_LOOKED_UP = (EVERYONE, "department", "group", "space", "chat")
"""The kinds of principal that take a look-up, cheapest first: contact calls are not counted against the quota."""
_BATCH = 25


def _kind(principal: str) -> str:
    return principal.partition(":")[0]


class Standing:
    def __init__(
        self, asker: Asker, inside: bool, tenant_key: str, admins: Collection[str], evidence: Evidence
    ) -> None:
        self.asker = asker
        self._inside = inside
        self._tenant_key = tenant_key
        self._admins = admins
        self._evidence = evidence
        self._lock = asyncio.Lock()
        self._own = self._personal(asker.user_id, inside) | ({EVERYONE} if inside else set())
        self._held = (
            {_ANYONE: {f"chat:{asker.group_id}"}} if asker.group_id else {asker.user_id: self._own | {asker.address}}
        )

    @property
    def reader(self) -> Reader:
        """What has been proven so far."""
        return Reader(frozenset(map(frozenset, self._held.values())))

    async def hopeful(self, principals: Iterable[str]) -> Reader:
        """A reader who holds all that these people might turn out to hold. Makes no call."""
        open_questions = {each for each in principals if _kind(each) in _LOOKED_UP and each != EVERYONE}
        chats = (each.removeprefix("chat:") for each in open_questions if _kind(each) == "chat")
        ruled_out = {f"chat:{each}" for each in await self._evidence.chats_without(self.asker.user_id, chats)}
        return Reader.holding(UNKNOWN, *self._own.union(open_questions - ruled_out, *self._held.values()))

    async def admits(self, audience: Audience) -> bool:
        """Whether all these people are in the audience. `reader` then shows it."""
        async with self._lock:
            if await self._cover(audience):
                return True
            could = any(each in self._own or _kind(each) in _LOOKED_UP[1:] for each in audience)
            return could and await self._name_members() and await self._cover(audience)

    def _personal(self, user_id: str, inside: bool) -> set[str]:
        held = {f"person:{user_id}"}
        held |= {f"link:{user_id}"} if inside else set()
        return held | ({ADMINS} if user_id in self._admins else set())

    async def _name_members(self) -> bool:
        """Replace the faceless group with its members, if Feishu lists every one of them."""
        if _ANYONE not in self._held:
            return False
        try:
            listing = await self._evidence.chat_members(self.asker.group_id)
        except Unanswered:
            return False
        # A list that lacks the asker is out of date, and may lack others too.
        if not listing.get("complete") or self.asker.user_id not in listing["members"]:
            return False
        shared = self._held.pop(_ANYONE)
        for user_id, tenant_key in listing["members"].items():
            self._held[user_id] = shared | self._personal(user_id, bool(tenant_key) and tenant_key == self._tenant_key)
        return True

    async def _cover(self, audience: Audience) -> bool:
        """Go through the people a few at a time, so that one who may not read ends the search early."""
        people = [person for person, held in self._held.items() if held.isdisjoint(audience)]
        for start in range(0, len(people), _BATCH):
            batch = set(people[start : start + _BATCH])
            if await self._among(audience, batch) != batch:
                return False
        return True

    async def _among(self, principals: Collection[str], people: set[str]) -> set[str]:
        """Those of the people who hold any of the principals."""
        found = {person for person in people if not self._held[person].isdisjoint(principals)}
        looked_up = (each for each in principals if _kind(each) in _LOOKED_UP)
        for principal in sorted(looked_up, key=lambda each: (_LOOKED_UP.index(_kind(each)), each)):
            if found == people:
                break
            with suppress(Unanswered):
                for person in await self._holders(principal, people - found):
                    self._held[person].add(principal)
                    found.add(person)
        return found

    async def _holders(self, principal: str, people: set[str]) -> set[str]:
        kind, _, name = principal.partition(":")
        if kind == EVERYONE:
            group = self.asker.group_id
            return people if group and self._inside and (await self._evidence.chat(group)).get("internal") else set()
        if kind == "space":
            return await self._in_space(name, people)
        if not (named := sorted(people - {_ANYONE})):
            return set()
        if kind == "chat":
            return people.intersection((await self._evidence.chat_members(name)).get("members", ()))
        look_up = self._evidence.departments if kind == "department" else self._evidence.groups
        memberships = await asyncio.gather(*map(look_up, named))
        return {person for person, ids in zip(named, memberships, strict=True) if name in ids}

    async def _in_space(self, space_id: str, people: set[str]) -> set[str]:
        """Through its member list or through its being public, whichever is likelier to save the other call."""

        async def listed() -> Collection[str]:
            return await self._evidence.space_members(space_id)

        async def public() -> Collection[str]:
            return [EVERYONE] if self._inside and await self._evidence.space_is_public(space_id) else []

        found: set[str] = set()
        for way in (listed, public) if await self._evidence.space_was_private(space_id) else (public, listed):
            if found != people:
                found |= await self._among(await way(), people - found)
        return found


class Standings:
    def __init__(self, settings: Settings, feishu: Feishu, facts: Facts, admins: Admins) -> None:
        self._connected = bool(settings.feishu.app_id)
        self._fresh_seconds = settings.sync.grant_minutes * 60
        self._feishu = feishu
        self._facts = facts
        self._admins = admins

    def evidence(self) -> Evidence:
        """What is fresh enough to act on now. Without credentials, Feishu is never asked."""
        return Evidence(self._feishu, self._facts, time.time() - self._fresh_seconds, may_call=self._connected)

    async def of(self, asker: Asker, evidence: Evidence) -> Standing:
        named = asker.tenant_key == OWN_TENANT or not (self._connected or asker.tenant_key)
        tenant_key = await self._tenant_key() if self._connected and not named else ""
        inside = named or bool(tenant_key and asker.tenant_key == tenant_key)
        return Standing(asker, inside, tenant_key, await asyncio.to_thread(self._admins.all), evidence)

    async def _tenant_key(self) -> str:
        try:
            return (await self._feishu.identity()).tenant_key
        except FeishuError as error:
            log.warning("Could not learn the app's tenant, so nobody counts as inside it: %s", describe(error))
            return ""
