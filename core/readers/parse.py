"""Hands a file to the parser for its format. Runs inside the sandbox, and loads each parser on first use."""

import re
from collections.abc import Callable

from core.documents import Document
from core.errors import Refusal
from core.readers.formats import MAX_CHARS, check
from core.readers.markdown import read_markdown
from core.readers.text import decode, read_csv, read_text

_OFFICE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_HTML = re.compile(rb"(?i)<(!doctype html|html|table|meta)\b")


def _format(name: str, data: bytes) -> str:
    """Business systems export web pages as `.xls` and `.doc`, and people rename files: the content decides."""
    named = check(name, len(data))
    if data.startswith(_OFFICE_SIGNATURES):
        return "office"
    if data.startswith(b"%PDF-") or (named == "pdf" and b"%PDF-" in data[:1024]):
        return "pdf"
    if named == "office" and data.startswith(b"MIME-Version"):
        return "archived_page"
    if named == "office" and _HTML.search(data[:1024]):
        return "html"
    if named == "office" and name.lower().endswith(".xls") and b"\t" in data[:1024] and b"<" not in data[:8]:
        return "csv"
    if named in ("office", "pdf"):
        raise Refusal("readers.wrong_content")
    return named


def _read(name: str, data: bytes, restart_clock: Callable[[], None]) -> Document:
    match kind := _format(name, data):
        case "pdf":
            from core.readers.pdf import read_pdf

            return read_pdf(name, data, restart_clock)
        case "office":
            from core.readers.office import read_office

            return read_office(name, data)
        case "image":
            from core.readers.ocr import read_image

            return read_image(name, data, restart_clock)
        case "html" | "archived_page":
            from core.readers.pages import read_archived_page, read_page

            return read_page(name, decode(data)) if kind == "html" else read_archived_page(name, data)
        case "xml":
            from core.readers.feeds import read_xml

            return read_xml(name, decode(data))
    return {"markdown": read_markdown, "csv": read_csv, "text": read_text}[kind](name, decode(data))


def parse(name: str, data: bytes, restart_clock: Callable[[], None] = lambda: None) -> Document:
    """`restart_clock` gives each scanned page, and each thousand pages of a PDF, the time cap anew."""
    if not data or not (document := _read(name, data, restart_clock)).sections:
        raise Refusal("readers.empty")
    if sum(len(section.text) for section in document.sections) > MAX_CHARS:
        raise Refusal("readers.too_much_text", {"limit": MAX_CHARS})
    return document
