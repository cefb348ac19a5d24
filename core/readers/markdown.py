"""Markdown, as site generators and Obsidian write it, cut into sections at its headings."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from core.documents import Document, Section
from core.readers.markup import references, strip_markup
from core.readers.outline import Heading, Part, outline, title_of

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FENCE = re.compile(r"([ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}+(?!.*`)|~{3,}+(?!.*~))\s*([\w+#-]*)")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)、])\s")
_HEADING = re.compile(r" {0,3}(#{1,9})(?:[ \t\u3000\xa0]+|(?<=##)(?=[^\x00-\x7f])|$)(.*)")
_HEADING_TAIL = re.compile(r"(?: #+| ?\{ ?#[^{}]*\})$")
_RULE = re.compile(r" {0,3}(?:=++|--++|(?:[-*_] *+){3,})")
_TABLE_RULE = re.compile(r"\s*+\|?(?:\s*+:?-++:?\s*+(?:\||$))++")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_TAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{3,8}\b)([^\W\d][\w/-]{0,30})(?!\S)")
_NAME_KEYS = ("aliases", "alias", "tags", "tag", "keywords", "category", "categories")
_SUMMARY_KEYS = ("summary", "description")
_SITE_KEY = re.compile(
    "title|icon|layout|slug|permalink|weight|order|draft|toc|cover|image|star|sticky|index|id|uid|cssclass(es)?"
    "|publish|sidebar.*|template|comments|shorttitle|isoriginal|article"
)
_NAMELESS = {"readme", "index", "_index"}


def _fenced(lines: Iterator[str], opening: re.Match[str]) -> str:
    margin, fence, language = opening.groups()
    indent = re.compile(rf"[ \t{'>' * ('>' in margin)}]{{0,{len(margin)}}}")
    code = []
    for line in lines:
        bare = line.strip(" \t>")
        if bare.startswith(fence) and not bare.strip(fence[0]):
            break
        code.append(indent.sub("", line, count=1) if margin else line)
    return "\n".join([fence + language, *code, fence]) if any(code) else ""


def _stretches(text: str) -> Iterator[tuple[bool, str]]:
    """Alternate prose (False) and code blocks (True)."""
    lines = iter(text.split("\n"))
    prose: list[str] = []
    indented: list[str] = []
    nested = False  # in a list or in HTML, indenting does not make code
    for line in lines:
        deep = line.startswith(("    ", "\t"))
        if indented and (deep or not line.strip()):
            indented.append(line)
            continue
        if indented:
            yield True, "\n".join(indented).rstrip()
            indented = []
        if opening := ("```" in line or "~~~" in line) and _FENCE.match(line):
            yield False, "\n".join(prose)
            yield True, _fenced(lines, opening)
            prose = []
        elif deep and not nested and line.strip() and not (prose and prose[-1].strip()) and not _LIST_ITEM.match(line):
            yield False, "\n".join(prose)
            prose, indented = [], [line]
        else:
            prose.append(line)
            if line.strip():
                nested = line[0] == "<" or bool(_LIST_ITEM.match(line)) or (nested and line[0] in " \t")
    yield False, "\n".join(prose)
    yield True, "\n".join(indented).rstrip()


def _table_row(line: str) -> str:
    cells = _CELL_BORDER.split(line.strip().removeprefix("|"))
    return f"| {' | '.join(cell.strip() for cell in (cells if cells[-1] else cells[:-1]))} |"


def _prose_parts(prose: str) -> Iterator[Part]:
    block: list[str] = []
    in_table = False
    for line in map(str.rstrip, [*prose.split("\n"), ""]):
        if in_table and "|" in line:
            block.append(_table_row(line))
        elif "|" in line and block and "|" in block[-1] and _TABLE_RULE.fullmatch(line):
            header = _table_row(block.pop())
            yield "\n".join(block)
            block, in_table = [header, "|" + " --- |" * (len(_CELL_BORDER.findall(header)) - 1)], True
        elif _RULE.fullmatch(line):
            underlines = len(block) == 1 and len(block[0]) < 120 and line[-1] in "=-" and not _LIST_ITEM.match(block[0])
            yield Heading(1 if line[-1] == "=" else 2, block[0].strip()) if underlines else "\n".join(block)
            block, in_table = [], False
        elif (heading := _HEADING.match(line)) or not line or in_table:
            yield "\n".join(block)
            block, in_table = [line] if line and not heading else [], False
            if heading and (name := _HEADING_TAIL.sub("", " ".join(heading[2].split()))):
                yield Heading(len(heading[1]), name.replace("`", "").strip())
        else:
            block.append(line if block or _LIST_ITEM.match(line) else line.lstrip())


def parts(text: str) -> Iterator[Part]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    names = references(text)
    for is_code, stretch in _stretches(text):
        yield from filter(None, [stretch] if is_code else _prose_parts(strip_markup(stretch, names)))


def sections(text: str, title: str = "") -> tuple[Section, ...]:
    return outline(parts(text), title)


def front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The YAML properties, every scalar as it was typed, and the text after them."""
    if not (match := _FRONT_MATTER.match(text)):
        return {}, text
    import yaml

    try:
        properties = yaml.load(match[1], getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError:  # most often a colon in an unquoted title
        properties = dict(re.findall(r"^([\w-]+): +(.+)$", match[1], re.MULTILINE))
    if not properties or not isinstance(properties, dict):
        return {}, text
    return {str(key).lower(): value for key, value in properties.items()}, text[match.end() :]


def _strings(value: object) -> list[str]:
    return [item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str) and item]


def _property_lines(properties: dict[str, Any], body: str) -> Iterator[str]:
    for key, value in properties.items():
        text = ", ".join(_strings(value))
        if text and key in _SUMMARY_KEYS:
            yield "" if text in body else text
        elif text and not _SITE_KEY.fullmatch(key) and key not in _NAME_KEYS:
            yield f"{key}: {text}"


def read_markdown(name: str, text: str) -> Document:
    properties, body = front_matter(text.replace("\r\n", "\n"))
    items = list(parts(body))
    stem = PurePath(name).stem
    title = "".join(_strings(properties.get("title"))[:1]) or title_of(items) or stem
    names = [n for key in _NAME_KEYS for value in _strings(properties.get(key)) for n in re.split("[,，]", value)]
    prose = (
        item for item in items if isinstance(item, str) and "#" in item and not item.startswith(("`", "~", " ", "\t"))
    )
    names += [tag for block in prose for tag in _TAG.findall(block)]
    names += [] if stem.lower() in _NAMELESS else [stem]
    # A site generator's `aliases` are old addresses, not names.
    aliases = dict.fromkeys(n.strip(" #") for n in names if n.strip(" #") not in ("", title) and n.strip()[0] != "/")
    opening = parts("\n".join(_property_lines(properties, body)))
    return Document(name, title, outline([*opening, *items], title), aliases=tuple(aliases))
