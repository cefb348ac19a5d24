"""Sending, replying, updating, recalling, reacting and uploading."""

from typing import TYPE_CHECKING

from bot.simulator.api.history import render_message, render_reaction
from bot.simulator.cards import BAD_JSON, BadCard
from bot.simulator.content import bad_content, check_size, checked_view, show, show_card
from bot.simulator.emoji import EMOJI
from bot.simulator.model import Chat, Json, Message, Reaction, new_id
from bot.simulator.protocol import BAD_FIELD, FIVE_A_SECOND, Call, Rejection, endpoint, json_object

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

SEND = ("im:message:send_as_bot", "im:message")
REACT = ("im:message.reactions:write_only", "im:message")
UPLOAD = ("im:resource", "im:resource:upload")
UUID_MILLIS = 3600 * 1000
PATCH_MILLIS = 14 * 86400 * 1000


@endpoint("POST /im/v1/messages", *SEND)
def create(feishu: Simulator, call: Call) -> Json:
    kind = call.choice("receive_id_type", ("chat_id", "open_id", "union_id", "user_id", "email"))
    return _repeated(feishu, call) or _send(feishu, call, _recipient(feishu, kind, call.need("receive_id", str)))


@endpoint("POST /im/v1/messages/{id}/reply", *SEND)
def reply(feishu: Simulator, call: Call) -> Json:
    if first := _repeated(feishu, call):
        return first
    target = _target(feishu, call)
    if call.body.get("reply_in_thread") and not target.chat.allows_threads:
        raise Rejection(230071, "The group to which the message belongs does not support reply in thread.")
    return _send(feishu, call, target.chat, target)


def _recipient(feishu: Simulator, kind: str, receive_id: str) -> Chat:
    if kind == "chat_id" and receive_id in feishu.chats:
        return feishu.chats[receive_id]
    if kind == "open_id" and receive_id in feishu.users:
        return feishu.direct(feishu.users[receive_id])
    for user in feishu.users.values() if kind in ("union_id", "email") else ():
        if receive_id == getattr(user, kind):
            return feishu.direct(user)
    raise bad_content("invalid receive_id")


def _target(feishu: Simulator, call: Call, *, missing: int = 230001, recalled: int = 230011) -> Message:
    message = feishu.messages.get(call.params["id"])
    if message is None:
        raise Rejection(missing, "The message is not found.")
    if message.recalled:
        raise Rejection(recalled, "The message was withdrawn.")
    return message


def _repeated(feishu: Simulator, call: Call) -> Json | None:
    uuid = str(call.body.get("uuid") or "")
    if len(uuid) > 50:
        raise Rejection(BAD_FIELD, "field validation failed: the max len of uuid is 50")
    first = feishu.uuids.get(uuid)
    if first is None or feishu.clock.millis() - first.created >= UUID_MILLIS:
        return None
    if feishu.behaviour.repeated_uuid_fails:
        raise Rejection(230049, "The message is being sent.")
    return render_message(feishu, first)


def _check_chat(feishu: Simulator, chat: Chat) -> None:
    for refused, code, reason in (
        (not feishu.bot_enabled, 230006, "Bot ability is not activated."),
        (chat.dissolved, 232009, "Your request specifies a chat which has already been dissolved."),
        (not chat.has_bot, 230002, "The bot can not be outside the group."),
        (chat.external and not feishu.external_sharing, 230027, "Lack of necessary permissions."),
        (chat.mode == "p2p" and not chat.members[0].available, 230013, "Bot has NO availability to this user."),
        (chat.muted, 230035, "Send Message Permission deny."),
    ):
        if refused:
            raise Rejection(code, reason)


def _check_rate(feishu: Simulator, chat_or_message: str) -> None:
    if feishu.gateway.over_rate(chat_or_message, FIVE_A_SECOND):
        raise Rejection(230020, "This operation triggers the frequency limit.")


def _content(call: Call, kind: str) -> Json:
    check_size(kind, call.size)
    return json_object(call.need("content", str), 230001, "content is not a string in json format")


def _send(feishu: Simulator, call: Call, chat: Chat, reply_to: Message | None = None) -> Json:
    _check_chat(feishu, chat)
    kind = call.need("msg_type", str)
    content, entity = _content(call, kind), None
    if kind == "interactive" and content.get("type") == "card":
        entity = feishu.card_entities.get(content.get("data", {}).get("card_id"))
        if entity is None or entity.message:
            raise BadCard(BAD_JSON, "the card_id is invalid or was already sent")
        content = entity.card
    view = checked_view(feishu, chat, kind, content)
    _check_rate(feishu, chat.id)
    message = Message(chat, feishu.bot, kind, content, view, feishu.clock.millis(), uuid=call.body.get("uuid") or "")
    if kind in ("file", "image"):
        key = content[f"{kind}_key"]
        view.text, message.resources[key] = feishu.uploads[key]
    if entity:
        entity.message, message.streaming = message, entity.streaming
    if message.uuid:
        feishu.uuids[message.uuid] = message
    feishu.place(message, reply_to, in_thread=bool(call.body.get("reply_in_thread")))
    return render_message(feishu, message)


