"""Trigger words, the head and the three gates, applied to one message."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.router.head import Floats, Head
from core.router.intents import OTHERS, Candidate, Intent, Route
from core.router.keywords import Keywords
from core.router.views import views

FLOOR = 0.45
SURE = 0.9
CLOSE = 0.15
TRIGGER_LOGIT = 1.5
UNKNOWN_LOGIT = -2.0
"""A class with no examples. It takes the probability when a message resembles nothing, as a softmax alone would not."""
VIEW_LOGITS = {"whole": 2.0, "end": 1.0, "ending": 1.0, "start": 0.0}


class Encodes(Protocol):
    def query(self, text: str) -> Floats: ...


@dataclass(frozen=True)
class Reading:
    """What is known of a message before the gates."""

    probabilities: dict[str, float]
    triggered: list[str]
    sure_of: str = ""
    """The intent that the head leaves no doubt of, trigger words aside."""


class Classifier:
    def __init__(self, intents: Sequence[Intent], head: Head | None, encoder: Encodes | None) -> None:
        """`encoder` is the one that the head was fitted with. A head may be older than `intents`."""
        self.head = head
        self.encoder = encoder
        self._intents = {intent.name: intent for intent in intents}
        self._keywords = Keywords(intents)

    def read(self, text: str, hidden: Collection[str] = ()) -> Reading:
        parts = views(text)
        triggered = [name for name in self._keywords.find("\n".join(parts.values())) if name not in hidden]
        if self.head is None or not text.strip():
            return Reading({}, triggered)
        names = self.head.names
        mask = np.array([-np.inf if name in hidden or name not in self._intents else 0 for name in names], np.float32)
        scored = {part: self._logits(self.head, part) + mask for part in set(parts.values())}
        request = parts[max(parts, key=lambda place: scored[parts[place]].max() + VIEW_LOGITS[place])]
        if len(scored) > 1:
            in_request = self._keywords.find(request)
            triggered = [name for name in triggered if name in in_request or self._intents[name].added]
        plain = _softmax(scored[request])
        boosted = _softmax(scored[request] + TRIGGER_LOGIT * np.array([name in triggered for name in names]))
        sure_of = next((name for name, probability in zip(names, plain, strict=True) if probability >= SURE), "")
        return Reading(dict(zip(names, boosted, strict=True)), triggered, sure_of)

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

    def _logits(self, head: Head, text: str) -> Floats:
        return head.logits(text, self.encoder.query(text) if self.encoder else None)


def _softmax(logits: Floats) -> list[float]:
    top = max(float(logits.max()), UNKNOWN_LOGIT)
    odds = np.exp(logits - top)
    return list((odds / (odds.sum() + np.exp(UNKNOWN_LOGIT - top))).tolist())
