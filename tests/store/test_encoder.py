import json
import os
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
from ml_dtypes import bfloat16
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from core.encoder import CHINESE, MULTILINGUAL, Encoders, cached_choice, graph
from core.encoder.models import _download, open_model
from core.errors import LarkwiseError
from tests.databases import sqlite_only
from tests.encoders import tiny_bert, tiny_model
from tests.hub import Hub

TEXTS = [
    "Annual leave is five days.",
    "How can I get my travel costs back?",
    "Set `max_retry` to 3, then restart. " * 9,
]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"))


def test_the_graph_agrees_with_an_independent_export(tmp_path):
    try:
        weights, export = (
            _download(f"{owner}/all-MiniLM-L6-v2", "encoder") for owner in ("sentence-transformers", "Xenova")
        )
    except LarkwiseError:
        pytest.skip("needs the model hub")
    expected = open_model(str(export), tmp_path).passages(TEXTS)
    graph.build(weights / "model.safetensors", json.loads((weights / "config.json").read_text()), tmp_path / "f32.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "f32.onnx")
    tokenizer = Tokenizer.from_file(weights / "tokenizer.json").compile()
    for text, vector in zip(TEXTS, expected, strict=True):
        ours = session.run(None, {"input_ids": [tokenizer.encode(text, padding=None, truncation=None).ids]})[0][0].mean(
            0
        )
        assert ours @ vector / np.linalg.norm(ours) > 0.9999
    assert (open_model(str(weights), tmp_path).passages(TEXTS) * expected).sum(1).min() > 0.995


def test_xlm_roberta_in_bfloat16_is_bert_with_its_places_after_the_padding_token(bert, tmp_path):
    roberta = shutil.copytree(bert, tmp_path / "roberta")
    weights, places = load_file(bert / "model.safetensors"), "embeddings.position_embeddings.weight"
    weights[places] = np.pad(weights[places], ((2, 0), (0, 0)))
    save_file({name: each.astype(bfloat16) for name, each in weights.items()}, roberta / "model.safetensors")
    config = json.loads((bert / "config.json").read_text()) | {"model_type": "xlm-roberta", "pad_token_id": 1}
    config["max_position_embeddings"] = len(weights[places])
    (roberta / "config.json").write_text(json.dumps(config))
    ours, expected = (open_model(str(each), tmp_path / "cache").passages(TEXTS) for each in (roberta, bert))
    assert (ours * expected).sum(1).min() > 0.999
    assert open_model(str(roberta), tmp_path / "cache").window == len(weights[places]) - 2


@sqlite_only
def test_an_exit_waits_for_a_model_that_is_being_opened(bert, tmp_path):
    script = """
import asyncio, sys, threading, time, pathlib, onnxruntime
from core.encoder import loading, models
started, session = threading.Event(), onnxruntime.InferenceSession
def slow_session(*arguments, **options):
    started.set()
    time.sleep(0.5)
    print("opened", flush=True)
    return session(*arguments, **options)
onnxruntime.InferenceSession = slow_session
async def main():
    task = asyncio.create_task(loading.when_loaded(lambda: models.open_model(sys.argv[1], pathlib.Path(sys.argv[2]))))
    await asyncio.to_thread(started.wait)
asyncio.run(main())
"""
    for _ in ("converting", "opening"):
        ended = subprocess.run([sys.executable, "-c", script, bert, tmp_path], capture_output=True, text=True)
        assert (ended.returncode, ended.stdout.split()[:1]) == (0, ["opened"]), ended.stderr


def test_a_vector_is_the_same_in_any_batch(bert, tmp_path):
    encoder = open_model(str(bert), tmp_path)
    together = encoder.passages(TEXTS)
    assert np.array_equal(together, np.concatenate([encoder.passages([text]) for text in TEXTS]))
    assert np.array_equal(together[1], encoder.query(TEXTS[1]))
    assert encoder.passages([]).shape == (0, 32)


def test_any_text_gives_a_unit_vector_and_the_end_of_a_long_one_counts(bert, tmp_path):
    vectors = open_model(str(bert), tmp_path).queries(["", "\ud83d\0", "字" * 10**6 + "甲", "字" * 10**6 + "乙"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert not np.array_equal(vectors[2], vectors[3])


def test_pooling_and_the_query_instruction_follow_the_model(bert, tmp_path):
    first = open_model(str(tiny_bert(tmp_path / "bge-small-zh-v1.5", pooling="cls")), tmp_path / "cache")
    assert first.query("年假") @ first.passages(["为这个句子生成表示以用于检索相关文章：年假"])[0] == pytest.approx(1)
    assert first.passages(["年假"])[0] @ open_model(str(bert), tmp_path / "cache").passages(["年假"])[0] < 0.99


def test_the_middle_layer_comes_from_the_same_run_and_leaves_out_the_instruction(bert, tmp_path):
    plain = open_model(str(bert), tmp_path / "cache")
    instructed = open_model(str(tiny_bert(tmp_path / "bge-small-zh-v1.5")), tmp_path / "cache")
    assert np.array_equal(plain.layered("年假")[0], plain.query("年假"))
    assert np.array_equal(plain.all_layered(["年假"])[0], plain.layered("年假"))
    # The middle of one layer is its input: a word plus its place.
    with safe_open(bert / "model.safetensors", "numpy") as weights:
        words, places, kinds = (
            weights.get_tensor(f"embeddings.{name}_embeddings.weight") for name in ("word", "position", "token_type")
        )
    word = words[Tokenizer.from_file(bert / "tokenizer.json").compile().token_to_id("假")]
    for encoder, place in ((plain, 1), (instructed, 1 + len("为这个句子生成表示以用于检索相关文章："))):
        assert np.corrcoef(encoder.layered("假")[1], word + places[place] + kinds[0])[0, 1] > 0.999
    assert open_model(str(tiny_model(tmp_path / "own")), tmp_path).layered("年假").shape == (1, 64)


def test_asking_after_the_encoder_loads_nothing(start, hub):
    encoders = start(encoder="").get(Encoders)
    assert "models pull" in encoders.status()
    assert (encoders.current, hub.requests) == (None, [])
    off = start(encoder="none").get(Encoders)
    assert (off.load(), off.status().split()[0]) == (None, "none")


@pytest.mark.parametrize("refusal", [403, 404])
def test_a_refusal_brings_the_second_choice_and_the_store_keeps_it(start, hub, bert, refusal):
    hub.models = {CHINESE: refusal, MULTILINGUAL: bert}
    assert start(encoder="").get(Encoders).load().name == MULTILINGUAL
    hub.models[CHINESE], hub.requests = bert, []
    later = start(encoder="").get(Encoders)
    assert f"refused {CHINESE}" in later.status()
    assert (later.load().name, hub.requests) == (MULTILINGUAL, [])


def test_a_misspelt_name_is_not_blamed_on_the_network(hub, settings):
    hub.models = {"BAAI/bge-smal": 401}
    with pytest.raises(LarkwiseError, match="Check its name"):
        open_model("BAAI/bge-smal", settings.models_dir)


def test_all_files_come_from_one_commit(hub, bert, settings):
    hub.models = {CHINESE: bert}
    open_model(CHINESE, settings.models_dir)
    assert len([path for path in hub.requests if "/resolve/" not in path and "/tree/" not in path]) == 1


def test_a_hub_that_is_down_brings_no_second_choice(start, hub, bert):
    hub.models = {CHINESE: 503, MULTILINGUAL: bert}
    encoders = start(encoder="").get(Encoders)
    assert encoders.load() is None
    assert "HTTP 503" in encoders.status()
    hub.models[CHINESE] = bert
    assert encoders.load().name == CHINESE
    assert encoders.status() == f"{CHINESE}, 32 dimensions"


def test_a_converted_model_is_made_again_if_damaged_and_works_when_copied(hub, bert, settings, tmp_path):
    hub.models = {CHINESE: bert}
    unset = settings.model_copy(update={"encoder": ""})
    assert cached_choice(unset) == ""
    first = open_model(CHINESE, settings.models_dir)
    assert cached_choice(unset) == CHINESE
    copy = open_model(str(shutil.copytree(first.folder, tmp_path / "carried")), tmp_path / "empty")
    (first.folder / "weights.bin").unlink()
    again = open_model(CHINESE, settings.models_dir)
    assert copy.identity == again.identity == first.identity
    assert np.array_equal(copy.query("年假"), again.query("年假"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: tiny_model(folder, vocabulary=500), "only 500 entries"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda folder: (folder / "model.onnx").write_text("version https://git-lfs"), "Cannot use the encoder"),
        (lambda folder: (folder / "model.onnx").unlink(), "nor an ONNX file"),
        (shutil.rmtree, "neither a folder nor a hub name"),
    ],
)
def test_a_broken_folder_gives_no_encoder_and_says_why(start, tmp_path, spoil, cause):
    spoil(tiny_model(tmp_path / "model", 8))
    encoders = start(encoder=str(tmp_path / "model")).get(Encoders)
    assert encoders.load() is None
    assert cause in encoders.status()


def test_a_time_out_of_years_does_not_stop_a_download(hub, bert, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    hub.models = {CHINESE: bert}
    assert open_model(CHINESE, tmp_path).passages(TEXTS).shape[0] == len(TEXTS)


@sqlite_only
def test_pull_works_through_a_mirror_and_a_proxy_and_then_offline(bert, tmp_path):
    inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}

    def pull(**variables):
        folders = {name: str(tmp_path / name) for name in ("LARKWISE_DATA_DIR", "LARKWISE_MODELS_DIR", "HF_HUB_CACHE")}
        command = [sys.executable, "-m", "bot", "models", "pull"]
        return subprocess.run(
            command, env=inherited | folders | variables, cwd=tmp_path, capture_output=True, text=True
        )

    with Hub() as mirror, Hub() as proxy:
        offline = {"HF_ENDPOINT": mirror.url, "HF_HUB_OFFLINE": "1"}
        failed = pull(**offline)
        assert (failed.returncode, "HF_ENDPOINT" in failed.stderr, "Traceback" in failed.stderr) == (1, True, False)
        proxy.models = {CHINESE: bert}
        assert CHINESE in pull(HF_ENDPOINT=mirror.url, HTTP_PROXY=proxy.url, HF_HUB_OFFLINE="0").stdout
        assert proxy.requests[0].startswith(mirror.url)
        assert "Ready in" in pull(**offline).stdout
        assert mirror.requests == []
