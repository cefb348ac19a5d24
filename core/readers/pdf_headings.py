"""Tells a PDF's headings from its other lines.

The layout library takes bold captions and formulas for headings and misses those set in the body's size, so numbered
headings are found by their numbers, which must follow on from each other.
"""

import re
import unicodedata
from dataclasses import dataclass

Number = tuple[int, ...]

_NUMBERED = re.compile(r"((?!0\d)\d{1,2}(?:\.\d{1,2}){0,3})(?:(\.) ?| |(?=[\u3400-\u9fff]))([A-Z《\u3400-\u9fff].+)")
_NO_HEADING = re.compile(r"[=∑∏…。;@]|\.{3}|[,.\-]$| \d+$|^[\d.]+ ?[年月日个万元]")
_CHAPTER = re.compile(r"第[一二三四五六七八九十百\d]{1,5}([编章节])[^,。;]{0,30}")
_STANDARD = re.compile(
    r"(?i)(abstract|introduction|conclusions?|references|bibliography|acknowledge?ments?|limitations|appendix.{0,40}"
    r"|ethic(al|s) \w+|摘 ?要|前 ?言|引 ?言|结 ?论|参 ?考 ?文 ?献|致 ?谢|附 ?录.{0,20}):?"
)


@dataclass(frozen=True)
class Line:
    text: str
    stands_out: bool
    """By its type, or by having a block to itself."""
    is_full: bool
    """It runs to the right margin."""


def _follows(number: Number, last: Number) -> bool:
    """One heading may have been missed in between."""
    shared = next(
        (at for at, (a, b) in enumerate(zip(number, last, strict=False)) if a != b), min(len(number), len(last))
    )
    if shared == len(number):
        return False
    step = number[shared] - (last[shared] if shared < len(last) else 0)
    return (step in (1, 2) or number == (0,)) and all(part == 1 for part in number[shared + 1 :])


def is_plausible(text: str) -> bool:
    plain = unicodedata.normalize("NFKC", text)
    return len(text) <= 100 and len(re.findall(r"[^\W\d_]", plain)) > 1 and not _NO_HEADING.search(plain)


class Numbering:
    def __init__(self) -> None:
        self._last: Number = ()
        self.count = 0
        self.missed_parent = False
        """The last heading found belongs to a part whose own heading was not."""

    def level(self, line: Line) -> int | None:
        """The line's level if it is the next numbered heading, a chapter or a standard part such as the references."""
        self.missed_parent = False
        if len(line.text) > 90 or not is_plausible(line.text):
            return None
        text = unicodedata.normalize("NFKC", line.text)
        if _STANDARD.fullmatch(text):
            return 1 if line.stands_out else None
        if chapter := _CHAPTER.fullmatch(text):
            return None if line.is_full else 1 + (chapter[1] == "节")
        if not (match := _NUMBERED.fullmatch(text)):
            return None
        number = tuple(map(int, match[1].split(".")))
        may_be_list = len(number) == 1 and bool(match[2])
        if not line.stands_out and (line.is_full or may_be_list or re.search("[,:]", text)):
            return None
        if not _follows(number, self._last):
            return None
        self.missed_parent = len(number) > 1 and bool(self._last) and number[0] != self._last[0]
        self._last = number
        self.count += 1
        return len(number)
