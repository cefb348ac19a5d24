"""Decides what a message wants kept, listed or forgotten."""

import re
from dataclasses import asdict

from core.errors import Refusal
from core.readers import check
from handlers import (
    Attachment,
    Button,
    Buttons,
    Claim,
    Conversation,
    Later,
    Message,
    Outcome,
    Payload,
    Reply,
    Text,
    command,
)
from handlers.knowledge_save import intent
from handlers.knowledge_save.forgetting import propose
from handlers.knowledge_save.keeping import Keeper, errand
from handlers.knowledge_save.shelf import Shelf

LAST_FILE = "file"
"""The conversation topic that holds the attachment sent last."""
_AWAITING = "awaiting_file"
_URL = re.compile(r"https?://[!-~]+", re.IGNORECASE)
_DICTATES = re.compile(
    r"(?:[请請]|麻[烦煩]|[帮幫]我|你)*(?:[记記]住|(?:[记記]|保?存)一?下[来來]?|remember(?: this)?)\s*[:：]",
    re.IGNORECASE,
)
_CAPTION_CHARS = 12
"""Words beside a link that are no longer than this only introduce it."""


def claims(message: Message, conversation: Conversation) -> Claim | None:
    """A dictated note is about anything, so the classifier can take it for a question on that."""
    is_bare_file = message.attachments and not message.text.strip()
    return Claim.CERTAIN if is_bare_file or _DICTATES.match(message.text) else None


async def handle(message: Message, conversation: Conversation, shelf: Shelf, keeper: Keeper) -> Outcome:
    if message.attachments:
        await conversation.keep(LAST_FILE, asdict(message.attachments[-1]))
    if message.attachments and not message.text.strip() and not conversation.get(_AWAITING):
        return _offer_for_files(message)
    request = intent.read(_URL.sub(" ", message.text))
    has_material = bool(message.attachments or message.links or message.quote)
    if request.wish == "forget" and not message.attachments:
        return await propose(message, shelf)
    if request.wish == "list" and not has_material:
        return Reply(tuple(await shelf.listing(message)))
    if request.wish in ("question", "list"):
        return None
    if request.is_dictated:
        return await _save(message, conversation, keeper, intent.read(message.text).content or message.text)
    if message.attachments or (
        request.wish == "save" and (has_material or (not request.content and intent.is_bare(message.text)))
    ):
        return await _save(message, conversation, keeper, "")
    return _offer(message, conversation, request.content or message.text)


def _offer(message: Message, conversation: Conversation, note: str) -> Reply:
    """The words leave open whether to save, or what."""
    jobs = {"saving.save_words": errand(note)}
    if message.links or message.quote or conversation.get(LAST_FILE):
        other, files, links = _gather(message, conversation, "")
        kind = "saving.save_link" if links else "saving.save_file" if files else "saving.save_quote"
        jobs = {kind: errand(other, files, links)} | jobs
    buttons = tuple(Button(message.say(label), "saving.keep", job) for label, job in jobs.items())
    return Reply((Text(message.say("saving.save_this")), Text(note[:200], "note"), Buttons(buttons, once=True)))


@command("save", "保存", "saving.help_save")
async def save(message: Message, conversation: Conversation, keeper: Keeper) -> Outcome:
    return await _save(message, conversation, keeper, message.text)


def _gather(
    message: Message, conversation: Conversation, note: str
) -> tuple[str, tuple[Attachment, ...], tuple[str, ...]]:
    """The note and what came with it; with neither, what was quoted, or else the file sent last."""
    files, links = message.attachments, message.links
    if links and len(_URL.sub("", note).strip()) > _CAPTION_CHARS:
        links = ()  # a note that mentions an address, which may well be one that the bot cannot open
    elif links and not _URL.sub("", note).strip(" \n,，、"):
        note = ""
    if not (note or files or links) and (quote := message.quote):
        files = quote.attachments
        is_link = _URL.fullmatch(quote.text.strip())
        note, links = ("", (quote.text.strip(),)) if is_link else (quote.text.strip(), ())
    if not (note or files or links) and (last := conversation.get(LAST_FILE)):
        files = (Attachment(**last),)
    return note, files, links


async def _save(message: Message, conversation: Conversation, keeper: Keeper, note: str) -> Outcome:
    note, files, links = _gather(message, conversation, note)
    if not (note or files or links):
        await conversation.keep(_AWAITING, True, 300)
        return Reply.of(message.say("saving.what"))
    if conversation.get(_AWAITING):
        await conversation.forget(_AWAITING)
    job = errand(note, files, links)
    return Later("saving.keep", job) if files or links else await keeper.keep(message, Payload(job))


def _offer_for_files(message: Message) -> Reply:
    formats, refusals = {}, []
    for attachment in message.attachments:
        try:
            formats[attachment] = check(attachment.name)
        except Refusal as refusal:
            refusals.append(refusal)
    if not formats:
        raise refusals[0]
    buttons = [Button(message.say("saving.save"), "saving.keep", errand(files=message.attachments), primary=True)]
    if papers := [each for each, kind in formats.items() if kind == "pdf"]:
        buttons.append(Button(message.say("saving.analyse"), "paper.analyse", {"attachment": asdict(papers[0])}))
    key = "saving.received_picture" if set(formats.values()) == {"image"} else "saving.received"
    return Reply((Text(message.say(key, name=" / ".join(each.name for each in formats))), Buttons(tuple(buttons))))
