"""Finds the recipient, shows a preview, and sends on the asker's click."""

import json
import re
from dataclasses import asdict, dataclass, replace

from core.errors import Refusal
from core.llm import Llm, LlmError
from handlers import Block, Button, Buttons, Claim, Conversation, Message, Outcome, Payload, Reply, Rule, Text, action
from handlers.lark_im.recipients import Candidate, Recipients
from handlers.lark_im.request import Request, content, readings
from handlers.people import Contact, People

WAITING = "relay"

_DRAFT_SECONDS = 3600
_WAIT_SECONDS = 300
_READINGS_TRIED = 4
_MOST_CHOICES = 8
_MOST_RECIPIENTS = 5
_MOST_CHARS = 4000
_NAME_CHARS = 30
_CANCEL = re.compile(r"(?:算了|取消|不发了|不用了?|别发了?|cancel|never ?mind|no|stop)[吧。.!！]*", re.IGNORECASE)
_AGREE = re.compile(r"(?:确认|发吧|发送|确认发送|发|send(?: it)?|confirm)[。.!！]*", re.IGNORECASE)
_HOW_TO = re.compile(r"怎么|如何|多久|哪|什么|\b(?:how|what|when|who)\b", re.IGNORECASE)
_AND = re.compile(r"、|(?<=..)和(?=..)| and ")
_PROMPT = """The user wants a message passed on to someone. Reply with one JSON object and nothing else:
{"to": the person or group, "text": the words to pass on}
Copy both letter for letter from the request. Use "" for one that the request does not give."""


@dataclass(frozen=True)
class Draft:
    to: str
    label: str
    sender: str
    text: str
    manner: str


def claims(message: Message, conversation: Conversation) -> Claim | None:
    waiting, text = conversation.get(WAITING), message.text
    if not waiting or not text:
        return None
    if waiting["for"] == "click":
        return Claim.CERTAIN if _AGREE.fullmatch(text) or _CANCEL.fullmatch(text) else None
    if waiting["for"] == "what":
        return Claim.CERTAIN
    return Claim.FOLLOW_UP if len(text) <= _NAME_CHARS and not re.search("[?？吗]|怎么|什么|多少|几", text) else None


async def handle(message: Message, conversation: Conversation, people: People, llm: Llm) -> Outcome:
    if len(message.text) > _MOST_CHARS:
        raise Refusal("relay.too_long", {"limit": _MOST_CHARS})
    waiting = conversation.get(WAITING) if claims(message, conversation) else None
    if waiting and _CANCEL.fullmatch(message.text):
        return await cancel(message, conversation, Payload(waiting))
    if waiting and waiting["for"] == "click":
        return Reply.of(message.say("relay.use_the_button"))
    if waiting:
        await conversation.forget(WAITING)
    requests = _completed(waiting, message.text) if waiting else readings(message.text)
    recipients = Recipients(people, message)
    found = await _resolved([_with_context(request, message) for request in requests], recipients)
    if not found and not waiting and (guessed := await _read_by(llm, message.text)):
        requests = [guessed, *requests]
        found = await _resolved([_with_context(guessed, message)], recipients)
    if not found and (not requests or (requests[0].is_guess and _HOW_TO.search(message.text))):
        return None
    if not found:
        request = replace(requests[0], who="") if requests[0].is_guess else requests[0]
        found = [(_with_context(request, message), [])]
    # Names of other people and groups, and whether they exist, are not for the whole group to see.
    is_public = all(c.in_sight for _, some in found for c in some) and all(some or not r.who for r, some in found)
    moves = message.in_group and not is_public
    place = await conversation.in_private() if moves else conversation
    replies = [
        await _next_step(request, candidates, message, place, people, f"{message.id}:{number}")
        for number, (request, candidates) in enumerate(found)
    ]
    if not moves:
        return [*replies]
    private = [replace(reply, to=message.asker.address) for reply in replies]
    return [*private, Reply.of(message.say("relay.moved"))]


@action("relay.choose")
async def choose(message: Message, conversation: Conversation, data: Payload) -> Outcome:
    return _preview(message, _draft(conversation, data), data)


@action("relay.send")
async def send(message: Message, conversation: Conversation, data: Payload, people: People) -> Outcome:
    draft = _draft(conversation, data)
    if draft.to.startswith("chat:") and not await Recipients(people, message).is_in(draft.to):
        raise Refusal("relay.not_in_group")
    await conversation.forget(WAITING)
    blocks = (Text(draft.text), Text(message.say("relay.footer", sender=draft.sender), "note"))
    return Reply(blocks, _heading(message, draft), to=draft.to, receipt=message.say("relay.sent", to=draft.label))


@action("relay.cancel")
async def cancel(message: Message, conversation: Conversation, data: Payload) -> Outcome:
    await conversation.forget(WAITING)
    if "drafts" in data:
        await conversation.forget(data["drafts"])
    return Reply.of(message.say("relay.cancelled"))


def _completed(waiting: dict[str, str], answer: str) -> list[Request]:
    """The request that was waiting, with the part that was asked for."""
    request = Request(waiting["who"], waiting["what"], waiting["manner"])
    if waiting["for"] == "what":
        return [replace(request, what=content(answer) or answer)]
    return [replace(new, what=new.what or request.what) for new in readings(answer) if new.who] or [
        replace(request, who=re.sub("^(?:发?给|是|to )", "", answer).strip(" 。."))
    ]


