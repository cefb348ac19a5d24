"""Answers a question from the documents, in a direct message or a group."""

from dataclasses import replace

from handlers import Claim, Conversation, Later, Message, Outcome, Payload, Progress, Reply, Text, action, task
from handlers.knowledge_search.answering import TOPIC, Answering
from handlers.knowledge_search.cards import shortened
from handlers.knowledge_search.passages import Passages, Wish
from handlers.written import Silence


def claims(message: Message, conversation: Conversation) -> Claim | None:
    is_quoted = message.quote is not None and bool(message.quote.answer_id)
    if _wish(message, conversation):
        return Claim.CERTAIN if is_quoted else Claim.FOLLOW_UP
    return None


async def handle(
    message: Message, conversation: Conversation, progress: Progress, answering: Answering, passages: Passages
) -> Outcome:
    if wished := _wish(message, conversation):
        return await passages.show(message, *wished)
    found = await answering.search(message, conversation)
    if found.confident:
        return await answering.answer(message, conversation, progress, found)
    if message.in_group:
        # The private search comes after, so that not even the delay tells the group whether it found something.
        asked = message.text if message.text.strip() else found.question
        later = Later("answer.privately", {"question": asked, "previous": found.previous})
        return [Reply.of(message.say("answer.group_miss")), later]
    return await answering.miss(message, conversation, found)


async def answer_if_confident(
    message: Message, conversation: Conversation, progress: Progress, answering: Answering
) -> Outcome:
    """None, with nothing recorded, unless a document that all who will see the reply may read answers."""
    if _wish(message, conversation):
        return None
    found = await answering.search(message, conversation)
    return await answering.answer(message, conversation, progress, found) if found.confident else None


@task("answer.privately")
async def answer_privately(
    message: Message, conversation: Conversation, payload: Payload, answering: Answering
) -> Outcome:
    alone = replace(message, asker=message.asker.alone(), text=payload["question"], thread_id="", quote=None)
    found = await answering.search(alone, conversation, payload.get("previous"))
    if not found.confident:
        await answering.note_miss(alone, found)
        return []
    reply = await answering.answer(alone, await conversation.in_private(), Silence(), found)
    why = Text(message.say("answer.from_group", question=shortened(payload["question"])), "note")
    return replace(reply, blocks=(why, *reply.blocks), to=message.asker.address)


@action("answer.ask")
async def ask_again(
    click: Message, conversation: Conversation, progress: Progress, payload: Payload, answering: Answering
) -> Outcome:
    await conversation.forget(TOPIC)
    message = replace(click, text=payload["question"])
    found = await answering.search(message, conversation)
    if found.confident:
        return await answering.answer(message, conversation, progress, found)
    return await answering.miss(message, conversation, found)


@action("answer.open")
async def open_source(click: Message, payload: Payload, passages: Passages) -> Outcome:
    return await passages.show(click, payload["answer"], Wish(payload["source"] + 1, names_source=True))


def _wish(message: Message, conversation: Conversation) -> tuple[str, Wish] | None:
    """The answer of which the message asks to see more: the quoted one, or else the last."""
    answer_id = message.quote.answer_id if message.quote else conversation.get(TOPIC, {}).get("id")
    wish = Wish.read(message.text) if answer_id else None
    return (answer_id, wish) if wish and (message.quote or wish.is_explicit) else None
