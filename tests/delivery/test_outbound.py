"""Whatever Feishu refuses, the answer arrives in some form, or the reason does."""

import asyncio
import re

import pytest

from core.access import Asker
from core.jobs import Jobs
from core.knowledge import Knowledge
from core.sources import Sources
from handlers import Button, Buttons, Markdown, Message, Payload, Progress, Reply, Text
from handlers.hooks import ACTIONS, Action

TABLE = "| 城市 | 上限 |\n|---|---|\n| 北京{0} | 600 |\n| 成都{0} | 400 |"


async def everything(bot, text="/run", **where):
    await bot.feishu.say(bot.user, text, **where)
    await bot.settle()
    return [message for message in bot.feishu.sent if not message.recalled]


@pytest.mark.parametrize("allowed", [1, 3, 5])
async def test_seven_tables_all_arrive(bot, script, allowed):
    bot.feishu.behaviour.tables_per_card = allowed
    script(Reply((Markdown("\n\n".join(TABLE.format(number) for number in range(7))),)))
    assert re.findall(r"成都(\d)", "".join(message.text for message in await everything(bot))) == list("0123456")


async def test_a_very_long_answer_continues_in_more_cards_and_loses_nothing(bot, script):
    half = "".join(f"这是第{number:04}句话。" for number in range(1500))
    script(Reply((Markdown(f"{half}\n\n```python\nprint(1 < 2)\n```\n\n{half}"),)))
    cards = await everything(bot)
    shown = "".join(card.text for card in cards)
    assert len(cards) > 1 and all(card.card for card in cards)
    assert len(re.findall(r"这是第\d{4}句话。", shown)) == 3000 and "print(1 < 2)" in shown


async def test_a_picture_becomes_its_caption(bot, script):
    script(Reply((Markdown("按下图办理 ![流程](img/flow.png)"),)))
    [answer] = await everything(bot)
    assert answer.card and answer.text == "按下图办理 （流程）"


async def test_markdown_is_rendered_and_has_a_readable_twin(bot, script):
    script(Reply((Markdown(f"# 住宿\n\n**必须**开票\n\n{TABLE.format('')}"),)))
    card = await bot.ask("/run")
    assert "**必须**" in str(card.card) and sum(card.view.tables) == 1
    bot.feishu.fail("POST */reply", code=230099)
    assert (await bot.ask("/run")).text == "住宿\n必须开票\n城市 | 上限\n北京 | 600\n成都 | 400"


async def test_the_data_loss_filter_gets_a_masked_answer_and_the_content_filter_a_reason(bot, script):
    script(Reply.of("行政电话 13800138000，周一上班"))
    bot.feishu.fail("POST */reply", code=230028, times=None, when=lambda call: "13800138000" in str(call.body))
    assert "*****，周一上班" in (await bot.ask("/run")).text
    script(Reply.of("敏感的话"))
    bot.feishu.fail("POST */reply", code=230022)
    assert "内容审核" in (await bot.ask("/run")).text


async def test_a_muted_group_gets_its_answer_by_direct_message(bot, script):
    script(Reply.of("答案"))
    bot.group.muted = True
    [answer] = await everything(bot, "@bot /run", chat=bot.group)
    assert answer.chat is bot.feishu.direct(bot.user) and "答案" in answer.text


async def test_the_asker_hears_whether_a_message_reached_someone_else(bot, script):
    script(Reply.of("会议改三点", to=f"user:{bot.other.open_id}", receipt="已送达"))
    assert (await bot.ask("/run")).text == "已送达"
    bot.other.available = False
    assert "没能送达" in (await bot.ask("/run")).text


async def test_a_delayed_answer_is_withheld_once_access_is_gone(bot, script):
    folder = await bot.add({"调薪": "调薪百分之五。"})
    [document] = await bot.services.get(Knowledge).documents(Asker(bot.user.open_id, bot.user.tenant_key))
    script(Reply.of("百分之五", documents=(document.id,)))
    outage = bot.feishu.fail("POST */reply", status=500, times=None, when=lambda call: "百分之五" in str(call.body))
    await bot.feishu.say(bot.user, "/run")
    await bot.feishu.until(lambda: outage.hits)
    await bot.services.get(Sources).add(str(folder), frozenset(["admins"]))
    assert "权限变了" in (await bot.feishu.next_message()).text


