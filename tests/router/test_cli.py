import json

import pytest
from click.testing import CliRunner

from bot.cli.route import route, router
from core.router.evaluation import Guess, choose_floor, score

SPLITS = {
    "train": {
        "rain": ["明天下雨吗", "今天下雨不", "会下雨吗"],
        "song": ["放首歌", "来首歌", "我想听歌"],
        "others": ["你好"],
    },
    "val": {"rain": ["后天下雨吗"], "song": ["换首歌"], "others": ["早上好", "量子力学"]},
    "test": {"rain": ["周末下雨吗"], "song": ["唱首歌"], "others": ["你好呀"]},
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(env={"LARKWISE_DATA_DIR": str(tmp_path / "data"), "LARKWISE_ENCODER": "none"})
    return runner.invoke


@pytest.fixture
def folder(tmp_path):
    for split, labels in SPLITS.items():
        lines = [json.dumps({"text": text, "label": label}) for label, texts in labels.items() for text in texts]
        (tmp_path / f"{split}.jsonl").write_text("\r\n".join(lines), "utf-8-sig")
    return tmp_path


def test_route_prints_one_json_line_for_each_line_read(run):
    result = run(route, ["--json"], input="告诉小林会议改到三点\r\n\n讲个笑话\n".encode("utf-8-sig"))
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["text"], row["skill"]) for row in rows] == [
        ("告诉小林会议改到三点", "lark-im"),
        ("", "others"),
        ("讲个笑话", "others"),
    ]
    assert all(0.5 < row["probability"] <= 1 for row in rows)
    assert run(route, ["年假有几天"]).stdout.startswith("knowledge-search\t")


def test_eval_scores_the_test_split_and_writes_predictions(run, folder):
    result = run(router, [str(folder), "--predictions", "out.jsonl"])
    assert "| larkwise | 1.000 | 1.000 | 1.000 | 1.000 | 1.000 |" in result.stdout
    assert "| keywords alone |" in result.stdout
    rows = [json.loads(line) for line in (folder / "out.jsonl").read_text("utf-8").splitlines()]
    assert [row["skill"] for row in rows] == list(SPLITS["test"])


def test_eval_names_a_bad_line(run, folder):
    (folder / "val.jsonl").write_text('{"text": "a", "label": "b"}\n{"text": 1, "label": "b"}')
    assert "val.jsonl, line 2" in str(run(router, [str(folder)]).exception)


def test_scores_are_macro_averages_with_rejection_apart():
    result = score("x", [Guess(skill, 1) for skill in ("a", "a", "others", "a")], ["a", "a", "others", "others"])
    assert (result.in_scope, result.rejected, result.recall) == (1, 0.5, 0.75)
    assert result.f1 == pytest.approx((0.8 + 2 / 3) / 2)


def test_the_floor_falls_between_wrong_and_right_guesses():
    guesses = [Guess("a", 0.9), Guess("a", 0.8), Guess("a", 0.3), Guess("a", 0.2)]
    assert 0.35 < choose_floor(guesses, ["a", "a", "others", "others"]) < 0.75
