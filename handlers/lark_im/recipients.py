"""Finds who a spoken name may mean, among those the asker may reach."""

import asyncio
import re
from dataclasses import dataclass

from core.errors import Refusal
from core.text import normalise
from handlers import Message
from handlers.lark_im.request import GROUP, TITLES, Request, content
from handlers.people import Contact, People

_IS_GROUP = re.compile(rf"(?:{GROUP}|小?组|\bteam)(?:里|的人|的各位)?$", re.ASCII)
_HERE = re.compile(r"(?:这个?|本)?群里?|大家|各位|(?:this|the) (?:group|chat)|everyone|here")
_QUALIFIER = re.compile(
    r"^(?:@|the |my |our |我们?的?|(?:mrs?|ms|dr)\.? |.{2,6}[的部](?=..)|.{2,4}(?=[小老阿].$))|[“”\"「」]"
)
_NICKNAME = re.compile(rf"[小阿](?P<part>.)|[老大](?P<surname>.)|(?P<titled>.{{1,2}}?)(?:{TITLES})")
_GROUPS_CHECKED = 10


@dataclass(frozen=True)
class Candidate:
    contact: Contact
    what: str
    exact: bool
    in_sight: bool = False
    """Everyone in the asker's chat can see this contact anyway."""


class Recipients:
    """A colleague reaches any colleague; an outside user only the people of the chat they write in.

    Either reaches only the groups they are in, and never learns that another one exists.
    """

    def __init__(self, people: People, message: Message) -> None:
        self._people = people
        self._message = message

    async def find(self, request: Request) -> list[Candidate]:
        who = normalise(request.who)
        if self._message.in_group and _HERE.fullmatch(who):
            here = Contact(f"chat:{self._message.asker.group_id}", self._message.say("relay.this_group"))
            return [Candidate(here, request.what, exact=True, in_sight=True)]
        name = _QUALIFIER.sub("", who).strip()
        if _IS_GROUP.search(who):
            return await self._groups(re.sub(r"^(?:everyone in )?(?:the|my|our) |[“”\"「」]", "", who), request.what)
        return await self._persons(name, request) or await self._groups(name, request.what)

    async def is_in(self, group: str) -> bool:
        members = await self._people.members(group.removeprefix("chat:"))
        return any(member.address == self._message.asker.address for member in members)

    async def _persons(self, name: str, request: Request) -> list[Candidate]:
        message = self._message
        is_colleague = await self._people.is_colleague(message.asker)
        mentioned = [Contact(f"user:{person.id}", person.name) for person in message.mentions]
        if is_colleague and (found := _matches(mentioned, name, request, in_sight=True)):
            return found
        near = []
        if message.in_group:
            near = _matches(await self._people.members(message.asker.group_id), name, request, in_sight=True)
        if near or not is_colleague or not name:
            return near
        nickname = _NICKNAME.fullmatch(name)
        query = nickname[nickname.lastgroup or 0] if nickname else name
        return _matches(await self._people.search(query), name, request, in_sight=False)

    async def _groups(self, name: str, what: str) -> list[Candidate]:
        core = _IS_GROUP.sub("", name).strip(" 的")
        try:
            groups = await self._people.groups() if len(core) > 1 else []
        except Refusal:
            if core != name:
                raise
            return []  # it may have been no group's name at all
        named = [group for group in groups if core in normalise(group.name)]
        named = sorted(named, key=lambda group: len(group.name))[:_GROUPS_CHECKED]
        joined = await asyncio.gather(*(self.is_in(group.address) for group in named))
        found = [
            Candidate(group, what, _IS_GROUP.sub("", normalise(group.name)).strip() == core)
            for group, is_member in zip(named, joined, strict=True)
            if is_member
        ]
        return [candidate for candidate in found if candidate.exact] or found


def _matches(contacts: list[Contact], name: str, request: Request, in_sight: bool) -> list[Candidate]:
    found = []
    runs_on = request.runs_on.removeprefix("@")
    for contact in contacts:
        full = normalise(contact.name)
        rest = runs_on[len(contact.name) :]
        splits_a_word = (full[-1:] + rest[:1]).isascii() and rest[:1].isalnum()
        if (
            len(full) > len(name)
            and full.startswith(name)
            and normalise(runs_on).startswith(full)
            and not splits_a_word
        ):
            what = content(request.what.replace(runs_on[len(name) : len(full)].strip(), "", 1))
            found.append(Candidate(contact, what or request.before, True, in_sight))
        elif _resembles(name, full):
            found.append(Candidate(contact, request.what, name == full, in_sight))
    return [candidate for candidate in found if candidate.exact] or found


def _resembles(name: str, full: str) -> bool:
    if name.isascii():
        return bool(name) and re.search(rf"\b{re.escape(name)}\b", full, re.ASCII) is not None
    if nickname := _NICKNAME.fullmatch(name):
        core = nickname[nickname.lastgroup or 0]
        return name in full or full.startswith(core) or (nickname.lastgroup != "surname" and full.endswith(core))
    return name in full
