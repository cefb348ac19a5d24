"""What a handler returns. Whatever these strings hold, none of them can mention anyone or disguise a link."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Text:
    """Shown letter for letter."""

    text: str
    style: Literal["plain", "bold", "note"] = "plain"
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class Markdown:
    """Headings, emphasis, lists, code and tables are rendered; a link shows its address, a picture its caption."""

    text: str
    kind: Literal["markdown"] = "markdown"


@dataclass(frozen=True)
class Link:
    """A line whose label opens `url`, if there is one, followed by a grey `detail`."""

    label: str
    url: str = ""
    detail: str = ""
    kind: Literal["link"] = "link"


@dataclass(frozen=True)
class Button:
    """Runs the `@action` of that name with `data`, which is JSON and stays on the server."""

    label: str
    action: str
    data: dict[str, Any] = field(default_factory=dict)
    primary: bool = False
    for_anyone: bool = False
    """Otherwise only the asker may click it."""
    toast: str = ""
    """Shown to the clicker at once."""


@dataclass(frozen=True)
class Buttons:
    buttons: tuple[Button, ...]
    once: bool = False
    """The first click on any of them spends them all."""
    kind: Literal["buttons"] = "buttons"


@dataclass(frozen=True)
class Fold:
    """Markdown that opens on a tap."""

    title: str
    text: str
    kind: Literal["fold"] = "fold"


@dataclass(frozen=True)
class Rule:
    kind: Literal["rule"] = "rule"


Block = Text | Markdown | Link | Buttons | Fold | Rule


@dataclass(frozen=True)
class Reply:
    blocks: tuple[Block, ...]
    title: str = ""
    to: str = ""
    """Empty for where the message came from; else `user:ID` or `chat:ID`."""
    documents: tuple[int, ...] = ()
    """The documents it draws on. A delayed send checks access to them again."""
    answer_id: str = ""
    """Ties reactions and quotes to a recorded answer."""
    file: str = ""
    """A local path to send as a file, instead of blocks."""
    receipt: str = ""
    """Told to the asker once this reply has reached someone else."""

    @classmethod
    def of(cls, text: str, **options: Any) -> Reply:
        return cls((Text(text),), **options)


@dataclass(frozen=True)
class Later:
    """Runs the `@task` of that name as a durable job, off the conversation's lane. Its replies answer this message."""

    task: str
    data: dict[str, Any] = field(default_factory=dict)


Outcome = Reply | Later | list[Reply | Later] | None
"""From a skill, None declines the message, so that the next skill is asked; an empty list says nothing."""


def clipped(text: str, chars: int) -> str:
    """The start of a text, with an ellipsis if there was more."""
    return text if len(text) <= chars else f"{text[:chars]}…"
