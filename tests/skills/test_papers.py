import re

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.sources import Sources
from tests.skills.papers import CHINESE, ENGLISH, pdf


@pytest.fixture
async def arxiv(settings, monkeypatch):
    """Stands in for arXiv and for a publisher's site."""

    async def paper(request):
        return web.Response(body=pdf(ENGLISH), content_type="application/pdf")

    async def landing(request):
        return web.Response(text='<meta name="citation_pdf_url" content="/pdf/2401.01234v2">', content_type="text/html")

    app = web.Application()
    app.add_routes([web.get("/pdf/2401.01234v2", paper), web.get("/article", landing)])
    monkeypatch.setattr("core.sources.web.is_public", lambda address: address == "127.0.0.1")
    async with TestServer(app) as server:
        settings.arxiv_url = str(server.make_url(""))
        yield settings.arxiv_url.rstrip("/")


def under(card, heading):
    return re.search(rf"^{heading}\n((?:•.*\n?)*)", card.text, re.MULTILINE)[1]


async def quoted(bot, **where):
    return await bot.feishu.send_file(bot.user, "sparrow.pdf", pdf(ENGLISH), deliver=False, **where)


async def test_a_pdf_just_sent_is_laid_out_with_pages_and_follow_ups_stay_on_it(bot):
    await bot.add(
        {"实验室守则": "# 实验室守则\n\n实验部分的记录要当天归档。", "休假": "# 休假\n\n员工每年有 12 天年假。"}
    )
    await bot.feishu.send_file(bot.user, "sparrow.pdf", pdf(ENGLISH))
    await bot.feishu.next_message()
    card = await bot.ask("帮我分析一下这篇论文")
    assert "damaged labels remain a difficult problem for every depot.（第 1 页）" in under(card, "研究问题")
    assert "We propose Sparrow" in under(card, "方法")
    assert "94.2% and outperforms the barcode baseline by 7.5 points.（第 2 页）" in under(card, "实验与结果")
    assert "handwriting alone is enough" in under(card, "结论")
    assert "pencil or covered by tape.（第 3 页）" in under(card, "局限")
    assert "99.9" not in card.text

    experiments = (await bot.ask("实验部分讲了啥")).text
    assert "81.3%" in experiments
    assert "pencil" not in experiments
    assert "Harbour dataset" in (await bot.ask("用了什么数据集")).text
    assert "two cameras" in (await bot.ask("第 2 节讲了什么")).text
    assert "没有在文中找到" in (await bot.ask("文中提到量子计算了吗")).text
    assert "12 天" in (await bot.ask("员工每年有几天年假")).text
    assert len(bot.feishu.calls("*/resources/*")) == 1
    await bot.ask("/new")
    assert "哪篇论文" in (await bot.ask("帮我分析一下这篇论文")).text


async def test_the_button_under_a_file_and_a_quote_in_a_group(bot):
    await bot.feishu.send_file(bot.user, "sparrow.pdf", pdf(ENGLISH))
    await bot.feishu.click(bot.user, await bot.feishu.next_message(), "论文")
    assert "94.2%" in (await bot.feishu.next_message(bot.user)).text
    card = await bot.ask("@bot summarize this please", bot.other, quote=await quoted(bot, chat=bot.group))
    assert "7.5 points. (p. 2)" in under(card, "Experiments")


async def test_an_arxiv_id_or_link_and_a_landing_page(arxiv, bot):
    for text in ("2401.01234v2", "解读一下 https://arxiv.org/abs/2401.01234v2", f"分析这篇论文 {arxiv}/article"):
        assert "94.2%" in under(await bot.ask(text), "实验与结果")
    assert "404" in (await bot.ask("解读一下 arXiv:2401.09999")).text


async def test_an_indexed_chinese_paper_is_found_by_its_title(bot):
    await bot.add({"电梯": CHINESE})
    card = await bot.ask("帮我解读论文《基于声音的电梯故障预警》")
    assert "难以及时发现电梯的早期故障" in under(card, "研究问题")
    assert "利用自编码器学习正常运行的模式" in under(card, "方法")
    assert "召回率达到了91.5%" in under(card, "实验与结果")
    assert "提前一周" in under(card, "结论")
    assert "嘈杂的商场里效果仍不理想，有待改进。（4 结束语）" in under(card, "局限")
    assert "99.9" not in card.text


