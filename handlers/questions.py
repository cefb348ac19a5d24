"""Tells a question about the world, which the documents may answer, from words meant for a skill."""

import re

from core.text import is_question, normalise

_ABOUT_US = re.compile(
    r"[我你您谁群]|咱|大家|机器人|技能|[刚昨今]|聊|论文|文献|这[篇个份]|《|https?:"
    r"|\b(?:i|me|my|we|you|your|bot|larkwise|skills?|chat|group|thread|paper|arxiv|today|yesterday)\b",
    re.ASCII,
)


def is_lookup(text: str) -> bool:
    """A question that refers to neither the asker, the bot, the chat nor a paper, such as 自增 ID 为什么不连续."""
    return is_question(text) and not _ABOUT_US.search(normalise(text))
