"""Simulated people. They read the cards that the skill returns and press their buttons, as the dispatcher would."""

import itertools
import random
from dataclasses import dataclass

from core.access import OPERATOR, Asker
from core.search.beir import Question
from core.services import Services
from core.store.library import Library
from core.store.memory import Memory
from handlers import Button, Buttons, Conversation, Message, Payload, Progress, Reply
from handlers.dispatch import load_commands
from handlers.hooks import ACTIONS, TASKS
from handlers.knowledge_search.handler import handle
from handlers.written import Silence

ERROR = 0.1
LOOKS = (1.0, 0.8, 0.6)
"""The chance that a person looks at each of a card's sources."""
PATIENCE = 0.7
"""The chance that they read the next card after turning one down."""
MOST_CARDS = 3


@dataclass
class User:
    name: str
    kind: str = "honest"
    """`honest` errs in one judgement of ten, `random` flips a coin, and `hostile` says the opposite of the truth."""

    def likes(self, is_relevant: bool, chance: random.Random) -> bool:
        if self.kind == "random":
            return chance.random() < 0.5
        return not is_relevant if self.kind == "hostile" else is_relevant != (chance.random() < ERROR)


class Chat:
    def __init__(self, services: Services, seed: int) -> None:
        load_commands()
        self._services = services
        self._chance = random.Random(seed)
        self._keys = {document.id: document.key for document in services.get(Library).documents(None, OPERATOR)}
        self._ids = itertools.count()
        self.votes: list[tuple[str, int]] = []
        """Every verdict given, as a document's key and 1 or -1."""

    async def ask(self, user: User, question: Question) -> None:
        message = Message(f"m{next(self._ids)}", "chat", Asker.named(user.name), question.text)
        card = await self._call(handle, message)
        for _ in range(MOST_CARDS):
            if not isinstance(card, Reply) or not card.answer_id:
                return
            card = await self._judge(user, question, message, card)
            if self._chance.random() > PATIENCE:
                return

    async def _judge(self, user: User, question: Question, message: Message, card: Reply) -> Reply | None:
        """Returns the next card, if they turned this one down."""
        openers, votes = _buttons(card, "answer.open"), _buttons(card, "answer.rate")
        keys = [self._keys[document_id] for document_id in card.documents[: len(openers)]]
        for place, key in enumerate(keys):
            if self._chance.random() < LOOKS[place] and user.likes(key in question.grades, self._chance):
                self.votes.append((key, 1))
                if votes and place == 0:
                    await self._press(message, votes[0])
                else:
                    await self._press(message, _buttons(await self._press(message, openers[place]), "answer.choose")[0])
                return None
        self.votes += [(keys[0], -1)] if votes else []
        down = {"answer_id": card.answer_id, "emoji": "ThumbsDown", "rating": -1, "at": None, "removed": False}
        return await self._call(TASKS["feedback.reaction"], message, down)

    async def _press(self, message: Message, button: Button) -> Reply:
        return await self._call(ACTIONS[button.action].run, message, button.data)

    async def _call(self, hook, message: Message, data: dict | None = None):
        conversation = Conversation(self._services.get(Memory), message.asker, "", {})
        context = {Message: message, Conversation: conversation, Progress: Silence(), Payload: Payload(data or {})}
        return await self._services.call(hook, context)


def _buttons(card: Reply, action: str) -> list[Button]:
    rows = [block for block in card.blocks if isinstance(block, Buttons)]
    return [button for row in rows for button in row.buttons if button.action == action]
