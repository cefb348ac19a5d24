"""The real cross-encoder, and what happens without it."""

import json
import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.demo.stage import HANDBOOK
from core.access import OPERATOR
from core.encoder import MULTILINGUAL, Encoders, adapter
from core.encoder.models import is_local, open_cross_encoder, open_model
from core.errors import LarkwiseError
from core.search import Model
from core.search.checker import DEFAULT, Checker, checker_name
from core.search.reading import relevance
from core.services import Services
from core.settings import Settings
from core.vectors import Vectors
from core.wording import say
from eval.search_sets import handbook
from tests.databases import sqlite_only
from tests.encoders import tiny_bert, tiny_model
from tests.search.shelf import Shelf

pytestmark = sqlite_only

PARAPHRASE, NEAR_MISS = "早上最晚几点到公司", "线上发布需要谁审批"


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    with Shelf(Settings(data_dir=tmp_path_factory.mktemp("data"), encoder=MULTILINGUAL)) as shelf:
        shelf.put_many(handbook())
        shelf.put("班车", "晚班车九点半从园区南门发车，凭工牌乘坐。")
        shelf.embed()
        assert shelf.services.get(Checker).load(), shelf.services.get(Checker).problem
        yield shelf


@pytest.fixture
def cross_encoder(shelf):
    return shelf.services.get(Checker).current


def unchecked(shelf, question):
    return shelf.searcher.search(question, OPERATOR)


@pytest.mark.parametrize(
    ("question", "passage", "by_pytorch"),
    [
        ("年假有几天", "正式员工每年有10天带薪年假，须提前三天申请。", 2.353),
        ("年假有几天", "食堂中午十一点半开门。", -3.054),
        ("where can visitors park", "访客车辆请停在地下二层。", 0.768),
    ],
)
def test_scores_agree_with_pytorch_and_peft(cross_encoder, question, passage, by_pytorch):
    assert cross_encoder.relevance(question, passage) == pytest.approx(by_pytorch, abs=0.8)


def test_the_adapter_is_only_for_the_weights_it_was_fitted_on(tmp_path):
    assert not adapter.fits(tiny_bert(tmp_path / "bert") / "model.safetensors")


def test_a_new_adapter_brings_a_new_conversion(cross_encoder, monkeypatch):
    assert is_local(DEFAULT, Settings().models_dir)
    monkeypatch.setattr(adapter, "edition", lambda: "next")
    assert not is_local(DEFAULT, Settings().models_dir) and is_local(MULTILINGUAL, Settings().models_dir)


def test_a_copy_without_the_adapter_is_named_in_the_log_and_the_status(shelf, cross_encoder, tmp_path, caplog):
    copy = shutil.copytree(cross_encoder.folder, tmp_path / "copy")
    checker = Checker(shelf.settings.model_copy(update={"checker": str(copy)}), shelf.services.get(Encoders))
    assert checker.load() and checker.status() == str(copy) and not caplog.text
    (copy / "adapter.txt").unlink()
    checker = Checker(checker._settings, shelf.services.get(Encoders))
    assert checker.load() and "lacks" in checker.status() and "lacks" in caplog.text


def test_any_text_gets_a_score_and_a_long_passage_leaves_the_question_whole(cross_encoder):
    passage = "正式员工每年有10天带薪年假。" + "其余事项另行通知。" * 1000
    assert cross_encoder.relevance("年假有几天", passage) > cross_encoder.relevance("食堂几点开门", passage) + 2
    assert cross_encoder.relevance("\ud83d\0</s>", "") < 5


def test_the_tokenizer_is_shared_only_with_an_encoder_that_has_the_same(shelf, cross_encoder, tmp_path):
    assert cross_encoder._tokenizer is shelf.services.get(Encoders).current._tokenizer
    other = open_model(str(tiny_model(tmp_path / "model")), tmp_path)
    carried = open_cross_encoder(str(shutil.copytree(cross_encoder.folder, tmp_path / "carried")), tmp_path, other)
    assert carried.relevance("年假", "十天") == cross_encoder.relevance("年假", "十天")


@pytest.mark.parametrize(("question", "is_answered"), [(PARAPHRASE, True), (NEAR_MISS, False)])
def test_a_doubtful_verdict_is_overturned_and_the_order_stays(shelf, question, is_answered):
    before, after = unchecked(shelf, question), shelf.search(question)
    assert (before.confident, after.confident) == (not is_answered, is_answered)
    assert after.hits[0].confidence == after.confidence
    assert after.hits[0].chunk == before.hits[0].chunk and after.hits[1:] == before.hits[1:]


@pytest.mark.parametrize("question", ["晚班车几点发车", "体检", "播放一首周杰伦的歌", "的", ""])
def test_a_clear_case_is_not_read(shelf, question):
    result = unchecked(shelf, question)
    assert shelf.services.get(Checker).check(result, Model.shipped()) is result


@pytest.mark.parametrize(
    "question",
    [
        "ERROR connection refused port 443\n" * 3,
        "不好意思打扰一下，我是上周刚来的，好多事情都还不太清楚，也不知道该问谁。出差每晚住宿上限是多少",
    ],
)
def test_a_paste_or_a_long_preamble_keeps_its_first_verdict(shelf, question):
    result = unchecked(shelf, question)
    assert 0.05 < result.confidence < 0.95
    assert shelf.search(question).confidence == result.confidence


