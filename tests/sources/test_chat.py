import json

import pytest

from core.access import ADMINS, EVERYONE, OPERATOR
from core.documents import Document, Section
from core.search.evaluation import Evaluation
from core.sources import Sources
from core.store.library import Library
from tests.sources import files


@pytest.fixture
def click(bot):
    async def click(user, card, label, containing):
        await bot.feishu.click(user, card, label)
        return await bot.feishu.next_message(card.chat, containing=containing, after=card)

    return click


def titles(bot):
    return sorted(document.title for document in bot.services.get(Library).documents(None, OPERATOR))


async def test_a_private_note_is_its_savers_alone_even_against_admins(bot):
    assert "已保存" in (await bot.ask("记住：备用钥匙在前台第二个抽屉")).text
    assert "第二个抽屉" in (await bot.ask("/search 备用钥匙")).text
    for text in ("/search 备用钥匙", "/sources", "/forget 1", "/forget #1", "/sync", "/reindex"):
        await bot.ask(text, bot.admin)
    await bot.ask("@bot /sources", chat=bot.group)
    await bot.settle()
    assert "抽屉" not in bot.feishu.seen_by(bot.admin)
    assert "第二个抽屉" in (await bot.ask("/search 备用钥匙")).text


async def test_a_group_note_belongs_to_the_group_and_only_its_saver_forgets_it(bot, click):
    stranger = bot.feishu.user("外组的人")
    await bot.ask("@bot /save 发布窗口是周四晚上", chat=bot.group)
    assert "周四晚上" in (await bot.ask("@bot /search 发布窗口", bot.other, chat=bot.group)).text
    assert "周四" not in (await bot.ask("/search 发布窗口", stranger)).text
    assert "只有保存它的人" in (await bot.ask("@bot /forget 1", bot.other, chat=bot.group)).text
    card = await bot.ask("@bot /forget 发布", chat=bot.group)
    await bot.feishu.click(bot.other, card, "确认删除")
    await bot.settle()
    assert titles(bot) == ["发布窗口是周四晚上"]
    await click(bot.user, card, "确认删除", "已删除 1 条")
    assert titles(bot) == []


async def test_forgetting_needs_a_click_and_leaves_no_trace_on_disk(bot, click):
    await bot.ask("/save the safe opens with quokka")
    await bot.ask("/save 班车七点发")
    assert "2. the safe" in (await bot.ask("我存了什么")).text
    await click(bot.user, await bot.ask("/forget 2"), "取消", "没有删")
    assert len(titles(bot)) == 2
    await click(bot.user, await bot.ask("/forget 2"), "确认删除", "已删除")
    await bot.settle()
    assert titles(bot) == ["班车七点发"]
    kept = [path for path in bot.settings.data_dir.glob("*") if path.name.startswith(("larkwise.db", "keywords.db"))]
    assert kept and not any(b"quokka" in path.read_bytes() for path in kept)


async def test_a_bare_file_gets_buttons_and_is_cited_by_page_once_saved(bot, click):
    await bot.feishu.send_file(
        bot.user, "差旅制度.pdf", files.pdf([(70, 700, 11, "总则")], [(70, 700, 11, "住宿每晚五百元。")])
    )
    card = await bot.feishu.next_message(bot.user)
    assert (list(card.buttons), titles(bot)) == (["保存", "解读论文"], [])
    await click(bot.user, card, "保存", "已保存：差旅制度")
    answer = await bot.ask("/search 住宿每晚")
    assert "五百元" in answer.text and "第 2 页" in answer.text


async def test_words_after_a_file_save_it_and_a_bad_one_names_the_cause(bot):
    await bot.feishu.send_file(bot.user, "合同.pdf", files.pdf([(70, 700, 11, "正文")], encrypt="secret"))
    await bot.feishu.next_message(bot.user)
    assert "有密码保护" in (await bot.ask("把这个文件保存一下")).text
    assert titles(bot) == []


async def test_a_remark_beside_a_request_is_not_saved_in_place_of_the_thing(bot, click):
    await bot.feishu.send_file(bot.user, "员工手册.txt", "年假十天".encode())
    await bot.feishu.next_message(bot.user)
    card = await bot.ask("新版手册来了，帮我存起来")
    assert (list(card.buttons), titles(bot)) == (["存那个文件", "存这段话"], [])
    await click(bot.user, card, "存那个文件", "已保存：员工手册")


async def test_a_link_is_saved_once_and_cited(bot, public_site):
    public_site.pages["/a"] = {"text": "<title>食堂</title><p>午餐十一点开始", "content_type": "text/html"}
    for text in (f"/save {public_site.url}/a", f"保存一下 {public_site.url}/a"):
        assert "已保存：食堂" in (await bot.ask(text)).text
    assert titles(bot) == ["食堂"]
    assert f"{public_site.url}/a" in json.dumps((await bot.ask("/search 午餐")).card)


