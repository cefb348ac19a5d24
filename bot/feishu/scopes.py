"""The scopes, events and callbacks that the app needs. Tests keep `config/` in step with them."""

from bot.feishu import events

BY_FEATURE = {
    "chat": (
        "im:message:send_as_bot",
        "im:message:readonly",
        "im:message.p2p_msg:readonly",
        "im:message.group_at_msg:readonly",
    ),
    "groups": ("im:chat:read", "im:chat.members:read", "im:chat.members:bot_access", "tenant:tenant:readonly"),
    "cards": ("im:message.reactions:read", "im:message.reactions:write_only", "cardkit:card:write", "im:resource"),
    "documents": (
        "wiki:wiki:readonly",
        "drive:drive:readonly",
        "drive:drive.metadata:readonly",
        "docx:document:readonly",
        "sheets:spreadsheet:readonly",
        "bitable:app:readonly",
        "docs:permission.member:retrieve",
        "docs:permission.setting:read",
    ),
    "departments": (
        "contact:contact.base:readonly",
        "contact:user.department:readonly",
        "contact:department.organize:readonly",
        "contact:group:readonly",
    ),
    "people": (
        "directory:employee:search",
        "directory:employee.base.name.name:read",
        "directory:employee.base.department:read",
        "directory:department.name:read",
        "contact:user.basic_profile:readonly",
    ),
    "history": ("im:message.group_msg",),
}
ESSENTIAL = "chat"
SENSITIVE = "history"

WIDER = {
    "im:message": ("im:message:send_as_bot", "im:message:readonly", "im:message.reactions:write_only"),
    "im:message:send": ("im:message:send_as_bot",),
    "im:message.p2p_msg": ("im:message.p2p_msg:readonly",),
    "im:message.group_at_msg": ("im:message.group_at_msg:readonly",),
    "im:resource:upload": ("im:resource",),
    "im:message:readonly": ("im:message.reactions:read",),
    "im:chat": ("im:chat:read", "im:chat.members:read", "im:chat.members:bot_access"),
    "im:chat:readonly": ("im:chat:read", "im:chat.members:read", "im:chat.members:bot_access"),
    "wiki:wiki": ("wiki:wiki:readonly", "docs:permission.member:retrieve"),
    "drive:drive": ("drive:drive:readonly", "drive:drive.metadata:readonly", "docs:permission.member:retrieve"),
    "drive:drive:readonly": ("sheets:spreadsheet:readonly", "docs:permission.setting:read"),
    "docx:document": ("docx:document:readonly",),
    "sheets:spreadsheet": ("sheets:spreadsheet:readonly",),
    "bitable:app": ("bitable:app:readonly",),
    "contact:contact:readonly_as_app": (
        "contact:contact.base:readonly",
        "contact:user.department:readonly",
        "contact:department.organize:readonly",
    ),
    "directory:employee.base.base:read": ("directory:employee.base.name.name:read",),
    "directory:department.base:read": ("directory:department.name:read",),
}
"""Scopes that an existing app may hold instead."""

EVENTS = (
    events.RECEIVED,
    events.RECALLED,
    events.REACTED,
    events.UNREACTED,
    events.BOT_ADDED,
    events.CHAT_OPENED,
    *events.CHAT_CHANGED,
)
CALLBACKS = (events.CLICKED,)


def wanted(*, sensitive: bool) -> list[str]:
    return [scope for feature, scopes in BY_FEATURE.items() if sensitive or feature != SENSITIVE for scope in scopes]
