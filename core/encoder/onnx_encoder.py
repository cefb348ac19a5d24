"""Text to unit vectors, with ONNX Runtime."""

import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from core.encoder.folder import Recipe
from core.priority import urgent

Floats = NDArray[np.float32]

_SMALLEST_VOCABULARY = 1000
_MOST_TOKENS = 512
_MOST_CHARS = 8000
_BULK_NICENESS = 10


def _give_way() -> None:
    """Let a question have the processor first. Only Linux keeps a priority for each thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(max(0, _BULK_NICENESS - os.getpriority(os.PRIO_PROCESS, threading.get_native_id())))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Encoder:
    """Runs each text alone, on one thread. So nothing is padded, a vector never depends on its batch (INT8 scales
    are chosen per run), and a question is never queued behind bulk work, which has threads of its own."""

    def __init__(self, name: str, folder: Path, recipe: Recipe) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        self.folder = folder
        self.identity = recipe.identity
        self.window = recipe.window
        self._recipe = recipe
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        if (size := self._tokenizer.get_vocab_size()) < _SMALLEST_VOCABULARY:
            raise ValueError(f"its vocabulary has only {size} entries")
        self._marks = self._tokenizer.encode("", padding=None).ids
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        options.log_severity_level = 4
        options.add_session_config_entry("optimization.disable_specified_optimizers", "SkipLayerNormFusion")
        self._session = onnxruntime.InferenceSession(folder / recipe.graph, options, providers=["CPUExecutionProvider"])
        self._inputs = {given.name for given in self._session.get_inputs()}
        outputs = [given.name for given in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._bulk = ThreadPoolExecutor(_cores(), "encoder", _give_way)
        self._recent = lru_cache(maxsize=256)(self._encode)
        probe = self._encode("a")
        if not np.isfinite(probe).all():
            raise ValueError("its weights are damaged")
        self.dimension = len(probe)

    @urgent()
    def query(self, text: str) -> Floats:
        """The vector of a question, read-only. The last few are remembered."""
        return self._recent(self._recipe.query_prompt + _shortened(text))

    def queries(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._recipe.query_prompt, texts)

    def passages(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._recipe.passage_prompt, texts)

    def _encode_all(self, prompt: str, texts: Sequence[str]) -> Floats:
        vectors = np.empty((len(texts), self.dimension), np.float32)
        for row, vector in enumerate(self._bulk.map(self._encode, (prompt + _shortened(text) for text in texts))):
            vectors[row] = vector
        return vectors

    def _encode(self, text: str) -> Floats:
        """A text longer than the window is the mean of its parts."""
        text = (text.lower() if self._recipe.lower_case else text).encode(errors="replace").decode()
        ids = self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
        most = _MOST_TOKENS // self.window * (room := self.window - len(self._marks))
        if len(ids) > most:
            ids = ids[: most // 2] + ids[-(most // 2) :]
        size = -(-len(ids) // -(-len(ids) // room)) if ids else 1
        vector: Floats = np.sum([self._run(ids[at : at + size]) for at in range(0, len(ids) or 1, size)], axis=0)
        vector /= max(float(np.linalg.norm(vector)), 1e-12)
        vector.flags.writeable = False
        return vector

    def _run(self, words: list[int]) -> Floats:
        ids = np.array([self._marks[:1] + words + self._marks[1:]], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: Floats = self._session.run([self._output], {name: given[name] for name in self._inputs})[0][0]
        if states.ndim == 2:
            states = states[0] if self._recipe.pooling == "cls" else states.mean(axis=0)
        return states.astype(np.float32)


def _shortened(text: str) -> str:
    """The start and the end of a long text, since a request often follows what was pasted."""
    return text if len(text) <= _MOST_CHARS else f"{text[: _MOST_CHARS // 2]} {text[-_MOST_CHARS // 2 :]}"
