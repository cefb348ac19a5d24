import asyncio
import re
from urllib.parse import urlsplit

from core.errors import Refusal
from core.router.intents import OTHERS
from core.router.skill_store import SkillStore
from core.services import Services
from core.sources.web import fetch
from handlers import (
    Attachments,
    Block,
    Button,
    Buttons,
    Claim,
    Conversation,
    Fold,
    Message,
    Payload,
    Quote,
    Reply,
    Text,
    action,
    command,
)
from handlers.confirming import confirmation
from handlers.manifest import phrase
from handlers.skills import ESSENTIAL, Skill, Skills, read_chat_skill
from handlers.skills_manager.request import Verb, named_skill, pasted_manifest, verb_of

ENOUGH_EXAMPLES = 5
_ABOUT_SKILLS = re.compile(r"技能|功能|能力|插件|助手|模块|skill|plugin|feature", re.IGNORECASE)
_INSTALL = re.compile(r"装|(?:添加|新增|导入).{0,6}技能|install|add .{0,12}skill", re.IGNORECASE)


def claims(message: Message, conversation: Conversation) -> Claim | None:
    """A pasted SKILL.md reads like the skill that it describes, so the classifier cannot be left to route it."""
    manifest = pasted_manifest(message.text) or pasted_manifest(message.quote.text if message.quote else "")
    if not manifest or "\ndescription:" not in manifest:
        return None
    request = message.text.replace(manifest, "").strip("`\n ")
    return Claim.CERTAIN if _INSTALL.search(request) or (message.is_admin and not request) else None


async def handle(message: Message, skills: Skills, services: Services) -> Reply | None:
    """Declines to switch, install or remove what is no skill, as in 如何关闭自动续费."""
    text, known = message.text, skills.all()
    if (
        verb_of(text, known) == "list"
        or _ABOUT_SKILLS.search(text)
        or named_skill(text, known)
        or _has_manifest(message)
    ):
        return await manage(message, skills, services)
    return None


def _has_manifest(message: Message) -> bool:
    quote = message.quote or Quote("")
    return bool(
        pasted_manifest(message.text) or pasted_manifest(quote.text) or message.attachments or quote.attachments
    )


@command("skills", "技能", "manager.help", admin=True)
async def manage(message: Message, skills: Skills, services: Services) -> Reply:
    verb = "install" if pasted_manifest(message.text) else verb_of(message.text, skills.all())
    if verb == "list":
        return _listing(message, skills)
    if not message.is_admin:
        return Reply.of(message.say("manager.admins_only"))
    if verb == "install":
        return _preview(await _manifest_in(message, services), message, skills)
    choices = [skill for skill in skills.all() if skill.name != OTHERS]
    if (skill := named_skill(message.text, choices)) is None:
        return _which(verb, message, skills)
    _check(verb, skill, message)
    if verb != "remove" and skills.is_enabled(skill.name) == (verb == "enable"):
        return Reply.of(message.say(f"manager.already_{verb}d", skill=skill.title(message.language)))
    question = Text(message.say(f"manager.confirm_{verb}", skill=skill.title(message.language)))
    return Reply((question, _confirmation(message, verb, name=skill.name)))


@action("skills.change", admin=True)
async def change(message: Message, payload: Payload, skills: Skills, store: SkillStore) -> Reply:
    await asyncio.to_thread(skills.load)
    verb: Verb = payload["verb"]
    skill = read_chat_skill(payload["manifest"]) if verb == "install" else skills.get(payload["name"])
    if skill is None:
        return Reply.of(message.say("manager.gone", skill=payload["name"]))
    if verb == "install":
        _check_name(skill, skills)
        await asyncio.to_thread(store.install, skill.name, payload["manifest"])
    elif verb == "remove":
        await asyncio.to_thread(store.remove, skill.name)
    else:
        await asyncio.to_thread(store.switch, skill.name, on=verb == "enable")
    await asyncio.to_thread(skills.load)
    return Reply.of(message.say(f"manager.{verb}_done", skill=skill.title(message.language)))


