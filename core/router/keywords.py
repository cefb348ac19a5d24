"""Finds skills' trigger words in a message."""

import re
from collections.abc import Sequence

from core.router.intents import Intent
from core.text import normalise


class Keywords:
    def __init__(self, intents: Sequence[Intent]) -> None:
        self._patterns = {
            intent.name: re.compile("|".join(map(_pattern, triggers)))
            for intent in intents
            if (triggers := sorted(filter(str.strip, map(normalise, intent.triggers)), key=len, reverse=True))
        }

    def find(self, text: str) -> list[str]:
        """The intents that the text triggers, the one with the longest match first."""
        text = normalise(text) if self._patterns else ""
        lengths = {name: len(found[0]) for name, pattern in self._patterns.items() if (found := pattern.search(text))}
        return sorted(lengths, key=lambda name: -lengths[name])


def _pattern(trigger: str) -> str:
    """A Latin trigger matches whole words only, so `art` is not found in `start`; next to Chinese, spaces are free."""
    pieces = re.findall(r"[!-~]+|\S", trigger)
    opening = "(?<![a-z0-9])" if re.match("[a-z0-9]", pieces[0]) else ""
    closing = "s?(?![a-z0-9])" if re.match("[a-z0-9]", pieces[-1][-1]) else ""
    return opening + r"\s*".join(map(re.escape, pieces)) + closing
