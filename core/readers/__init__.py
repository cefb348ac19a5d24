"""Turns files into documents."""

from core.documents import Document
from core.errors import Refusal
from core.readers.formats import FORMATS, MAX_BYTES, check
from core.readers.sandbox import Caps, Sandbox

__all__ = ["FORMATS", "MAX_BYTES", "check", "omission", "read", "read_async"]

_sandbox = Sandbox(Caps())
read = _sandbox.read
read_async = _sandbox.read_async


def omission(document: Document) -> Refusal | None:
    """Why some of a document's pages were left out, if any were."""
    return Refusal(*document.details["omitted"]) if "omitted" in document.details else None
