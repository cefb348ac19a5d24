"""/privacy: share every question, stop sharing, or erase everything. The replies always go to the person alone."""

import asyncio
from dataclasses import replace

from core.feedback import Feedback
from core.settings import Settings
from core.store.erasure import Erasure
from handlers import Button, Buttons, Later, Message, Outcome, Reply, Text, action, command, task
from handlers.confirming import confirmation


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
    buttons = confirmation(click, "privacy.confirm_yes", "privacy.confirm", {}, cancelled="privacy.kept")
    return _privately(click, Reply((Text(click.say("privacy.confirm")), buttons)))


@action("privacy.confirm")
async def confirm() -> Outcome:
    return Later("privacy.erasing")


@task("privacy.erasing")
async def erase(message: Message, erasure: Erasure) -> Outcome:
    count = await asyncio.to_thread(erasure.erase, message.asker.user_id)
    return Reply.of(message.say("privacy.erased", count=count))


def _privately(message: Message, reply: Reply) -> Reply:
    return replace(reply, to=message.asker.address) if message.in_group else reply