def _listing(message: Message, skills: Skills) -> Reply:
    blocks: list[Block] = []
    for skill in skills.all():
        enabled = skills.is_enabled(skill.name)
        if skill.name != OTHERS and (enabled or message.is_admin):
            marks = [skill.name, *(f"/mode {mode}" for mode in skill.manifest.modes)]
            marks += [] if enabled else [message.say("manager.is_off")]
            heading = message.say("manager.heading", title=skill.title(message.language), marks=" · ".join(marks))
            blocks += [Text(heading, "bold"), Text(skill.description(message.language))]
    if message.is_admin:
        for place, problem in () if message.in_group else skills.problems.items():
            blocks.append(Text(message.say("manager.broken", place=place, problem=problem.text(message.language))))
        blocks.append(Text(message.say("manager.usage"), "note"))
    return Reply(tuple(blocks), title=message.say("manager.title"))


def _which(verb: Verb, message: Message, skills: Skills) -> Reply:
    def applies(skill: Skill) -> bool:
        if verb == "remove":
            return skill.origin == "chat"
        return skill.name not in ESSENTIAL and skills.is_enabled(skill.name) == (verb == "disable")

    buttons = tuple(
        Button(skill.title(message.language), "skills.change", {"verb": verb, "name": skill.name})
        for skill in filter(applies, skills.all())
    )
    if not buttons:
        return Reply.of(message.say(f"manager.nothing_to_{verb}"))
    return Reply((Text(message.say(f"manager.which_{verb}")), Buttons(buttons, once=True)))


def _check(verb: Verb, skill: Skill, message: Message) -> None:
    if verb == "disable" and skill.name in ESSENTIAL:
        raise Refusal("manager.essential", {"skill": skill.title(message.language)})
    if verb == "remove" and skill.origin != "chat":
        raise Refusal(f"manager.is_{skill.origin}", {"skill": skill.title(message.language), "name": skill.name})


def _check_name(skill: Skill, skills: Skills) -> None:
    if (existing := skills.get(skill.name)) and existing.origin != "chat":
        raise Refusal("registry.name_taken", {"name": skill.name})


async def _manifest_in(message: Message, services: Services) -> str:
    quote = message.quote
    if manifest := pasted_manifest(message.text) or pasted_manifest(quote.text if quote else ""):
        return manifest
    files = [file for file in (*message.attachments, *(quote.attachments if quote else ())) if file.kind == "file"]
    name = files[0].name if files else urlsplit(message.links[0]).path if message.links else ""
    if not name:
        raise Refusal("manager.how_to_install")
    if not name.lower().endswith((".md", ".txt")):
        raise Refusal("manager.never_code")
    data = await services.get(Attachments).fetch(files[0]) if files else (await fetch(message.links[0])).data
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("registry.not_utf8", {"file": "SKILL.md"}) from None


def _preview(manifest: str, message: Message, skills: Skills) -> Reply:
    skill = read_chat_skill(manifest)
    _check_name(skill, skills)
    triggers, examples = skill.manifest.triggers, skill.manifest.examples
    question = "manager.confirm_replace" if skills.get(skill.name) else "manager.confirm_install"
    blocks: list[Block] = [
        Text(message.say(question, skill=skill.title(message.language)), "bold"),
        Text(skill.description(message.language)),
        Text(message.say("manager.routed_by", triggers=", ".join(triggers) or "-", examples=len(examples))),
        Fold(message.say("manager.content"), skill.manifest.prompt or phrase(skill.manifest.reply, message.language)),
    ]
    if len(examples) < ENOUGH_EXAMPLES and not skill.manifest.modes:
        blocks.append(Text(message.say("manager.few_examples"), "note"))
    return Reply((*blocks, _confirmation(message, "install", manifest=manifest)))


def _confirmation(message: Message, verb: Verb, **data: str) -> Buttons:
    change = {"verb": verb, **data}
    return confirmation(message, f"manager.{verb}", "skills.change", change, cancelled="manager.cancelled")
