import asyncio

import pytest

from core.documents import Section
from handlers.legal_assistant.articles import articles

DOCUMENTS = {
    "海港市用工条例": """# 海港市用工条例

## 第二章 试用

第十八条 用工双方可以约定试用期。

第十九条 合同期限三年以上的，试用期不得超过六个月。

同一单位与同一员工只能约定一次试用期。

第二十条 试用期工资不得低于约定工资的百分之八十。
""",
    "Supply Agreement": """# Supply Agreement

4.1 The buyer pays each invoice within thirty days.

4.2 Either party may terminate this agreement with sixty days of written notice.
""",
    "新人指南": "# 新人指南\n\n食堂的午餐时间是十二点，试用期也能吃。",
}
QUESTION = "合同期限三年以上的试用期不得超过几个月"


@pytest.fixture
async def lawyer(bot):
    await bot.add(DOCUMENTS)
    await bot.ask("/mode legal")
    return bot


def test_an_article_runs_over_a_page_break_and_a_reference_opens_none():
    pages = [
        Section("**第一百零二条** 甲方应当", (), 3),
        Section("按时付款。\n第五条规定的除外。\n第一百零三条 其他", (), 4),
    ]
    first, second = articles(pages)
    assert (first.number, first.page, second.number) == ("102", 3, "103")
    assert first.text.endswith("按时付款。\n第五条规定的除外。")


async def test_it_quotes_the_whole_article_and_says_it_is_no_advice(lawyer):
    answer = (await lawyer.ask(QUESTION)).text
    assert "第十九条 合同期限三年以上的，试用期不得超过六个月。\n同一单位与同一员工只能约定一次试用期。" in answer
    assert "不构成法律意见" in answer
    assert "食堂" not in answer
    english = (await lawyer.ask("How much notice is needed to terminate the supply agreement?")).text
    assert "4.2 Either party may terminate" in english
    assert "not legal advice" in english


async def test_an_article_is_found_by_its_number(lawyer):
    answer = (await lawyer.ask("用工条例第20条是什么")).text
    assert "百分之八十" in answer
    assert "六个月" not in answer
    assert "没有找到" in (await lawyer.ask("用工条例第99条是什么")).text


async def test_it_is_never_reached_outside_its_mode(bot):
    await bot.add(DOCUMENTS)
    assert "法律意见" not in (await bot.ask(f"法务助手，{QUESTION}")).text


async def test_a_private_contract_is_quoted_only_in_private(bot):
    contract = {"竞业协议": "# 竞业协议\n\n第三条 违反竞业限制的违约金为五十万元。"}
    await bot.add(contract, audience=[f"user:{bot.user.open_id}"])
    replies = []
    for person in (bot.other, bot.user):
        await bot.ask("@bot /mode legal", person, chat=bot.group)
        replies.append((await bot.ask("@bot 违反竞业限制的违约金是多少", person, chat=bot.group)).text)
    assert "五十万元" in (await bot.feishu.next_message(bot.user)).text
    await bot.settle()
    assert replies[0] == replies[1]
    assert "竞业" not in bot.feishu.seen_by(bot.other)


async def test_the_groups_line_does_not_wait_for_a_private_answer(llm_server, bot):
    written = asyncio.Event()
    llm_server.reply = [written, "违约金为五十万元 [1]。"]
    await bot.add({"竞业协议": "第三条 违反竞业限制的违约金为五十万元。"}, audience=[f"user:{bot.user.open_id}"])
    await bot.ask("@bot /mode legal", chat=bot.group)
    assert "五十万元" not in (await bot.ask("@bot 违反竞业限制的违约金是多少", chat=bot.group)).text
    written.set()
    assert "违约金为五十万元 [1]" in (await bot.feishu.next_message(bot.user)).text


async def test_the_llm_explains_and_the_article_is_still_quoted(llm_server, lawyer):
    llm_server.reply = "按第十九条，三年以上的合同试用期最长六个月 [1]。"
    answer = (await lawyer.ask(QUESTION)).text
    assert all(words in answer for words in ("最长六个月 [1]", "只能约定一次试用期", "不构成法律意见"))


async def test_the_article_arrives_if_the_llm_fails_or_misbehaves(llm_server, lawyer, bad_reply):
    llm_server.reply = bad_reply
    answer = await lawyer.ask(QUESTION)
    assert llm_server.requests
    assert "不得超过六个月" in answer.text
    assert not answer.links + answer.pinged
