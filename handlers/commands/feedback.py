"""Votes on answers, by reaction or by button, and the upkeep of what they teach."""

import asyncio

from core.errors import Refusal
from core.feedback import Answer, Feedback
from core.store.state import State
from handlers import Conversation, Message, Outcome, Payload, Progress, action, task
from handlers.knowledge_search.answering import Answering
from handlers.tuning import Learning


@task("feedback.reaction")
async def reaction(
    message: Message,
    conversation: Conversation,
    progress: Progress,
    payload: Payload,
    feedback: Feedback,
    answering: Answering,
    state: State,
) -> Outcome:
    answer = await asyncio.to_thread(feedback.react, user_id=message.asker.user_id, **payload)
    if answer and payload["rating"] < 0 and not payload["removed"] and _is_asker(message, answer, state):
        return await answering.next_best(message, conversation, progress, answer)
    return []


@action("answer.rate")
async def rate(
    click: Message,
    conversation: Conversation,
    progress: Progress,
    payload: Payload,
    feedback: Feedback,
    answering: Answering,
    state: State,
) -> Outcome:
    answer = _known(await asyncio.to_thread(feedback.rate, payload["answer"], click.asker.user_id, payload["rating"]))
    if payload["rating"] < 0 and _is_asker(click, answer, state):
        return await answering.next_best(click, conversation, progress, answer)
    return []


@action("answer.choose")
async def choose(click: Message, payload: Payload, feedback: Feedback) -> Outcome:
    _known(await asyncio.to_thread(feedback.choose, payload["answer"], click.asker.user_id, payload["source"]))
    return []


@action("answer.gap")
async def report_gap(click: Message, payload: Payload, feedback: Feedback) -> Outcome:
    _known(await asyncio.to_thread(feedback.report_gap, payload["answer"], click.asker.user_id))
    return []


@task("feedback.upkeep", every=3600)
async def upkeep(feedback: Feedback) -> None:
    await asyncio.to_thread(feedback.expire)
    await asyncio.to_thread(feedback.embed_missing)


@task("feedback.tune", every=6 * 3600)
async def tune_weekly(learning: Learning) -> None:
    if await asyncio.to_thread(learning.is_due):
        await asyncio.to_thread(learning.run)


def _known(answer: Answer | None) -> Answer:
    if answer is None:
        raise Refusal("answer.expired")
    return answer


def _is_asker(message: Message, answer: Answer, state: State) -> bool:
    return state.person(message.asker.user_id) == answer.person
