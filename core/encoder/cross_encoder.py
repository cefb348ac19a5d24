"""Reads a question and a passage together."""

import math
from pathlib import Path

from core.encoder.folder import SCORE_OUTPUT, Recipe
from core.encoder.onnx_model import OnnxModel, WrongKind, cores, encodable
from core.priority import urgent

_MOST_THREADS = 4
_MOST_TOKENS = 160
"""A question and an answer with its headings. Time grows with it."""


class CrossEncoder(OnnxModel):
    def __init__(self, name: str, folder: Path, recipe: Recipe, beside: OnnxModel | None = None) -> None:
        from tokenizers import Truncation

        super().__init__(name, folder, recipe, beside, min(cores(), _MOST_THREADS))
        self._truncation = Truncation(min(_MOST_TOKENS, recipe.window))
        if SCORE_OUTPUT not in self._offered:
            raise WrongKind("it is not a cross-encoder")
        if not math.isfinite(self.relevance("a", "a")):
            raise ValueError("its weights are damaged")

    @urgent()
    def relevance(self, question: str, passage: str) -> float:
        """The log odds that the passage answers."""
        pair = self._tokenizer.encode(
            (encodable(question), encodable(passage)), padding=None, truncation=self._truncation
        )
        return float(self._infer([SCORE_OUTPUT], list(pair.ids), list(pair.type_ids))[0].item())
