"""XML: RSS and Atom feeds entry by entry, and anything else as its named values."""

from collections.abc import Iterator
from xml.etree import ElementTree

from core.documents import Document
from core.errors import Refusal
from core.readers.outline import Heading, Part, document
from core.readers.pages import fragment

_BODIES = ("encoded", "content", "description", "summary")
_FACTS = ("author", "creator", "pubDate", "published", "link")


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _fields(element: ElementTree.Element) -> dict[str, str]:
    return {_name(child): "".join(child.itertext()).strip() or child.get("href", "") for child in element}


def _entry(fields: dict[str, str]) -> Iterator[Part]:
    yield Heading(1, " ".join(fields.get("title", "").split()))
    body = next((fields[name] for name in _BODIES if fields.get(name)), "")
    yield from (Heading(part.level + 1, part.text) if isinstance(part, Heading) else part for part in fragment(body))
    yield " ".join(" ".join(fields.get(name, "") for name in _FACTS).split())


def _values(element: ElementTree.Element) -> Iterator[str]:
    attributes = " ".join(f"{name}={value}" for name, value in element.items() if "}" not in name)
    if own := f"{attributes} {(element.text or '').strip()}".strip():
        yield f"{_name(element)}: {own}"
    for child in element:
        yield from _values(child)
        yield from filter(None, [(child.tail or "").strip()])


def read_xml(name: str, text: str) -> Document:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise Refusal("readers.corrupt", {"cause": str(error)}) from None
    if _name(root) not in ("rss", "feed", "RDF"):
        return document(name, ["\n".join(_values(root))])
    about = _fields(next((child for child in root if _name(child) == "channel"), root))
    entries = [part for each in root.iter() if _name(each) in ("item", "entry") for part in _entry(_fields(each))]
    return document(name, [about.get("description", ""), *entries], " ".join(about.get("title", "").split()))
