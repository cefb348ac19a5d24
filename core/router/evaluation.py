"""Scores the router and three baselines on a labelled set."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support

from core.encoder import Encoder
from core.errors import LarkwiseError
from core.router.classifier import FLOOR, Classifier
from core.router.fitting import fit_head
from core.router.head import Floats
from core.router.intents import OTHERS, Intent
from core.router.keywords import Keywords
from core.text import words

OTHERS_SHARE = 0.15
"""A floor is chosen for traffic of which this much is out of scope, whatever the share in the validation split."""
MINED_TRIGGERS = 10


class Labelled(NamedTuple):
    text: str
    label: str


class Guess(NamedTuple):
    skill: str
    probability: float


Method = Callable[[Sequence[Intent]], Callable[[Sequence[str]], list[Guess]]]
"""Fits on intents, and returns the function that guesses with no floor."""


@dataclass(frozen=True)
class Score:
    """Precision, recall and F1 are macro averages over the labels of the split, `others` among them."""

    method: str
    precision: float
    recall: float
    f1: float
    in_scope: float | None
    rejected: float | None
    floor: float
    guesses: list[Guess]


def read_split(path: Path) -> list[Labelled]:
    rows = []
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise LarkwiseError(f"Cannot read {path}, which must be UTF-8 JSON lines: {error}") from None
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                row = orjson.loads(line)
                rows.append(Labelled(row["text"] + "", str(row["label"])))
        except ValueError, LookupError, TypeError:
            raise LarkwiseError(f'{path}, line {number}: expected {{"text": "...", "label": "..."}}') from None
    if not rows:
        raise LarkwiseError(f"{path} holds no messages.")
    return rows


def intents_of(rows: Sequence[Labelled], skills: Sequence[Intent]) -> list[Intent]:
    """One intent for each label, with the triggers of the skill of that name if there is one."""
    known = {skill.name: skill for skill in skills}
    texts = defaultdict(list)
    for row in rows:
        texts[row.label].append(row.text)
    return [replace(known.get(name, Intent(name, ())), examples=tuple(texts[name])) for name in sorted(texts)]


def evaluate(
    train: Sequence[Labelled],
    val: Sequence[Labelled],
    test: Sequence[Labelled],
    skills: Sequence[Intent],
    encoder: Encoder | None,
) -> Iterator[Score]:
    """Each method chooses its floor on `val`, is fitted again on `train` and `val`, and is scored on `test`.

    With no `train`, the skills' own examples are fitted, and ours is the router as it ships, with its own floor.
    """
    first = intents_of(train, skills) if train else skills
    final = intents_of([*train, *val], skills) if train else skills
    if len(first) < 2:
        raise LarkwiseError("The training split needs at least two labels.")
    vectors = _Vectors(encoder) if encoder else None
    methods: dict[str, Method] = {"keywords alone": _keywords}
    if vectors:
        vectors.of([*(text for intent in final for text in intent.examples), *(row.text for row in (*val, *test))])
        methods |= {"nearest example": vectors.nearest, "embedding regression": vectors.regression}
    methods["larkwise"] = lambda intents: _ours(intents, vectors)
    for name, method in methods.items():
        floor = FLOOR if name == "larkwise" else 0.0
        if val and (train or name != "larkwise"):
            floor = choose_floor(method(first)([row.text for row in val]), [row.label for row in val])
        guesses = [_floored(guess, floor) for guess in method(final)([row.text for row in test])]
        yield score(name, guesses, [row.label for row in test], floor)


def score(method: str, guesses: list[Guess], labels: Sequence[str], floor: float = 0) -> Score:
    truth, said = np.array(labels), np.array([guess.skill for guess in guesses])
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, said, labels=np.unique(truth), average="macro", zero_division=0
    )
    inside, outside = (
        float((said == truth)[r].mean()) if r.any() else None for r in (truth != OTHERS, truth == OTHERS)
    )
    return Score(method, precision, recall, f1, inside, outside, floor, guesses)


def choose_floor(guesses: Sequence[Guess], labels: Sequence[str]) -> float:
    """The floor with the best mean recall of the skills and, by `OTHERS_SHARE`, of `others`."""
    sizes = Counter(labels)
    if not sizes[OTHERS]:
        return 0.0
    share = {name: (1 - OTHERS_SHARE) / max(len(sizes) - 1, 1) for name in sizes} | {OTHERS: OTHERS_SHARE}
    taken = [(guess, label) for guess, label in zip(guesses, labels, strict=True) if guess.skill != OTHERS]
    gains = np.array([share[y] / sizes[y] * ((y == OTHERS) - (y == guess.skill)) for guess, y in taken])
    confidence = np.array([guess.probability for guess, _ in taken])
    floors = np.linspace(0, 1, 201)
    # A soft step, or the floor would sit right beside one message of a small validation split.
    rejected = 1 / (1 + np.exp((confidence - floors[:, None]) / (0.15 * np.std([*confidence, 0.5]) + 1e-2)))
    return float(floors[np.argmax(rejected @ gains)])


def _floored(guess: Guess, floor: float) -> Guess:
    return guess if guess.skill == OTHERS or guess.probability >= floor else Guess(OTHERS, 1 - guess.probability)


def _keywords(intents: Sequence[Intent]) -> Callable[[Sequence[str]], list[Guess]]:
    keywords = Keywords(intents if any(intent.triggers for intent in intents) else _with_mined_triggers(intents))
    return lambda texts: [Guess([*keywords.find(text), OTHERS][0], 1.0) for text in texts]


def _with_mined_triggers(intents: Sequence[Intent]) -> list[Intent]:
    """A public set has no SKILL.md, so each label gets its commonest words that are mostly its own."""
    counts = [Counter(word for text in intent.examples for word in dict.fromkeys(words(text))) for intent in intents]
    total = Counter(word for count in counts for word in count.elements())
    own = [[word for word, n in count.most_common() if n > 1 and n >= 0.7 * total[word]] for count in counts]
    return [replace(i, triggers=tuple(found[:MINED_TRIGGERS])) for i, found in zip(intents, own, strict=True)]


class _Vectors:
    """Encodes each text once for all the methods. The baselines use only its first layer, the sentence vector."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._known: dict[str, Floats] = {}

    def of(self, texts: Sequence[str]) -> Floats:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(zip(new, self._encoder.all_layered(new), strict=True))
        return np.array([self._known[text] for text in texts])

    def layered(self, text: str) -> Floats:
        return self._known[text] if text in self._known else self._encoder.layered(text)

    def examples(self, intents: Sequence[Intent]) -> tuple[Floats, list[str]]:
        vectors = self.of([text for intent in intents for text in intent.examples])
        return vectors, [intent.name for intent in intents for _ in intent.examples]

    def nearest(self, intents: Sequence[Intent]) -> Callable[[Sequence[str]], list[Guess]]:
        examples, labels = self.examples(intents)
        return lambda texts: [_best(labels, examples[:, 0] @ vector) for vector in self.of(texts)[:, 0]]

    def regression(self, intents: Sequence[Intent]) -> Callable[[Sequence[str]], list[Guess]]:
        examples, labels = self.examples(intents)
        model = LogisticRegression(C=30, class_weight="balanced", max_iter=300).fit(examples[:, 0], labels)
        return lambda texts: [_best(model.classes_, row) for row in model.predict_proba(self.of(texts)[:, 0])]


def _best(labels: Sequence[str], scores: Floats) -> Guess:
    return Guess(str(labels[int(scores.argmax())]), float(scores.max()))


def _ours(intents: Sequence[Intent], vectors: _Vectors | None) -> Callable[[Sequence[str]], list[Guess]]:
    classifier = Classifier(intents, fit_head(intents, vectors.examples(intents)[0] if vectors else None), vectors)
    names = {intent.name for intent in intents} - {OTHERS}

    def guess(text: str) -> Guess:
        best = classifier.gate(classifier.read(text), names, floor=0).best
        return Guess(best.skill, best.probability)

    return lambda texts: list(map(guess, texts))
