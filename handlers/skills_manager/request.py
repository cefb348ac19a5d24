"""Reads from a message what is to be done, and to which skill."""

import re
from collections.abc import Sequence
from typing import Literal

from core.text import normalise
from handlers.skills import Skill

Verb = Literal["list", "install", "remove", "disable", "enable"]

_VERBS: dict[Verb, str] = {
    "remove": r"卸|删|移除|去掉|\b(?:uninstall|remove|delete|get rid)\b",
    "disable": r"停|禁|关(?![于系键])|下线|屏蔽|别用|不要用|\b(?:disable|deactivate|off|pause|stop)\b",
    "enable": r"启用|开启|打开|恢复|激活|上线|开一下|开了|开开|开回|\b(?:(?:re-?)?enable|(?:re)?activate|resume)\b"
    r"|\b(?:turn|switch)\b.{0,60}\bon\b",
    "install": r"装|添加|新增|新建|加个|加一个|创建|导入|\b(?:install|add|create|import)\b",
}
_ASKS_FOR_LIST = re.compile(r"哪些|哪几|什么技能|多少|列表|列出|列一下|清单|了吗|了没|是不是|\b(?:list|which|show)\b")
_MANIFEST = re.compile(r"^---[ \t]*\n(?=(?:.*\n){0,20}?name:)", re.MULTILINE)
_FENCE = re.compile(r"^(`{3,})\w*\n", re.MULTILINE)


def pasted_manifest(text: str) -> str:
    """The SKILL.md inside a message, whether or not it is in a code block; empty if there is none."""
    if (start := _MANIFEST.search(text)) is None:
        return ""
    manifest = text[start.start() :]
    fences = _FENCE.findall(text[: start.start()])
    return manifest.rsplit(f"\n{fences[-1]}", 1)[0] if fences else manifest


def verb_of(text: str, skills: Sequence[Skill]) -> Verb:
    text = normalise(text)
    for name in sorted((name for skill in skills for name in _names(skill)), key=len, reverse=True):
        text = text.replace(name, " ")
    if _ASKS_FOR_LIST.search(text):
        return "list"
    found = [
        (match.start(), verb)
        for verb, words in _VERBS.items()
        if (match := re.search(f"(?:{words})(?![用掉闭除载]?[过了]?的)", text, re.ASCII))
    ]
    return min(found)[1] if found else "list"


def named_skill(text: str, skills: Sequence[Skill]) -> Skill | None:
    """The skill whose name or title the text holds; failing that, the only one that it holds a part of."""
    text = normalise(text)
    named = [(len(name), skill) for skill in skills for name in _names(skill) if name in text]
    if others := [pair for pair in named if pair[1].name != "skills-manager"]:
        return max(others, key=lambda pair: pair[0])[1]
    text = re.sub(r"技能|功能|助手|skills?", " ", text)
    shared = [(sum(part in text for part in _parts(skill)), skill) for skill in skills]
    most = max((count for count, _ in shared), default=0)
    best = [skill for count, skill in shared if count == most]
    return best[0] if most and len(best) == 1 else named[0][1] if named else None


def _names(skill: Skill) -> set[str]:
    names = {skill.name, skill.name.replace("-", " "), skill.name.replace("-", "_"), *skill.manifest.title.values()}
    return set(map(normalise, filter(None, names)))


def _parts(skill: Skill) -> set[str]:
    """English words and pairs of Chinese characters in a skill's names and triggers."""
    text = " ".join((*_names(skill), *map(normalise, skill.manifest.triggers)))
    return {*re.findall(r"[a-z]{4,}", text), *re.findall(r"(?=([\u3400-\u9fff]{2}))", text)}
