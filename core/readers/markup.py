"""Strips from Markdown prose what a reader of the rendered page would not see."""

import html
import re

from core.readers.outline import caption
from core.readers.tables import pipe_table

_BLOCK_TAGS = (
    "article|aside|blockquote|br|center|dd|details|div|dl|dt|figcaption|figure|footer|h[1-6]|header|hr|iframe|li|ol|p"
    "|section|summary|table|tbody|td|th|thead|tr|ul|video"
)
_INLINE_TAGS = "a|abbr|b|big|cite|code|em|font|i|ins|kbd|mark|picture|pre|small|source|span|strong|sub|sup|u|var"
_ATTRIBUTES = r"""(?:\s++[\w:@.-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++))?)*+\s*+/?"""
_LABEL = r"(?:[^\[\]\\]|\\.|\[[^\[\]]{0,500}+\]){0,500}+"
_TARGET = r"\((?:[^()\n]|\([^()\n]*+\))*+\)"

# The lookahead lets the engine pass over plain text quickly. Tag names are listed so that `List<String>` stays.
_INLINE = re.compile(
    rf"""(?=[`\\<!\[&*{{%=]|^[ ])(?:
      (?P<code>(?<!`)(?P<ticks>`++)(?:[^`\n]++|(?!(?P=ticks)(?!`))`++)++(?P=ticks))
    | \\(?P<escaped>[_\[\]()!<>&~+{{}}=$]|(?<=\d\\)\.|(?<=\S\\)[-\#]|(?=\n))
    | (?P<kept>\\.)
    | (?P<hidden><!--(?s:(?:(?!<!--).){{0,20000}}?)-->
        |\{{\{{[<%][^\n]{{0,300}}?[>%]\}}\}}|(?<!\S)%%(?s:.{{0,5000}}?)%%(?!\S)
        |^<(?P<unseen>script|style|svg)\b(?s:(?:(?!<(?P=unseen)).){{0,50000}}?)</(?P=unseen)>|^\[\[?(?i:toc)\]\]?$)
    | (?P<embed>!)?\[\[(?P<note>[^\[\]\n]{{1,200}})\]\](?!\()
    | !\[(?P<caption>{_LABEL})\]{_TARGET}
    | \[(?P<label>{_LABEL})\]{_TARGET}
    | !?\[(?P<cited>{_LABEL})\]\ ?\[(?P<reference>[^\[\]\n]{{0,100}})\]
    | <(?P<address>https?://[^\s<>]++|[\w.+-]++@[\w.-]++)>
    | (?P<picture><img\b[^<>]*+>)
    | (?P<block></?(?:{_BLOCK_TAGS}|BR){_ATTRIBUTES}>)
    | (?P<tag></?(?:{_INLINE_TAGS}){_ATTRIBUTES}>|^[ ]*+</?[A-Z][a-z]\w++{_ATTRIBUTES}>$)
    | (?P<entity>&(?:\#\d{{1,7}}|\#x[0-9a-fA-F]{{1,6}}|[a-zA-Z]{{2,8}});)
    | (?<![0-9A-Za-z/])\*\*(?P<bold>(?:[^\s*/]|/(?=\w))(?:[^*\n]|\*(?!\*)){{0,1000}}+\*?)\*\*
    | (?<![!-~])==(?P<marked>[^\s=][^=\n]{{0,300}}+)(?<!\s)==
    )""",
    re.VERBOSE | re.MULTILINE,
)
_ALT = re.compile(r"""\balt=["']([^"']*)""")
_DEFINITION = re.compile(r"""^ {0,3}\[([^\]^\n][^\]\n]*)\]: *(?:https?:|[/#.<])\S*(?: +["'(].*)?$""", re.MULTILINE)
_HTML_TABLE = re.compile(r"^[ \t]*+<table\b(?s:.*?)(?:</table>|\Z)", re.MULTILINE | re.IGNORECASE)
_HTML_HEADING = re.compile(r"^<h([1-6])\b[^<>]*>(.*)</h\1>[ \t]*$", re.MULTILINE)
_FURNITURE = re.compile(
    r"^(?:(?: {0,8}>)++[ \t]?(?:\[![\w-]+\][+-]? *)?|[ \t]*+:::+ *[\w-]* *)| \^[\w-]{4,}$", re.MULTILINE
)


def references(text: str) -> frozenset[str]:
    """The names that `[label][name]` may use."""
    return frozenset(name.lower() for name in _DEFINITION.findall(text)) if "]:" in text else frozenset()


def _wikilink(note: str, embedded: bool) -> str:
    target, _, label = note.replace(r"\|", "|").partition("|")
    if embedded:
        return caption(label) or caption(target)
    if not re.search(r"[^\W\d]", note) or "," in note or note.startswith(" "):
        return f"[[{note}]]"
    return label or target.rpartition("/")[2].partition("#^")[0].replace("#", " ").strip()


def strip_inline(text: str, names: frozenset[str] = frozenset()) -> str:
    """Links become their labels and pictures their captions; code spans stay as they are."""

    def replace(match: re.Match[str]) -> str:
        kind = match.lastgroup or ""
        match kind:
            case "code" | "kept" | "escaped" | "address":
                return match[kind]
            case "label" | "bold" | "marked":
                return strip_inline(match[kind], names)
            case "reference":
                defined = (match[kind] or match["cited"]).lower() in names
                return strip_inline(match["cited"], names) if defined else match[0]
            case "note":
                return _wikilink(match[kind], bool(match["embed"]))
            case "caption":
                return caption(strip_inline(match[kind], names))
            case "picture":
                return caption(alt[1]) if (alt := _ALT.search(match[0])) else ""
            case "entity":
                return html.unescape(match[0]).replace("\xa0", " ").replace("|", r"\|")
        return " " if kind == "block" else ""

    return _INLINE.sub(replace, text)


def _html_table(match: re.Match[str]) -> str:
    from core.readers.pages import table_rows

    rows = table_rows(match[0]) if match[0].lower().endswith("</table>") else []
    return f"\n{pipe_table(rows)}\n" if rows else match[0]


def strip_markup(prose: str, names: frozenset[str]) -> str:
    """Clean a stretch of Markdown that holds no code block."""
    prose = _FURNITURE.sub("", prose)
    if names:
        prose = _DEFINITION.sub("", prose)
    if "</" in prose:
        prose = _HTML_TABLE.sub(_html_table, prose)
        prose = _HTML_HEADING.sub(lambda match: f"{'#' * int(match[1])} {match[2]}", prose)
    return strip_inline(prose, names)
