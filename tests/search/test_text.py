import jieba
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.text import normalise, sentences, words
from core.text.lexicon import TOTAL_FREQUENCY, Lexicon


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("ＶＰＮ账号１２", "vpn账号12"),
        ("報銷單據", "报销单据"),
        ("部⻔⻓⼯作", "部门长工作"),
        ("报\u200b销", "报销"),
        ("HR‑0217", "hr-0217"),
        ("Café", "cafe"),
    ],
)
def test_ways_to_write_the_same_text_are_folded(written, plain):
    assert normalise(written) == plain


def test_technical_tokens_stay_whole():
    text = "用C++或.NET装v3.10.2，填HR-0217，改max_retry和C#。"
    assert {"c++", ".net", "v3.10.2", "hr-0217", "max_retry", "c#"} <= set(words(text))


def test_stop_words_are_dropped_unless_asked_for():
    assert words("请问 the 报销的流程是什么") == ["报销", "流程"]
    assert words("报销的流程", stop_words=True) == ["报销", "的", "流程"]


def test_sentences_end_at_full_stops_and_not_at_decimals_or_list_numbers():
    text = "系数 1.2 不变。他说：“好！”Dr. Li came in 2020. He left\n1. 报销\n| 甲。 | 乙 |"
    expected = ["系数 1.2 不变。", "他说：“好！”", "Dr. Li came in 2020.", "He left", "1. 报销", "| 甲。 | 乙 |"]
    assert sentences(text) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("ab1 .。！?”|\n年假", max_size=40))
def test_sentences_lose_nothing_but_spaces(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


def test_the_lazy_dictionary_cuts_as_jieba_does_with_all_of_it():
    whole = jieba.Tokenizer()
    whole.FREQ, whole.total = whole.gen_pfdict(whole.get_dict_file())
    whole.initialized = True
    assert whole.total == TOTAL_FREQUENCY
    for run in ("南京市长江大桥", "研究生命的起源", "中华人民共和国劳动合同法第三十九条", "龘靐新同事入职"):
        assert Lexicon().cut(run) == list(whole.cut(run, HMM=False))
