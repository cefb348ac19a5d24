"""Plain text and CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import chardet

from core.documents import Document
from core.errors import Refusal
from core.readers.outline import Heading, Part, document
from core.readers.tables import grid_parts

_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\ufeff\u200b\u00ad]")
_LINE_END = re.compile(r"\r\r\n|\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_CHAPTER = re.compile(
    r"^[ \t\u3000]*(第[一二三四五六七八九十百零〇\d]{1,6}([编章节])(?:[ \u3000][^\n，。；]{1,40})?)$", re.MULTILINE
)
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n')
_KEPT_AS_TEXT = re.compile(r'="(.*)"')


def decode(data: bytes) -> str:
    """The text, with plain line ends and no control characters."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise Refusal("readers.not_text")
    return _CONTROLS.sub("", _LINE_END.sub("\n", data.decode(encoding, "replace")))


def _text_parts(text: str) -> Iterator[Part]:
    start = 0
    for chapter in _CHAPTER.finditer(text):
        yield text[start : chapter.start()].strip()
        yield Heading(2 + "编章节".index(chapter[2]), " ".join(chapter[1].split()))
        start = chapter.end()
    yield text[start:].strip()


def read_text(name: str, text: str) -> Document:
    """Letter for letter; only the chapters of Chinese rules and statutes count as headings."""
    return document(name, _text_parts(text))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _separator(sample: str) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def fit(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in islice(_rows(sample, separator), 200) if len(row) > 1)
        return max(((lines, width) for width, lines in widths.items()), default=(0, 0))

    return max("\t;,|，", key=fit)


def read_csv(name: str, text: str) -> Document:
    csv.field_size_limit(len(text) + 1)
    declared = _SEPARATOR_LINE.match(text)
    rows = _rows(text[declared.end() :], declared[1]) if declared else _rows(text, _separator(text[:100_000]))
    if '="' in text:
        rows = ([kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell for cell in row] for row in rows)
    return document(name, grid_parts(rows, merges=False))
