"""Live cards: progress shown while a hook works, then replaced by its answer."""

import asyncio
import contextlib
import time
from dataclasses import asdict

import orjson

from bot.feishu.cards import card_json
from bot.feishu.client import Feishu, Json
from bot.feishu.errors import FeishuError
from bot.feishu.markup import fragments
from bot.feishu.messages import Address, Messages, uuid_of
from bot.letters import LiveCard, about
from core.budget import Budget
from core.store.memory import Memory
from handlers import Message

_QUIET_SECONDS = 0.7
"""Work that ends sooner gets no live card, and so costs one call."""
_PREVIEW_CHARS = 3000
_CALLS_TO_SPARE = 1000
_ELEMENT = "progress"
_OUT_OF_SEQUENCE = 300317


class LiveCards:
    def __init__(self, feishu: Feishu, messages: Messages, memory: Memory, budget: Budget) -> None:
        self._feishu = feishu
        self._messages = messages
        self._memory = memory
        self._budget = budget

    def pauses(self) -> list[float]:
        """The wait before each update that the budget allows: growing under a quota, none when it runs low."""
        spare = self._budget.remaining("check")
        if spare is None:
            return [0.4] * 100 + [3.0] * 170
        return [1.5 * 2.0**step for step in range(6)] if spare > _CALLS_TO_SPARE else []

    async def open(self, origin: Message, job_key: str, preview: str) -> LiveCard:
        element = {"tag": "markdown", "element_id": _ELEMENT, "content": preview}
        json = card_json([element], origin.say("chat.working"), streaming_mode=True)
        made = await self._feishu.call("POST", "/cardkit/v1/cards", body=_entity(json), purpose="check")
        card = LiveCard(made["card_id"], time.time())
        await self.keep(origin, job_key, card)
        return card

    async def keep(self, origin: Message, job_key: str, card: LiveCard) -> None:
        """Before it is sent and again after, so that a job that runs again can finish or take down this very card."""
        await self._memory.keep(about(origin.id), job_key, asdict(card), 86400)

    async def left_by(self, origin: Message, job_key: str) -> LiveCard | None:
        """The card of an earlier try at this job."""
        kept = (await self._memory.recall(about(origin.id))).get(job_key)
        return LiveCard(**kept) if kept else None

    async def post(self, origin: Message, card: LiveCard) -> None:
        if not card.message_id:
            body = {"type": "card", "data": {"card_id": card.card_id}}
            card.message_id = await self._messages.send(Address.of(origin), "interactive", body, uuid_of(card.card_id))

    async def update(self, card: LiveCard, preview: str) -> None:
        path = f"/cardkit/v1/cards/{card.card_id}/elements/{_ELEMENT}/content"
        await self._feishu.call(
            "PUT", path, body={"content": preview, "sequence": self._sequence(card)}, purpose="check"
        )

    async def complete(self, origin: Message, card: LiveCard, json: Json) -> bool:
        """Put the answer in the card's place; False if it has to go another way."""
        try:
            await self.post(origin, card)
            await self._end_streaming(card)
            try:
                await self._replace(card, json)
            except FeishuError as error:
                if error.code != _OUT_OF_SEQUENCE:
                    raise
                await self._replace(card, json)  # a try whose reply was lost has used that number
        except FeishuError as error:
            if error.transient:
                raise
            return False
        return True

    async def take_down(self, card: LiveCard) -> None:
        if card.message_id:
            with contextlib.suppress(FeishuError):
                await self._messages.recall(card.message_id)

    async def mark_busy(self, origin: Message) -> None:
        with contextlib.suppress(FeishuError):
            await self._messages.react(origin.id, "OnIt")

    async def _end_streaming(self, card: LiveCard) -> None:
        """The one documented way. It fails harmlessly if Feishu has ended the stream itself."""
        body = {"settings": '{"config":{"streaming_mode":false}}', "sequence": self._sequence(card)}
        with contextlib.suppress(FeishuError):
            await self._feishu.call("PATCH", f"/cardkit/v1/cards/{card.card_id}/settings", body=body)

    async def _replace(self, card: LiveCard, json: Json) -> None:
        still = json | {"config": json["config"] | {"streaming_mode": False}}
        body = {"card": _entity(still), "sequence": self._sequence(card)}
        await self._feishu.call("PUT", f"/cardkit/v1/cards/{card.card_id}", body=body)

    def _sequence(self, card: LiveCard) -> int:
        """Taken from the clock, so that it still rises after a restart."""
        card.sequence = max(card.sequence + 1, int((time.time() - card.opened_at) * 1000))
        return card.sequence


class Stream:
    """The `Progress` of one job. The hook never waits for it, and never sees it fail."""

    def __init__(self, cards: LiveCards, origin: Message, job_key: str, card: LiveCard | None) -> None:
        self._cards = cards
        self._origin = origin
        self._job_key = job_key
        self._card = card
        self._markdown = ""
        self._ended = asyncio.Event()
        self._showing: asyncio.Task[None] | None = None

    async def show(self, markdown: str) -> None:
        self._markdown = markdown
        if self._showing is None and markdown.strip():
            self._showing = asyncio.create_task(self._follow())

    async def end(self) -> LiveCard | None:
        self._ended.set()
        if self._showing:
            await self._showing
        return self._card

    async def _follow(self) -> None:
        pauses = self._cards.pauses()
        if not pauses or await self._ends_within(_QUIET_SECONDS):
            return
        shown = self._preview()
        try:
            self._card = self._card or await self._cards.open(self._origin, self._job_key, shown)
            await self._cards.post(self._origin, self._card)
            await self._cards.keep(self._origin, self._job_key, self._card)
            for pause in pauses:
                if await self._ends_within(pause):
                    return
                if shown != (shown := self._preview()):
                    await self._cards.update(self._card, shown)
        except FeishuError:
            if self._card is None:
                await self._cards.mark_busy(self._origin)

    async def _ends_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), seconds)
        return self._ended.is_set()

    def _preview(self) -> str:
        shown = (fragment.markdown for fragment in fragments(self._markdown[:_PREVIEW_CHARS]) if not fragment.is_table)
        return "\n\n".join(shown) or self._origin.say("chat.working")


def _entity(json: Json) -> Json:
    return {"type": "card_json", "data": orjson.dumps(json).decode()}
