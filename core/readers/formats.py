"""Which files can be read, and up to what size."""

from functools import cache
from importlib.util import find_spec
from pathlib import PurePath

from core.errors import Refusal

MAX_BYTES = 200 * 2**20
MAX_PAGES = 5000
MAX_OCR_PAGES = 500
MAX_CHARS = 120_000_000

_SUFFIXES = {
    "markdown": "md markdown mdx",
    "text": "txt text rst adoc org",
    "csv": "csv tsv",
    "html": "html htm xhtml",
    "archived_page": "mht mhtml",
    "xml": "xml rss atom",
    "pdf": "pdf",
    "office": "docx docm doc wps odt rtf epub pptx pptm ppsx ppt odp xlsx xlsm xls ods",
    "image": "png jpg jpeg webp bmp tif tiff",
}
FORMATS = {f".{suffix}": kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


@cache
def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def check(name: str, size: int = 0) -> str:
    """Return the file's format, or refuse it for what its name and size alone tell."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in FORMATS:
        raise Refusal("readers.unsupported", {"suffix": suffix[:20] or PurePath(name).name[:40]})
    if size > MAX_BYTES:
        raise Refusal("readers.too_large", {"limit": MAX_BYTES >> 20})
    if FORMATS[suffix] == "image" and not has_ocr():
        raise Refusal("readers.needs_ocr")
    return FORMATS[suffix]
