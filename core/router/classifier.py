"""Trigger words, the head and the three gates, applied to one message."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.router.head import Floats, Head
from core.router.intents import OTHERS, Candidate, Intent, Route
from core.router.keywords import Keywords
from core.router.views import views
from core.text import is_question

FLOOR = 0.5
SURE, SURE_OF_NO_QUESTION = 0.8, 0.01
"""Sure means this likely, and at most that likely to be a question for the documents."""
CLOSE = 0.15
TRIGGER_LOGIT = 1.5
FEW_EXAMPLES_LOGIT, PLENTY_OF_EXAMPLES = 2.0, 100
"""Makes up for how narrowly ten examples describe a skill, beside the hundreds of a built-in one."""
UNKNOWN_LOGIT = -2.0
"""A class with no examples. It takes the probability when a message resembles nothing, as a softmax alone would not."""
PLACE_LOGITS = {
    "whole": 4.0,
    "last line": 4.0,
    "last sentence": 3.5,
    "last clause": 2.0,
    "lead-in": 5.0,
    "first sentence": 1.0,
    "first clause": 0.0,
}
"""A long message is routed by its part with the highest logit, after these are added."""
FRAGMENT_LOGIT = -2.0
"""For `others` on a part of a message, since any scrap of pasted text looks like `others`."""
STATEMENT_LOGIT = -3.0
"""For the documents on a part that asks nothing, since a pasted rule looks like a question about that rule."""


class Encodes(Protocol):
    def layered(self, text: str) -> Floats: ...


@dataclass(frozen=True)
class Reading:
    """What is known of a message before the gates."""

    probabilities: dict[str, float]
    triggered: list[str]
    sure_of: str = ""
    """The intent that the head leaves no doubt of, before any boost."""


class Classifier:
    def __init__(self, intents: Sequence[Intent], head: Head | None, encoder: Encodes | None) -> None:
        """`encoder` is the one that the head was fitted with. A head may be older than `intents`."""
        self.head = head
        self.encoder = encoder
        self._intents = {intent.name: intent for intent in intents}
        self._keywords = Keywords(intents)
        self._questions = [intent.name for intent in intents if intent.catch_all and intent.name != OTHERS]
        lack = {i.name: max(0, 1 - len(i.examples) / PLENTY_OF_EXAMPLES) for i in intents if i.added}
        self._boosts = np.array(
            [FEW_EXAMPLES_LOGIT * lack.get(name, 0) for name in head.names] if head else [], np.float32
        )

    def read(self, text: str, hidden: Collection[str] = ()) -> Reading:
        parts = views(text)
        if self.head is None or not text.strip():
            return Reading({}, [name for name in self._keywords.find(text) if name not in hidden])
        names = self.head.names
        mask = np.array([-np.inf if name in hidden or name not in self._intents else 0 for name in names], np.float32)
        scored = {part: self._logits(self.head, part) + mask for part in set(parts.values())}
        request = self._request(self.head, parts, scored) if len(scored) > 1 else next(iter(scored))
        triggered = [name for name in self._triggered(request, parts) if name not in hidden]
        boosts = self._boosts + TRIGGER_LOGIT * np.array([name in triggered for name in names], np.float32)
        return Reading(
            _softmax(names, scored[request] + boosts), triggered, self._sure_of(_softmax(names, scored[request]))
        )

    def gate(self, reading: Reading, enabled: Collection[str], floor: float = FLOOR) -> Route:
        """The classifier's choice stands unless it is `others`, is under the floor, or is not enabled."""
        probabilities = reading.probabilities
        ranked = sorted(probabilities, key=lambda name: -probabilities[name])
        chosen = [name for name in ranked[:1] if name != OTHERS and probabilities[name] >= floor]
        sure = [name for name in chosen if name == reading.sure_of]
        keyed = [name for name in reading.triggered if name not in probabilities or self._intents[name].added]
        if keyed and chosen and self._intents[chosen[0]].catch_all:
            sure = []
        close = [name for name in ranked if probabilities[name] >= CLOSE and name in enabled]
        seconds = [name for name in close if chosen and name in reading.triggered]
        order = list(dict.fromkeys([*sure, *keyed, *chosen, *seconds]))
        return Route(
            tuple(Candidate(name, probabilities.get(name, 1.0), name in sure) for name in order if name in enabled),
            tuple(close),
            1 - max((probabilities[name] for name in ranked if name in enabled), default=0.0),
            order[0] if order and order[0] not in enabled else "",
        )

    def _request(self, head: Head, parts: dict[str, str], scored: dict[str, Floats]) -> str:
        """The most decisive part of a long message."""
        fragment = FRAGMENT_LOGIT * (head.labels == OTHERS)
        statement = STATEMENT_LOGIT * np.array([name in self._questions for name in head.names])

        def strength(place: str) -> float:
            handicap = (place != "whole") * fragment + (not is_question(parts[place])) * statement
            return PLACE_LOGITS[place] + float((scored[parts[place]] + handicap).max())

        return parts[max(parts, key=strength)]

    def _logits(self, head: Head, text: str) -> Floats:
        return head.logits(text, self.encoder.layered(text) if self.encoder else None)

    def _triggered(self, request: str, parts: dict[str, str]) -> list[str]:
        """Triggers in pasted text do not count, but an added skill's do at either end: it may have nothing else."""
        found = self._keywords.find(request)
        at_ends = self._keywords.find("\n".join(parts.values())) if len(parts) > 1 else []
        return found + [name for name in at_ends if name not in found and self._intents[name].added]

    def _sure_of(self, probabilities: dict[str, float]) -> str:
        best = max(probabilities, key=lambda name: probabilities[name])
        question = sum(probabilities.get(name, 0) for name in self._questions if name != best)
        return best if probabilities[best] >= SURE and question <= SURE_OF_NO_QUESTION else ""


def _softmax(names: Sequence[str], logits: Floats) -> dict[str, float]:
    top = max(float(logits.max()), UNKNOWN_LOGIT)
    odds = np.exp(logits - top)
    return dict(zip(names, (odds / (odds.sum() + np.exp(UNKNOWN_LOGIT - top))).tolist(), strict=True))
