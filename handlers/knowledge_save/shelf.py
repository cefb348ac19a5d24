"""What someone has saved where they are asking: listing it, and finding the things they want forgotten."""

import asyncio
from dataclasses import dataclass

from core.knowledge import Knowledge
from core.sources import Sources
from core.sources.saved import Saved
from core.text import normalise
from handlers import Block, Link, Message, Text
from handlers.knowledge_save.intent import Choice

_SHOWN = 50


@dataclass(frozen=True)
class Thing:
    title: str
    url: str
    document: int = 0
    source: int = 0
    """Set instead of `document` for a Feishu link, which is synced rather than copied."""
    may_forget: bool = True


class Shelf:
    def __init__(self, saved: Saved, sources: Sources, knowledge: Knowledge) -> None:
        self._saved = saved
        self._sources = sources
        self._knowledge = knowledge

    async def things(self, message: Message) -> list[Thing]:
        """Newest first. In a group, only its saver or an admin may forget a thing."""
        asker = message.asker

        def saved() -> list[Thing]:
            return [
                Thing(each.title, each.url, each.id, may_forget=message.is_admin or self._saved.is_own(asker, each))
                for each in self._saved.items(asker)
            ]

        things = await asyncio.to_thread(saved)
        for source in [] if message.in_group else await self._sources.supplied_by(asker.user_id):
            title = source.title if await self._sources.admits(source, asker) else source.locator
            things.append(Thing(title, source.locator, source=source.id))
        return things

    async def listing(self, message: Message) -> list[Block]:
        things = await self.things(message)
        if not things:
            return [Text(message.say("saving.nothing"))]
        heading = message.say("saving.list_group" if message.in_group else "saving.list_own", count=len(things))
        return [Text(heading, "bold"), *numbered(things), Text(message.say("saving.how_to_forget"), "note")]

    async def matching(self, message: Message, things: list[Thing], choice: Choice) -> list[Thing]:
        if message.links:
            return [
                thing for thing in things if thing.url and any(link.startswith(thing.url) for link in message.links)
            ]
        if choice.number:
            return things[choice.number - 1 : choice.number]
        if choice.words:
            if named := [t for t in things if all(word in normalise(t.title) for word in choice.words.split())]:
                return named
            result = await self._knowledge.find(choice.words, message.asker, only={t.document for t in things})
            if result.confident:
                return [thing for thing in things if thing.document == result.hits[0].document.id]
        return things if choice.everything else things[:1] if choice.latest else []


def numbered(things: list[Thing]) -> list[Block]:
    lines: list[Block] = [Link(f"{at}. {thing.title}", thing.url) for at, thing in enumerate(things[:_SHOWN], 1)]
    return [*lines, Text("…")] if len(things) > _SHOWN else lines
