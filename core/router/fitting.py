"""Fits a head. Importing this module imports scikit-learn, so nothing does until a fit is due."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from core.router.features import gram_ids
from core.router.head import Floats, Head, centred, kernel, text_key
from core.router.intents import Intent

MARGIN_COST = 2.0
RIDGE = 0.2
SHARD = 5000
"""The kernel model is solved for this many examples at a time and averaged, so its cost grows in step with them."""
OVERLAP = 0.1

Labels = NDArray[np.intp]


def fit_head(intents: Sequence[Intent], vectors: Floats | None) -> Head:
    """`vectors` has the layers of each example of each intent, in order."""
    intents = [intent for intent in intents if intent.examples]
    texts = [text for intent in intents for text in intent.examples]
    labels = np.repeat(np.arange(len(intents)), [len(intent.examples) for intent in intents])
    grams, idf, matrix = _gram_matrix(texts)
    stored = np.zeros((0, 0), np.float16) if vectors is None else vectors.astype(np.float16)
    anchors = None if vectors is None else centred(wide := stored.astype(np.float32), wide.mean(axis=0))
    kept = ~_ceded(intents, labels, matrix, anchors)
    weights, bias = _fit_margins(matrix[kept], labels[kept], len(intents))
    vector_weights = np.zeros((len(stored), len(intents)), np.float32)
    if anchors is not None:
        vector_weights[kept] = _fit_kernel(anchors[kept], labels[kept], len(intents))
    names = np.array([intent.name for intent in intents])
    keys = np.array([text_key(text) for text in texts[: len(stored)]], np.uint64)
    return Head(names, grams, idf, weights.astype(np.float16), bias, keys, stored, vector_weights)


def _gram_matrix(texts: Sequence[str]) -> tuple[NDArray[np.uint32], Floats, Any]:
    rows = [gram_ids(text) for text in texts]
    grams, columns = np.unique(np.concatenate(rows), return_inverse=True)
    counts = sparse.csr_matrix((np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])))
    tfidf = TfidfTransformer().fit(counts)
    return grams, tfidf.idf_.astype(np.float32), tfidf.transform(counts)


def _ceded(intents: Sequence[Intent], labels: Labels, matrix: Any, anchors: Floats | None) -> NDArray[np.bool_]:
    """The examples of catch-all intents that now belong to a small one, and would otherwise outvote it.

    `others` has dozens of questions about the weather; a new weather skill has ten. An example is given up if it is as
    near to the new skill's examples as those are to each other.
    """
    ceded = np.zeros(len(labels), bool)
    broad = np.array([intent.catch_all for intent in intents])[labels]
    for label, intent in enumerate(intents):
        if not intent.added or len(intent.examples) < 3:
            continue
        own = np.flatnonzero(labels == label)
        likeness = (matrix @ matrix[own].T).toarray() + (0 if anchors is None else anchors @ anchors[own].T)
        likeness[own, np.arange(len(own))] = -1
        nearness = np.sort(likeness, axis=1)[:, -2:].mean(axis=1)
        rivals = np.flatnonzero(broad & (nearness >= np.quantile(nearness[own], OVERLAP)))
        ceded[rivals[np.argsort(-nearness[rivals])][: 2 * len(own)]] = True
    return ceded


def _fit_margins(matrix: Any, labels: Labels, classes: int) -> tuple[Floats, Floats]:
    model = LinearSVC(C=MARGIN_COST, class_weight="balanced", dual=True, tol=1e-2, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(matrix, labels)
    # With two classes, scikit-learn keeps only the second one's margin.
    signs = np.array([-1, 1]) if len(model.classes_) == 2 else 1
    weights, bias = np.zeros((matrix.shape[1], classes), np.float32), np.full(classes, -1, np.float32)
    weights[:, model.classes_], bias[model.classes_] = model.coef_.T * signs, model.intercept_ * signs
    return weights, bias


def _fit_kernel(anchors: Floats, labels: Labels, classes: int) -> Floats:
    """Kernel ridge regression on one-hot labels, in which a small class is held to its examples more tightly."""
    sizes = np.bincount(labels)
    slack = RIDGE * sizes[labels] / sizes.mean()
    shards = -(-len(labels) // SHARD)
    weights = np.zeros((len(labels), classes), np.float32)
    for rows in (np.arange(first, len(labels), shards) for first in range(shards)):
        gram = kernel(anchors[rows] @ anchors[rows].T)
        gram[np.diag_indices(len(rows))] += slack[rows] / shards + 1e-3
        factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
        weights[rows] = linalg.cho_solve(factor, np.eye(classes, dtype=np.float32)[labels[rows]]) / shards
    return weights
