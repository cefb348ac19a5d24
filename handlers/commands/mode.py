"""`/mode`: enter or leave a mode, which brings the skills bound to it into reach."""

from handlers.hooks import action, command
from handlers.message import Conversation, Message, Payload
from handlers.reply import Button, Buttons, Reply, Text
from handlers.skills import MODE, Skills

LASTS_HOURS = 12
_LEAVE = {"off", "exit", "none", "default", "normal", "退出", "关闭", "默认", "普通"}


@command("mode", "模式", "mode.help")
async def mode(message: Message, conversation: Conversation, skills: Skills) -> Reply:
    return await _switch(message.text.strip().casefold(), message, conversation, skills)


@action("mode.switch")
async def switch(message: Message, payload: Payload, conversation: Conversation, skills: Skills) -> Reply:
    return await _switch(payload["mode"], message, conversation, skills)


async def _switch(wanted: str, message: Message, conversation: Conversation, skills: Skills) -> Reply:
    if wanted in _LEAVE:
        await conversation.forget(MODE)
        return Reply.of(message.say("mode.left"))
    for name, bound in skills.modes().items():
        titles = [title.casefold() for skill in bound for title in (skill.name, *skill.manifest.title.values())]
        short = wanted.removesuffix("模式")
        if short == name.casefold() or (len(short) > 1 and any(title.startswith(short) for title in titles)):
            await conversation.keep(MODE, name, LASTS_HOURS * 3600)
            lines = [Text(skill.description(message.language)) for skill in bound]
            note = Text(message.say("mode.how_to_leave", hours=LASTS_HOURS), "note")
            return Reply((Text(message.say("mode.entered", mode=name), "bold"), *lines, note))
    return _choices(wanted, message, conversation.get(MODE, ""), skills)


def _choices(wanted: str, message: Message, current: str, skills: Skills) -> Reply:
    modes = skills.modes()
    if not modes:
        return Reply.of(message.say("mode.none"))
    state = message.say("mode.current", mode=current) if current else message.say("mode.ordinary")
    lines = [
        Text(message.say("mode.line", mode=name, description=skill.description(message.language)))
        for name, bound in modes.items()
        for skill in bound
    ]
    buttons = [Button(message.say("mode.enter", mode=m), "mode.switch", {"mode": m}) for m in modes if m != current]
    if current:
        buttons.append(Button(message.say("mode.leave"), "mode.switch", {"mode": "off"}))
    opening = message.say("mode.unknown", mode=wanted[:40]) if wanted else state
    return Reply((Text(opening), *lines, Buttons(tuple(buttons))))
