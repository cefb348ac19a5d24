"""What is read from each type of Feishu document."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.feishu.documents.links import Link
from core.access import OPERATOR
from core.errors import Refusal


def sections(team, title):
    return [(each.headings, each.text) for each in team.library.sections(team.stored()[title].id, OPERATOR)]


def paragraph(*elements):
    return {"block_type": 2, "text": {"elements": list(elements)}}


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("https://acme.feishu.cn/wiki/AbCdEf123456?from=copy#part-1", "https://acme.feishu.cn/wiki/AbCdEf123456"),
        ("https://acme.feishu.cn/wiki/settings/7012345678901/", "https://acme.feishu.cn/wiki/space/7012345678901"),
        ("http://ACME.sg.larksuite.com/base/AbCdEf123456?table=t", "https://acme.sg.larksuite.com/base/AbCdEf123456"),
        (" https://a.larkoffice.com/drive/folder/AbCdEf123456。", "https://a.larkoffice.com/drive/folder/AbCdEf123456"),
        ("https://acme.feishu.cn/docx/AbCdEf123456/edit", "https://acme.feishu.cn/docx/AbCdEf123456"),
        ("https://acme.feishu.cn.example.com/docx/AbCdEf123456", None),
        ("https://notfeishu.cn/docx/AbCdEf123456", None),
        ("https://www.feishu.cn/hc/zh-CN/articles/360049067", None),
    ],
)
def test_a_link_has_one_spelling(text, url):
    link = Link.parse(text)
    assert (link and link.url) == url


async def test_headings_lists_code_and_links_keep_their_shape(team):
    body = "# 安装\n1. 下载\n   - 选 `arm64`\n2. 看[说明](https://example.com/a?b=1)\n\n"
    body += "## 命令\n````\n# 注释\n```\n````\n> ~~周一~~ 周二\n- [x] 备份"
    page = team.docs.page(team.docs.space("手册"), "指南", body, "![机房平面图](a.png)")
    await team.add(page)

    assert team.stored()["指南"].url == page.url
    assert sections(team, "指南") == [
        (("安装",), "1. 下载\n   - 选 `arm64`\n2. 看[说明](https://example.com/a?b=1)"),
        (("安装", "命令"), "````\n# 注释\n```\n````\n\n~~周一~~ 周二\n\n- [x] 备份\n\n机房平面图"),
    ]


async def test_mentions_name_people_but_not_other_documents(team):
    ann = team.feishu.user("林安")
    other = {"mention_doc": {"title": "裁员名单", "url": "https%3A%2F%2Fexample.feishu.cn%2Fdocx%2Fabc"}}
    due = {"reminder": {"expire_time": "1898643600000", "is_whole_day": True}}
    await team.add(team.docs.page(None, "分工", paragraph({"mention_user": {"user_id": ann.open_id}}, due, other)))

    assert sections(team, "分工") == [((), "@林安 2030-03-02 https://example.feishu.cn/docx/abc")]


async def test_merged_cells_leave_each_row_with_its_own_headers(team):
    prices = "|价目表|<|<|\n|-|-|-|\n|类别|品名|单价|\n|饮品|绿茶|5|\n|^|咖啡|12|"
    await team.add(team.docs.page(None, "食堂", prices, "## 人员", "|姓名|岗位|分机|\n|-|-|-|\n|老周|主厨|8012|"))

    (headings, first), (_, second) = sections(team, "食堂")
    assert "".join([*headings, first]).count("价目表") == 1
    assert first.endswith("| 类别 | 品名 | 单价 |\n| --- | --- | --- |\n| 饮品 | 绿茶 | 5 |\n| 饮品 | 咖啡 | 12 |")
    assert second == "| 姓名 | 岗位 | 分机 |\n| --- | --- | --- |\n| 老周 | 主厨 | 8012 |"


async def test_a_fact_in_an_embedded_sheet_is_found_and_kept_up_to_date(team):
    ann = team.feishu.user("Ann")
    sheet = team.docs.sheet(None, "补贴表", [["项目", "标准"], ["夜班补贴", "85 元"]])
    space = team.docs.space("手册", [ann])
    page = team.docs.page(space, "排班", "见下表。", sheet)
    await team.add(space)
    best = (await team.find("夜班补贴多少", ann)).hits[0]
    assert "85 元" in best.answer
    assert (best.document.title, best.document.url) == ("排班", page.url)

    sheet.tables[0].rows[1][1] = "90 元"
    team.docs.edit(sheet)
    await team.sync()
    assert "90 元" in (await team.find("夜班补贴多少", ann)).hits[0].answer
    team.counted()
    await team.sync()
    assert team.counted("/docx/*") == 0

    team.docs.edit(page, "没有表了。")
    await team.sync()
    assert set(team.stored()) == {"排班"}


async def test_what_a_page_embeds_and_cannot_be_read_is_reported(team):
    closed = team.docs.sheet(None, "补贴表", [["夜班补贴", "85 元"]], unreadable=True)
    synced = {"block_type": 50, "reference_synced": {"source_document_id": "other", "source_block_id": "b"}}

    report = await team.add(team.docs.page(None, "排班", "见下表。", closed, synced))

    assert set(team.stored()) == {"排班"}
    assert {each.reason.key for each in report.skipped} == {"feishu.embedded_closed", "feishu.unread_synced"}


async def test_a_folder_of_sheets_bitables_files_and_shortcuts(team):
    docs, day = team.docs, datetime(2027, 3, 5, tzinfo=ZoneInfo("Asia/Shanghai"))
    folder = docs.folder(None, "行政")
    wide = [[f"列{n}" for n in range(130)], list(range(130))]
    book = docs.sheet(
        folder, "值班", {"三月": [["组", "日期"], ["甲", day], ["", 2.5]], "底稿": [["机密"]], "宽": wide}
    )
    book.tables[0].merges, book.tables[1].hidden = [(1, 2, 0, 0)], True
    record = ["换灯", team.feishu.user("老周"), day, ["急", "外包"], True]
    docs.bitable(docs.folder(folder, "子目录"), "工单", [["事项", "负责人", "期限", "标签", "完成"], record])
    docs.bitable(folder, "绩效", [["人"], ["甲"]]).advanced = True
    docs.file(folder, "电话.csv", "部门,电话\n行政,8012\n".encode("gbk"))
    docs.file(folder, "坏.pdf", b"%PDF-1.7 broken")
    docs.file(folder, "年会.mp4", b"video")
    docs.add(folder, "mindnote", "脑图")
    docs.shortcut(folder, book)
    docs.shortcut(folder, elsewhere := docs.page(None, "别处", "正文"))

    report = await team.add(folder)

    assert set(team.stored()) == {"值班", "工单", "电话.csv", "别处"}
    assert {each.title for each in report.skipped} == {"绩效", "坏.pdf", "年会.mp4", "脑图"}
    assert team.counted("*/download") == 2
    assert team.stored()["别处"].url == elsewhere.url
    march, widest = sections(team, "值班")
    assert march == (("三月",), "| 组 | 日期 |\n| --- | --- |\n| 甲 | 2027/03/05 |\n| 甲 | 2.5 |")
    assert widest[1].endswith("| 128 | 129 |")
    assert sections(team, "工单")[0][1].endswith("| 换灯 | 老周 | 2027-03-05 | 急, 外包 | ✓ |")
    assert "| 行政 | 8012 |" in sections(team, "电话.csv")[0][1]


@pytest.mark.parametrize(
    ("kind", "pattern", "code"), [("sheet", "*/values/*", 90221), ("bitable", "*/search", 1254030)]
)
async def test_a_table_too_large_for_one_reply_is_read_in_smaller_pieces(team, kind, pattern, code):
    rows = [[f"房间{n}", str(n)] for n in range(600)]
    team.feishu.fail(pattern, code=code, skip=kind == "bitable", times=2)

    await team.add(getattr(team.docs, kind)(None, "房间表", [["名称", "面积"], *rows]))

    assert sections(team, "房间表")[0][1].splitlines()[2:] == [f"| {name} | {area} |" for name, area in rows]


async def test_a_link_that_cannot_be_read_is_refused_with_the_cure(team):
    closed, gone = team.docs.page(None, "没分享", "正文", shared=False), team.docs.page(None, "已删除", "正文")
    team.docs.delete(gone)
    space = team.docs.space("手册")
    team.feishu.scopes.discard("wiki:wiki:readonly")

    for what, cure in [(closed, "Add the app"), (gone, "deleted"), (space, "wiki:wiki:readonly")]:
        with pytest.raises(Refusal, match=cure):
            await team.add(what)


async def test_cells_that_are_not_plain_text(team):
    picture = {"type": "embed-image", "text": "", "fileToken": "box1", "link": "https://example.com/box1"}
    other = {
        "type": "mention",
        "mentionType": 22,
        "text": "裁员名单",
        "link": "https%3A%2F%2Fexample.feishu.cn%2Fdocx%2Fa",
    }
    place = {"name": "总部", "full_address": "总部，北京市学清路10号"}
    await team.add(team.docs.sheet(None, "资产", [["名称", "照片", "说明"], ["投影仪", picture, [other]]]))
    assert sections(team, "资产")[0][1].endswith("| 投影仪 |  | https://example.feishu.cn/docx/a |")
    await team.add(team.docs.bitable(None, "网点", [["名称", "位置"], ["一号", place]]))
    assert sections(team, "网点")[0][1].endswith("| 一号 | 总部，北京市学清路10号 |")


@pytest.mark.parametrize(("zone", "shown"), [("Asia/Tokyo", "2027-03-05"), ("Asia/Beijing", "2027-03-04 23:00")])
async def test_a_bitable_s_dates_are_in_its_own_time_zone_if_that_is_a_real_one(team, zone, shown):
    due = datetime(2027, 3, 5, tzinfo=ZoneInfo("Asia/Tokyo"))
    base = team.docs.bitable(None, "工单", [["事项", "期限"], ["换灯", due]])
    base.time_zone = zone
    await team.add(base)
    assert sections(team, "工单")[0][1].endswith(f"| 换灯 | {shown} |")


@pytest.mark.parametrize(
    ("kind", "pattern", "code"), [("sheet", "*/values/*", 90203), ("bitable", "*/search", 1254002)]
)
async def test_a_table_that_fails_once_is_asked_for_again(team, kind, pattern, code):
    team.feishu.fail(pattern, code=code, status=200)
    await team.add(getattr(team.docs, kind)(None, "房间表", [["名称", "面积"], ["一号", "9"]]))
    assert set(team.stored()) == {"房间表"}


async def test_the_wiki_s_finer_error_codes_mean_the_same(team):
    team.feishu.behaviour.wiki_lookup_tells_why = True
    await team.add(team.docs.page(None, "年假", "年假每年十天。"), "everyone")
    assert await team.titles("年假几天", team.feishu.user("Ann")) == {"年假"}
    team.docs.delete(gone := team.docs.page(team.docs.space("手册"), "已删除", "正文"))
    with pytest.raises(Refusal, match="deleted"):
        await team.add(gone)
