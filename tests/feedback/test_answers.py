import pytest

from core.feedback import Answer
from core.feedback.marks import Mark
from core.sources import Sources
from handlers.knowledge_search.passages import Wish
from tests.feedback.handbook import HANDBOOK, WHERE_TO_PARK, exported, press, react, sources
from tests.llm_server import LlmServer

SECRET = {"调薪方案": "今年的调薪预算是工资总额的百分之六。"}


async def test_an_answer_is_one_card_with_the_sentence_first_and_a_follow_up_builds_on_it(bot, folder):
    card = await bot.ask("每年有几天年假")
    await bot.settle()
    assert bot.feishu.sent == [card]
    assert card.text.startswith("正式员工每年有 10 天年假")
    assert "[1] 休假制度 年假" in card.text
    assert "管理员可见" in card.text
    assert set(sources(card)) == {"休假制度"}

    follow_up = await bot.ask("那病假呢")
    assert "12 天带薪病假" in follow_up.text
    assert "按「每年有几天病假」查找" in follow_up.text


async def test_a_reader_with_no_documents_is_told_so(bot):
    await bot.add(SECRET, ["admins"])
    assert "没有你能查看的文档" in (await bot.ask("/search 调薪预算")).text
    assert "请在命令后面" in (await bot.ask("/search")).text


async def test_a_miss_suggests_ones_own_questions_and_nobody_elses(bot, folder):
    shared = await bot.ask("/search 上海的住宿标准是多少", bot.other)
    await press(bot, bot.other, shared, "有帮助")
    question = "/search 上海游泳馆泳池水质的氯含量检测标准"
    miss = await bot.ask(question)
    assert "没有找到" in miss.text
    assert "最接近的文档" in miss.text
    assert "上海的住宿标准是多少" not in miss.buttons

    [answer] = await press(bot, bot.other, await bot.ask(question, bot.other), "上海的住宿标准是多少")
    assert "600 元" in answer.text


async def test_a_near_miss_quotes_its_best_guess_as_such_and_a_far_one_does_not(bot):
    await bot.add({"福利": "每年一次体检，九月预约，可带一位家属。", "停车": "月租车位每季度末摇号。"})
    near = await bot.ask("/search 入职体检的费用能报销吗")
    assert "没有找到" in near.text and "不一定是答案" in near.text and "九月预约" in near.text
    assert "九月预约" not in (await bot.ask("/search 火星基地的氧气一年够用吗", bot.other)).text


async def test_a_group_gets_the_same_line_whether_or_not_a_private_answer_exists(bot, folder):
    await bot.add(SECRET, [f"user:{bot.user.open_id}"])
    for asker in (bot.user, bot.other):
        await bot.ask("@bot /search 今年的调薪预算是多少", asker, chat=bot.group)
    await bot.settle()
    first, second = bot.feishu.sent_to(bot.group)
    assert first.card == second.card
    assert "调薪" not in first.text
    assert ["百分之六" in message.text for message in bot.feishu.sent_to(bot.user)] == [True]
    assert not bot.feishu.sent_to(bot.other)


async def test_a_quoted_card_is_expanded_from_the_stored_answer(bot, folder):
    card = await bot.ask(WHERE_TO_PARK)
    await bot.ask("每年有几天年假")
    third = await bot.ask("第三条展开说说", quote=card)
    assert third.text.startswith(HANDBOOK[sources(card)[2]])
    assert "只有 3 个出处" in (await bot.ask("第五条呢", quote=card)).text
    assert "医院证明" not in (await bot.ask("展开说说")).text


async def test_a_source_is_not_opened_once_its_document_is_closed(bot):
    folder = await bot.add(SECRET)
    card = await bot.ask("/search 今年的调薪预算是多少")
    await bot.services.get(Sources).add(str(folder), frozenset(["admins"]))
    [refusal] = await press(bot, bot.user, card, "看原文")
    assert "不能在这里显示" in refusal.text


async def test_the_askers_thumbs_down_brings_the_next_best_once(bot, folder):
    card = await bot.ask(f"@bot {WHERE_TO_PARK}", chat=bot.group)
    assert not await react(bot, bot.other, card, "ThumbsDown")
    [second] = await react(bot, bot.user, card, "ThumbsDown")
    assert sources(second)[0] == sources(card)[1]
    assert sources(second)[1] not in sources(card)
    assert not await press(bot, bot.user, card, "没帮助")

    for _ in range(6):
        if "没帮助" in second.buttons:
            [second] = await press(bot, bot.user, second, "没帮助")
    assert "没有更合适的答案" in second.text


async def test_a_vote_on_a_written_answer_goes_to_the_source_it_cites(bot, folder):
    listed = sources(await bot.ask(WHERE_TO_PARK))
    async with LlmServer() as llm:
        llm.reply = f"{HANDBOOK[listed[1]][:-1]} [2]。"
        await bot.restart(llm=llm.settings)
        await bot.feishu.say(bot.user, WHERE_TO_PARK)
        await bot.settle()
        card = bot.feishu.sent[-1]
        assert card.text.startswith(HANDBOOK[listed[1]][:-1])
        await press(bot, bot.user, card, "有帮助")
    assert [hit["verdict"] for hit in exported(bot)[0]["hits"]] == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "items", "source"),
    [
        ("第三条展开说说", 0, 2),
        ("第三条展开说说", 5, 0),
        ("第 3 个来源的原文", 5, 2),
        ("最后一条详细讲讲", 0, 2),
        ("能再详细一点吗？", 0, 0),
        ("Tell me more about the second one", 0, 1),
        ("[2]", 0, 1),
        ("劳动法第三条是什么", 0, None),
        ("报销的具体流程", 0, None),
        ("3 天以上呢", 0, None),
    ],
)
def test_a_wish_for_more_names_a_source(text, items, source):
    answer = Answer("", "", 0, "", (Mark(1, 1, 1, ()),) * 3, lead=0, items=items)
    wish = Wish.read(text)
    assert (wish and wish.source(answer)) == source
