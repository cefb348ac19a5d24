import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from bot.cli import main
from core.search.evaluation import measures
from tests.encoders import tiny_model


@pytest.fixture
def larkwise(settings, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LARKWISE_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("LARKWISE_DATABASE_URL", settings.database_url.get_secret_value())
    monkeypatch.setenv("LARKWISE_ENCODER", "none")
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def collection(tmp_path):
    (folder := tmp_path / "set").joinpath("qrels").mkdir(parents=True)
    corpus = [
        {"_id": 1, "title": "年假", "text": "每年十天。"},
        {"_id": "b", "text": "报销须附发票。"},
        {"_id": "c", "text": ""},
    ]
    queries = [{"_id": "q1", "text": "年假几天"}, {"_id": "q2", "text": "发票"}, {"_id": "q3", "text": "???"}]
    for name, rows in (("corpus", corpus), ("queries", queries)):
        (folder / f"{name}.jsonl").write_text("\r\n".join(map(json.dumps, rows)), "utf-8-sig")
    (folder / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\nq1\t1\t1\nq2\tb\t2\nq2\t1\t0\nq3\tb\t1\n")
    return folder


def test_json_has_the_documented_shape(shelf, larkwise):
    shelf.put("年假规定", "年假每年十天。")
    found = json.loads(larkwise("search", "年假规定", "--json").stdout)
    assert found["confident"] is True
    assert found["hits"][0].items() >= {"title": "年假规定", "source": "年假规定", "text": "年假每年十天。"}.items()
    assert json.loads(larkwise("search", "???", "--json").stdout) == {"confident": False, "hits": []}


def test_as_shows_only_what_that_person_may_read_with_no_feishu_credentials(shelf, larkwise):
    for title, audience in (("公开", "everyone"), ("甲的", "user:ou_a"), ("管理", "admins")):
        shelf.put(title, "调薪方案。", audience)

    def titles(*options):
        return {hit["title"] for hit in json.loads(larkwise("search", "调薪", "--json", *options).stdout)["hits"]}

    assert titles() == {"公开", "甲的", "管理"}
    assert titles("--as", "ou_a") == {"公开", "甲的"}
    assert titles("--as", "ou_b") == {"公开"}
    assert larkwise("search", "调薪", "--as", "").exit_code == 2


def test_explain_shows_the_words_and_features_and_documents_stay_text(shelf, larkwise):
    assert "no documents" in larkwise("search", "报销").stdout
    shelf.put("费用", "报销[bold]须附\x1b[2J发票。")
    shown = larkwise("search", "怎么报消", "--explain").stdout
    assert "Words: 报销" in shown and "BM25" in shown and "[bold]" in shown and "\x1b" not in shown


def test_eval_scores_a_folder_and_writes_a_run_and_a_plot(larkwise, collection, tmp_path, monkeypatch, shelf):
    shelf.put("自己的", "年假。")
    monkeypatch.setenv("LARKWISE_ENCODER", str(tiny_model(tmp_path / "model")))
    shown = larkwise("eval", "retrieval", collection, "--run", "run.txt", "--plot", "sweep.svg").stdout
    assert "0.667" in shown and "RRF" in shown and "q3" in shown
    run = [line.split() for line in (tmp_path / "run.txt").read_text().splitlines()]
    assert [(row[0], row[2]) for row in run if row[3] == "1"] == [("q1", "1"), ("q2", "b")]
    assert len(ElementTree.parse(tmp_path / "sweep.svg").find("{*}polyline").get("points").split()) == 11
    assert shelf.library.counts()["documents"] == 1


def test_eval_names_what_is_wrong(larkwise, collection, shelf):
    assert "corpus.jsonl" in larkwise("eval", "retrieval", "nowhere").output
    assert "in use" in larkwise("eval", "retrieval", collection, "--store", collection).output
    (collection / "corpus.jsonl").write_text('{"_id": "a", "text": "x"}\n{"id": 2}')
    assert "line 2" in larkwise("eval", "retrieval", collection).output


def test_measures_agree_with_a_worked_example():
    found = measures(["x", "a", "b"], {"a": 1, "b": 2, "c": 1})
    assert found == pytest.approx({"top-1": 0, "nDCG@10": 1.6309 / 3.1309, "MRR@10": 0.5, "recall@10": 2 / 3}, abs=1e-4)
