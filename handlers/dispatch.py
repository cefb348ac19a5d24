"""The hooks that the bot calls: one for a message, one for a click, one for a new chat."""

import asyncio
import importlib
import pkgutil
import re
from dataclasses import replace
from difflib import get_close_matches

from core.admins import Admins
from core.errors import Refusal
from core.services import Services
from core.settings import Settings
from handlers import Button, Buttons, Conversation, Message, Outcome, Payload, Progress, Reply, Text, commands
from handlers.hooks import ACTIONS, COMMANDS, Command
from handlers.routing import respond

_LONE_COMMAND = re.compile(r"[/／]([A-Za-z]{1,30}|[\u4e00-\u9fff]{1,4})")
_TYPED_NAME = re.compile(r"[/／]([A-Za-z]{3,30})(?![A-Za-z0-9/._-])")


def load_commands() -> None:
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")


async def answer(
    message: Message, conversation: Conversation, progress: Progress, admins: Admins, services: Services
) -> Outcome:
    if Admins.is_code(message.text) and await asyncio.to_thread(admins.claim, message.asker.user_id, message.text):
        return Reply.of(message.say("chat.now_admin"))
    context: dict[type, object] = {Message: message, Conversation: conversation, Progress: progress}
    command, argument = _parse_command(message.text)
    if command is None:
        return await services.call(respond, context)
    if command.admin and not message.is_admin:
        raise Refusal("chat.admins_only")
    return await services.call(command.run, context | {Message: replace(message, text=argument)})


async def run_action(
    message: Message, conversation: Conversation, progress: Progress, click: Payload, services: Services
) -> Outcome:
    action = ACTIONS.get(click["action"])
    if action is None:
        raise Refusal("chat.click_expired")
    if action.admin and not message.is_admin:
        raise Refusal("chat.admins_only")
    context = {Message: message, Conversation: conversation, Progress: progress, Payload: Payload(click["data"])}
    return await services.call(action.run, context)


async def welcome(message: Message, settings: Settings) -> Reply:
    share = Button(message.say("chat.welcome_share"), "privacy.share", for_anyone=True)
    erase = Button(message.say("chat.welcome_erase"), "privacy.erase", for_anyone=True)
    privacy = Text(message.say("chat.welcome_privacy", days=settings.question_days), "note")
    blocks = (Text(message.say("chat.welcome")), privacy, Buttons((share, erase)))
    return Reply(blocks, message.say("chat.welcome_title"))


def _parse_command(text: str) -> tuple[Command | None, str]:
    """Chinese needs no space after a command, and a path such as /etc/hosts is no command at all."""
    if not text.startswith(("/", "／")):
        return None, ""
    for command in sorted(COMMANDS.values(), key=lambda command: -len(command.alias)):
        named = re.match(rf"(?:{command.name}(?![\w/.-])|{command.alias})[\s:：]*", text[1:], re.I | re.ASCII)
        if named:
            return command, text[1 + named.end() :].strip()
    if (typed := _TYPED_NAME.match(text)) and (meant := get_close_matches(typed[1].lower(), COMMANDS, 1, 0.75)):
        raise Refusal("chat.misspelt_command", {"name": typed[1], "meant": meant[0]})
    # With words after it, an unknown name is more likely a question about a path: "/tmp 满了怎么办".
    if unknown := _LONE_COMMAND.fullmatch(text):
        raise Refusal("chat.unknown_command", {"name": unknown[1]})
    return None, ""
