"""Folds the many ways to write the same text into one."""

import re
import unicodedata
from functools import cache

import opencc

# PDF fonts emit these radicals in place of the characters they look like, and NFKC leaves them alone.
_RADICALS = (
    "⺠民⻄西⻅见⻆角⻉贝⻋车⻑长⻒长⻓长⻔门⻘青⻙韦⻚页⻛风⻜飞⻝食⻢马"
    "⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻪黾⻫齐⻬齐⻭齿⻮齿⻯龙⻰龙⻲龟⻳龟戶户"
)
_LOOK_ALIKES = {
    **dict(zip(_RADICALS[::2], _RADICALS[1::2], strict=True)),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("‘’ʼ", "'"),
    **dict.fromkeys("\x00\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff", ""),
    **{chr(code): unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x250)},
    "〇": "零",
    "♯": "#",
}
_ODD = re.compile(f"[{''.join(_LOOK_ALIKES)}\ud800-\udfff]")


@cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def simplify(text: str) -> str:
    """NFKC, look-alike characters and Latin accents folded, Traditional Chinese made Simplified; case is kept."""
    if text.isascii():
        return text.replace("\x00", "")
    text = _ODD.sub(lambda odd: _LOOK_ALIKES.get(odd[0], " "), unicodedata.normalize("NFKC", text))
    return str(_simplifier().convert(text))


def normalise(text: str) -> str:
    return simplify(text).casefold()
