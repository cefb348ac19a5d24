"""/privacy: share every question, stop sharing, or erase everything. The replies always go to the person alone."""

import asyncio
from dataclasses import replace

from core.feedback import Feedback
from core.settings import Settings
from core.sources import Sources
from core.sources.saved import SAVED
from handlers import Button, Buttons, Later, Message, Outcome, Reply, Text, action, command, task


@command("privacy", "隐私", "privacy.help")
async def privacy(message: Message, feedback: Feedback, settings: Settings) -> Outcome:
    is_sharing = await asyncio.to_thread(feedback.shares_all, message.asker.user_id)
    count = await asyncio.to_thread(feedback.count_shared, message.asker.user_id)
    state = message.say(
        "privacy.sharing" if is_sharing else "privacy.not_sharing", count=count, days=settings.question_days
    )
    choices = ("privacy.stop" if is_sharing else "privacy.share", "privacy.erase")
    buttons = Buttons(tuple(Button(message.say(choice), choice) for choice in choices))
    card = Reply((Text(state), Text(message.say("privacy.terms"), "note"), buttons), message.say("privacy.title"))
    return [_privately(message, card), *([Reply.of(message.say("privacy.sent_privately"))] if message.in_group else [])]


@action("privacy.share")
async def share(click: Message, feedback: Feedback) -> Outcome:
    await asyncio.to_thread(feedback.share_all, click.asker.user_id)
    return _privately(click, Reply((Text(click.say("privacy.shared")), Text(click.say("privacy.terms"), "note"))))


@action("privacy.stop")
async def stop(click: Message, feedback: Feedback) -> Outcome:
    await asyncio.to_thread(feedback.stop_sharing, click.asker.user_id)
    return _privately(click, Reply.of(click.say("privacy.stopped")))


@action("privacy.erase")
async def ask_to_erase(click: Message) -> Outcome:
    yes = Button(click.say("privacy.confirm_yes"), "privacy.confirm", primary=True)
    no = Button(click.say("privacy.confirm_no"), "privacy.cancel")
    return _privately(click, Reply((Text(click.say("privacy.confirm")), Buttons((yes, no), once=True))))


@action("privacy.cancel")
async def cancel(click: Message) -> Outcome:
    return Reply.of(click.say("privacy.kept"))


@action("privacy.confirm")
async def confirm() -> Outcome:
    return Later("privacy.erasing")


@task("privacy.erasing")
async def erase(message: Message, feedback: Feedback, sources: Sources) -> Outcome:
    user_id = message.asker.user_id
    personal = [each.source for each in await sources.all() if each.source.personal and each.source.kind != SAVED]
    links = [source for source in personal if user_id in source.suppliers]
    for link in links:
        await sources.withdraw(link.id, user_id)
    count = await asyncio.to_thread(feedback.erase, user_id)
    return Reply.of(message.say("privacy.erased", count=count + len(links)))


def _privately(message: Message, reply: Reply) -> Reply:
    return replace(reply, to=f"user:{message.asker.user_id}") if message.in_group else reply
