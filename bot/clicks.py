"""Card buttons. A card carries only a reference; what a button does, and for whom, stays on the server."""

from dataclasses import asdict
from typing import Any

from bot.feishu.events import Clicked
from bot.letters import ERRAND, Errand, lane_of
from core.access import Asker
from core.jobs import Job, Jobs
from core.store.memory import Memory
from core.store.state import State
from core.wording import Language, say
from handlers import Buttons, Later, Message, Reply

ACTION = "action"
"""The type of an inbox job that runs a button's action."""

LIFE_SECONDS = 7 * 86400


class Clicks:
    def __init__(self, jobs: Jobs, memory: Memory, state: State) -> None:
        self._jobs = jobs
        self._memory = memory
        self._state = state

    async def offer(self, card: str, reply: Reply, origin: Message, group_id: str) -> None:
        """Remember a reply's buttons before it is sent to `group_id`, or to one person if that is empty."""
        buttons = {
            f"{row}.{column}": asdict(button) | {"once": str(row) if block.once else ""}
            for row, block in enumerate(reply.blocks)
            if isinstance(block, Buttons)
            for column, button in enumerate(block.buttons)
        }
        if buttons:
            owner = origin.asker.user_id
            place = {"group_id": group_id, "thread_id": "" if reply.to else origin.thread_id}
            offer = {"buttons": buttons, "owner": owner, "language": origin.language, **place}
            await self._memory.keep(f"card:{card}", "offer", offer, LIFE_SECONDS, owner=owner)

    async def accept(self, event_id: str, click: Clicked) -> dict[str, Any]:
        """Queue the button's action if this person may use it, and return the toast they see."""
        value = click.action.value if isinstance(click.action.value, dict) else {}
        card, user_id, chat_id = str(value.get("card")), click.operator.open_id, click.context.open_chat_id
        offer = (await self._memory.recall(f"card:{card}")).get("offer") if card.isalnum() else None
        button = offer and offer["buttons"].get(str(value.get("button")))
        if not offer or not button or offer["group_id"] not in ("", chat_id):
            return _toast("warning", say("chat.click_expired", offer["language"] if offer else "zh"))
        language: Language = offer["language"]
        if user_id != offer["owner"] and not (button["for_anyone"] and offer["group_id"]):
            return _toast("warning", say("chat.click_not_yours", language))
        asker = Asker(user_id, click.operator.tenant_key, offer["group_id"])
        origin = Message(click.context.open_message_id, chat_id, asker, language=language, thread_id=offer["thread_id"])
        errand = ERRAND.dump_python(Errand(origin, Later(button["action"], button["data"])), mode="json")
        key = f"click:{card}:{button['once']}" if button["once"] else f"event:{event_id}"
        lane = lane_of(chat_id, origin.thread_id, user_id)
        if not await self._jobs.add_if_new(
            Job("inbox", key, {"type": ACTION, "event": errand}, lane, self._state.person(user_id))
        ):
            return _toast("info", say("chat.click_spent", language))
        return _toast("success", button["toast"] or say("chat.click_received", language))


def _toast(kind: str, text: str) -> dict[str, Any]:
    return {"toast": {"type": kind, "content": text}}
