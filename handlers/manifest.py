"""A skill as its SKILL.md declares it."""

import difflib
import re
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from core.errors import Refusal
from core.wording import Language

MAX_CHARS = 50_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n(.*))?", re.DOTALL)
_NAME = r"^[a-z0-9\u3400-\u9fff][a-z0-9_\u3400-\u9fff-]{0,63}$"
# Keys of the Agent Skills format, which mean nothing here; a SKILL.md written for it still loads.
_FOREIGN_KEYS = {"license", "compatibility", "metadata", "allowed-tools", "version", "author"}


def _in_each_language(value: Any) -> Any:
    return {"zh": value, "en": value} if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    """Accept `a, b`, and `[甲，乙]`, which YAML reads as one item."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return value
    return [word for item in items for part in re.split("[,，、]", item) if (word := part.strip())]


Phrase = Annotated[dict[Language, str], BeforeValidator(_in_each_language)]
Words = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    name: str = Field(pattern=_NAME)
    description: Phrase
    title: Phrase = {}
    triggers: Words = ()
    modes: Words = ()
    examples: tuple[str, ...] = ()
    reply: Phrase = {}
    prompt: str = ""


def phrase(texts: dict[Language, str], language: Language) -> str:
    return texts.get(language) or next(filter(None, texts.values()), "")


def parse_manifest(text: str) -> Manifest:
    """Raises a `Refusal` that says what to mend."""
    if len(text) > MAX_CHARS:
        raise Refusal("registry.too_long", {"limit": MAX_CHARS})
    parts = _FRONT_MATTER.fullmatch(text.replace("\r\n", "\n"))
    if parts is None:
        raise Refusal("registry.no_front_matter")
    fields = {key: value for key, value in _front_matter(parts[1]).items() if value and key not in _FOREIGN_KEYS}
    if body := (parts[2] or "").strip():
        fields["prompt"] = body
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise _explained(error) from None


def _front_matter(text: str) -> dict[str, Any]:
    try:
        # BaseLoader builds only strings, lists and maps, so the triggers `no` and `404` stay words.
        fields = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Refusal("registry.bad_yaml", {"line": mark.line + 2 if mark else 2}) from None
    if not isinstance(fields, dict):
        raise Refusal("registry.bad_yaml", {"line": 2})
    return fields


def _explained(error: ValidationError) -> Refusal:
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = str(fault["loc"][0])
    if fault["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(key, Manifest.model_fields, n=1, cutoff=0)[0]
        return Refusal("registry.unknown_key", {"key": key, "nearest": nearest})
    if fault["type"] == "missing":
        return Refusal("registry.missing_key", {"key": key})
    if key == "name":
        return Refusal("registry.bad_name")
    return Refusal(
        "registry.not_a_list" if key in ("triggers", "modes", "examples") else "registry.not_text", {"key": key}
    )