def _own(feishu: Simulator, call: Call, *kinds: str) -> Message:
    message = _target(feishu, call)
    _check_chat(feishu, message.chat)
    if message.sender is not feishu.bot:
        raise Rejection(230027, "Lack of necessary permissions: the bot did not send this message.")
    if message.type not in kinds:
        raise Rejection(230054, "This operation is not supported for this message type.")
    return message


@endpoint("PATCH /im/v1/messages/{id}", *SEND, "im:message:update")
def patch(feishu: Simulator, call: Call) -> Json:
    message = _own(feishu, call, "interactive")
    if feishu.clock.millis() - message.created > PATCH_MILLIS:
        raise Rejection(230031, "Message can only be modified within 14 days after sending.")
    _check_rate(feishu, message.id)
    show_card(feishu, message, _content(call, "interactive"))
    return {}


@endpoint("PUT /im/v1/messages/{id}", *SEND, "im:message:update")
def edit(feishu: Simulator, call: Call) -> Json:
    message = _own(feishu, call, "text", "post")
    if len(message.earlier) >= 20:
        raise Rejection(230072, "The message has reached the number of times it can be edited.")
    content = _content(call, message.type)
    show(feishu, message, content, checked_view(feishu, message.chat, message.type, content))
    return render_message(feishu, message)


@endpoint("DELETE /im/v1/messages/{id}", *SEND, "im:message:recall")
def recall(feishu: Simulator, call: Call) -> Json:
    message = _target(feishu, call, recalled=230110)
    if message.sender is not feishu.bot:
        raise Rejection(230026, "No permission to recall this message.")
    message.recalled = True
    return {}


@endpoint("POST /im/v1/messages/{id}/reactions", *REACT)
def react(feishu: Simulator, call: Call) -> Json:
    emoji = call.need("reaction_type", dict).get("emoji_type")
    if emoji not in EMOJI:
        raise Rejection(231001, "reaction type is invalid.")
    message = _target(feishu, call, missing=231003, recalled=230110)
    if not message.chat.has_bot:
        raise Rejection(231002, "The operator has no permission to react on the specific message.")
    reaction = next((r for r in message.reactions if (r.user, r.emoji) == (feishu.bot, emoji)), None)
    if reaction is None:
        reaction = Reaction(feishu.bot, emoji, feishu.clock.millis())
        message.reactions.append(reaction)
        _echo(feishu, message, reaction, "created")
    return render_reaction(feishu, reaction)


@endpoint("DELETE /im/v1/messages/{id}/reactions/{reaction}", *REACT)
def unreact(feishu: Simulator, call: Call) -> Json:
    message = _target(feishu, call, missing=231003, recalled=230110)
    reaction = next((r for r in message.reactions if r.id == call.params["reaction"]), None)
    if reaction is None:
        raise Rejection(231011, "The request has an invalid reaction_id.")
    if reaction.user is not feishu.bot:
        raise Rejection(231007, "The operator has no permission to delete this reaction.")
    message.reactions.remove(reaction)
    _echo(feishu, message, reaction, "deleted")
    return render_reaction(feishu, reaction)


def _echo(feishu: Simulator, message: Message, reaction: Reaction, change: str) -> None:
    if feishu.behaviour.echo_own_reactions:
        feishu.events.spawn(feishu.announce_reaction(message, reaction, change))


@endpoint("POST /im/v1/files", *UPLOAD)
def upload_file(feishu: Simulator, call: Call) -> Json:
    name = call.body.get("file_name")
    if not name or call.body.get("file_type") not in ("opus", "mp4", "pdf", "doc", "xls", "ppt", "stream"):
        raise Rejection(234001, "Invalid request param.")
    return {"file_key": _keep(feishu, "file_v3_", name, call.body.pop("file", None), megabytes=30)}


@endpoint("POST /im/v1/images", *UPLOAD)
def upload_image(feishu: Simulator, call: Call) -> Json:
    return {"image_key": _keep(feishu, "img_v3_", "[image]", call.body.pop("image", None), megabytes=10)}


def _keep(feishu: Simulator, prefix: str, name: str, data: object, megabytes: int) -> str:
    if not isinstance(data, bytes | bytearray):
        raise Rejection(234001, "Invalid request param.")
    if not data:
        raise Rejection(234010, "File's size can't be 0.")
    if len(data) > megabytes * 2**20:
        raise Rejection(234006, "The file size exceed the max value.")
    key = new_id(prefix)
    feishu.uploads[key] = name, bytes(data)
    return key
