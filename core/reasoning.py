"""Takes a model's reasoning out of its streamed text."""

import re

_OPENING = re.compile(r"<(?:seed:)?think\w{0,50}>|\[THINK]|◁think▷|<\|channel\|>analysis")
_CLOSING = re.compile(r"</(?:seed:)?think\w{0,50}>|\[/THINK]|◁/think▷|<\|channel\|>final<\|message\|>")
_UNFINISHED_TAG = re.compile(r"(?:<[/\w:]{0,62}|<\|[\w|<>]{0,30}|\[/?[THINK]{0,5}|◁/?[think]{0,5})$")
_LONGEST_TAG = 64


class ReasoningFilter:
    """Some chat templates write the opening tag into the prompt, so that only the closing one arrives.

    While `wary`, text is therefore held back until a tag or the end shows that it is the answer.
    """

    def __init__(self, wary: bool) -> None:
        self.wary = wary
        self.saw_lone_closing = False
        self._inside = False
        self._held: list[str] = []
        self._tail = ""

    def feed(self, text: str) -> str:
        """The text that is now known to be part of the answer."""
        text = self._tail + text
        while True:
            opening, closing = None if self._inside else _OPENING.search(text), _CLOSING.search(text)
            if opening and not (closing and closing.start() < opening.start()):
                self._held.append(text[: opening.start()])
                self._inside, self.wary, text = True, False, text[opening.end() :]
            elif closing:
                if not self._inside:
                    self.saw_lone_closing, self._held = True, []
                self._inside, self.wary, text = False, False, text[closing.end() :]
            else:
                break
        unfinished = _UNFINISHED_TAG.search(text, max(0, len(text) - _LONGEST_TAG))
        end = unfinished.start() if unfinished else len(text)
        self._tail = text[end:]
        if not self._inside:
            self._held.append(text[:end])
        return "" if self.wary else self._release()

    def finish(self) -> str:
        return self._release() + ("" if self._inside else self._tail)

    def _release(self) -> str:
        text, self._held = "".join(self._held), []
        return text
