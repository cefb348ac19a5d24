"""Cuts text into sentences."""

import re

_CLOSERS = "”’」』）)\"'*"
_END = re.compile(
    rf"[。！？；]+[{_CLOSERS}]*"
    rf"|[!?]+[{_CLOSERS}]*(?=\s|$|[\u4e00-\u9fff])"
    rf"|(?<!\b[A-Za-z])(?<!\b\d)(?<!\b\d\d)(?<!\b[MD][rs])(?<!\b(?:vs|No|St|al))\.[{_CLOSERS}]*(?=\s)"
    rf"|(?<=[^\n]{{5}}\d)\.(?=\s+[A-Z])"
)


def sentences(text: str) -> list[str]:
    """The sentences as written, none empty. A line ends one, and a table row is one."""
    found: list[str] = []
    for line in text.splitlines():
        ends = [] if line.lstrip().startswith("|") else [end.end() for end in _END.finditer(line)]
        found += (line[start:end].strip() for start, end in zip([0, *ends], [*ends, len(line)], strict=True))
    return [sentence for sentence in found if sentence]
