"""Builds an ONNX graph from the own weights of a BERT or XLM-RoBERTa model."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open
from safetensors.numpy import load_file

from core.encoder.folder import MIDDLE_OUTPUT, SCORE_OUTPUT, first_place, is_scorer

Array = NDArray[Any]

_FUSED = "com.microsoft"
# On processors without VNNI, two products of a byte and a weight are summed in 16 bits: larger weights overflow.
_LARGEST_WEIGHT = 64
_ROWS_AT_A_TIME = 8192
_SMOOTHING = 0.5


def build(
    weights: Path,
    config: dict[str, Any],
    target: Path,
    samples: Sequence[Sequence[int]] = (),
    adapter: Path | None = None,
) -> None:
    """Write a graph from `input_ids`, one unpadded text, to the states of the last layer and the middle one, or to
    a cross-encoder's score.

    Given the token ids of a few sample texts it is quantised to INT8; without, it stays in float32. `adapter` holds
    low-rank changes to the dense layers (LoRA), which are added to their weights.
    """
    changes = load_file(adapter) if adapter else {}
    with safe_open(weights, "numpy") as tensors:
        peaks = _peaks(tensors, changes, config, samples) if samples else {}
        model = _Bert(tensors, changes, config, peaks=peaks).model()
    # Weights in a file of their own are memory-mapped, so a large vocabulary costs only the rows that are used.
    onnx.save(model, target, save_as_external_data=True, location="weights.bin")


def _peaks(
    tensors: Any, changes: Mapping[str, Array], config: dict[str, Any], samples: Sequence[Sequence[int]]
) -> dict[str, Array]:
    """For each dense layer, the largest value that each of its input channels takes on the samples."""
    words = sorted({id_ for ids in samples for id_ in ids})
    bert = _Bert(tensors, changes, config, only_words=words)
    model = bert.model()
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in bert.dense_inputs.values())
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    rows = (np.searchsorted(words, [ids]).astype(np.int64) for ids in samples)
    runs = [session.run(list(bert.dense_inputs.values()), {"input_ids": ids}) for ids in rows]
    values = (np.concatenate(parts, axis=1)[0] for parts in zip(*runs, strict=True))
    return {layer: np.abs(value).max(axis=0) for layer, value in zip(bert.dense_inputs, values, strict=True)}


def _int8(matrix: Array, axis: int, largest: int) -> tuple[Array, Array]:
    scales = np.maximum(np.abs(matrix).max(axis, keepdims=True), 1e-12) / largest
    return np.rint(matrix / scales).astype(np.int8), scales.astype(np.float32)


class _Bert:
    def __init__(
        self,
        tensors: Any,
        changes: Mapping[str, Array],
        config: dict[str, Any],
        *,
        peaks: Mapping[str, Array] | None = None,
        only_words: Sequence[int] = (),
    ) -> None:
        """With `only_words` the vocabulary is just those, numbered in that order, which saves memory."""
        self._tensors = tensors
        self._changes = changes
        self._names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in tensors.keys()}  # noqa: SIM118
        self._config = config
        self._only_words = only_words
        self._peaks = peaks
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self.dense_inputs: dict[str, str] = {}

    def model(self) -> onnx.ModelProto:
        states = [self._embed()]
        for number in range(depth := self._config["num_hidden_layers"]):
            only_first = is_scorer(self._config) and number == depth - 1
            states.append(self._layer(states[-1], f"encoder.layer.{number}", only_first))
        shape: list[int | str]
        if is_scorer(self._config):
            outputs, shape = {SCORE_OUTPUT: self._score(states[-1])}, [1, 1]
        else:
            outputs = {"last_hidden_state": states[-1], MIDDLE_OUTPUT: states[(len(states) - 1) // 2]}
            shape = [1, "tokens", self._config["hidden_size"]]
        graph = helper.make_graph(
            [*self._nodes, *(helper.make_node("Identity", [state], [name]) for name, state in outputs.items())],
            "encoder",
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def _embed(self) -> str:
        places = self._weight("embeddings.position_embeddings.weight")[first_place(self._config) :]
        places = places + self._weight("embeddings.token_type_embeddings.weight")[0]
        used = self._node("Slice", places, np.array([0], np.int64), self._node("Shape", "input_ids", start=1))
        return self._add_and_norm(self._words(), used, "embeddings.LayerNorm")

    def _words(self) -> str:
        name = "embeddings.word_embeddings.weight"
        if not (self._peaks or self._only_words):
            return self._node("Gather", self._weight(name), "input_ids")
        table = self._tensors.get_slice(self._names[name])
        count = table.get_shape()[0]
        spans = [(word, word + 1) for word in self._only_words] or pairwise([*range(0, count, _ROWS_AT_A_TIME), count])
        blocks = (table[start:end] for start, end in spans)
        values, scales = map(np.concatenate, zip(*(_int8(b.astype(np.float32), 1, 127) for b in blocks), strict=True))
        rows = self._node("Cast", self._node("Gather", values, "input_ids"), to=TensorProto.FLOAT)
        return self._node("Mul", rows, self._node("Gather", scales, "input_ids"))

    def _layer(self, hidden: str, name: str, only_first: bool) -> str:
        """With `only_first` it gives just the first token's state, which is all that a score needs."""
        together = self._dense(hidden, *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        parts = [f"{together}.{part}" for part in "qkv"]
        self._nodes.append(helper.make_node("Split", [together], parts, axis=-1, num_outputs=3))
        context = self._node("MultiHeadAttention", *parts, domain=_FUSED, num_heads=self._config["num_attention_heads"])
        if only_first:
            context, hidden = (
                self._node("Gather", each, np.array([0], np.int64), axis=1) for each in (context, hidden)
            )
        hidden = self._output(context, hidden, f"{name}.attention.output")
        widened = self._node("Gelu", self._dense(hidden, f"{name}.intermediate.dense"))
        return self._output(widened, hidden, f"{name}.output")

    def _score(self, hidden: str) -> str:
        """From the first token's state, in float32."""

        def dense(value: str, name: str) -> str:
            return self._node("Gemm", value, self._weight(f"{name}.weight"), self._weight(f"{name}.bias"), transB=1)

        first = self._node("Squeeze", hidden, np.array([1]))
        return dense(self._node("Tanh", dense(first, "classifier.dense")), "classifier.out_proj")

    def _output(self, value: str, residual: str, name: str) -> str:
        return self._add_and_norm(self._dense(value, f"{name}.dense"), residual, f"{name}.LayerNorm")

    def _add_and_norm(self, value: str, other: str, name: str) -> str:
        # Two operators, because the fused SkipLayerNormalization is not vectorised and takes five times as long.
        norm = (self._weight(f"{name}.weight"), self._weight(f"{name}.bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return self._node("LayerNormalization", self._node("Add", value, other), *norm, epsilon=epsilon)

    def _dense(self, value: str, *names: str) -> str:
        matrix = np.concatenate([self._adapted(name) for name in names]).T
        bias = np.concatenate([self._weight(f"{name}.bias") for name in names])
        self.dense_inputs[names[0]] = value
        if not self._peaks:
            return self._node("Add", self._node("MatMul", value, matrix), bias)
        # A few channels are far larger than the rest and would use up the input's 8 bits. Scaling them down, and
        # their weights up, leaves the product as it is (SmoothQuant).
        peaks = self._peaks[names[0]]
        excess = np.maximum(peaks / max(np.median(peaks), 1e-6), 1) ** _SMOOTHING
        values, scales = _int8(matrix * excess[:, None], 0, _LARGEST_WEIGHT)
        smoothed = self._node("Mul", value, (1 / excess).astype(np.float32))
        return self._node("DynamicQuantizeMatMul", smoothed, values, scales[0], "", bias, domain=_FUSED)

    def _adapted(self, layer: str) -> Array:
        weight = self._weight(f"{layer}.weight")
        if (down := self._changes.get(f"{layer}.lora_A.weight")) is None:
            return weight
        return np.asarray(weight + np.matmul(self._changes[f"{layer}.lora_B.weight"], down, dtype=np.float32))

    def _weight(self, name: str) -> Array:
        return np.asarray(self._tensors.get_tensor(self._names[name]), np.float32)

    def _node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"weight{len(self._constants)}"))
        return self._constants[-1].name
