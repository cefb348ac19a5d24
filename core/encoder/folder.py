"""Turns a model folder, as its publisher lays it out, into files that are ready to run."""

import hashlib
import json
import re
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from core.encoder import adapter

RECIPE_FILE = "encoder.json"
FORMAT = 1
"""Raise it when the same weights would give other vectors."""
MIDDLE_OUTPUT = "middle_hidden_state"
SCORE_OUTPUT = "logits"

_ONNX_FILES = ("model.onnx", "onnx/model.onnx", "*.onnx", "onnx/*.onnx")
# Instructions that a model's card asks for but its files do not state: (name, for queries, for passages).
_PROMPTS = (
    (r"bge-\w+-zh", "为这个句子生成表示以用于检索相关文章：", ""),
    (r"bge-\w+-en", "Represent this sentence for searching relevant passages: ", ""),
    (r"\be5-(small|base|large)", "query: ", "passage: "),
)
# Shows the quantiser which channels run large.
_SAMPLES = (
    "年假有几天？",
    "How do I reset my password?",
    "员工出差前须在系统中提交申请，经部门负责人批准后方可订票。住宿标准为每晚 450 元，超出部分自理；"
    "发票请于 30 天内交给财务部。",
    "The server keeps each request in a queue (see `config.max_retry`), and tries again after 2, 4 and 8 seconds. "
    "If that fails too, it reports an error: nothing is lost.",
)


@dataclass(frozen=True)
class Recipe:
    """How text becomes a vector."""

    identity: str
    """A digest of all that decides the vectors. Where the files lie does not."""
    graph: str
    pooling: str
    window: int
    lower_case: bool
    query_prompt: str
    passage_prompt: str


def read_recipe(folder: Path) -> Recipe:
    """Of a folder that `convert` wrote."""
    return Recipe(**json.loads((folder / RECIPE_FILE).read_text("utf-8")))


def is_convertible(folder: Path) -> bool:
    config = _json(folder / "config.json")
    is_plain = (config.get("hidden_act"), config.get("position_embedding_type", "absolute")) == ("gelu", "absolute")
    return (folder / "model.safetensors").is_file() and config.get("model_type") in ("bert", "xlm-roberta") and is_plain


def is_scorer(config: dict[str, Any]) -> bool:
    """Whether it is of the one kind of cross-encoder that can be converted."""
    return config.get("architectures") == ["XLMRobertaForSequenceClassification"]


def has_scorer(folder: Path) -> bool:
    return is_scorer(_json(folder / "config.json"))


def first_place(config: dict[str, Any]) -> int:
    """XLM-RoBERTa numbers places from after its padding token."""
    return int(config.get("pad_token_id", 1)) + 1 if config.get("model_type") == "xlm-roberta" else 0


def onnx_recipe(folder: Path, name: str) -> Recipe:
    """Of a folder whose own ONNX file is run as it is."""
    graph = next((path for pattern in _ONNX_FILES for path in sorted(folder.glob(pattern))), None)
    if graph is None:
        raise ValueError("it holds neither a plain BERT or XLM-RoBERTa model.safetensors nor an ONNX file")
    return _recipe(folder, name, sorted(graph.parent.glob(f"{graph.name}*")), graph.relative_to(folder).as_posix())


def convert(source: Path, name: str, target: Path) -> None:
    """Write the INT8 graph, the tokenizer and the recipe. `target` appears whole or not at all."""
    from core.encoder import graph

    weights = source / "model.safetensors"
    recipe = _recipe(source, name, [weights], "model.onnx")
    samples = _sample_ids(source, recipe.window)
    partial = target.with_name(f"{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    changes = adapter.FILE if has_scorer(source) and adapter.fits(weights) else None
    graph.build(weights, _json(source / "config.json"), partial / recipe.graph, samples, changes)
    if changes:
        adapter.mark(partial)
    shutil.copyfile(source / "tokenizer.json", partial / "tokenizer.json")
    (partial / RECIPE_FILE).write_text(json.dumps(asdict(recipe), ensure_ascii=False, indent=2), "utf-8")
    shutil.rmtree(target, ignore_errors=True)
    partial.rename(target)


def _sample_ids(folder: Path, window: int) -> list[list[int]]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    return [list(tokenizer.encode(text, padding=None, truncation=None).ids)[:window] for text in _SAMPLES]


def _json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8-sig")) if path.is_file() else {}


def _recipe(folder: Path, name: str, weights: list[Path], graph: str) -> Recipe:
    if not (folder / "tokenizer.json").is_file():
        raise ValueError("it has no tokenizer.json")
    if any(module["type"].endswith(".Dense") for module in _json(folder / "modules.json")):
        raise ValueError("models with a Dense module after pooling are not supported")
    sentence = _json(folder / "sentence_bert_config.json")
    config = _json(folder / "config.json")
    positions = min(config.get("max_position_embeddings", 512) - first_place(config), 512)
    window = min(sentence.get("max_seq_length") or positions, positions)
    choices = (_pooling(folder), window, bool(sentence.get("do_lower_case")), *_prompts(folder, name))
    digest = hashlib.sha256(repr((FORMAT, *choices)).encode())
    for path in (*weights, folder / "tokenizer.json"):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return Recipe(digest.hexdigest()[:12], graph, *choices)


def _pooling(folder: Path) -> str:
    config = _json(folder / "1_Pooling" / "config.json")
    flags = [key.split("_")[2] for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or "+".join(flags) or "mean"
    if mode not in ("cls", "mean"):
        raise ValueError(f"it pools by {mode}; only CLS and mean pooling are supported")
    return str(mode)


def _prompts(folder: Path, name: str) -> tuple[str, str]:
    stated = _json(folder / "config_sentence_transformers.json").get("prompts") or {}
    if stated.get("query"):
        return stated["query"], stated.get("document") or stated.get("passage") or ""
    known = ((query, passage) for pattern, query, passage in _PROMPTS if re.search(pattern, name, re.IGNORECASE))
    return next(known, ("", ""))
