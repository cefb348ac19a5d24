"""Where in a long message the request may be."""

import re

# Sizes are in Chinese characters; three Latin ones count as one.
LONG = 60
LONG_WITH_LINES = 25
WHOLE = 150
PIECE = 60

_SENTENCE_END = re.compile(r"(?<=[。！？；!?;…])(?![。！？!?…”」）)])|(?<=\.)\s+|\n")
_CLAUSE_END = re.compile(r"[，,：:”」）)>`\]}|\"]|——|--|(?<=[^\x00-\x7f])\s|\s(?=[^\x00-\x7f])")
_OPENING = re.compile(r"[^\n。！？!?：]*?(?:[。！？!?：]|[:.](?![!-~])|$)", re.MULTILINE)
_FIRST_CLAUSE = re.compile(r"[^，,]{4,}(?=[，,])")
_POINTS_AHEAD = re.compile(r"\w[:：]$|下面|以下|如下|below|following", re.IGNORECASE)
_LINK = re.compile(r"(https?://[\w.-]*)[!-~]*", re.ASCII)
_LETTERS = re.compile(r"[^\W\d_]{2}")


def views(text: str) -> dict[str, str]:
    """The parts worth classifying, by place. A short message is one part, unchanged, so search reuses its vector."""
    bare = _LINK.sub(r"\1", text).strip()
    if _size(bare) <= (LONG_WITH_LINES if "\n" in bare else LONG):
        return {"whole": text}
    found = {"whole": text if _size(bare) <= WHOLE else "", **_ends(bare), **_starts(bare)}
    return {place: part for place, part in found.items() if _LETTERS.search(part)} or {"whole": bare[-PIECE:]}


def _ends(text: str) -> dict[str, str]:
    tail = _bytes(text[-3 * PIECE :])[-3 * PIECE :].decode(errors="ignore")
    sentences = _pieces(_SENTENCE_END, tail)
    line = tail.rsplit("\n", 1)[1] if "\n" in tail else ""
    return {"last line": line, "last sentence": sentences[-1], "last clause": _pieces(_CLAUSE_END, sentences[-1])[-1]}


def _starts(text: str) -> dict[str, str]:
    head = _bytes(text[: 3 * PIECE])[: 3 * PIECE].decode(errors="ignore")
    opening = found[0] if (found := _OPENING.match(head)) else ""
    clause = found[0] if (found := _FIRST_CLAUSE.match(opening)) else ""
    return {"lead-in" if _POINTS_AHEAD.search(opening) else "first sentence": opening, "first clause": clause}


def _pieces(boundary: re.Pattern[str], text: str) -> list[str]:
    return [piece.strip() for piece in boundary.split(text) if _LETTERS.search(piece)] or [text]


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _size(text: str) -> int:
    return len(_bytes(text)) // 3
