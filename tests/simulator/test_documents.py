from datetime import datetime


def test_access_is_inherited_until_a_page_is_locked(feishu, lin):
    docs, team = feishu.docs, feishu.department("技术中心")
    zhou = feishu.user("老周", departments=[feishu.department("后端", team)])
    top = docs.page(docs.space("研发", [lin]), "总览", readers=[team])
    child = docs.page(top, "子页")
    sheet = docs.sheet(None, "表", [[1]])
    locked = docs.page(top, "调薪", sheet, locked=True, readers=[zhou])
    pages = [top, child, locked, docs.page(locked, "明细"), sheet, docs.shortcut(top, locked)]

    assert [docs.may_read(lin, page) for page in pages] == [True, True, False, False, False, False]
    assert all(docs.may_read(zhou, page) for page in pages)
    docs.grant(sheet, lin)
    assert docs.may_read(lin, sheet) and not docs.may_read(lin, locked)
    docs.revoke(top, team)
    docs.grant(top, zhou, single_page=True)
    assert (docs.may_read(zhou, top), docs.may_read(zhou, child)) == (True, False)
    docs.move(child, locked)
    assert (docs.may_read(zhou, child), docs.may_read(lin, child)) == (True, False)


def test_links_and_public_spaces_stop_at_the_tenant(feishu, lin):
    docs, client = feishu.docs, feishu.user("客户", outsider=True)
    linked, public = docs.page(None, "链接", link="tenant_readable"), docs.page(docs.space("公开", public=True), "页")
    assert docs.may_read(lin, linked) and not docs.may_read(lin, linked, with_link=False)
    assert docs.may_read(lin, public, with_link=False)
    assert not docs.may_read(client, linked) and not docs.may_read(client, public)


async def test_wiki_listings_are_filtered_after_paging(feishu, api):
    space = feishu.docs.space("研发")
    feishu.docs.page(space, "看不到", locked=True, shared=False)
    feishu.docs.page(space, "看得到")
    route = f"GET /wiki/v2/spaces/{space.id}/nodes"
    first = (await api(route, page_size=1))["data"]
    assert (first["items"], first["has_more"]) == ([], True)
    second = (await api(route, page_size=1, page_token=first["page_token"]))["data"]
    assert (second["items"][0]["title"], second["has_more"]) == ("看得到", False)
    assert (await api(route, page_size=51))["code"] == 99992402


async def test_edits_and_deletions_show(feishu, api):
    parent = feishu.docs.page(feishu.docs.space("研发"), "父页")
    page = feishu.docs.page(parent, "页", "旧")
    route, before = f"GET /docx/v1/documents/{page.token}/raw_content", page.edited
    assert (await api(route))["data"]["content"] == "页\n旧\n"
    feishu.docs.edit(page, "新")
    assert (await api(route))["data"]["content"] == "页\n新\n" and page.edited > before
    feishu.docs.delete(parent)
    assert (await api(route))["code"] == 1770003


async def test_a_sheet_gives_day_counts_unless_asked_for_text(feishu, api):
    sheet = feishu.docs.sheet(None, "表", [["日期"], [datetime(2024, 1, 1)]])
    route = f"GET /sheets/v2/spreadsheets/{sheet.token}/values/{sheet.tables[0].id}!A2:B2"
    assert (await api(route))["data"]["valueRange"]["values"] == [[45292, None]]
    formatted = await api(route, dateTimeRenderOption="FormattedString")
    assert formatted["data"]["valueRange"]["values"] == [["2024/01/01", None]]
