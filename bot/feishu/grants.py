"""Collects proof that a reader may see a Feishu document, stopping at the first proof that is enough."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from bot.feishu.evidence import Evidence, Unanswered
from bot.feishu.standing import Standing
from core.access import UNKNOWN, Audience
from core.sources.connector import Source

NOBODY: Audience = frozenset()
_UNREAD: Audience = frozenset([UNKNOWN])
NOT_IN_A_WIKI = (131005, 131014)
"""The documented code, and the one that Feishu's own command-line client also expects."""
_NO_SUCH_DOCUMENT = 1063001
_MAX_DEPTH = 64


@dataclass(frozen=True)
class Target:
    """What Feishu calls a document. It is stored in the document's `details`."""

    token: str
    type: str
    node: str = ""
    """Its wiki page; for a shortcut, the page that it leads to."""
    owner: str = ""
    """As of the last sync."""
    foreign: bool = False
    """It lives elsewhere, and the source only holds a shortcut to it."""
    folders: str = ""
    """The way to it from the source's own folder, as tokens joined by slashes."""
    host: Target | None = None
    """The document that embeds it."""

    @classmethod
    def of(cls, details: dict[str, Any]) -> Target:
        fields = details["target"]
        return cls(**fields | {"host": fields["host"] and cls(**fields["host"])})

    @property
    def address(self) -> tuple[str, str]:
        """The token and type that the permission calls take."""
        return (self.node, "wiki") if self.node else (self.token, self.type)


@dataclass(frozen=True)
class Verdict:
    allowed: bool
    audience: Audience
    """If allowed, the grants that prove it. If not, all there are, with `UNKNOWN` if some could not be read."""


class Grants:
    """The ways into one document, each of which costs a call or more unless it was read lately."""

    def __init__(self, target: Target, source: Source, evidence: Evidence) -> None:
        self._target = target
        self._source = source
        self._evidence = evidence

    async def judge(self, standing: Standing) -> Verdict:
        try:
            if self._target.type == "bitable" and not await self._evidence.is_plain_bitable(self._target.token):
                return Verdict(False, NOBODY)
        except Unanswered:
            return Verdict(False, _UNREAD)
        proven = unread = NOBODY
        owner = frozenset([f"person:{self._target.owner}"]) if self._target.owner else NOBODY
        declared = self._source.audience or NOBODY
        # The last two columns: the most that a proof could grant, if that is known; and what to remember if unread.
        proofs: list[tuple[Callable[[], Awaitable[Audience]], Audience | None, Audience]] = [
            (self.collaborators, None, NOBODY),
            (self.link_holders, None, NOBODY),
            (self.declared, declared, _UNREAD if declared else NOBODY),
            (self.page_collaborators, None, NOBODY),
            (self.owner, owner, owner),
        ]
        for read, at_most, assumed in proofs:
            if at_most is not None and not (at_most and await standing.admits(proven | at_most)):
                unread |= assumed
                continue
            try:
                proven |= await read()
            except Unanswered:
                unread |= _UNREAD
            if proven and await standing.admits(proven):
                return Verdict(True, proven)
        return Verdict(False, proven | unread)

    async def collaborators(self) -> Audience:
        return frozenset((await self._evidence.collaborators(*self._target.address)).get("principals", ()))

    async def page_collaborators(self) -> Audience:
        """Those who were given a wiki page without its sub-pages."""
        if not self._target.node:
            return NOBODY
        return frozenset(
            (await self._evidence.collaborators(*self._target.address, "single_page")).get("principals", ())
        )

    async def owner(self) -> Audience:
        owner = await self._evidence.owner(self._target.token, self._target.type)
        return frozenset([f"person:{owner}"]) if owner else NOBODY

    async def link_holders(self) -> Audience:
        """Link sharing counts for whoever supplied the link to this very document, and for nobody else."""
        supplied = self._source.suppliers and self._source.details["token"] in (self._target.node, self._target.token)
        if not supplied or not (await self._evidence.sharing(*self._target.address)).get("by_link"):
            return NOBODY
        return frozenset(f"link:{user_id}" for user_id in self._source.suppliers)

    async def declared(self) -> Audience:
        return self._source.audience if self._source.audience and not await self.obstacle() else NOBODY

    async def obstacle(self) -> str:
        """Why a declared audience does not reach this document; empty if it does."""
        target = self._target
        if target.host:
            if not await self._shared_with(target.host):
                return "foreign"
            target = target.host
        return await (self._wiki_obstacle(target.node) if target.node else self._drive_obstacle(target))

    async def _drive_obstacle(self, target: Target) -> str:
        """It must still be where the last sync found it."""
        if target.foreign:
            return "foreign"
        if target.folders:
            for folder, child in pairwise([*target.folders.split("/"), target.token]):
                if child not in await self._evidence.folder(folder):
                    return "foreign"
        elif (place := await self._evidence.place(target.token, target.type)).get("refused") not in NOT_IN_A_WIKI:
            return "unreadable" if "refused" in place else "foreign"
        sharing = await self._evidence.sharing(*target.address)
        return "unreadable" if "refused" in sharing else "locked" if sharing["locked"] else ""

    async def _shared_with(self, host: Target) -> bool:
        """An embedded table goes with its page if it has no collaborator list, or is open to the page's wiki space."""
        own = await self._evidence.collaborators(*self._target.address)
        if own.get("refused") == _NO_SUCH_DOCUMENT:
            return True
        if not host.node or (await self._evidence.sharing(*self._target.address)).get("locked"):
            return False
        return f"space:{(await self._evidence.place(host.node)).get('space')}" in own.get("principals", ())

    async def _wiki_obstacle(self, node: str) -> str:
        """Climb to the top as the tree stands now: since the last sync, the page may have moved under a locked one."""
        passed = set()
        for _ in range(_MAX_DEPTH):
            locked = (await self._evidence.sharing(node, "wiki")).get("locked")
            if locked is not False:
                return "locked" if locked else "unreadable"
            place = await self._evidence.place(node)
            if "refused" in place:
                break
            passed.add(node)
            if not (node := place["parent"]):
                return "" if self._source.details["token"] in (*passed, place["space"]) else "foreign"
        return "unreadable"
