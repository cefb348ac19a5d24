"""From the candidates' features to their scores, and to the confidence that one of them answers the question."""

import math
from collections.abc import Mapping

import numpy as np

from core.search.arrays import Floats, largest
from core.search.candidates import Candidates
from core.search.matching import Lexical
from core.search.meaning import Semantic
from core.search.model import Model, Ranking
from core.search.query import RARE, Query

Features = Mapping[str, Floats]
"""For each name, one value for each candidate."""

CODE_BONUS = 8.0
HEADING_BONUS = 1.0
"""For holding the exact codes asked for, and for a heading that is just what was asked. These are rules, because the
public sets have few codes and no headings to learn from."""
_RRF_K = 60
_LONG_CODE = 5
_FEWEST, _MOST = 8, 3000
"""The larger a library, the likelier a match by chance; the confidence allows for that between these sizes."""
_MISSING_CODE_PENALTY = 4.0
_MISSING_OWNER_PENALTY = 3.5
"""Not once the checker has read the hit: it can tell an owner that is absent from one that is put differently."""
_RIVALS = 2
"""No more, since under a call quota at most three documents are verified for the last search."""
_ABSENT_RIVAL = 0.8
"""A rival that is absent may just not have been searched, so it counts as this share of the candidate."""


def features_of(query: Query, lexical: Lexical, semantic: Semantic | None, passages: int) -> dict[str, Floats]:
    features = {**lexical.features, **(semantic.features if semantic else {})}
    keyword, zeros = features["keyword"], np.zeros_like(features["keyword"])
    features["keyword_share"] = keyword / (keyword.max() + 1e-6)
    features["keyword_gap"] = np.tanh((keyword - keyword.max()) / 8)
    features["evidence"] = np.log1p(features["cover_rare"] * query.weights[:, RARE].sum()) / 3
    features["library_size"] = zeros + math.log(min(max(passages, _FEWEST), _MOST)) / 8
    if semantic:
        # A question in another language shares no words with its answer, and then its meaning must count for more.
        features["unmatched"] = features["foreign"] * np.maximum(1 - 3 * features["cover_units"], 0)
        features["unmatched_closeness"] = features["unmatched"] * features["closeness"]
        # Meaning alone is no surer in a small library, whose few documents are usually all near the asker's subject.
        features["library_size"] += features["unmatched"] * (math.log(_MOST) / 8 - features["library_size"])
    features["code"] = lexical.codes.mean(1) if query.codes else zeros
    long_codes = [len(code) >= _LONG_CODE for code in query.codes]
    features["code_missing"] = 1 - lexical.codes[:, long_codes].max(1) if any(long_codes) else zeros
    return features


def scores(features: Features, model: Model, ranking: Ranking) -> Floats:
    if ranking == "weighted":
        return weighted(features, model.vector_weight)
    if ranking == "rrf":
        lists = [(features["keyword"] > 0) / (_RRF_K + _ranks(features["keyword"]))]
        return np.asarray(sum(lists, 1 / (_RRF_K + _ranks(features["cosine"])) if "cosine" in features else 0))
    ranker = model.ranker if "cosine" in features else model.keyword_ranker
    by_rule = CODE_BONUS * features["code"] + HEADING_BONUS * features["name_fit"] ** 2
    return np.asarray(ranker.scores(features) + by_rule)


def boosts(pool: Candidates, model: Model) -> Floats:
    added = np.zeros(len(pool.lengths), np.float32)
    for at in range(len(added)) if model.boosts else ():
        added[at] = max((model.boosts[id_] for id_ in pool.chunk_ids(at) if id_ in model.boosts), default=0)
    return added


def weighted(features: Features, vector_weight: float) -> Floats:
    """Both scores are first stretched to run from 0 to 1 over the candidates."""
    if "cosine" not in features:
        return features["keyword_share"]
    cosine = features["cosine"] - features["cosine"].min()
    return np.asarray(vector_weight * cosine / (cosine.max() + 1e-6) + (1 - vector_weight) * features["keyword_share"])


def leads(features: Features, scores: Floats) -> dict[str, Floats]:
    """How far each candidate is ahead of the best others. A chance match seldom stands out, and a paraphrase does."""
    best = largest(scores, _RIVALS + 1)
    rivals = len(best) - 1
    own_share = _RIVALS - (_RIVALS - rivals) * _ABSENT_RIVAL
    found: dict[str, Floats] = {}
    for name in ("chunk_units", "closeness") if "cosine" in features else ("chunk_units",):
        values = features[name]
        others = np.full_like(values, values[best[:rivals]].sum())
        others[best] = values[best].sum() - values[best]
        found[f"{name}_lead"] = (own_share * values - others) / _RIVALS
    return found


def confidences(features: Features | Mapping[str, float], model: Model) -> Floats:
    """A passage that lacks the code asked for, or the 食堂 of 食堂的口令, is about something else."""
    if "relevance" in features:
        odds = model.checked_confidence.scores(features)
    else:
        fitted = model.confidence if "cosine" in features else model.keyword_confidence
        odds = fitted.scores(features) - _MISSING_OWNER_PENALTY * features["owner_missing"] * (1 - features["foreign"])
    odds = odds + _MISSING_CODE_PENALTY * (features["code"] - features["code_missing"])
    return np.asarray(1 / (1 + np.exp(-odds.clip(-30, 30))))


def _ranks(values: Floats) -> Floats:
    """From 1; equal values share the last of their ranks."""
    return (len(values) - np.sort(values).searchsorted(values)).astype(np.float32)
