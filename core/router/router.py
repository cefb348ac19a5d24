"""The router of a running process: it follows the skills, the encoder and people's corrections."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import replace

from core.encoder import Encoder, Encoders
from core.router.classifier import Classifier
from core.router.corrections import Correction, Corrections
from core.router.head import Head
from core.router.heads import Heads, head_key
from core.router.intents import Candidate, Intent, Route


def with_corrections(intents: Sequence[Intent], corrections: Sequence[Correction]) -> list[Intent]:
    return [
        replace(intent, examples=(*intent.examples, *(c.text for c in corrections if c.skill == intent.name)))
        for intent in intents
    ]


class Router:
    def __init__(self, heads: Heads, encoders: Encoders, corrections: Corrections) -> None:
        self.intents: Sequence[Intent] = ()
        self._heads = heads
        self._encoders = encoders
        self._corrections = corrections
        self._classifier = Classifier((), None, None)
        self._fitted = ""
        self._swapping = threading.Lock()
        self._starting = threading.Lock()
        self._fitting = threading.Lock()

    def teach(self, intents: Sequence[Intent]) -> None:
        """New triggers count at once; new examples after the next `fit`."""
        with self._swapping:
            self.intents = intents
            self._classifier = Classifier(intents, self._classifier.head, self._classifier.encoder)

    def fit(self) -> None:
        """Load or fit the head for today's examples, with the encoder if it has loaded. Routing goes on meanwhile."""
        with self._fitting:
            encoder = self._encoders.current
            if not encoder:
                self._start()
            lessons = self._lessons()
            if (key := head_key(lessons, encoder)) == self._fitted:
                return
            self._use(self._heads.get(lessons, self._built_in(), encoder), encoder)
            self._heads.keep_only(lessons, encoder)
            if encoder:
                self._heads.get(lessons, self._built_in(), None)  # the next start uses it while the encoder loads
            self._fitted = key

    def route(self, text: str, enabled: Collection[str], hidden: Collection[str] = (), user_id: str = "") -> Route:
        """`hidden` skills are treated as if they did not exist."""
        if self._classifier.head is None:
            self._start()
        classifier = self._classifier
        route = classifier.gate(classifier.read(text, hidden), enabled)
        if (corrected := self._corrections.skill_for(text, user_id)) not in enabled:
            return route
        rest = (replace(candidate, sure=False) for candidate in route.candidates if candidate.skill != corrected)
        return replace(route, candidates=(Candidate(corrected, 1.0, sure=True), *rest))

    def _start(self) -> None:
        """Get a head that needs no encoder. Only on a machine's first start is that a fit, of a second or two."""
        with self._starting:
            if self._classifier.head is None:
                head = self._heads.get(self._lessons(), self._built_in(), None)
                self._use(head, None, first=True)

    def _use(self, head: Head, encoder: Encoder | None, *, first: bool = False) -> None:
        with self._swapping:
            if not (first and self._classifier.head):
                self._classifier = Classifier(self.intents, head, encoder)

    def _lessons(self) -> list[Intent]:
        self._corrections.refresh()
        return with_corrections(self.intents, self._corrections.adopted())

    def _built_in(self) -> list[Intent]:
        return [intent for intent in self.intents if not intent.added]
