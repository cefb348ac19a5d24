"""Hands a file to the parser for its format. Runs inside the sandbox."""

from collections.abc import Callable

import chardet

from core.documents import Document
from core.readers.markdown import read_markdown


def parse(name: str, data: bytes, restart_clock: Callable[[], None] = lambda: None) -> Document:
    return read_markdown(name, data.decode(chardet.detect(data)["encoding"] or "utf-8", "replace"))
