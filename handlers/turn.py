"""One message on its way through the skills."""

from dataclasses import dataclass

from core.services import Services
from handlers import prompted
from handlers.hooks import Hook
from handlers.message import Conversation, Message, Progress
from handlers.reply import Later, Outcome, Reply
from handlers.skills import Skill


def as_list(outcome: Outcome) -> list[Reply | Later]:
    return outcome if isinstance(outcome, list) else [outcome] if outcome else []


@dataclass(frozen=True)
class Turn:
    services: Services
    message: Message
    conversation: Conversation
    progress: Progress

    async def ask(self, skill: Skill) -> Outcome:
        return await self.call(skill.handle or prompted.handle, skill)

    async def call(self, hook: Hook, skill: Skill | None = None) -> Outcome:
        context = {Message: self.message, Conversation: self.conversation, Progress: self.progress, Skill: skill}
        return await self.services.call(hook, context)
