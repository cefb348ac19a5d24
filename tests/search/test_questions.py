"""How a question is understood."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.access import EVERYONE, Reader
from core.search import Model
from tests.search.shelf import document

CODES = ["C++", "C#", "C", ".NET", "net", "HR-0217", "HR-0218", "v3.10.2", "v3.1.2", "max_retry", "retry_max", "NOT"]


@pytest.fixture
def codes(shelf):
    shelf.put_many(document(f"说明{chr(0x7532 + n)}", f"安装 {code} 之前请先报销。") for n, code in enumerate(CODES))
    return shelf


def test_the_exact_code_ranks_first(codes):
    for code in CODES:
        assert f" {code} " in codes.search(f"{code} 怎么装?").hits[0].text
        assert f" {code} " in codes.search(code).hits[0].text


@pytest.mark.parametrize(("asked", "code"), [("hr0217", "HR-0217"), ("3.10.2", "v3.10.2"), ("maxRetry", "max_retry")])
def test_a_code_is_found_however_it_is_joined(codes, asked, code):
    assert code in codes.search(asked).hits[0].text


def test_a_code_that_no_document_has_is_not_answered_by_its_neighbour(codes):
    assert codes.search("安装 HR-0217").confident
    assert not codes.search("安装 HR-0219").confident


def test_query_syntax_is_only_text(codes):
    assert codes.search('"报销').hits
    for nothing in ("???", "", " ", '"', "*", "\x00", "\ud800", "(", "😀"):
        assert codes.search(nothing).hits == []


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([*CODES, *'"*^:(){}-+_.#那呢的 ', "AND", "NEAR", "报消"]) | st.text(max_size=4)))
def test_no_question_raises(codes, pieces):
    result = codes.search("".join(pieces), previous="".join(reversed(pieces)))
    assert 0 <= result.confidence <= 1


@pytest.mark.parametrize("question", ["入职", "vpn", "账号怎么申请", "帳號怎麼申請"])
def test_words_are_found_inside_unspaced_text(shelf, question):
    shelf.put("须知", "新同事入职后请先申请VPN账号")
    shelf.put("食堂", "午餐在一楼供应。")
    assert shelf.titles(question)[0] == "须知"


def test_a_stem_matches_and_the_exact_form_wins(shelf):
    shelf.put("A", "Book the train early.")
    shelf.put("B", "Book the training early.")
    assert shelf.titles("train") == ["A", "B"]
    assert shelf.titles("training") == ["B", "A"]


def test_an_edited_synonym_list_applies_at_once_and_the_word_itself_wins(shelf):
    shelf.put("甲", "青鸟的入口在首页。")
    shelf.put("乙", "客户关系系统的入口在首页。")
    assert shelf.titles("青鸟") == ["甲"]
    (shelf.settings.data_dir / "synonyms.txt").write_text("青鸟，客户关系系统\n", "utf-8-sig")
    assert shelf.titles("青鸟") == ["甲", "乙"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_word_list_may_be_saved_in_another_encoding(shelf, encoding):
    shelf.put("甲", "客户关系系统的入口在首页。")
    text = "# 这是我们团队的同义词表，每一行的词语意思相同\r\n青鸟、客户关系系统\r\n"
    (shelf.settings.data_dir / "synonyms.txt").write_bytes(text.encode(encoding))
    assert shelf.titles("青鸟") == ["甲"]


def test_a_new_dictionary_word_is_kept_whole_in_index_and_question(shelf):
    shelf.put("甲", "在云上办里提交。")
    assert "云上办" not in shelf.search("云上办").terms
    (shelf.settings.data_dir / "dictionary.txt").write_text("云上办\n", "utf-8")
    result = shelf.search("云上办")
    assert result.terms == ["云上办"]
    assert result.hits[0].features["cover_words"] == pytest.approx(1, abs=1e-3)


def test_a_typo_of_the_same_sound_is_mended_only_from_what_the_reader_may_see(shelf):
    shelf.put("费用", "报销须附发票。", "user:a")
    shelf.put("新闻", "晚报上的消息很多。")
    result = shelf.search("怎么报消", Reader.holding("user:a", EVERYONE))
    assert (result.corrections, result.hits[0].document.title) == ({"报消": "报销"}, "费用")
    assert shelf.search("怎么报消", Reader.holding(EVERYONE)).corrections == {}


def test_a_word_that_a_document_uses_is_no_typo(shelf):
    shelf.put("费用", "报销须附发票。")
    shelf.put("消防", "火警先报消控室。")
    assert shelf.search("报消").corrections == {}


def test_a_long_question_is_searched_by_its_core_words(shelf):
    shelf.put("停车", "地下车库的月租车位每季度摇号。")
    shelf.put("食堂", "午餐在一楼供应。")
    story = "，".join(f"第{n}件事情与item{n}无关" for n in range(3000))
    result = shelf.search(f"{story}。月租车位怎么摇号？")
    assert result.hits[0].document.title == "停车"
    assert len(set(result.terms)) <= 32


@pytest.mark.parametrize(
    ("previous", "question", "meant"),
    [
        ("年假有几天", "那病假呢", "病假有几天"),
        ("年假有几天", "病假呢？", "病假有几天"),
        ("北京住宿标准是多少", "那上海呢", "上海住宿标准是多少"),
        ("年假有几天", "怎么申请", "年假 怎么申请"),
        ("年假有几天", "怎么报销", "怎么报销"),
        ("年假有几天", "病假有几天", "病假有几天"),
        ("年假有几天", "为什么", "年假 为什么"),
        ("年假有几天", "你是谁", "你是谁"),
        ("年假有几天", "它能结转吗", "年假 它能结转吗"),
        ("How long is annual leave?", "what about sick leave", "How long is sick leave?"),
        ("年假有几天", "食堂在哪里", "食堂在哪里"),
        ("年假有几天", "报销怎么弄呢", "报销怎么弄呢"),
        ("年假有几天", "那个会议室怎么预订", "那个会议室怎么预订"),
        ("年假有几天", "谢谢", "谢谢"),
        ("年假有几天", "你呢", "你呢"),
        ("", "那病假呢", "那病假呢"),
    ],
)
def test_a_follow_up_is_filled_in_and_a_new_question_is_not(shelf, previous, question, meant):
    shelf.put("年假", "年假在系统里申请。")
    shelf.put("报销", "报销须附发票。")
    assert shelf.search(question, previous=previous).question == meant


def test_a_follow_up_answers_the_earlier_question_about_the_new_subject(shelf):
    shelf.put(
        "假期",
        "## 年假\n\n年假每年10天。年假的材料是申请单。\n\n## 病假\n\n"
        + "身体不适请安心休息，工作交给同事即可。" * 3
        + "病假所需材料是医院证明。",
    )
    hit = shelf.search("那病假呢", previous="年假需要什么材料").hits[0]
    assert hit.answer == "病假所需材料是医院证明。"


def test_bm25_takes_its_parameters_from_the_model(shelf):
    shelf.put("短", "报销。")
    shelf.put("长", "报销，报销。" + "这里还有许多别的内容。" * 8)
    shelf.put("报销", "见附件。")
    base = replace(Model.shipped(), ranking="weighted", title_weight=0.01)
    assert shelf.titles("报销", model=replace(base, b=1))[0] == "短"
    assert shelf.titles("报销", model=replace(base, b=0))[0] == "长"
    assert shelf.titles("报销", model=replace(base, title_weight=50))[0] == "报销"
    flat = shelf.search("报销", model=replace(base, b=0, k1=1e-6)).hits
    assert flat[0].score == pytest.approx(flat[1].score, abs=1e-3)
