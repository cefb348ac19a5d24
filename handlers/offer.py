"""Offers a close second skill on the card. The click runs it, and teaches the router."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

from pydantic import TypeAdapter

from core.router.corrections import Corrections
from core.router.intents import Route
from core.services import Services
from core.store.memory import Memory
from handlers.hooks import action
from handlers.message import Conversation, Message, Payload, Progress
from handlers.questions import is_lookup
from handlers.reply import Button, Buttons, Outcome, Reply, Text
from handlers.skills import MODE, SEARCH, Skills
from handlers.turn import Turn, as_list

COMPANION = "companion-listen"
KEPT_SECONDS = 24 * 3600
_MESSAGE = TypeAdapter(Message)


async def with_offer(
    turn: Turn, outcome: Outcome, route: Route, asked: set[str], following: Collection[str]
) -> Outcome:
    """Add a button for the likeliest skill that was not asked.

    There is none in a mode, where the person has chosen already, nor for what may be companion talk. A plain
    question is for no built-in skill but search.
    """
    message, replies = turn.message, as_list(outcome)
    here = [at for at, reply in enumerate(replies) if isinstance(reply, Reply) and reply.blocks and not reply.to]
    skills = turn.services.get(Skills)
    others = [skill for name in route.close if name not in asked and (skill := skills.get(name))]
    is_plain = SEARCH in asked and is_lookup(message.text)
    skill = next((other for other in others if not (is_plain and other.origin == "built_in")), None)
    if not (here and skill) or turn.conversation.get(MODE) or COMPANION in (*asked, *following, *route.close):
        return outcome
    kept = _MESSAGE.dump_python(message, mode="json")
    await turn.services.get(Memory).keep(
        f"offer:{message.id}", "message", kept, KEPT_SECONDS, owner=message.asker.user_id
    )
    label = message.say("others.instead", skill=skill.title(message.language))
    button = Button(label, "routing.instead", {"message": message.id, "skill": skill.name})
    reply = replies[here[-1]]
    assert isinstance(reply, Reply)
    offer = (Buttons((button,), once=True), Text(message.say("others.instead_shares"), "note"))
    return [*replies[: here[-1]], replace(reply, blocks=reply.blocks + offer), *replies[here[-1] + 1 :]]


@action("routing.instead")
async def instead(
    click: Message,
    payload: Payload,
    conversation: Conversation,
    progress: Progress,
    services: Services,
    skills: Skills,
    memory: Memory,
    corrections: Corrections,
) -> Outcome:
    kept = (await memory.recall(f"offer:{payload['message']}")).get("message")
    skill = next((s for s in skills.visible(conversation.get(MODE, "")) if s.name == payload["skill"]), None)
    if kept is None or skill is None:
        return Reply.of(click.say("others.offer_gone"))
    message = replace(_MESSAGE.validate_python(kept), is_admin=click.is_admin)
    outcome = await Turn(services, message, conversation, progress).ask(skill)
    if outcome is None:
        return Reply.of(message.say("others.declined", skill=skill.title(message.language)))
    await asyncio.to_thread(corrections.add, click.asker.user_id, message.text, skill.name, by_admin=click.is_admin)
    return outcome
