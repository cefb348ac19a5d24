"""Acts as the people of the demo, and prints their conversation with the bot."""

import re

from rich.cells import cell_len
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from bot.demo.stage import Stage
from bot.simulator import Chat, Message, User

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNBREAKABLE = re.compile(r"[（“「]?(?:[!-~]+|.)[，。、；：？！）”」]*")
_WIDTH = 100


class Terminal:
    def __init__(self, stage: Stage, console: Console) -> None:
        self._stage, self._feishu, self._console = stage, stage.feishu, console

    def scene(self, title: str) -> None:
        self._console.print(Text(f"\n── {title}", "bold"))

    async def say(self, user: User, text: str, chat: Chat | None = None) -> list[Message]:
        """Returns what the bot sent because of it, wherever that went."""
        self._line(user, f" in {chat.name}" if chat else "", text)
        await self._feishu.say(user, text, chat=chat)
        return await self._replies()

    async def send_file(self, user: User, name: str, data: bytes) -> list[Message]:
        self._line(user, " sends a file", name)
        await self._feishu.send_file(user, name, data)
        return await self._replies()

    async def react(self, user: User, message: Message) -> list[Message]:
        self._line(user, " reacts", "👍")
        await self._feishu.react(user, message, "THUMBSUP")
        return await self._replies()

    async def click(self, user: User, messages: list[Message], label: str) -> list[Message]:
        """Does nothing if the bot offered no such button, as when an LLM answered in its own way."""
        message = next((each for each in messages if any(label in button for button in each.buttons)), None)
        if message is None:
            return []
        self._line(user, " clicks", label)
        await self._feishu.click(user, message, label)
        return await self._replies()

    def _line(self, user: User, doing: str, text: str) -> None:
        self._console.print(Text.assemble((user.name, "bold green"), (f"{doing}: ", "dim"), _CONTROL.sub("", text)))

    async def _replies(self) -> list[Message]:
        await self._stage.settle()
        replies = [message for message in self._feishu.unread.values() if not message.recalled]
        self._feishu.unread.clear()
        for message in replies:
            title = Text(f"{self._feishu.bot.name} → {message.chat.name}", "blue")
            width = min(_WIDTH, self._console.width)
            body = _body(message, width - 4)
            self._console.print(Panel(body, title=title, title_align="left", border_style="dim", width=width))
        return replies


def _body(message: Message, width: int) -> Text:
    """Neighbouring buttons share a line."""
    body, buttons, after_button = Text(), message.buttons, False
    for line in _CONTROL.sub("", message.text).splitlines():
        is_button = buttons[:1] == [line]
        if body:
            body.append(" " if is_button and after_button else "\n")
        body.append(Text(f"[{buttons.pop(0)}]", "cyan") if is_button else _wrapped(line, width))
        after_button = is_button
    for url in dict.fromkeys(message.links):
        body.append(f"\n{_CONTROL.sub('', url)}", "dim")
    return body


def _wrapped(text: str, width: int) -> str:
    """Rich breaks lines only at spaces, which Chinese lacks."""
    lines = [""]
    for unit in _UNBREAKABLE.findall(text):
        if lines[-1] and cell_len(lines[-1] + unit) > width:
            lines.append(unit.lstrip())
        else:
            lines[-1] += unit
    return "\n".join(lines)
