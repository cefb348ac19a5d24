"""Ranking and confidence on the six sets' test splits, each by the model that `eval.search_fit` fitted without it.

python -m eval.search_quality DATA STORES MODELS
"""

import argparse
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from core.access import OPERATOR
from core.documents import Document
from core.encoder import MULTILINGUAL, Encoders
from core.search import Model, beir
from core.search.checker import Checker
from core.search.evaluation import BASELINES, Evaluation, measures, ordered, rescored
from core.services import Services
from core.store.library import Library
from core.vectors import Vectors
from eval.recipe import Recipe, cut
from eval.scratch import scratch_settings
from eval.search_sets import SETS, Collection, handbook, notices

SMALL_TALK = (
    "who_made_you",
    "meaning_of_life",
    "do_you_have_pets",
    "what_are_your_hobbies",
    "fun_fact",
    "what_is_your_name",
    "where_are_you_from",
    "goodbye",
    "thank_you",
    "greeting",
    "tell_joke",
    "are_you_a_bot",
    "how_old_are_you",
)


class RecipeOnChunks:
    """The recipe, given the chunks and vectors that Larkwise has."""

    def __init__(self, services: Services) -> None:
        library = services.get(Library)
        ids = [id_ for document in library.documents(None, OPERATOR) for id_ in document.chunk_ids]
        cited = library.cited(ids, OPERATOR)
        self._keys = [document.key for _, document in cited]
        rows = ((cut(document.title), cut(chunk.text), "") for chunk, document in cited)
        self._recipe = Recipe(":memory:", rows, services.get(Vectors).vectors(ids))
        self._encoder = services.get(Encoders).current

    def search(self, question: str) -> list[str]:
        found = self._recipe.search(question, self._encoder.query(question), limit=40)
        return list(dict.fromkeys(self._keys[row] for row, _ in found))


def score(collection: Collection, model: Model) -> tuple[dict[str, float], dict[str, float]]:
    """nDCG@10 by ranking, and the shares of questions on which the confidence is right."""
    recipe = RecipeOnChunks(collection.services) if collection.services.get(Encoders).current else None
    collection.services.get(Checker).load()
    ndcg: dict[str, list[float]] = {}
    kept, refused = [], []
    for question in beir.questions(collection.folder):
        ranked = collection.searcher.rank(question.text, OPERATOR, model=model)
        keys = collection.evaluation.keys(ranked) if ranked else []
        found = {"learned": ordered(keys, ranked.scores) if ranked else []}
        if recipe:
            found |= {name: rescored(ranked, keys, model, *baseline) for name, baseline in BASELINES.items()}
            found["the recipe"] = recipe.search(question.text)
        for name, run in found.items():
            ndcg.setdefault(name, []).append(measures(run, question.grades)["nDCG@10"])
        if ranked and found["learned"][0] in question.grades:
            kept.append(collection.evaluation.checked(question.text, model).confident)
        without = collection.without_answer(question)
        refused.append(not collection.evaluation.checked(question.text, model, without).confident)
    return {name: np.mean(values) for name, values in ndcg.items()}, {
        "kept": np.mean(kept),
        "refused": np.mean(refused),
    }


def small_talk(data: Path, encoder: str, checker: str) -> dict[str, float]:
    """The share of the intent sets' test chat that the demo handbook leaves unanswered, by the shipped model."""
    with _scratch(handbook(), encoder, checker) as evaluation:
        shares = {}
        for name, labels in (("smp2017", ("others",)), ("clinc150", SMALL_TALK)):
            rows = map(json.loads, (data / "intent" / name / "test.jsonl").read_text("utf-8").splitlines())
            answered = [
                evaluation.checked(row["text"], Model.shipped()).confident for row in rows if row["label"] in labels
            ]
            shares[f"{name} ({len(answered)} messages)"] = 1 - np.mean(answered)
        return shares


def held_out(encoder: str, checker: str) -> dict[str, float]:
    """Workplace questions that no fit has seen, with their notices beside the handbook, by the shipped model."""
    every, model = notices("held_out.jsonl"), Model.shipped()
    with _scratch([*handbook(), *(notice.read() for notice in every)], encoder, checker) as evaluation:
        found = [(evaluation.checked(text, model), notice.title) for notice in every for text in notice.answered]
        answered = [result.hits[0].document.title == title for result, title in found if result.confident]
        near = [evaluation.checked(text, model).confident for notice in every for text in notice.unanswered]
    return {
        "Confident and right": sum(answered) / len(found),
        "Confident and wrong": answered.count(False) / len(found),
        "Near miss: not confident": 1 - np.mean(near),
    }


def twins(encoder: str, checker: str) -> dict[str, float]:
    """Each note is the whole library, and is also asked for the same fact about another thing."""
    kept, near = [], []
    with _scratch([], encoder, checker) as evaluation:
        for twin in notices("held_out_twins.jsonl"):
            evaluation.index([twin.read()])
            kept += [evaluation.checked(text, Model.shipped()).confident for text in twin.answered]
            near += [evaluation.checked(text, Model.shipped()).confident for text in twin.unanswered]
    return {"Its own thing: confident": np.mean(kept), "Another thing: not confident": 1 - np.mean(near)}


@contextmanager
def _scratch(documents: list[Document], encoder: str, checker: str) -> Iterator[Evaluation]:
    with tempfile.TemporaryDirectory() as folder:
        services = Services(scratch_settings(folder, encoder=encoder, checker=checker))
        services.get(Evaluation).index(documents)
        services.get(Checker).load()
        yield services.get(Evaluation)


def table(columns: Sequence[str], rows: dict[str, Sequence[float]], style: str) -> None:
    print(f"\n| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(format(value, style) for value in values)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "stores", "models"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--encoder", default=MULTILINGUAL)
    parser.add_argument("--sets", nargs="+", default=SETS)
    arguments = parser.parse_args()
    ranking: dict[str, list[float]] = {}
    confidence: dict[str, list[float]] = {}
    variants = ((arguments.encoder, "", ""), (arguments.encoder, "none", ", no checker"), ("none", "", ", no encoder"))
    for name in arguments.sets:
        model = Model.from_dict(json.loads((arguments.models / f"{name}.json").read_text()))
        for encoder, checker, suffix in variants:
            ndcg, shares = score(Collection(arguments.data, arguments.stores, name, encoder, checker), model)
            for kind, value in () if checker else ndcg.items():  # the checker changes no order
                ranking.setdefault(kind + suffix, []).append(value)
            confidence.setdefault(f"Right first hit is confident{suffix}", []).append(shares["kept"])
            confidence.setdefault(f"Answer removed: not confident{suffix}", []).append(shares["refused"])
    table([*arguments.sets, "mean"], {kind: [*values, np.mean(values)] for kind, values in ranking.items()}, ".3f")
    table(arguments.sets, confidence, ".1%")
    others = {"Small talk: not confident": partial(small_talk, arguments.data), "Held out": held_out, "Twins": twins}
    for label, measure in others.items():
        rows = {label + suffix: measure(encoder, checker) for encoder, checker, suffix in variants}
        table(list(rows[label]), {name: list(shares.values()) for name, shares in rows.items()}, ".1%")


if __name__ == "__main__":
    main()
