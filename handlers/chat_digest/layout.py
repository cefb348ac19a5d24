"""Lays out a digest."""

from dataclasses import dataclass
from datetime import datetime

from handlers import Block, Message, Text
from handlers.chat_digest.choosing import IN_LIST, Part
from handlers.chat_digest.findings import Findings
from handlers.people import Line
from handlers.reply import clipped

_LINE_CHARS = 160


@dataclass(frozen=True)
class Layout:
    message: Message
    now: datetime

    def label(self, line: Line) -> str:
        if not line.at:
            return self.message.say("digest.forwarded")
        return f"{line.sender.name or self.message.say('digest.someone')} {self._time(line)}"

    def blocks(self, parts: list[Part], findings: Findings) -> list[Block]:
        blocks: list[Block] = []
        if len(parts) > 1 and (topics := findings.topics(6)):
            blocks.append(Text(self.message.say("digest.topics", words=" · ".join(topics))))
        for part in parts:
            blocks += [Text(self._heading(part), "bold"), Text("\n".join(self._items(part, "• ")))]
        return blocks

    def markdown(self, parts: list[Part]) -> str:
        written = (f"**{self._heading(part)}**\n\n" + "\n".join(self._items(part, "- ")) for part in parts)
        return "\n\n".join(written)

    def extent(self, lines: list[Line], is_cut: bool) -> str:
        if not lines[0].at:
            return self.message.say("digest.extent_forwarded")
        people = len({line.sender.id for line in lines})
        period = f"{self._time(lines[0])} – {self._time(lines[-1])}"
        text = self.message.say("digest.extent", period=period, count=len(lines), people=people)
        return text + (self.message.say("digest.cut") if is_cut else "")

    def _heading(self, part: Part) -> str:
        return self.message.say(f"digest.{part.name}")

    def _items(self, part: Part, bullet: str) -> list[str]:
        items = [bullet + self._item(line) for line in part.lines[-IN_LIST:]]
        if len(part.lines) > IN_LIST:
            items.insert(0, bullet + self.message.say("digest.earlier", count=len(part.lines) - IN_LIST))
        return items or [self.message.say("digest.none")]

    def _item(self, line: Line) -> str:
        text = clipped(" ".join(line.text.split()), _LINE_CHARS)
        return self.message.say("digest.line", label=self.label(line), text=text) if line.at else text

    def _time(self, line: Line) -> str:
        at = datetime.fromtimestamp(line.at, self.now.tzinfo)
        return f"{at:%H:%M}" if at.date() == self.now.date() else f"{at:%m-%d %H:%M}"
