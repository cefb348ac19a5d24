"""Undoes what typesetting and PDF extraction did to a paper's text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from core.documents import Section

HAN = re.compile("[一-鿿]")

_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "，；：！？（）"}
_NARROW |= {0x3000: 0x20}
_LIGATURES = str.maketrans({"ﬁ": "fi", "ﬂ": "fl", "ﬀ": "ff", "ﬃ": "ffi", "ﬄ": "ffl"})
_MARKUP = re.compile(r"!\[[^\]]*\]\([^)]*\)|<sup>[^<]{0,30}</sup>|</?\w{1,6}>|\*+|~~|\\(?=\W)|^#+ ")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_CITED = re.compile(r" ?\[\d[\d\s,，–-]{0,20}\]| \((?:e\.g\.,? |see )?[A-Z][^()]{1,150}?,? (?:19|20)\d\d[a-z]?\)")
_WIDE = "[一-鿿，。；：！？、（）《》“”]"
_GAP = re.compile(f"(?<={_WIDE}) +(?={_WIDE})|(?<=[，。；：、]) +")
_BROKEN_WORD = re.compile(r"(?<![A-Za-z])([A-Za-z]+)- ([a-z]+|[A-Z]{2,})")
_NOTE_MARK = re.compile(r"(?<=[a-z)]{2}[.,])\d(?= [A-Za-z])|(?<=\d\)\.)\d(?= [A-Z])|(?<=[a-z]{4}s)\d\b")
_RUNNING_HEAD_CHARS = 120


@dataclass(frozen=True)
class Line:
    text: str
    page: int | None
    is_heading: bool = False
    """As the file's reader took it, which for a PDF is only a guess from the font."""


def lines_of(sections: Iterable[Section]) -> list[Line]:
    """The text line by line, headings among it, without markup and running heads."""
    lines = list(_lines(sections))
    pages: dict[str, set[int | None]] = defaultdict(set)
    for line in lines:
        if len(line.text) <= _RUNNING_HEAD_CHARS and not line.text.startswith("|"):
            pages[_letters(line.text)].add(line.page)
    return [line for line in lines if len(pages.get(_letters(line.text), ())) < 3]


def _lines(sections: Iterable[Section]) -> Iterator[Line]:
    above: tuple[str, ...] = ()
    for section in sections:
        for depth, heading in enumerate(section.headings, 1):
            if section.headings[:depth] != above[:depth]:
                yield Line(_plain(heading), section.page, is_heading=True)
        above = section.headings
        yield from (Line(text, section.page) for line in section.text.splitlines() if (text := _plain(line)))


def _letters(text: str) -> str:
    return re.sub(r"[\W\d]", "", text)


def _plain(line: str) -> str:
    if re.match(r"\s*<sup>|[\s*_-]*$", line):  # a footnote or a rule
        return ""
    line = re.sub("(?:收稿日期|基金项目|作者简介)[:：].*", "", line)  # the first page's footnotes, run into a paragraph
    line = re.sub("(?<=[一-鿿）]) ?．", "。", line).translate(_NARROW).translate(_LIGATURES)
    return " ".join(_MARKUP.sub("", _LINK.sub(r"\1", _MARKUP.sub("", line))).split())


def mended(text: str, vocabulary: set[str]) -> str:
    """Running text without citations, the gaps of justified Chinese, or the hyphens of line ends."""

    def word(parts: re.Match[str]) -> str:
        whole, hyphenated = parts[1] + parts[2], f"{parts[1]}-{parts[2]}"
        if parts[2] in ("and", "or", "to"):  # in- and out-of-scope
            return parts[0]
        if whole.lower() in vocabulary or parts[2] not in vocabulary:
            return whole
        # Half a word before a whole one is left as it is: it shows that two columns were mixed.
        return hyphenated if parts[1].lower() in vocabulary else parts[0]

    text = re.sub(r'"([^"]{0,30}?[一-鿿][^"]{0,30})"', r"“\1”", text)
    return _GAP.sub("", _BROKEN_WORD.sub(word, _CITED.sub("", _NOTE_MARK.sub("", text))))


def vocabulary_of(lines: Iterable[Line]) -> set[str]:
    text = _BROKEN_WORD.sub(" ", " ".join(line.text for line in lines))
    return set(re.findall("[a-z]+", text.lower()))
