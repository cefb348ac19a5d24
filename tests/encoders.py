"""Tiny real models for tests, made without a download: `settings.encoder = str(tiny_model(tmp_path / "model"))`."""

import json
import string

import numpy as np
from safetensors.numpy import save_file

_TOKENS = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]"),
    *string.ascii_lowercase + string.digits + string.punctuation + "，。？！：；、",
    *(f"##{letter}" for letter in string.ascii_lowercase + string.digits),
    *map(chr, range(0x4E00, 0x9FA6)),
]


def tiny_model(folder, dimension=64, seed=0, vocabulary=None):
    """An ONNX model that gives each character a random vector, so texts are close when they share characters."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    vocabulary = vocabulary or len(_TOKENS)
    _write_tokenizer(folder, vocabulary)
    table = np.random.default_rng(seed).standard_normal((vocabulary, dimension), np.float32)
    table[:4] *= 0.01
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["texts", "tokens", dimension])],
        [numpy_helper.from_array(table, "table")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), folder / "model.onnx"
    )
    return folder


def tiny_bert(folder, dimension=32, seed=0, pooling="mean"):
    """A one-layer BERT with random weights, laid out as on the hub."""
    _write_tokenizer(folder, len(_TOKENS))
    random = np.random.default_rng(seed)
    rows = {"word": len(_TOKENS), "position": 128, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (count, dimension) for name, count in rows.items()}
    for name in ("query", "key", "value"):
        shapes[f"encoder.layer.0.attention.self.{name}.weight"] = (dimension, dimension)
    for name in ("attention.output", "intermediate", "output"):
        shapes[f"encoder.layer.0.{name}.dense.weight"] = (dimension, dimension)
    tensors = {name: random.standard_normal(shape, np.float32) / 5 for name, shape in shapes.items()}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        tensors[f"{name}.LayerNorm.weight"] = np.ones(dimension, np.float32)
    tensors |= {name.replace("weight", "bias"): np.zeros(dimension, np.float32) for name in tensors}
    save_file(tensors, folder / "model.safetensors")
    config = {"hidden_size": dimension, "num_hidden_layers": 1, "num_attention_heads": 2}
    config |= {"model_type": "bert", "hidden_act": "gelu", "max_position_embeddings": 128}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "1_Pooling").mkdir(exist_ok=True)
    modes = {"pooling_mode_cls_token": pooling == "cls", "pooling_mode_mean_tokens": pooling == "mean"}
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(modes))
    return folder


def _write_tokenizer(folder, size):
    folder.mkdir(parents=True, exist_ok=True)
    normalizer = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", **normalizer},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: number for number, token in enumerate(_TOKENS[:size])},
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
