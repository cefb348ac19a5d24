"""Fits the shipped search model, and for each set one that never saw it.

    python -m eval.search_fit DATA STORES MODELS

DATA holds retrieval/ and intent/. MODELS gets one file for each set; the model fitted on all six goes to
core/search/model.json. Each of the seven picks its options by leaving out, in turn, each set that it may see.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import core.search
from core.access import OPERATOR
from core.encoder import MULTILINGUAL
from core.search import Model
from core.search.evaluation import measures, ordered
from core.search.fitting import Example, fit_ranker
from core.search.model import Linear
from core.search.query import FAMILIES
from eval import search_confidence
from eval.search_sets import SETS, Collection, grades

QUESTIONS_PER_SET = 500
STIFFNESS = 10
MATCH = [f"{kind}_{family}" for kind in ("bm25", "cover", "chunk", "sentence") for family in FAMILIES] + ["telling"]
MEANING = ("meaning", "mean_meaning", "fine_meaning", "mean_fine_meaning")
EXTRAS = ["keyword_share", "keyword_gap", "name_words", "name_fit", "length"]
"""Those that an option leaves out are in the model with weight 0, for feedback to raise."""


class Bm25(NamedTuple):
    k1: float
    b: float
    title_weight: float


class Option(NamedTuple):
    bm25: Bm25
    extras: tuple[str, ...]
    meaning: tuple[str, ...]


BM25S = [Bm25(1.2, 0.75, 2), Bm25(1.2, 0.4, 2), Bm25(2, 0.75, 2)]
EXTRA_CHOICES = [(), ("keyword_share", "keyword_gap"), ("keyword_share", "keyword_gap", "name_fit"), tuple(EXTRAS)]
OPTIONS = [Option(*choice, MEANING) for choice in product(BM25S, EXTRA_CHOICES)]


class Searched(NamedTuple):
    example: Example
    keys: list[str]
    relevant: dict[str, int]


def searches(collection: Collection) -> dict[Bm25, list[Searched]]:
    """Every set weighs the same in a fit."""
    questions = collection.fitting_questions()
    questions = questions[:: -(-len(questions) // QUESTIONS_PER_SET)]
    found: dict[Bm25, list[Searched]] = {bm25: [] for bm25 in BM25S}
    for question, bm25 in product(questions, BM25S):
        model = replace(Model.shipped(), **bm25._asdict())
        if ranked := collection.searcher.rank(question.text, OPERATOR, model=model):
            keys = collection.evaluation.keys(ranked)
            example = Example(ranked.features, grades(keys, question), 400 / len(questions))
            found[bm25].append(Searched(example, keys, question.grades))
    return found


class Rankers:
    def __init__(self, searched: dict[str, dict[Bm25, list[Searched]]]) -> None:
        self._searched = searched
        self.fitted = cache(self._fit)

    def choose(self, sets: frozenset[str], options: Sequence[Option] = OPTIONS) -> Option:
        def inner(option: Option) -> float:
            return sum(self._ndcg(self.fitted(option, sets - {name}), option, name) for name in sorted(sets))

        return max(options, key=inner)

    def _fit(self, option: Option, sets: frozenset[str]) -> Linear:
        examples = [each.example for name in sorted(sets) for each in self._searched[name][option.bm25]]
        start = Linear(dict.fromkeys([*MATCH, *option.meaning, *option.extras], 0.0))
        weights = fit_ranker(start, examples, STIFFNESS).weights
        return Linear(weights | {name: weights.get(name, 0.0) for name in EXTRAS})

    def _ndcg(self, ranker: Linear, option: Option, name: str) -> float:
        ranked = [
            (ordered(keys, ranker.scores(example.features)), relevant)
            for example, keys, relevant in self._searched[name][option.bm25]
        ]
        return float(np.mean([measures(*pair)["nDCG@10"] for pair in ranked]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "stores", "models"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    hybrid, keywords = (
        [Collection(arguments.data, arguments.stores, name, encoder) for name in SETS]
        for encoder in (MULTILINGUAL, "none")
    )
    rankers = Rankers({each.name: searches(each) for each in hybrid})
    keyword_rankers = Rankers({each.name: searches(each) for each in keywords})
    first_hits = [search_confidence.first_hits(arguments.data, collections) for collections in (hybrid, keywords)]
    arguments.models.mkdir(parents=True, exist_ok=True)
    for left_out in (*SETS, ""):
        sets = frozenset(SETS) - {left_out}
        option = rankers.choose(sets)
        keyword_options = [option._replace(extras=extras, meaning=()) for extras in EXTRA_CHOICES]
        keyword_option = keyword_rankers.choose(sets, keyword_options)
        seen = [[hit for hit in hits if hit.set_name != left_out] for hits in first_hits]
        confidence, keyword_confidence = map(search_confidence.fit, seen)
        model = Model(
            rankers.fitted(option, sets),
            keyword_rankers.fitted(keyword_option, sets),
            confidence,
            keyword_confidence,
            search_confidence.fit_checked(seen[0], confidence),
            **option.bm25._asdict(),
        )
        path = arguments.models / f"{left_out}.json" if left_out else Path(core.search.__file__).with_name("model.json")
        path.write_text(json.dumps(model.to_dict(), indent=1) + "\n")
        print(f"Without {left_out or 'nothing'}: {option}")


if __name__ == "__main__":
    main()
