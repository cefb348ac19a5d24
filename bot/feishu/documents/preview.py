"""Says in words who will be able to read a document through the bot, and why others will not."""

from bot.feishu.evidence import Evidence, Unanswered
from bot.feishu.grants import Grants, Target
from core.errors import Refusal
from core.sources.connector import Source


async def who_may_read(
    target: Target, source: Source, evidence: Evidence, own_id: str
) -> tuple[Refusal, Refusal | None]:
    try:
        listed = await evidence.collaborators(*target.address)
        principals = set(listed.get("principals", ())) - {f"person:{own_id}"}
        if source.audience:
            if not (obstacle := await Grants(target, source, evidence).obstacle()):
                return Refusal("feishu.readers_declared"), None
            return await _readers(principals, evidence), Refusal(f"feishu.undeclared_{obstacle}")
        if listed.get("scopes"):
            return Refusal("feishu.readers_owner"), Refusal(
                "feishu.scope_missing", {"scopes": " / ".join(listed["scopes"])}
            )
        if "refused" in listed:
            return Refusal("feishu.readers_owner"), Refusal("feishu.list_hidden")
        return await _readers(principals, evidence), await _obstacle(target, principals, evidence)
    except Unanswered:
        return Refusal("feishu.readers_unknown"), None


async def _readers(principals: set[str], evidence: Evidence) -> Refusal:
    if spaces := _named(principals, "space"):
        public = any([await evidence.space_is_public(space) for space in spaces])
        return Refusal("feishu.readers_tenant" if public else "feishu.readers_space")
    if not principals:
        return Refusal("feishu.readers_owner")
    people = len(_named(principals, "person"))
    return Refusal("feishu.readers_listed", {"people": people, "groups": len(principals) - people})


async def _obstacle(target: Target, principals: set[str], evidence: Evidence) -> Refusal | None:
    if _named(principals, "space"):
        return None
    sharing = await evidence.sharing(*target.address)
    if sharing.get("locked"):
        return Refusal("feishu.locked")
    if sharing.get("by_link"):
        return Refusal("feishu.link_only")
    for chat_id in _named(principals, "chat"):
        if "refused" in await evidence.chat_members(chat_id):
            return Refusal("feishu.chat_closed")
    return Refusal("feishu.inherited")


def _named(principals: set[str], kind: str) -> list[str]:
    return sorted(each.partition(":")[2] for each in principals if each.startswith(f"{kind}:"))