@pytest.mark.parametrize(
    ("previous", "question", "answer"),
    [
        ("出差住宿标准是多少", "那交通呢", "高铁"),
        ("VPN怎么连", "那打印机呢", "茶水间"),
        ("年假有几天", "那加班呢", "调休"),
        ("VPN怎么连", "那宠物呢", None),
    ],
)
def test_a_follow_up_on_a_new_subject_is_judged_by_that_subject(shelf, previous, question, answer):
    result = shelf.search(question, previous=previous)
    assert result.confident and answer in result.hits[0].answer if answer else not result.confident


async def test_such_a_follow_up_in_a_group_gets_its_private_answer(bot, cross_encoder, until):
    await bot.restart(encoder=MULTILINGUAL)
    await bot.add({"休假制度": (HANDBOOK / "休假制度.md").read_text("utf-8")})
    await bot.add({"考勤与加班": (HANDBOOK / "考勤与加班.md").read_text("utf-8")}, [f"user:{bot.user.open_id}"])
    vectors = bot.services.get(Vectors)
    await until(lambda: bot.services.get(Checker).current and vectors.ready and not vectors.pending())
    await bot.ask("@bot 年假有几天", chat=bot.group)
    assert say("answer.group_miss", "zh") in (await bot.ask("@bot 那加班呢", chat=bot.group)).text
    assert "调休" in (await bot.feishu.next_message(bot.user)).text
    await bot.settle()
    assert "调休" not in bot.feishu.seen_by(bot.other)


def test_it_does_not_overrule_votes(shelf):
    result = unchecked(shelf, NEAR_MISS)
    confirmed = replace(result, hits=[replace(result.hits[0], is_confirmed=True)])
    assert shelf.services.get(Checker).check(confirmed, Model.shipped()).confident


async def test_the_server_loads_it_and_answers_by_it(bot, cross_encoder, until):
    await bot.restart(encoder=MULTILINGUAL)
    await bot.add({file.stem: file.read_text("utf-8") for file in HANDBOOK.glob("*.md")})
    vectors = bot.services.get(Vectors)
    await until(lambda: bot.services.get(Checker).current and vectors.ready and not vectors.pending())
    miss = say("answer.miss", "zh")
    answer = await bot.ask(PARAPHRASE)
    assert "10:00" in answer.text and miss not in answer.text
    assert miss in (await bot.ask(NEAR_MISS, bot.other)).text
    assert DEFAULT in (await bot.ask("/status", bot.admin)).text


def test_the_command_opens_it_from_disk_and_a_broken_one_leaves_search_working(shelf, tmp_path):
    def run(*arguments, **variables):
        env = {"LARKWISE_DATA_DIR": str(shelf.settings.data_dir)} | variables
        return CliRunner(env=env).invoke(main, arguments, catch_exceptions=False)

    found = json.loads(run("search", PARAPHRASE, "--json", "--explain").stdout)
    assert found["confident"] and "relevance" in found["hits"][0]["features"]
    found = json.loads(run("search", PARAPHRASE, "--json", LARKWISE_CHECKER=str(tmp_path)).stdout)
    assert not found["confident"] and "10:00" in found["hits"][0]["text"]
    pulled = run("models", "pull", LARKWISE_CHECKER=str(tmp_path))
    assert pulled.exit_code == 1 and "Cannot use the checker" in pulled.stderr


def test_a_model_for_the_other_job_is_refused(cross_encoder, tmp_path):
    with pytest.raises(LarkwiseError, match="not a cross-encoder"):
        open_cross_encoder(str(tiny_bert(tmp_path / "bert")), tmp_path)
    with pytest.raises(LarkwiseError, match="scores, not vectors"):
        open_model(DEFAULT, Settings().models_dir)


def test_it_is_downloaded_unasked_only_beside_an_encoder_from_the_hub(tmp_path):
    def name(**values):
        return checker_name(Settings(**values))

    assert name() == name(encoder=MULTILINGUAL) == name(encoder=str(tmp_path), checker=DEFAULT) == DEFAULT
    assert name(encoder=str(tmp_path)) == name(checker="None") == name(encoder="none", checker=DEFAULT) == ""


def test_the_teams_synonyms_are_read_as_the_documents_own_word(shelf):
    (shelf.settings.data_dir / "synonyms.txt").write_text("小蓝, 班车\nblue line, 班车", "utf-8")
    checker = shelf.services.get(Checker)

    def read(question):
        result = unchecked(shelf, question)
        assert result.hits[0].document.title == "班车"
        return relevance(checker.current, result, result.hits[0])

    assert read("小蓝几点发车") == read("Blue Line几点发车") == read("班车几点发车") != read("小绿几点发车")


def test_a_hub_without_it_leaves_the_first_verdict_and_status_says_why(shelf, hub, tmp_path):
    checker = Checker(shelf.settings.model_copy(update={"models_dir": tmp_path}), shelf.services.get(Encoders))
    result = unchecked(shelf, PARAPHRASE)
    assert checker.check(result, Model.shipped()) is result
    assert "models pull" in checker.status() and hub.requests == []
    assert checker.load() is None
    assert "HTTP 404" in checker.status() and "LARKWISE_CHECKER" in checker.status()


def test_a_folder_that_the_store_remembers_counts_as_well(settings, tmp_path):
    Services(settings.model_copy(update={"encoder": str(tiny_model(tmp_path / "model"))})).get(Encoders).load()
    assert Services(settings.model_copy(update={"encoder": ""})).get(Checker).status() == "none"
