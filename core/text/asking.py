"""Whether a text is worded as a question."""

import re

from core.text.forms import normalise

_ASKS = re.compile(
    r"什么|啥|怎[么样]|咋|如何|为何|哪|多[少久大长]|几[天点号个次年]|是否|还是|[吗呢?]\W*$"
    r"|^(?:how|what|which|why|where|when|is|are|does|can)\b"
)
_LONGEST = 200


def is_question(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_ASKS.search(normalise(text)))
