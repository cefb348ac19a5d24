"""Training pairs for the checker. Each question comes with a passage that answers it and one that does not, so its
phrasing tells nothing."""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(__file__).parent / "data" / "checker"
TWINS = DATA / "twins" / "facts.jsonl"
SAME_DOCUMENT, SIBLING = 0.5, 0.35
"""The shares of wrong passages from each. The rest come from another document with some of the question's words."""
PADDED, POLITE = 0.12, 0.08
"""The shares with unrelated facts in both passages, and with one of `OPENINGS`."""
OPENINGS = (
    "请问",
    "请问一下，",
    "你好，",
    "想问下",
    "麻烦问下，",
    "帮我查一下",
    "急，",
    "有人知道吗，",
    "我是新来的，",
    "hi, ",
)
_STRANGERS_TRIED = 60

Document = dict[str, Any]


class Contrast(NamedTuple):
    question: str
    right: str
    wrong: str


def siblings() -> list[list[Document]]:
    lines = (line for path in sorted(DATA.glob("*.jsonl")) for line in path.read_text("utf-8").splitlines())
    return [json.loads(line)["documents"] for line in lines]


def contrasts(pairs: list[list[Document]], chance: random.Random) -> Iterator[Contrast]:
    """One for each question. Both passages hold as many facts, so their length tells nothing either."""

    def passage(document: Document, size: int, padding: list[Any], holds: Any = None, lacks: Any = None) -> str:
        others = [fact for fact in document["facts"] if fact not in (holds, lacks)]
        facts = [holds, *chance.sample(others, size - 1)] if holds else chance.sample(others, size)
        facts += padding
        chance.shuffle(facts)
        parts = [document["title"], document.get("header", ""), *(fact["text"] for fact in facts)]
        return " ".join(filter(None, parts)).replace("。 ", "。")

    for pair in pairs:
        strangers = [document for other in pairs if other is not pair for document in other]
        for own, sibling in (pair, pair[::-1]):
            specific = [(question, fact) for fact in own["facts"] for question in fact["questions"]]
            for question, fact in [*specific, *((question, None) for question in own["about"])]:
                draw = chance.uniform(0 if fact else SAME_DOCUMENT, 1)
                if draw < SAME_DOCUMENT:
                    other, size = own, chance.randint(1, 2)
                elif draw < SAME_DOCUMENT + SIBLING:
                    other, size = sibling, chance.randint(1, 3)
                else:
                    other, size = _likest(question, chance.sample(strangers, _STRANGERS_TRIED)), chance.randint(2, 3)
                padding = chance.choice(strangers)["facts"][:2] if chance.random() < PADDED else []
                asked = chance.choice(OPENINGS) + question if chance.random() < POLITE else question
                yield Contrast(
                    asked, passage(own, size, padding, holds=fact), passage(other, size, padding, lacks=fact)
                )


def twin_contrasts(chance: random.Random) -> Iterator[Contrast]:
    """The same fact about something else is no answer. A question that names neither thing is answered by either."""
    for row in map(json.loads, TWINS.read_text("utf-8").splitlines()):
        passages = [f"{row['title']} {fact['text']}" for fact in row["facts"]]
        for fact, right, wrong in zip(row["facts"], passages, passages[::-1], strict=True):
            yield from (Contrast(question, right, wrong) for question in fact["questions"])
        yield Contrast(row["general"], chance.choice(passages), f"{row['title']} {row['other']}")


def _likest(question: str, documents: list[Document]) -> Document:
    terms = re.findall(r"(?=(\b[a-zA-Z]{4,}|[^\x00-\x7f]{2}))", question)

    def shared(document: Document) -> int:
        text = document["title"] + "".join(fact["text"] for fact in document["facts"])
        return sum(term in text for term in terms)

    return max(documents, key=shared)
