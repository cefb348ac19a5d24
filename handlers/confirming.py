"""The pair of buttons in front of whatever cannot be undone."""

from typing import Any

from handlers.hooks import action
from handlers.message import Message, Payload
from handlers.reply import Button, Buttons, Reply


def confirmation(message: Message, label: str, runs: str, data: dict[str, Any], *, cancelled: str) -> Buttons:
    """A click on `label` runs that action. `label` and `cancelled` are catalogue keys."""
    confirm = Button(message.say(label), runs, data, primary=True)
    return Buttons((confirm, Button(message.say("chat.cancel"), "cancel", {"reply": cancelled})), once=True)


@action("cancel")
async def cancel(click: Message, payload: Payload) -> Reply:
    return Reply.of(click.say(payload["reply"]))
