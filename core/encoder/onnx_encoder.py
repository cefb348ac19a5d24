"""Text to unit vectors, with ONNX Runtime."""

import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from core.encoder.folder import MIDDLE_OUTPUT, SCORE_OUTPUT, Recipe
from core.encoder.onnx_model import Floats, OnnxModel, WrongKind, cores, encodable
from core.priority import urgent

_MOST_TOKENS = 512
_MOST_CHARS = 8000
_BULK_NICENESS = 10


def _give_way() -> None:
    """Let a question have the processor first. Only Linux keeps a priority for each thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(max(0, _BULK_NICENESS - os.getpriority(os.PRIO_PROCESS, threading.get_native_id())))


class Encoder(OnnxModel):
    """Runs each text on one thread. A question is never queued behind bulk work, which has threads of its own."""

    def __init__(self, name: str, folder: Path, recipe: Recipe) -> None:
        super().__init__(name, folder, recipe)
        if self._offered == [SCORE_OUTPUT]:
            raise WrongKind("it gives scores, not vectors")
        self.identity = recipe.identity
        self.window = recipe.window
        self._recipe = recipe
        self._marks = self._tokenizer.encode("", padding=None).ids
        self._outputs = ["sentence_embedding" if "sentence_embedding" in self._offered else self._offered[0]]
        self._outputs += [MIDDLE_OUTPUT] if MIDDLE_OUTPUT in self._offered else []
        self._prompt_sizes = {
            prompt: len(self._ids(prompt.strip())) for prompt in (recipe.query_prompt, recipe.passage_prompt)
        }
        self._bulk = ThreadPoolExecutor(cores(), "encoder", _give_way)
        self._recent = lru_cache(maxsize=256)(partial(self._encode, recipe.query_prompt))
        probe = self._encode(recipe.passage_prompt, "a")
        if not np.isfinite(probe).all():
            raise ValueError("its weights are damaged")
        self.depth, self.dimension = probe.shape

    def query(self, text: str) -> Floats:
        """The vector of a question, read-only. The last few are remembered."""
        return np.asarray(self.layered(text)[0])

    def queries(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._recipe.query_prompt, texts, 1)[:, 0]

    def passages(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._recipe.passage_prompt, texts, 1)[:, 0]

    @urgent()
    def layered(self, text: str) -> Floats:
        """`depth` vectors from one run: that of `query`, then the middle layer's if the graph gives it.

        The middle layer still knows which words and names were used, which the last has traded for the gist.
        """
        return self._recent(_shortened(text))

    def all_layered(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._recipe.query_prompt, texts, self.depth)

    def _encode_all(self, prompt: str, texts: Sequence[str], depth: int) -> Floats:
        vectors = np.empty((len(texts), depth, self.dimension), np.float32)
        for row, layers in enumerate(self._bulk.map(partial(self._encode, prompt), map(_shortened, texts))):
            vectors[row] = layers[:depth]
        return vectors

    def _ids(self, text: str) -> list[int]:
        text = encodable(text.lower() if self._recipe.lower_case else text)
        return list(self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids)

    def _encode(self, prompt: str, text: str) -> Floats:
        """A text longer than the window is the mean of its parts."""
        ids = self._ids(prompt + text)
        most = _MOST_TOKENS // self.window * (room := self.window - len(self._marks))
        if len(ids) > most:
            ids = ids[: most // 2] + ids[-(most // 2) :]
        size = -(-len(ids) // -(-len(ids) // room)) if ids else 1
        parts = [
            self._run(ids[at : at + size], 0 if at else self._prompt_sizes[prompt])
            for at in range(0, len(ids) or 1, size)
        ]
        layers: Floats = np.sum(parts, axis=0)
        for vector in layers:
            vector /= max(float(np.linalg.norm(vector)), 1e-12)
        layers.flags.writeable = False
        return layers

    def _run(self, words: list[int], prompt_size: int) -> Floats:
        last, *middle = self._infer(self._outputs, self._marks[:1] + words + self._marks[1:])
        if last.ndim == 2:
            last = last[0] if self._recipe.pooling == "cls" else last.mean(axis=0)
        own_words = slice(1 + prompt_size, 1 + len(words))
        return np.array([last, *(states[own_words].sum(axis=0) for states in middle)], np.float32)


def _shortened(text: str) -> str:
    """The start and the end of a long text, since a request often follows what was pasted."""
    return text if len(text) <= _MOST_CHARS else f"{text[: _MOST_CHARS // 2]} {text[-_MOST_CHARS // 2 :]}"
