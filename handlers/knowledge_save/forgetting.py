"""Forgetting, which always takes a confirming click."""

from core.errors import Refusal
from core.sources import Sources
from core.sources.saved import Saved
from handlers import Buttons, Later, Message, Outcome, Payload, Reply, Text, action, command
from handlers.confirming import confirmation
from handlers.knowledge_save import intent
from handlers.knowledge_save.shelf import Shelf, Thing, numbered
from handlers.source_cards import SourceCards


def _confirmation(message: Message, confirm: str, data: dict[str, object]) -> Buttons:
    return confirmation(message, "saving.confirm_forget", confirm, data, cancelled="saving.cancelled")


def _ids(things: list[Thing]) -> dict[str, object]:
    return {"documents": [t.document for t in things if t.document], "sources": [t.source for t in things if t.source]}


async def propose(message: Message, shelf: Shelf) -> Reply:
    things = await shelf.things(message)
    matching = await shelf.matching(message, things, intent.choice(message.text)) if things else []
    if not matching:
        question = [Text(message.say("saving.which"))] if things else []
        return Reply((*question, *await shelf.listing(message)))
    if not (chosen := [thing for thing in matching if thing.may_forget]):
        raise Refusal("saving.not_yours")
    question = [Text(message.say("saving.forget_these", count=len(chosen)))]
    return Reply((*question, *numbered(chosen), _confirmation(message, "saving.forget", _ids(chosen))))


@command("forget", "忘记", "saving.help_forget")
async def forget(message: Message, shelf: Shelf, sources: Sources, cards: SourceCards) -> Reply:
    """An admin also removes a source this way, by its `#number` or its link."""
    named = {message.text.replace("＃", "#"), *message.links}
    for state in await sources.managed() if message.is_admin else ():
        source = state.source
        if named & {f"#{source.id}", source.locator}:
            question = Text(message.say("sources.remove_this", count=state.documents))
            buttons = _confirmation(message, "sources.remove", {"source": source.id})
            return Reply((question, await cards.label(message, source), buttons))
    if message.is_admin and message.text.startswith(("#", "＃")):
        raise Refusal("sources.unknown", {"name": message.text[:100]})
    return await propose(message, shelf)


@action("saving.forget")
async def confirm_forget(message: Message, click: Payload, saved: Saved, sources: Sources) -> Outcome:
    count = await saved.forget(message.asker, click["documents"], anyones=message.is_admin)
    for source in await sources.supplied_by(message.asker.user_id):
        if source.id in click["sources"]:
            await sources.withdraw(source.id, message.asker.user_id)
            count += 1
    return [Reply.of(message.say("saving.forgotten", count=count)), Later("sources.scrub")]
