import datetime
import io
import zipfile
from importlib.util import find_spec

import pytest

from core.chunker import TEXT_TOKENS, split, tokens
from core.errors import Refusal
from core.readers import check, omission, read
from core.readers.formats import MAX_BYTES
from core.readers.parse import parse
from core.readers.tables import sheet_sections
from tests.sources import files

PRICES = [["品名", "规格", "单价"], ["打印纸", "A4", "25"], ["墨盒", "黑色", "180"]]
STAFF = [["姓名", "部门", "岗位"], ["张三", "行政", "前台"], ["李四", "财务", "出纳"]]


def table(rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def outline(name, data):
    return [(section.headings, section.text) for section in parse(name, data).sections]


def refusal(name, data):
    with pytest.raises(Refusal) as caught:
        parse(name, data)
    assert caught.value.text("zh")
    return caught.value


@pytest.fixture
def no_ocr(monkeypatch):
    for module in ("formats", "pdf"):
        monkeypatch.setattr(f"core.readers.{module}.has_ocr", lambda: False)


def test_two_word_tables_keep_their_own_headers_and_the_merged_title_appears_once():
    def fill(document):
        files.add_table(document, [["办公用品价目"], *PRICES], merged=[0])
        document.add_heading("人员", 2)
        files.add_table(document, STAFF)

    assert outline("a.docx", files.docx(fill)) == [(("办公用品价目",), table(PRICES)), (("人员",), table(STAFF))]


def test_the_same_holds_when_both_are_typed_into_one_table():
    data = files.docx(lambda document: files.add_table(document, [["办公用品价目"], *PRICES, ["人员"], *STAFF], [0, 4]))
    assert outline("a.docx", data) == [(("办公用品价目",), table(PRICES)), (("人员",), table(STAFF))]


def test_group_rows_and_gaps_do_not_turn_data_into_a_header():
    more = [["订书机", "大号", "待定"], ["胶带", "透明", "3"]]
    rows = [PRICES[0], ["耗材"] * 3, PRICES[1], [], PRICES[2], ["回形针", "", ""], ["文具"] * 3, *more]
    assert [(section.headings, section.text) for section in sheet_sections(rows)] == [
        (("耗材",), table([*PRICES, ["回形针", "", ""]])),
        (("文具",), table([PRICES[0], *more])),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(
    "text", ["部门,电话\r\n行政,8012\r\n", 'sep=;\n部门;电话\n\n行政;="8012"', "部门\t电话\t\n行政\t8012\t"]
)
def test_a_csv_reads_alike_however_it_was_saved(text, encoding):
    assert outline("a.csv", text.encode(encoding)) == [((), table([["部门", "电话"], ["行政", "8012"]]))]


def test_notes_above_a_csv_header_stay_out_of_it():
    text = "价目表\n导出日期,2026-03-01\n\n" + "\n".join(map(",".join, PRICES))
    assert outline("a.csv", text.encode()) == [(("价目表",), f"导出日期 2026-03-01\n\n{table(PRICES)}")]


def test_chinese_far_into_a_file_is_not_taken_for_another_encoding():
    assert outline("a.txt", ("plain words\n" * 30_000 + "行政部的电话").encode())[0][1].endswith("行政部的电话")


def test_a_workbook_shows_values_as_formatted_with_filtered_rows_but_no_hidden_sheet():
    def fill(book):
        sheet = book.active
        for row in [["城市", "生效", "比例"], ["北京", datetime.date(2026, 1, 2), 0.15], ["成都", "待定", "无"]]:
            sheet.append(row)
        sheet["C2"].number_format = "0%"
        sheet.auto_filter.ref = "A1:C3"
        sheet.auto_filter.add_filter_column(0, ["北京"])
        sheet.row_dimensions[3].hidden = True
        book.create_sheet("底稿").append(["机密"])
        book["底稿"].sheet_state = "hidden"

    rows = [["城市", "生效", "比例"], ["北京", "2026-01-02", "15%"], ["成都", "待定", "无"]]
    assert [text for _, text in outline("a.xlsx", files.xlsx(fill))] == [table(rows)]


def test_slides_bring_their_titles_and_notes():
    data = files.pptx([("目标", "增长两成", "先讲华东"), ("风险", "汇率", "")])
    assert outline("a.pptx", data) == [(("目标",), "- 增长两成\n\n先讲华东"), (("风险",), "- 汇率")]


def test_a_saved_page_loses_its_navigation_and_keeps_its_content():
    page = """<title>食堂 - 内网</title><header><a href=/>首页</a></header><nav><a href=/a>新闻</a></nav>
        <div class="sidebar"><a href=/b>热门</a></div><script>var x</script><div class="cookie-banner">同意</div>
        <h1>食堂</h1><p>午餐<b>11</b>点开始<ol start=2><li>刷卡<li>取餐</ol><div class="menu">红烧肉</div>
        <pre>a\n  b</pre><footer>版权</footer>"""
    document = parse("a.html", page.encode("gbk"))
    assert document.title == "食堂"
    assert [s.text for s in document.sections] == ["午餐11点开始\n\n2. 刷卡\n\n3. 取餐\n\n红烧肉\n\n```\na\n  b\n```"]


def test_a_page_nested_thousands_deep_is_read():
    assert outline("a.html", ("<div>" * 3000 + "正文").encode()) == [((), "正文")]


def test_a_web_page_exported_as_xls_is_read_for_what_it_is():
    page = "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in PRICES)
    assert outline("a.xls", page.encode()) == [((), table(PRICES))]


def test_a_feed_is_read_entry_by_entry():
    feed = "<rss><channel><title>公告</title><item><title>停电</title><description>&lt;p&gt;周五</description></item>"
    assert outline("a.xml", f"{feed}</channel></rss>".encode()) == [(("停电",), "周五")]


def test_a_pdf_in_a_cid_font_gives_pages_and_numbered_headings():
    first = [(70, 760, 11, "1 总则"), (70, 720, 11, "本制度适用于全体员工。"), (70, 680, 11, "1.1 住宿标准")]
    first += [(70, 640, 11, "一线城市每晚五百元。")]
    document = parse("差旅制度.pdf", files.pdf(first, [(70, 500, 11, "其他城市每晚三百元。")]))
    assert [(s.headings, s.page, s.text) for s in document.sections] == [
        (("1 总则",), 1, "本制度适用于全体员工。"),
        (("1 总则", "1.1 住宿标准"), 1, "一线城市每晚五百元。"),
        (("1 总则", "1.1 住宿标准"), 2, "其他城市每晚三百元。"),
    ]


def test_two_columns_are_read_one_after_the_other_even_with_a_gap_across_both():
    heights = [760 - 13 * line - (120 if line > 9 else 0) for line in range(20)]
    words = [f"w{number:02}" for number in range(40)]
    lines = [
        (60 + 250 * (n // 20), heights[n % 20], 10, f"{w} and the column goes on with more of its text")
        for n, w in enumerate(words)
    ]
    text = " ".join(body for _, body in outline("a.pdf", files.pdf(lines, font="Helvetica")))
    assert [word for word in text.split() if word in words] == words


def test_chunks_cover_every_sentence_after_a_decimal_and_fit():
    sentences = ["系数 1.2 适用于夜班。", *(f"第{number}项补贴按月随工资一起发放。" for number in range(40))]
    pieces = split(read("a.txt", "".join(sentences).encode()))
    assert all(any(sentence in piece.text for piece in pieces) for sentence in sentences)
    assert max(tokens(piece.text) for piece in pieces) <= TEXT_TOKENS


def test_without_the_extra_scans_are_refused_or_reported_by_its_name(no_ocr):
    scan = files.picture("Spare key in cabinet 4")
    assert "pip install '.[ocr]'" in str(refusal("a.pdf", files.pdf(scan)))
    assert "pip install '.[ocr]'" in str(refusal("a.png", scan))
    mixed = parse("a.pdf", files.pdf([(70, 700, 11, "封面上的文字")], scan))
    assert mixed.sections[0].text == "封面上的文字"
    assert "page 2" in str(omission(mixed))


@pytest.mark.skipif(not find_spec("rapidocr"), reason="needs the ocr extra")
def test_with_the_extra_scans_and_pictures_are_read():
    scan = files.picture("Spare key in cabinet 4")
    assert [(s.page, s.text) for s in read("a.pdf", files.pdf(scan)).sections] == [(1, "Spare key in cabinet 4")]
    assert read("a.png", scan).sections[0].text == "Spare key in cabinet 4"


def test_bad_files_are_refused_with_their_cause(monkeypatch):
    page = [(70, 700, 11, "正文")]
    assert refusal("a.pdf", files.pdf(page, encrypt="secret")).key == "readers.encrypted"
    assert refusal("a.pdf", files.pdf(page)[:300]).key == "readers.corrupt"
    assert refusal("a.docx", files.docx(lambda document: None)[:2000]).key == "readers.corrupt"
    assert refusal("a.docx", bytes(range(256))).key == "readers.wrong_content"
    assert refusal("a.txt", files.picture("x")).key == "readers.not_text"
    assert refusal("a.md", b" \n").key == "readers.empty"
    assert ".exe" in str(refusal("a.exe", b"MZ"))
    monkeypatch.setattr("core.readers.pdf.MAX_PAGES", 2)
    assert "3 pages" in str(refusal("a.pdf", files.pdf(page, page, page)))
    with pytest.raises(Refusal, match="200 MB"):
        check("a.pdf", MAX_BYTES + 1)


def test_an_xml_entity_never_reads_a_file(tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    xml = f'<!DOCTYPE a [<!ENTITY s SYSTEM "{secret.as_uri()}">]><a>&s;</a>'
    assert "hunter2" not in str(refusal("a.xml", xml.encode()))


def test_an_archive_that_is_no_office_file_is_refused():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "x")
    assert refusal("a.xlsx", buffer.getvalue()).key == "readers.corrupt"