async def test_a_button_works_only_for_the_asker_and_only_once(bot, script, monkeypatch):
    async def choose(data: Payload):
        return Reply.of(f"chose {data['n']}")

    monkeypatch.setitem(ACTIONS, "choose", Action(False, choose))
    script(Reply((Text("选"), Buttons(tuple(Button(f"b{n}", "choose", {"n": n}) for n in range(2)), once=True))))
    card = await bot.ask("@bot /run", chat=bot.group)
    assert "只有提问的人" in (await bot.feishu.click(bot.other, card, "b0")).toast
    clicks = await asyncio.gather(*(bot.feishu.click(bot.user, card, "b1") for _ in range(3)))
    assert "处理过" in (await bot.feishu.click(bot.user, card, "b0")).toast
    await bot.settle()
    assert sorted(click.toast_type for click in clicks) == ["info", "info", "success"]
    assert [message.text for message in bot.feishu.sent[1:]] == ["chose 1"]


@pytest.fixture
def finish(script, monkeypatch):
    """/run shows changing progress until this event is set."""
    done = asyncio.Event()

    async def work(message: Message, progress: Progress):
        for step in range(10_000):
            await progress.show(f"第 {step} 步 <at id=all></at>")
            await asyncio.sleep(0.02)
            if done.is_set():
                break
        return Reply.of("完整的答案")

    monkeypatch.setattr("bot.feishu.streaming._QUIET_SECONDS", 0)
    script(work)
    return done


async def test_progress_and_answer_share_one_card(bot, finish):
    await bot.feishu.say(bot.user, "/run")
    card = await bot.feishu.next_message(streaming=True)
    await bot.feishu.until(lambda: card.earlier)
    finish.set()
    await bot.settle()
    assert (bot.feishu.sent, card.text, card.streaming, card.pinged) == ([card], "完整的答案", False, [])


async def test_when_streaming_is_closed_the_answer_comes_another_way(bot, finish):
    closed = bot.feishu.fail("PUT /cardkit/*", code=200850)
    bot.feishu.fail("PUT /cardkit/*", code=300309, times=None)
    await bot.feishu.say(bot.user, "/run")
    await bot.feishu.until(lambda: closed.hits)
    finish.set()
    await bot.settle()
    assert [message.text for message in bot.feishu.sent if not message.recalled] == ["完整的答案"]
    assert len(bot.feishu.calls("PUT */content")) == 1


async def test_a_recall_leaves_no_stuck_card(bot, finish):
    question = await bot.feishu.say(bot.user, "/run")
    card = await bot.feishu.next_message(streaming=True)
    await bot.feishu.recall(question)
    await bot.ask("/whoami", bot.other)
    finish.set()
    await bot.settle()
    assert card.recalled and bot.feishu.sent_to(bot.user) == [card]


@pytest.mark.parametrize("reaction_fails", [False, True])
async def test_without_live_cards_a_valid_reaction_shows_work_and_never_blocks_the_answer(bot, finish, reaction_fails):
    bot.feishu.fail("POST /cardkit/*", code=99991672)
    bot.feishu.fail("POST */reactions", code=231001, times=int(reaction_fails))
    question = await bot.feishu.say(bot.user, "/run")
    await bot.feishu.until(lambda: bot.feishu.calls("POST */reactions"))
    finish.set()
    assert (await bot.feishu.next_message()).text == "完整的答案"
    assert [reaction.emoji for reaction in question.reactions] == ([] if reaction_fails else ["OnIt"])


async def test_a_send_that_is_acknowledged_without_an_id_is_done(bot, heard):
    bot.feishu.fail("POST */reply", code=0, status=200, after_effect=True)
    await bot.ask("问题")
    await bot.settle()
    assert len(bot.feishu.calls("POST */reply")) == 1 and not bot.services.get(Jobs).dead_letters()
