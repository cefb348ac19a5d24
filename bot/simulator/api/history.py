"""Reading messages, their reactions and their files."""

from typing import TYPE_CHECKING

from aiohttp import web

from bot.simulator.model import Chat, Json, Message, Reaction
from bot.simulator.protocol import Call, Rejection, compact, endpoint, paged

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

READ = ("im:message:readonly", "im:message", "im:message.history:readonly")
_CARD_PLACEHOLDER = [[{"tag": "text", "text": "请升级至最新版本客户端，以查看内容"}]]


def render_message(feishu: Simulator, message: Message, call: Call | None = None) -> Json:
    user, content = message.sender, message.wire_content
    if message.recalled:
        content = "This message was recalled"
    elif message.card and not (call and call.query.get("card_msg_content_type") == "user_card_content"):
        title = message.card.get("header", {}).get("title", {}).get("content")
        content = compact({"title": title, "elements": _CARD_PLACEHOLDER})
    sender = {"id": user.open_id, "id_type": "open_id", "sender_type": "user"}
    if user.is_bot:
        sender = {"id": feishu.app_id if user is feishu.bot else "cli_other", "id_type": "app_id", "sender_type": "app"}
    mentions = [
        {"key": m["key"], "id": m["id"]["open_id"], "id_type": "open_id", "name": m["name"]} for m in message.mentions
    ]
    return {
        "message_id": message.id,
        "chat_id": message.chat.id,
        "msg_type": message.type,
        "create_time": str(message.created),
        "update_time": str(message.updated or message.created),
        "deleted": message.recalled,
        "updated": bool(message.updated),
        "sender": sender | {"tenant_key": user.tenant_key},
        "body": {"content": content},
        **message.position,
        **({"mentions": mentions} if mentions else {}),
    }


def render_reaction(feishu: Simulator, reaction: Reaction) -> Json:
    own = reaction.user is feishu.bot
    operator = {
        "operator_id": feishu.app_id if own else reaction.user.open_id,
        "operator_type": "app" if own else "user",
    }
    emoji = {"emoji_type": reaction.emoji}
    return {"reaction_id": reaction.id, "operator": operator, "action_time": str(reaction.at), "reaction_type": emoji}


def _message(feishu: Simulator, call: Call) -> Message:
    if call.params["id"] not in feishu.messages:
        raise Rejection(230001, "The message is not found.")
    return feishu.messages[call.params["id"]]


def _check_readable(feishu: Simulator, chat: Chat) -> None:
    if not chat.has_bot:
        raise Rejection(230002, "The bot can not be outside the group.")
    if chat.mode != "p2p" and not feishu.has_scope("im:message.group_msg"):
        raise Rejection(230027, "Lack of necessary permissions, ext=need scope: im:message.group_msg")


@endpoint("GET /im/v1/messages/{id}", *READ)
def get(feishu: Simulator, call: Call) -> Json:
    def inside(upper: Message) -> list[Json]:
        items = []
        for child in upper.forwarded:
            items += [render_message(feishu, child, call) | {"upper_message_id": upper.id}, *inside(child)]
        return items

    message = _message(feishu, call)
    _check_readable(feishu, message.chat)
    if message.recalled:
        raise Rejection(230110, "Action unavailable as the message has been deleted.")
    return {"items": [render_message(feishu, message, call), *inside(message)]}


@endpoint("GET /im/v1/messages", *READ)
def history(feishu: Simulator, call: Call) -> Json:
    kind, container = call.choice("container_id_type", ("chat", "thread")), call.query.get("container_id", "")
    if container not in (feishu.chats if kind == "chat" else feishu.threads):
        raise Rejection(230001, "invalid container_id")
    if kind == "thread":
        messages = feishu.threads[container]
        _check_readable(feishu, messages[0].chat)
    else:
        _check_readable(feishu, feishu.chats[container])
        start, end = _seconds(call, "start_time", 0), _seconds(call, "end_time", 10**10)
        messages = [
            message
            for message in feishu.chats[container].messages
            if start <= message.created // 1000 <= end
            and (not message.thread_id or feishu.threads[message.thread_id][0] is message)
        ]
    messages = sorted(messages, key=lambda message: message.created)
    if call.choice("sort_type", ("ByCreateTimeAsc", "ByCreateTimeDesc"), "ByCreateTimeAsc") == "ByCreateTimeDesc":
        messages.reverse()
    return paged(call.query, messages, lambda message: render_message(feishu, message, call), most=50)


def _seconds(call: Call, name: str, default: int) -> int:
    value = call.query.get(name, str(default))
    if not value.isdecimal():
        raise Rejection(230001, f"{name} must be whole seconds")
    return int(value)


@endpoint("GET /im/v1/messages/{id}/reactions", "im:message.reactions:read", "im:message:readonly")
def reactions(feishu: Simulator, call: Call) -> Json:
    wanted = call.query.get("reaction_type")
    found = [reaction for reaction in _message(feishu, call).reactions if wanted in (None, reaction.emoji)]
    return paged(call.query, found, lambda reaction: render_reaction(feishu, reaction), most=50)


@endpoint("GET /im/v1/messages/{id}/resources/{key}", *READ)
def resource(feishu: Simulator, call: Call) -> web.Response:
    message, key = _message(feishu, call), call.params["key"]
    wrong_type = key.startswith("img_") != (call.choice("type", ("image", "file")) == "image")
    for refused, code, reason in (
        (message.recalled, 230110, "Action unavailable as the message has been deleted."),
        (message.type in ("interactive", "merge_forward"), 234043, "Unsupported message type."),
        (not message.chat.has_bot, 234004, "App not in chat."),
        (message.chat.restricted, 234038, "Do not allow downloading of message resources in restricted mode."),
        (wrong_type or key not in message.resources, 234003, "File not in message."),
        (len(message.resources.get(key, b"")) > 100 * 2**20, 234037, "Downloaded file size exceeds limit."),
    ):
        if refused:
            raise Rejection(code, reason)
    return web.Response(body=message.resources[key], headers={"Content-Disposition": f'attachment; filename="{key}"'})
