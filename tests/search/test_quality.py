"""Ranking and confidence with the real models and with none, on sets that played no part in fitting."""

import pytest

from core.encoder import MULTILINGUAL, Encoders
from core.search.checker import Checker
from core.settings import Settings
from eval.search_sets import handbook
from tests.search.shelf import Shelf, document, table

NOTES = {
    "仓库": ("仓库的门禁口令是青柠，每月一号更换。", ["仓库口令是什么", "口令多久换一次", "进仓库的密码是啥"]),
    "年假": (
        "正式员工每年有10天带薪年假，须提前三天申请。",
        ["年假有几天", "我一年能休多少天年假", "休年假要提前多久说"],
    ),
    "差旅": ("出差住宿每晚上限500元，超出部分自理。", ["出差住酒店能报多少钱", "住宿标准是多少", "酒店一晚最多多少钱"]),
    "Parking": (
        "Visitors may park on level two for up to three hours.",
        ["where can visitors park", "how long can a guest park"],
    ),
}


@pytest.fixture(
    scope="module",
    params=[(MULTILINGUAL, ""), (MULTILINGUAL, "none"), ("none", "")],
    ids=["checked", "unchecked", "keywords"],
)
def shared_shelf(request, tmp_path_factory):
    encoder, checker = request.param
    with Shelf(Settings(data_dir=tmp_path_factory.mktemp("data"), encoder=encoder, checker=checker)) as shelf:
        for models in (shelf.services.get(Encoders), shelf.services.get(Checker)):
            models.load()
            assert not models.problem
        yield shelf


@pytest.fixture
def filled(shared_shelf):
    def fill(documents):
        shared_shelf.library.delete(range(1, 10_000))
        shared_shelf.put_many(documents)
        shared_shelf.embed()
        return shared_shelf

    return fill


def small_talk_answered(shelf):
    return [text for [text] in table("regression/small_talk.txt") if shelf.search(text).confident]


def test_every_question_of_the_regression_set_gets_its_document_first(filled):
    documents, questions = table("regression/documents.txt"), table("regression/questions.txt")
    assert len(documents) == 200 and len(questions) >= 50
    shelf, wrong = filled(document(*row) for row in documents), []
    for kind, question, title, answer in questions:
        if kind != "paraphrase" or shelf.settings.encoder != "none":
            hit = shelf.search(question).hits[0]
            if hit.document.title != title or answer not in hit.answer:
                wrong.append((question, hit.document.title, hit.answer))
    assert wrong == []


def test_the_handbook_answers_plain_questions_and_not_small_talk(filled):
    shelf = filled(handbook())
    results = {question: (shelf.search(question), answer) for question, answer in table("regression/handbook.txt")}
    missed = [
        question
        for question, (result, answer) in results.items()
        if not (result.confident and answer in result.hits[0].answer)
    ]
    assert len(missed) <= 0.1 * len(results), missed
    assert len(answered := small_talk_answered(shelf)) <= 0.05 * len(table("regression/small_talk.txt")), answered


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("今年的年会在三亚。", "今年调薪比例"),
        ("离职前写好交接文档。", "怎么写"),
        ("电梯的开门口令是青柠。", "食堂的开门口令是什么"),
        ("上海的住宿标准是每晚 600 元。", "上海游泳馆的水质标准"),
        ("上海的住宿标准是每晚 600 元。", "火星基地氧气舱的住宿标准"),
    ],
)
def test_a_note_on_something_else_is_no_answer(filled, text, question):
    assert not filled([document("通知", text)]).search(question).confident


@pytest.mark.parametrize(
    ("text", "question", "is_answered"),
    [
        ("研发部的周会在周一上午十点。", "市场部的周会几点开", False),
        ("销售部的负责人是王经理。", "财务部的负责人是谁", False),
        ("测试环境的数据库地址是 db-test.internal。", "生产环境的数据库地址", False),
        ("测试环境的数据库地址是 db-test.internal。", "测试环境连哪个库", True),
        ("招募真人参与的实验，须事先通过伦理审查。", "做论文的用户实验要过伦理审查吗", True),
    ],
)
@pytest.mark.parametrize("shared_shelf", [(MULTILINGUAL, "")], indirect=True)
def test_the_checker_tells_an_answer_from_the_same_fact_of_something_else(filled, text, question, is_answered):
    assert filled([document("通知", text)]).search(question).confident == is_answered


def test_an_amount_before_a_subject_need_not_be_in_the_answer(filled):
    shelf = filled([document("报销审批", "单笔报销超过 2000 元，由部门负责人签字。")])
    assert shelf.search("8000块的报销找谁签字").confident


def test_a_question_in_another_language_on_another_subject_is_no_answer(filled):
    shelf = filled(handbook())
    for question in ("how many out-of-scope queries are there?", "where is the nearest subway station"):
        assert not shelf.search(question).confident
    assert shelf.search("when is salary paid").confident == (shelf.settings.encoder != "none")


def test_a_hit_is_surer_where_it_stands_out_and_a_copy_leaves_it_confident(filled):
    rule, copy = (document(title, "晚班车九点半从园区南门发车，凭工牌乘坐。") for title in ("班车", "班车（副本）"))
    others = [document(title, text) for title, (text, _) in NOTES.items()]
    alone = filled([rule, *others]).search("晚班车几点发车")
    copied = filled([rule, copy, *others]).search("晚班车几点发车")
    assert alone.hits[0].features["chunk_units_lead"] > copied.hits[0].features["chunk_units_lead"] > 0
    assert alone.confidence > copied.confidence and copied.confident


@pytest.mark.parametrize("titles", [["仓库"], ["Parking"], ["年假", "差旅"]])
def test_a_note_or_two_answer_confidently(filled, titles):
    shelf = filled(document(title, NOTES[title][0]) for title in titles)
    for title in titles:
        for question in NOTES[title][1]:
            result = shelf.search(question)
            assert result.confident and result.hits[0].document.title == title, question
    assert len(answered := small_talk_answered(shelf)) <= 2, answered
