"""Reads the addresses of Feishu documents."""

import re
from dataclasses import dataclass

_KINDS = {
    "wiki/space": "space",
    "wiki/settings": "space",
    "wiki": "wiki",
    "drive/folder": "folder",
    "docx": "docx",
    "docs": "doc",
    "sheets": "sheet",
    "base": "bitable",
    "file": "file",
    "mindnotes": "mindnote",
    "slides": "slides",
    "minutes": "minutes",
}
_PATHS = {kind: path for path, kind in reversed(_KINDS.items())}
_LINK = re.compile(
    r"https?://((?:[a-z0-9-]+\.)*(?:feishu\.cn|larksuite\.com|larkoffice\.com))"
    rf"(?:/space)?/({'|'.join(_KINDS)})/([a-z0-9]{{10,}})(?![\w-])",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Link:
    host: str
    kind: str
    """`space`, `wiki`, `folder`, or a type of document."""
    token: str

    @classmethod
    def parse(cls, text: str) -> Link | None:
        found = _LINK.match(text.strip())
        return cls(found[1].lower(), _KINDS[found[2].lower()], found[3]) if found else None

    @property
    def url(self) -> str:
        return f"https://{self.host}/{_PATHS.get(self.kind, self.kind)}/{self.token}"
