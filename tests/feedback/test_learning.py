import pytest

from core.access import OPERATOR
from core.feedback.finder import Finder
from core.sources import Sources
from core.vectors import Vectors
from tests.encoders import tiny_model
from tests.feedback.handbook import PARKING, WHERE_TO_PARK, confirm, press, sources


async def first(bot, user, question=WHERE_TO_PARK):
    await bot.ask("/new", user)
    return sources(await bot.ask(question, user))[0]


async def test_a_confirmed_answer_rises_at_once_for_the_voter_and_for_all_when_three_agree(bot, folder):
    before, _, third = sources(await bot.ask(WHERE_TO_PARK))
    newcomer = bot.feishu.user("新人")
    for _ in range(3):
        await confirm(bot, bot.user, WHERE_TO_PARK, third)
    assert await first(bot, bot.user) == third
    assert await first(bot, bot.user, "/search 请问访客的停车位在什么地方？") == third
    await confirm(bot, bot.other, WHERE_TO_PARK, third)
    assert await first(bot, newcomer) == before

    await confirm(bot, bot.feishu.user("小王"), "/search 访客的停车位在哪", third)
    assert await first(bot, newcomer) == third
    assert bot.services.get(Finder).search("访客停车位在哪里", OPERATOR, limit=1).hits[0].document.title == third


async def test_an_admins_rejection_counts_for_all_but_ones_own_vote_comes_first(bot, folder):
    card = await bot.ask(WHERE_TO_PARK)
    await press(bot, bot.user, card, "有帮助")
    await press(bot, bot.admin, await bot.ask(WHERE_TO_PARK, bot.admin), "没帮助")
    assert sources(card)[0] not in sources(await bot.ask(WHERE_TO_PARK, bot.other))
    assert await first(bot, bot.user) == sources(card)[0]


@pytest.mark.parametrize("has_encoder", [False, True])
async def test_a_near_miss_is_not_taken_for_a_paraphrase(bot, folder, tmp_path, has_encoder):
    if has_encoder:
        await bot.restart(encoder=str(tiny_model(tmp_path / "model")))
        bot.services.get(Vectors).catch_up()
    finder = bot.services.get(Finder)

    def results():
        found = [
            finder.search(text, OPERATOR) for text in ("员工每年有几天病假", "上海的住宿标准", "员工每年有几天丧假")
        ]
        return [(each.confident, each.hits[0].chunk.id) for each in found]

    before = results()
    card = await bot.ask("/search 员工每年有几天年假", bot.admin)
    await press(bot, bot.admin, card, "有帮助")
    assert results() == before


async def test_a_lesson_outlasts_a_reindex_and_a_small_edit_but_not_a_rewrite(bot, folder):
    _, _, third = sources(await bot.ask(WHERE_TO_PARK))
    await confirm(bot, bot.admin, WHERE_TO_PARK, third)
    await bot.ask("/reindex", bot.admin)
    await bot.settle()
    assert await first(bot, bot.user) == third

    edited = f"## 前言\n\n本文由行政部维护。\n\n## 规定\n\n{PARKING[third][:-1]}，周末除外。"
    for text, is_first in ((edited, True), ("班车每天早上八点从地铁站出发。", False)):
        (folder / f"{third}.md").write_text(text, "utf-8")
        [state] = await bot.services.get(Sources).all()
        await bot.services.get(Sources).sync(state.source.id)
        assert (await first(bot, bot.user) == third) == is_first


async def test_confirming_a_nearest_document_turns_a_miss_into_an_answer_for_those_who_may_read_it(bot, folder):
    await bot.add({"高管福利": "高管的专属停车区在负二层。"}, ["admins"])
    question = "/search 董事长座驾平时搁在哪个专属角落"
    miss = await bot.ask(question, bot.admin)
    assert "没有找到" in miss.text
    [passage] = await press(bot, bot.admin, miss, miss.buttons[1])
    await press(bot, bot.admin, passage, "这条才是答案")
    assert (await bot.ask(question, bot.admin)).text.startswith("高管的专属停车区")
    assert "高管" not in (await bot.ask(question)).text
