"""The talk itself: always in private, and remembered only while it lasts."""

import re
from typing import Any

from core.llm import Llm, LlmError
from core.settings import Settings
from handlers import Block, Button, Buttons, Claim, Conversation, Message, Outcome, Reply, Text, action
from handlers.companion_listen.crisis import Risk, risk_in
from handlers.companion_listen.listening import cue_in, feeling_in, reflect
from handlers.written import LANGUAGE_NAMES

TOPIC = "companion"

_TURNS_KEPT = 8
_TURN_CHARS = 1000
_REPLY_CHARS = 600
_FIXED_CUES = ("identity", "privacy", "diagnosis")
_PERSONAL = re.compile(r"[我俺你他她]|为什么|凭什么|\b(?:i|me|my|you|he|she|why)\b", re.IGNORECASE | re.ASCII)
_LOOKUP = re.compile(
    r"(?:[?？吗]|流程|规定|标准|制度)\s*$|多少|几[天点号个]|怎么|如何|是什么|在哪|^(?:how|what|where|when)\b",
    re.IGNORECASE,
)
_OUT_OF_PLACE = re.compile(
    r"://|www\.|[<@]|\]\(|你(?:可能|应该|很可能)?(?:是|有|得了|患有|患了).{0,4}(?:症|障碍)|我(?:也)?是(?:一?个)?(?:真人|人类|医生|心理)"
    r"|you (?:\w+ )?have (?:\w+ )?(?:depression|disorder)|i(?: am|'m) (?:a )?(?:real person|human|doctor|therapist)",
    re.IGNORECASE,
)
_PROMPT = """You are a chat bot listening to someone at work who feels low or stressed.
In two or three short, warm sentences, reflect what they said and how it seems to feel, then ask at most one open \
question. Do not lecture, list tips, diagnose or mention medicine. Give a suggestion only if asked, and a small one.
Never claim to be human or to have had experiences. If they may be in danger, urge them to call: {lines}
Write plain text in {language}."""


def claims(message: Message, conversation: Conversation) -> Claim | None:
    if risk_in(message.text):
        return Claim.URGENT
    talk = conversation.get(TOPIC)
    if not talk or not message.text or message.links or message.attachments or _is_lookup(message.text):
        return None
    # A firm claim keeps these words from being searched for, and so from being recorded as a question.
    is_surely_talk = talk["risk"] or feeling_in(message.text) or cue_in(message.text)
    return Claim.CERTAIN if is_surely_talk else Claim.FOLLOW_UP


async def handle(message: Message, conversation: Conversation, settings: Settings, llm: Llm) -> Outcome:
    risk = risk_in(message.text)
    if not risk and _is_lookup(message.text):
        return None
    private = await conversation.in_private() if message.in_group else conversation
    earlier = private.get(TOPIC)
    talk: dict[str, Any] = earlier or {"used": [], "turns": [], "risk": False}
    lines = settings.crisis_lines or message.say("companion.lines")
    if risk:
        blocks = _care(message, risk, lines, again=talk["risk"])
        await private.keep(TOPIC, talk | {"risk": risk == "own" or talk["risk"]})
    elif cue_in(message.text) == "goodbye" and not feeling_in(message.text):
        blocks = [Text(message.say("companion.goodbye"))]
        await private.forget(TOPIC)
    else:
        blocks = [Text(await _listen(message, talk, lines, llm))]
        await private.keep(TOPIC, talk)
    if talk["risk"] and not risk:
        blocks.append(Text(message.say("companion.lines_again", lines=lines)))
    if not earlier:
        end = Button(message.say("companion.end"), "companion.end")
        blocks += [Text(message.say("companion.about"), "note"), Buttons((end,))]
    if not message.in_group:
        return Reply(tuple(blocks))
    # The direct message can fail, so the group's line carries the numbers too.
    moved = message.say("companion.moved_with_lines" if risk else "companion.moved", lines=lines)
    return [Reply(tuple(blocks), to=message.asker.address), Reply.of(moved)]


@action("companion.end")
async def end(message: Message, conversation: Conversation) -> Outcome:
    await conversation.forget(TOPIC)
    return Reply.of(message.say("companion.ended"))


def _is_lookup(text: str) -> bool:
    return bool(_LOOKUP.search(text)) and not (_PERSONAL.search(text) or feeling_in(text) or cue_in(text))


def _care(message: Message, risk: Risk, lines: str, again: bool) -> list[Block]:
    """Fixed words, never a model's: this reply has to be right, and has to come at once."""
    name = "for_another" if risk == "another's" else "crisis_again" if again else "crisis"
    return [Text(message.say(f"companion.{name}")), Text(lines, "bold"), Text(message.say(f"companion.{name}_next"))]


async def _listen(message: Message, talk: dict[str, Any], lines: str, llm: Llm) -> str:
    """The reply to one turn, which is added to `talk`. Only an LLM needs the words themselves kept."""
    if (cue := cue_in(message.text)) in _FIXED_CUES:
        return message.say(f"companion.{cue}_with_llm" if cue == "privacy" and llm.configured else f"companion.{cue}")
    reply, taken = reflect(message.text, message.language, talk["used"])
    if talk["risk"]:
        reply = message.say("companion.staying")
    talk["used"] = [*talk["used"], *taken][-60:]
    if llm.configured:
        turns = [*talk["turns"], {"role": "user", "content": message.text[-_TURN_CHARS:]}]
        reply = (
            await _written(llm, _PROMPT.format(lines=lines, language=LANGUAGE_NAMES[message.language]), turns) or reply
        )
        talk["turns"] = [*turns, {"role": "assistant", "content": reply}][-_TURNS_KEPT:]
    return reply


async def _written(llm: Llm, prompt: str, turns: list[dict[str, str]]) -> str | None:
    try:
        reply = await llm.complete(prompt, turns)
    except LlmError:
        return None
    return None if len(reply) > _REPLY_CHARS or _OUT_OF_PLACE.search(reply) else reply
