"""Where in a long message the request may be."""

import re

LONG_CHARS = 60
"""In Chinese characters; three Latin ones count as one."""
WHOLE_CHARS = 200
PIECE_CHARS = 80
_SENTENCE_END = re.compile(r"(?<=[。！？；!?;…])(?![。！？!?…”」）)])|(?<=\.)\s+|\n")
_OPENING_END = re.compile(r"[：\n。！？!?]|[:.](?=\s|[^\x00-\x7f])|(?<=[^\x00-\x7f]):")
_LINK = re.compile(r"(https?://[\w.-]*)[!-~]*", re.ASCII)


def _size(text: str) -> int:
    return len(text.encode(errors="replace")) // 3


def views(text: str) -> dict[str, str]:
    """The parts worth classifying, by place: the `whole` if it is short enough, and the ends of a long one."""
    if _size(text) <= LONG_CHARS or _size(text := _LINK.sub(r"\1", text).strip()) <= LONG_CHARS:
        return {"whole": text}
    tail = text[-3 * PIECE_CHARS :]
    sentences = [sentence for part in _SENTENCE_END.split(tail) if re.search(r"\w", sentence := part.strip())] or [tail]
    found = {"end": _last(sentences[-1])}
    if len(sentences) > 1 and _size(two := " ".join(sentences[-2:])) <= PIECE_CHARS // 2:
        found["ending"] = two
    elif _size(line := tail.rsplit("\n", 1)[-1]) <= PIECE_CHARS:
        found["ending"] = line
    found["start"] = _first(_OPENING_END.split(text[: 3 * PIECE_CHARS], 1)[0])
    if _size(text) <= WHOLE_CHARS:
        found["whole"] = text
    return found


def _first(text: str) -> str:
    return text.encode(errors="replace")[: 3 * PIECE_CHARS].decode(errors="ignore")


def _last(text: str) -> str:
    return text.encode(errors="replace")[-3 * PIECE_CHARS :].decode(errors="ignore")
