"""Offers a message to one skill after another until one answers."""

import asyncio
import logging
from dataclasses import dataclass

from core.router.intents import OTHERS
from core.router.router import Router
from core.services import Services
from handlers.hooks import Hook
from handlers.message import Conversation, Message, Progress
from handlers.reply import Later, Outcome, Reply
from handlers.skills import SEARCH, Skill, Skills

logger = logging.getLogger(__name__)

MODE = "mode"


def as_list(outcome: Outcome) -> list[Reply | Later]:
    return outcome if isinstance(outcome, list) else [outcome] if outcome else []


@dataclass
class Turn:
    services: Services
    message: Message
    conversation: Conversation
    progress: Progress

    async def call(self, hook: Hook, skill: Skill | None = None) -> Outcome:
        context = {Message: self.message, Conversation: self.conversation, Progress: self.progress, Skill: skill}
        return await self.services.call(hook, context)


async def respond(message: Message, conversation: Conversation, progress: Progress, services: Services) -> Outcome:
    """Answer a message that is not a command."""
    turn = Turn(services, message, conversation, progress)
    skills = services.get(Skills)
    visible = {skill.name: skill for skill in skills.visible(conversation.get(MODE, ""))}
    claims = [(s.claims(message, conversation), s) for s in visible.values() if s.claims]
    route = await asyncio.to_thread(services.get(Router).route, message.text, visible)
    order = [s for claim, s in sorted((c for c in claims if c[0]), key=lambda c: -(c[0] or 0))]
    order += [visible[c.skill] for c in route.candidates]
    order += [s for name in (SEARCH, OTHERS) if (s := skills.get(name))]
    for skill in order:
        if skill.handle and (outcome := await turn.call(skill.handle, skill)) is not None:
            return outcome
    return Reply.of(message.say("others.help"))