def _with_context(request: Request, message: Message) -> Request:
    """A mention stands in for "him", and a quoted message for "this"."""
    if not request.who and message.mentions:
        request = replace(request, who=message.mentions[0].name)
    mentions_only = request.what in (f"@{person.name}" for person in message.mentions)
    if request.what and not mentions_only:
        return request
    if message.quote and message.quote.from_bot:
        raise Refusal("relay.not_my_answers")
    return replace(request, what=message.quote.text if message.quote else "")


async def _resolved(requests: list[Request], recipients: Recipients) -> list[tuple[Request, list[Candidate]]]:
    """The first reading that names someone, as one request for each name in it."""
    for request in [request for request in requests if request.who][:_READINGS_TRIED]:
        if candidates := await recipients.find(request):
            return [(request, candidates)]
        names = _AND.split(request.who)
        if len(names) > _MOST_RECIPIENTS:
            raise Refusal("relay.too_many", {"limit": _MOST_RECIPIENTS})
        each = [replace(request, who=name.strip(), runs_on="") for name in names if len(names) > 1]
        found = [(one, await recipients.find(one)) for one in each]
        if any(candidates for _, candidates in found):
            return found
    return []


async def _read_by(llm: Llm, text: str) -> Request | None:
    """The model only points at the asker's own words, and those still go through the preview."""
    if not llm.configured:
        return None
    try:
        reply = await llm.complete(_PROMPT, [{"role": "user", "content": text}])
        fields = json.loads(reply[reply.find("{") : reply.rfind("}") + 1])
        who, what = fields["to"], fields["text"]
        return Request(who, what) if who and who in text and what in text else None
    except LlmError, ValueError, LookupError, TypeError:
        return None


async def _next_step(
    request: Request, candidates: list[Candidate], message: Message, place: Conversation, people: People, key: str
) -> Reply:
    async def ask(missing: str, question: str) -> Reply:
        await place.keep(WAITING, asdict(request) | {"for": missing}, _WAIT_SECONDS)
        return Reply.of(message.say(f"relay.{question}", who=request.who))

    if not candidates:
        is_colleague = await people.is_colleague(message.asker)
        return await ask("who", "to_whom" if not request.who else "not_found" if is_colleague else "out_of_reach")
    labels = [_label(message, candidate.contact) for candidate in candidates]
    if len(candidates) > _MOST_CHOICES or len(set(labels)) < len(labels):
        return await ask("who", "be_exact")
    if not all(candidate.what for candidate in candidates):
        request = replace(request, who=candidates[0].contact.name) if len(candidates) == 1 else request
        return await ask("what", "say_what")
    if len(request.what) > _MOST_CHARS:
        raise Refusal("relay.too_long", {"limit": _MOST_CHARS})
    sender, topic = await _sender(message, people), f"relay:{key}"
    drafts = [Draft(c.contact.address, _label(message, c.contact), sender, c.what, request.manner) for c in candidates]
    await place.keep(topic, [asdict(draft) for draft in drafts], _DRAFT_SECONDS)
    await place.keep(WAITING, {"for": "click", "drafts": topic}, _WAIT_SECONDS)
    if len(drafts) == 1:
        guess = "" if candidates[0].exact else message.say("relay.guessed", who=request.who, to=labels[0])
        return _preview(message, drafts[0], {"drafts": topic, "number": 0}, guess)
    buttons = [Button(label, "relay.choose", {"drafts": topic, "number": n}) for n, label in enumerate(labels)]
    buttons.append(Button(message.say("relay.none_of_them"), "relay.cancel", {"drafts": topic}))
    return Reply((Text(message.say("relay.which", who=request.who)), Buttons(tuple(buttons), once=True)))


async def _sender(message: Message, people: People) -> str:
    asker = message.asker
    name = (await people.names([asker.user_id], asker.group_id)).get(asker.user_id)
    if not name:
        raise Refusal("relay.no_scope", {"scope": "contact:user.basic_profile:readonly"})
    # An outside user picks their own name, which could be the boss's.
    return name if await people.is_colleague(asker) else message.say("relay.external", name=name)


def _label(message: Message, contact: Contact) -> str:
    name = f"{contact.name} · {contact.department}" if contact.department else contact.name
    return message.say("relay.external", name=name) if contact.external else name


def _draft(conversation: Conversation, data: Payload) -> Draft:
    drafts = conversation.get(data["drafts"])
    if not drafts:
        raise Refusal("relay.expired")
    return Draft(**drafts[data["number"]])


def _heading(message: Message, draft: Draft) -> str:
    return message.say(f"relay.{draft.manner}", sender=draft.sender)


def _preview(message: Message, draft: Draft, data: dict[str, object], note: str = "") -> Reply:
    send = Button(message.say("relay.send"), "relay.send", dict(data), primary=True)
    cancel = Button(message.say("chat.cancel"), "relay.cancel", dict(data))
    blocks: tuple[Block, ...] = (
        Text(_heading(message, draft), "bold"),
        Text(draft.text),
        Rule(),
        Text(note + message.say("relay.not_sent_yet"), "note"),
        Buttons((send, cancel), once=True),
    )
    return Reply(blocks, message.say("relay.preview", to=draft.label))
