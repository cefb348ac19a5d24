"""The catalogue of all the bot says: one TOML file per area, each entry in Chinese and English."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

Language = Literal["zh", "en"]

_HAN = re.compile(r"[\u3400-\u9fff]")
_NOT_PROSE = re.compile(r"^\s*[/／]\S+(?:\s+\S+)?|https?://\S+")
"""A command's first argument, as in /skills disable NAME, is English whoever types it."""
_ENGLISH_WORD = re.compile(r"(?<!\S)[A-Za-z][a-z']*(?![\w.-]\w)\b")
_ENGLISH_ALONE = {"hi", "hello", "hey", "help", "thanks"}


@cache
def _area(name: str) -> dict[str, dict[Language, str]]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def say(key: str, language: Language, /, **values: object) -> str:
    """Return the entry `area.name`, with its `{placeholders}` filled in."""
    area, name = key.split(".")
    return _area(area)[name][language].format(**values)


def language_of(text: str) -> Language | None:
    """Tell what a person writes in; None for a bare command, link or code, which could be either."""
    if _HAN.search(text):
        return "zh"
    prose = _NOT_PROSE.sub("", text)
    words = _ENGLISH_WORD.findall(prose)
    return "en" if len(words) > 1 or prose.strip(" !.?").lower() in _ENGLISH_ALONE else None
