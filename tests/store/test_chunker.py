from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import chunker
from core.documents import Document, Section


def texts(text):
    return [piece.text for piece in chunker.split(Document("k", "标题", (Section(text),)))]


def letters(text):
    return "".join(text.split())


def test_chunks_follow_headings_and_pages():
    sections = (Section("", ("假期",)), Section("五天。", ("假期", "年假"), 2), Section("", ("附录",), 3))
    assert chunker.split(Document("k", "手册", sections)) == [
        (1, ("假期", "年假"), 2, "五天。"),
        (2, ("附录",), 3, "附录"),
    ]


def test_a_document_with_only_a_title_can_be_found():
    assert texts("") == ["标题"]


def test_a_decimal_point_ends_no_sentence_and_every_sentence_is_whole():
    sentences = ["加班系数 1.2 适用于工作日。", *(f"第{n}条规定员工应当按时提交本月的考勤记录。" for n in range(40))]
    chunks = texts("".join(sentences))
    assert "".join(chunks) == "".join(sentences)
    assert all(chunk.endswith("。") and 30 < chunker.tokens(chunk) <= chunker.TEXT_TOKENS for chunk in chunks)


def test_english_sentences_survive_hard_wrapping():
    chunks = texts("Version 3.10.2 of the agent keeps\nits log for 30 days. " * 30)
    assert len(chunks) > 3
    assert all(chunk.startswith("Version") and chunk.endswith("days.") for chunk in chunks)


def test_every_table_row_is_under_its_header():
    header = "| 城市 | 住宿上限 |\n| --- | --- |"
    rows = [f"| 城市{n} | {300 + n} 元 |" for n in range(60)]
    chunks = texts("\n".join([header, *rows]))
    assert len(chunks) > 3
    assert all(chunk.startswith(header) and chunk.count(header) == 1 for chunk in chunks)
    assert [line for chunk in chunks for line in chunk.split("\n")[2:]] == rows


def test_a_row_too_wide_for_one_chunk_keeps_its_name_and_column_names():
    names, cells = [f"第{n}项补贴" for n in range(30)], [f"{n}00 元整" for n in range(30)]
    table = [["序号", "岗位", *names], ["---"] * 32, ["7", "夜班", *cells]]
    found = {}
    for chunk in texts("\n".join(f"| {' | '.join(row)} |" for row in table)):
        header, _, row = (line.strip("| ").split(" | ") for line in chunk.split("\n"))
        assert row[:2] == ["7", "夜班"]
        found |= zip(header[2:], row[2:], strict=True)
    assert found == dict(zip(names, cells, strict=True))


def test_a_very_long_column_name_is_given_whole_only_once():
    name = "填表说明，" * 200
    chunks = texts(f"| 姓名 | {name} |\n| --- | --- |" + "\n| 小林 | 是 |" * 100)
    assert name in "".join(chunks)
    assert sum(chunk.count("| 小林 | 是 |") for chunk in chunks) == 100
    assert sum(map(len, chunks)) < 4000


def test_long_code_is_cut_between_lines_and_fenced_again():
    lines = [f"    total_{n} = add(total, {n})" for n in range(50)]
    chunks = texts("\n".join(["```python", *lines, "```"]))
    assert all(chunk.startswith("```python\n") and chunk.endswith("\n```") for chunk in chunks)
    assert [line for chunk in chunks for line in chunk.split("\n")[1:-1]] == lines


def test_links_stay_whole_and_their_targets_are_not_embedded():
    link = "[差旅制度](https://example.com/a?b=1,2;c=(3))"
    assert sum(chunk.count(link) for chunk in texts(f"请参阅{link}" * 50)) == 50
    assert chunker.passage("手册", ("出差", "报销"), f"见{link}。") == "手册 报销 见差旅制度。"


@pytest.mark.parametrize("unit", ["字", "a", "[", "](", "| a ", "|\n", "`", "```\n", " ", "\n", "。", "| a |\n| - |\n"])
def test_a_long_run_of_anything_is_cut_to_size(unit):
    chunks = texts("x" + unit * 20_000)
    assert chunks
    assert max(map(chunker.tokens, chunks)) <= chunker.TEXT_TOKENS + 5


PARTS = ["年假五天。", "word ", "1.2", "\n", "\n\n", "很长的一句话" * 9, "- ", "，", "[a](b)", "😀"]
BLOCKS = ["\n```\n", "\n| 甲 | 乙 |\n| --- | --- |\n| ", " | ", " |\n| "]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=80).map(lambda parts: "x" + "".join(parts)))
def test_prose_is_covered_once_and_in_order(text):
    assert letters("".join(texts(text))) == letters(text)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PARTS + BLOCKS), min_size=20, max_size=80).map("".join))
def test_nothing_is_lost_and_nothing_is_too_long(text):
    chunks = texts(text)
    lost = Counter(filter(str.isalnum, text)) - Counter("".join(chunks))
    assert set(lost) <= set("甲乙")
    assert all(chunker.tokens(chunk) <= chunker.TEXT_TOKENS + 5 for chunk in chunks)