async def test_chat_reaches_neither_the_servers_files_nor_its_network(bot, folder, site):
    (folder / "a.md").write_text("secret")
    for text in (f"/add {folder}", f"/add {folder.as_uri()}", "/add ."):
        assert "larkwise add" in (await bot.ask(text, bot.admin)).text
    for command in ("/add", "/save"):
        assert "内网或本机" in (await bot.ask(f"{command} {site.url}/", bot.admin)).text
    assert (titles(bot), site.requests) == ([], [])


async def test_only_admins_manage_sources(bot):
    for text in ("/add https://a.invalid", "/sync", "/reindex"):
        assert "管理员" in (await bot.ask(text)).text


async def test_a_wiki_is_previewed_added_by_a_click_synced_and_removed(bot, click):
    space = bot.feishu.docs.space("制度库", [bot.admin, bot.user])
    page = bot.feishu.docs.page(space, "假期", "年假十天。")
    card = await bot.ask(f"/add {space.url}", bot.admin)
    assert "共 1 篇" in card.text and "假期" in card.text and titles(bot) == []
    await click(bot.admin, card, "知识库成员可读", "新增 1 篇")
    assert "十天" in (await bot.ask("/search 年假")).text
    bot.feishu.clock.advance(5)
    bot.feishu.docs.edit(page, "年假十五天。")
    await bot.ask("/sync", bot.admin)
    await bot.feishu.next_message(bot.admin, containing="更新 1 篇")
    assert "制度库" not in (await bot.ask("/sources", bot.other)).text
    await click(bot.admin, await bot.ask("/forget #1", bot.admin), "确认删除", "已移除")
    assert titles(bot) == []


async def test_a_feishu_page_is_saved_only_for_someone_who_may_read_it(bot, click):
    page = bot.feishu.docs.page(None, "调薪方案", "普调百分之五。", owner=bot.user)
    refused = await bot.ask(f"/save {page.url}", bot.other)
    assert "确认不了" in refused.text and "调薪" not in refused.text and titles(bot) == []
    assert "已同步：调薪方案" in (await bot.ask(f"/save {page.url}")).text
    assert "#" not in (await bot.ask("/sources", bot.admin)).text
    await click(bot.user, await bot.ask("/forget 1"), "确认删除", "已删除 1 条")
    assert titles(bot) == []


async def test_names_are_shown_only_to_those_who_may_read_the_source(bot, folder):
    (folder / "裁员名单.pdf").write_text("x")
    await bot.services.get(Sources).add(str(folder), frozenset([ADMINS]))
    assert "裁员名单.pdf" in (await bot.ask("/sources", bot.admin)).text
    for reply in (await bot.ask("/sources"), await bot.ask("@bot /sources 1", bot.admin, chat=bot.group)):
        assert "裁员" not in reply.text and folder.name not in reply.text


async def test_reindexing_reports_when_done_and_search_answers_meanwhile(bot):
    from core.sources.locks import SourceLocks

    await bot.add({"假期": "年假十天。"})
    async with bot.services.get(SourceLocks).hold(1):
        assert "后台" in (await bot.ask("/reindex", bot.admin)).text
        assert "十天" in (await bot.ask("/search 年假", bot.admin)).text
    assert "1 篇文档" in (await bot.feishu.next_message(bot.admin, containing="重建完成")).text


async def test_a_local_citation_offers_its_section_and_file_while_access_lasts(bot, click):
    text = "# 假期\n\n## 年假\n\n年假十天。\n\n须提前申请。\n\n## 病假\n\n凭假条。"
    folder = await bot.add({"假期": text})
    passage = await click(bot.user, await bot.ask("/search 年假几天"), "看原文", "须提前申请")
    await bot.feishu.click(bot.user, passage, "发我文件")
    await bot.feishu.until(lambda: any(message.file == text.encode() for message in bot.feishu.sent))
    answer = await click(bot.user, await bot.ask("/search 年假几天"), "看原文", "须提前申请")
    await bot.services.get(Sources).add(str(folder), frozenset([ADMINS]))
    await click(bot.user, answer, "发我文件", "不能在这里显示")


@pytest.mark.parametrize(("sentences", "is_whole"), [(100, True), (600, False)])
async def test_a_section_is_shown_whole_or_around_the_citation(bot, click, sentences, is_whole):
    filler = "".join(f"第{number}项物品须登记后领用。" for number in range(sentences))
    await bot.add({"仓库": f"## 领用\n\n开头。{filler}口令是青柠。\n\n## 盘点\n\n每月一次。"})
    passage = await click(bot.user, await bot.ask("/search 口令"), "看原文", "青柠")
    section = await click(bot.user, passage, "看整节", "青柠")
    assert ("开头" in section.text, "每月一次" in section.text) == (is_whole, False)


async def test_a_corpus_left_by_an_evaluation_is_not_taken_for_a_folder(bot):
    bot.services.get(Evaluation).index([Document("a", "仓库", (Section("仓库口令是青柠。"),), frozenset([EVERYONE]))])
    await bot.ask("/sync", bot.admin)
    assert "不能同步" in (await bot.feishu.next_message()).text
    assert "青柠" in (await bot.ask("/search 仓库口令")).text
