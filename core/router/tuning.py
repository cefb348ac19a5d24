"""Fits the corrections that people agree on into the head, if that helps on corrections it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.encoder import Encoders
from core.router.classifier import Classifier
from core.router.corrections import Correction, Corrections
from core.router.heads import Heads
from core.router.router import Router, with_corrections

FOLDS = 3


@dataclass(frozen=True)
class Report:
    corrections: int
    """How many agreed corrections the head did not hold yet."""
    before: float = 0.0
    after: float = 0.0
    """The share of those routed rightly by the current head, and by heads fitted on the rest of them."""
    adopted: bool = False


class RouterTuning:
    """The router must have been taught its skills. A running server takes up the outcome by itself."""

    def __init__(self, router: Router, heads: Heads, corrections: Corrections, encoders: Encoders) -> None:
        self._router = router
        self._heads = heads
        self._corrections = corrections
        self._encoders = encoders

    def tune(self) -> Report:
        self._corrections.refresh()
        intents, adopted = self._router.intents, self._corrections.adopted()
        names = {intent.name for intent in intents}
        new = [c for c in self._corrections.agreed if c not in adopted and c.skill in names]
        if len(new) < FOLDS:
            return Report(len(new))
        encoder = self._encoders.load()
        lessons = with_corrections(intents, adopted)
        current = self._heads.get(lessons, [intent for intent in intents if not intent.added], encoder)
        before, after = _right(Classifier(intents, current, encoder), new, names), 0
        for held_out in (new[fold::FOLDS] for fold in range(FOLDS)):
            head = self._heads.fit(with_corrections(lessons, [c for c in new if c not in held_out]), encoder, current)
            after += _right(Classifier(intents, head, encoder), held_out, names)
        if after > before:
            self._corrections.adopt([*adopted, *new])
        return Report(len(new), before / len(new), after / len(new), after > before)

    def roll_back(self) -> bool:
        """Return to the corrections held before the last adoption; False if there was none."""
        return self._corrections.roll_back()


def _right(classifier: Classifier, corrections: Sequence[Correction], names: set[str]) -> int:
    return sum(classifier.gate(classifier.read(c.text), names).best.skill == c.skill for c in corrections)
