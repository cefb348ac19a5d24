"""Cuts text into sentences."""

import re

_CLOSERS = "”’」』）)\"'*"
# It starts with one character class, which lets the engine skip ahead; each branch then looks back at that character.
_END = re.compile(
    r"[。！？；!?.](?:"
    rf"(?<=[。！？；])[。！？；]*[{_CLOSERS}]*"
    rf"|(?<=[!?])[{_CLOSERS}]{{0,4}}(?=\s|[\u4e00-\u9fff])"
    rf"|(?<=\.)(?<!\b[A-Za-z\d]\.)(?<!\b(?:\d\d|[MD][rs]|vs|No|St|al)\.)[{_CLOSERS}]{{0,4}}(?=\s)"
    r"|(?<=.{5}\d\.)(?=\s+[A-Z]))"
)


def sentences(text: str) -> list[str]:
    """The sentences as written, none empty. A line ends one, and a table row is one."""
    found: list[str] = []
    for line in text.splitlines():
        ends = [] if line.lstrip().startswith("|") else [end.end() for end in _END.finditer(line)]
        found += (line[start:end].strip() for start, end in zip([0, *ends], [*ends, len(line)], strict=True))
    return [sentence for sentence in found if sentence]
