"""A tokenizer and a graph, run by ONNX Runtime."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from core.encoder.folder import Recipe

Floats = NDArray[np.float32]

_SMALLEST_VOCABULARY = 1000


class WrongKind(ValueError):
    """A sound model, but for another job."""


class OnnxModel:
    """Runs each text alone. So nothing is padded, and no result depends on a batch: INT8 scales are chosen per run."""

    def __init__(
        self, name: str, folder: Path, recipe: Recipe, beside: OnnxModel | None = None, threads: int = 1
    ) -> None:
        """If the model `beside` has the same vocabulary, they share its tokenizer: a multilingual one takes 300 MB."""
        import onnxruntime
        from tokenizers import CompiledTokenizer, Tokenizer

        self.name = name
        self.folder = folder
        self._tokenizer: CompiledTokenizer
        if beside and _vocabulary(beside.folder) == _vocabulary(folder):
            self._tokenizer = beside._tokenizer
        else:
            self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        if (size := self._tokenizer.get_vocab_size()) < _SMALLEST_VOCABULARY:
            raise ValueError(f"its vocabulary has only {size} entries")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False
        options.log_severity_level = 4
        options.add_session_config_entry("optimization.disable_specified_optimizers", "SkipLayerNormFusion")
        self._session = onnxruntime.InferenceSession(folder / recipe.graph, options, providers=["CPUExecutionProvider"])
        self._inputs = {given.name for given in self._session.get_inputs()}
        self._offered = [given.name for given in self._session.get_outputs()]

    def _infer(self, outputs: list[str], ids: Sequence[int], types: Sequence[int] = ()) -> list[Floats]:
        row = np.array([ids], np.int64)
        kinds = np.array([types], np.int64) if types else np.zeros_like(row)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": kinds}
        return [output[0] for output in self._session.run(outputs, {name: given[name] for name in self._inputs})]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def encodable(text: str) -> str:
    """Without lone surrogates, which the tokenizer refuses."""
    return text.encode(errors="replace").decode()


def _vocabulary(folder: Path) -> tuple[Any, Any]:
    """The tokens, and the marks around a text. Exports of one tokenizer word its rules for white space differently."""
    rules = orjson.loads((folder / "tokenizer.json").read_bytes())
    return rules["model"], rules.get("post_processor")