async def test_words_of_the_title_ask_for_no_part_of_the_paper(bot):
    await bot.add({"电梯": CHINESE.replace("故障预警", "故障预警方法", 1)})
    assert "提前一周" in under(await bot.ask("帮我解读论文《基于声音的电梯故障预警方法》"), "结论")
    part = (await bot.ask("解读论文《基于声音的电梯故障预警方法》的实验部分", bot.other)).text
    assert "91.5%" in part and "自编码器学习" not in part


async def test_a_private_paper_is_analysed_only_in_private(bot):
    await bot.add({"电梯": CHINESE}, audience=[f"user:{bot.user.open_id}"])
    request = "帮我解读论文《基于声音的电梯故障预警》"
    await bot.ask(request, bot.other)
    lines = [(await bot.ask(f"@bot {request}", person, chat=bot.group)).text for person in (bot.other, bot.user)]
    assert "91.5%" in under(await bot.feishu.next_message(bot.user), "实验与结果")
    await bot.settle()
    assert lines[0] == lines[1]
    assert "电梯" not in bot.feishu.seen_by(bot.other)


async def test_why_a_private_paper_cannot_be_read_is_said_only_in_private(bot, monkeypatch):
    monkeypatch.setattr("handlers.paper_analysis.finding.MAX_CHARS", 10)
    await bot.add({"电梯": CHINESE}, audience=[f"user:{bot.user.open_id}"])
    await bot.ask("@bot 帮我解读论文《基于声音的电梯故障预警》", chat=bot.group)
    await bot.settle()
    assert [message.chat for message in bot.feishu.sent] == [bot.group, bot.feishu.direct(bot.user)]


async def test_a_pasted_feishu_link_proves_nothing(bot):
    page = bot.feishu.docs.page(None, "电梯预警", CHINESE, readers=[bot.user])
    unindexed = await bot.ask(f"分析这篇论文 {page.url}", bot.other)
    assert not bot.feishu.calls("/docx/*")
    await bot.services.get(Sources).add(page.url)
    assert (await bot.ask(f"分析这篇论文 {page.url}", bot.other)).text == unindexed.text
    assert "91.5%" in (await bot.ask(f"分析这篇论文 {page.url}?from=copy")).text
    assert "电梯" not in bot.feishu.seen_by(bot.other)


async def test_a_follow_up_checks_access_again(bot):
    folder = await bot.add({"电梯": CHINESE})
    await bot.ask("帮我解读论文《基于声音的电梯故障预警》")
    await bot.services.get(Sources).add(str(folder), frozenset(["admins"]))
    assert "没有查看权限" in (await bot.ask("实验部分讲了啥")).text


async def test_a_file_that_is_no_paper_is_said_to_be_none(bot):
    notice = pdf(["The office on the third floor is closed for painting during the first week of March."])
    card = await bot.ask("分析这篇论文", quote=await bot.feishu.send_file(bot.user, "a.pdf", notice, deliver=False))
    assert "看不出论文的章节结构" in card.text
    assert "closed for painting" in card.text


async def test_the_llm_reads_it_in_parts_and_its_points_get_their_pages(settings, llm_server, bot):
    settings.llm.context_chars = 1500

    def reply(prompt):
        passage = re.search(r"(\[\d+\])[^\[]*94\.2", prompt)
        return f"**实验与结果**\n- 准确率达到 94.2% {passage[1]}" if passage else "NO_ANSWER"

    llm_server.reply = reply
    card = await bot.ask("解读这篇论文", quote=await quoted(bot))
    assert len(llm_server.requests) > 2
    assert "准确率达到 94.2% (第 2 页)" in card.text


async def test_the_extracted_analysis_arrives_if_the_llm_fails_or_misbehaves(llm_server, bot, bad_reply):
    llm_server.reply = bad_reply
    card = await bot.ask("解读这篇论文", quote=await quoted(bot))
    assert llm_server.requests
    assert "94.2%" in under(card, "实验与结果")
    assert not card.links + card.pinged


async def test_a_rule_about_some_kind_of_paper_comes_from_the_documents(bot):
    await bot.add({"Board papers": "# Board papers\n\nThe page limit for the executive summary is two pages."})
    assert "two pages" in (await bot.ask("Is there a page limit for the executive summary in a board paper?")).text
