"""Chats and their members."""

from typing import TYPE_CHECKING

from bot.simulator.model import HOME_TENANT, Chat, Json, User
from bot.simulator.protocol import Call, Rejection, endpoint, paged

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

_WIDE = ("im:chat:readonly", "im:chat", "im:chat.group_info:readonly")


def _summary(chat: Chat) -> Json:
    status = "dissolved" if chat.dissolved else "normal"
    where = {"external": chat.external, "tenant_key": HOME_TENANT, "chat_status": status}
    return {"chat_id": chat.id, "name": chat.name, "description": "", **where}


def _groups(feishu: Simulator) -> list[Chat]:
    return [chat for chat in feishu.chats.values() if chat.mode != "p2p" and not chat.dissolved]


def _chat(feishu: Simulator, call: Call) -> Chat:
    chat = feishu.chats.get(call.params["id"])
    if chat is None:
        raise Rejection(232006, "Your request specifies a chat_id which is invalid.")
    if chat.external and not feishu.external_sharing:
        raise Rejection(232033, "The operator does NOT have the authority to manage external chats.")
    return chat


@endpoint("GET /im/v1/chats", "im:chat:read", *_WIDE)
def joined(feishu: Simulator, call: Call) -> Json:
    return paged(call.query, [chat for chat in _groups(feishu) if chat.has_bot], _summary, most=100)


@endpoint("GET /im/v1/chats/search", "im:chat:read", *_WIDE)
def search(feishu: Simulator, call: Call) -> Json:
    query = call.query.get("query", "").casefold()
    visible = [chat for chat in _groups(feishu) if chat.has_bot or chat.public]
    return paged(call.query, [chat for chat in visible if query and query in chat.name.casefold()], _summary, most=100)


@endpoint("GET /im/v1/chats/{id}", "im:chat:read", "im:chat:readonly", "im:chat")
def get(feishu: Simulator, call: Call) -> Json:
    chat = _chat(feishu, call)
    summary = _summary(chat)
    bots = sum(user.is_bot for user in chat.members)
    counts = {"user_count": str(len(chat.members) - bots), "bot_count": str(bots + chat.has_bot)}
    if not chat.has_bot:
        return {"name": chat.name, "chat_status": summary["chat_status"], **counts}
    del summary["chat_id"]
    if chat.mode == "p2p":
        del summary["name"]
        return summary | counts | {"chat_mode": "p2p"}
    return summary | counts | {"chat_mode": chat.mode, "chat_type": "public" if chat.public else "private"}


@endpoint("GET /im/v1/chats/{id}/members", "im:chat.members:read", *_WIDE)
def members(feishu: Simulator, call: Call) -> Json:
    chat = _chat(feishu, call)
    if chat.dissolved:
        raise Rejection(232009, "Your request specifies a chat which has already been dissolved.")
    if not chat.has_bot:
        raise Rejection(232011, "Operator can NOT be out of the chat.")
    id_type = call.choice("member_id_type", ("open_id", "union_id"), "open_id")

    def render(user: User) -> Json:
        member_id = user.ids[id_type]
        return {"member_id": member_id, "member_id_type": id_type, "name": user.name, "tenant_key": user.tenant_key}

    people = [user for user in chat.members if not user.is_bot]
    listed = people[: chat.member_limit]
    cut_off = {"trigger_security_conf_limit": True} if len(listed) < len(people) else {}
    total = len(chat.members) + chat.has_bot if feishu.behaviour.member_total_counts_bots else len(people)
    return paged(call.query, listed, render, most=100) | {"member_total": total} | cut_off
