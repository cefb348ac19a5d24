"""Errors whose text is meant for people."""

from core.wording import Language, say


class LarkwiseError(Exception):
    """A fault the operator can mend. The CLI prints it as one line, so the text names the cure."""


class Refusal(LarkwiseError):
    """Bad input or a passed limit, worded in the catalogue. Raised in a handler, it becomes the reply."""

    def __init__(self, key: str, values: dict[str, object] | None = None) -> None:
        super().__init__(key, values)
        self.key = key
        self.values = values or {}

    def text(self, language: Language) -> str:
        return say(self.key, language, **self.values)

    def __str__(self) -> str:
        return self.text("en")
