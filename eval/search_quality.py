"""Ranking and confidence on the six sets' test splits, each by the model that `eval.search_fit` fitted without it.

python -m eval.search_quality DATA STORES MODELS
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.access import OPERATOR
from core.encoder import MULTILINGUAL, Encoders
from core.search import Model, Searcher, beir
from core.search.evaluation import BASELINES, Evaluation, measures, ordered, rescored
from core.services import Services
from core.store.library import Library
from core.vectors import Vectors
from eval.recipe import Recipe, cut
from eval.scratch import scratch_settings
from eval.search_sets import SETS, Collection, handbook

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
            kept.append(ranked.confidences[ranked.scores.argmax()] >= model.threshold)
        without = collection.without_answer(question)
        refused.append(
            not collection.searcher.search(question.text, OPERATOR, limit=1, only=without, model=model).confident
        )
    return {name: np.mean(values) for name, values in ndcg.items()}, {
        "kept": np.mean(kept),
        "refused": np.mean(refused),
    }


def small_talk(data: Path, encoder: str) -> dict[str, float]:
    """The share of the intent sets' test chat that the demo handbook leaves unanswered, by the shipped model."""
    with tempfile.TemporaryDirectory() as folder:
        services = Services(scratch_settings(folder, encoder=encoder))
        services.get(Evaluation).index(handbook())
        shares = {}
        for name, labels in (("smp2017", ("others",)), ("clinc150", SMALL_TALK)):
            rows = map(json.loads, (data / "intent" / name / "test.jsonl").read_text("utf-8").splitlines())
            answered = [
                services.get(Searcher).search(row["text"], OPERATOR).confident for row in rows if row["label"] in labels
            ]
            shares[f"{name} ({len(answered)} messages)"] = 1 - np.mean(answered)
        return shares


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
    variants = ((arguments.encoder, ""), ("none", ", no encoder"))
    for name in arguments.sets:
        model = Model.from_dict(json.loads((arguments.models / f"{name}.json").read_text()))
        for encoder, suffix in variants:
            ndcg, shares = score(Collection(arguments.data, arguments.stores, name, encoder), model)
            for kind, value in ndcg.items():
                ranking.setdefault(kind + suffix, []).append(value)
            confidence.setdefault(f"Right first hit is confident{suffix}", []).append(shares["kept"])
            confidence.setdefault(f"Answer removed: not confident{suffix}", []).append(shares["refused"])
    table([*arguments.sets, "mean"], {kind: [*values, np.mean(values)] for kind, values in ranking.items()}, ".3f")
    table(arguments.sets, confidence, ".1%")
    chat = {f"Small talk: not confident{suffix}": small_talk(arguments.data, encoder) for encoder, suffix in variants}
    table(list(next(iter(chat.values()))), {name: list(shares.values()) for name, shares in chat.items()}, ".1%")


if __name__ == "__main__":
    main()
