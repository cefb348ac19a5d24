from datetime import datetime

import pytest

from handlers.chat_digest.period import period_in

WEDNESDAY = datetime(2027, 1, 6, 16, 0)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("昨天下午聊了什么", "01-05 12:00", "01-05 18:00"),
        ("昨天下午到现在", "01-05 12:00", "01-06 16:00"),
        ("过去一个半小时", "01-06 14:30", "01-06 16:00"),
        ("从昨晚八点开始", "01-05 20:00", "01-06 16:00"),
        ("上周五定了什么", "01-01 00:00", "01-02 00:00"),
        ("上周的待办", "12-28 00:00", "01-04 00:00"),
        ("九点到十一点的消息", "01-06 09:00", "01-06 11:00"),
        ("今天十点以前", "01-06 00:00", "01-06 10:00"),
        ("12月30号那天", "12-30 00:00", "12-31 00:00"),
        ("since monday", "01-04 00:00", "01-06 16:00"),
        ("the past two hours", "01-06 14:00", "01-06 16:00"),
        ("after 3pm", "01-06 15:00", "01-06 16:00"),
    ],
)
def test_a_spoken_range_is_understood(text, start, end):
    period = period_in(text, WEDNESDAY)
    assert (f"{period.start:%m-%d %H:%M}", f"{period.end:%m-%d %H:%M}") == (start, end)


@pytest.mark.parametrize("text", ["谁说周五上线", "是不是三点开会", "13月45号的消息", "快一点总结"])
def test_a_time_that_is_talked_about_or_impossible_is_no_range(text):
    assert period_in(text, WEDNESDAY) is None


@pytest.fixture
async def talk(bot):
    lines = [
        (bot.other, "去年的团建定在三亚", 200),
        (bot.user, "我去客户那边了", 100),
        (bot.admin, "支付模块的上线时间要不要改到周五？", 90),
        (bot.other, "支付模块的压测还有两个问题，建议推迟", 88),
        (bot.admin, "那就定了，支付模块周五上线", 85),
        (bot.other, "收到", 84),
        (bot.other, "我来写回滚方案", 80),
        (bot.admin, "@小林 麻烦明天前把发布公告发出来", 70),
        (bot.other, "回滚方案写好了", 40),
        (bot.admin, "预算还剩 3 万元 <at id=all></at>", 30),
        (bot.other, "谁有测试环境的账号？", 10),
    ]
    return [await bot.feishu.say(who, text, chat=bot.group, ago=60 * ago, deliver=False) for who, text, ago in lines]


async def finished(bot, text, **where):
    """On a busy machine the card first shows progress."""
    card = await bot.ask(text, **where)
    await bot.settle()
    return card


def under(card, heading):
    items = card.text.partition(heading + "\n")[2].splitlines()
    return "\n".join(items[: next(place for place, item in enumerate(items) if not item.startswith("•"))])


async def test_what_did_i_miss(bot, talk):
    card = await finished(bot, "@bot 我错过了什么", chat=bot.group)
    assert "发布公告" in under(card, "和你有关的")
    assert "管理员" in under(card, "已经定了的")
    assert "支付模块周五上线" in under(card, "已经定了的")
    assert "测试环境的账号" in under(card, "还没人回答的问题")
    assert not any(words in card.text for words in ("三亚", "收到"))
    assert not card.pinged


async def test_decisions_todos_and_who_said(bot, talk):
    async def ask(text):
        return (await finished(bot, f"@bot {text}", chat=bot.group)).text

    decided = await ask("最近两小时群里定了什么")
    assert "周五上线" in decided
    assert not any(words in decided for words in ("三亚", "要不要", "建议"))
    todos = await ask("这个群还有哪些待办没完成")
    assert "发布公告" in todos
    assert "回滚方案" not in todos
    who = await ask("群里谁提过预算")
    assert "管理员" in who
    assert "支付模块" not in who
    theirs = await ask("老周在群里说了什么")
    assert "回滚方案" in theirs
    assert "预算" not in theirs
    assert "Decided" in await ask("what was decided in this chat in the last 2 hours?")
    assert "没有人发言" in await ask("总结一下最近五分钟的群聊")


async def test_threads_are_read_and_recalled_messages_are_not(bot, talk):
    await bot.feishu.say(bot.other, "最终决定先灰度一成", thread=talk[4], deliver=False)
    await bot.feishu.recall(talk[9], deliver=False)
    whole = await finished(bot, "@bot 总结一下群聊", chat=bot.group)
    assert "灰度一成" in whole.text
    assert "预算" not in whole.text
    thread = await finished(bot, "@bot 这个话题下面的讨论总结一下", thread=talk[4])
    assert "灰度一成" in thread.text
    assert "发布公告" not in thread.text


async def test_a_deleted_thread_does_not_stop_the_digest(bot, talk):
    await bot.feishu.say(bot.other, "最终决定先灰度一成", thread=talk[4], deliver=False)
    gone = bot.feishu.fail("GET /im/v1/messages", code=230110, when=lambda call: "start_time" not in call.query)
    assert "周五上线" in (await finished(bot, "@bot 总结一下群聊", chat=bot.group)).text
    assert gone.hits


async def test_a_long_history_says_that_it_was_cut(bot):
    for number in range(230):
        await bot.feishu.say(bot.other, f"第 {number} 批货已入库", chat=bot.group, ago=600 - number, deliver=False)
    assert "只读了最新" in (await finished(bot, "@bot 总结一下群聊", chat=bot.group)).text
    assert "230 条消息" in (await finished(bot, "@bot 总结一下最近一小时的群聊", chat=bot.group)).text


async def test_without_the_history_scope_it_names_that_scope(bot, talk):
    bot.feishu.scopes.discard("im:message.group_msg")
    assert "im:message.group_msg" in (await finished(bot, "@bot 我错过了什么", chat=bot.group)).text


async def test_a_direct_chat_is_never_digested_but_a_forward_is(bot, talk):
    assert "群里 @ 我" in (await finished(bot, "总结一下群聊")).text
    assert not bot.feishu.calls("GET /im/v1/messages")
    forward = await bot.feishu.forward(bot.user, talk, deliver=False)
    assert "支付模块周五上线" in (await finished(bot, "总结一下这段聊天记录", quote=forward)).text


async def test_the_llm_writes_it_and_each_point_names_its_message(llm_server, bot, talk):
    llm_server.reply = "**决定**\n- 支付模块定在周五上线 [5]"
    card = await finished(bot, "@bot 总结一下群聊", chat=bot.group)
    assert "支付模块定在周五上线 (管理员 " in card.text


async def test_the_extracted_digest_arrives_if_the_llm_fails_or_misbehaves(llm_server, bot, talk, bad_reply):
    llm_server.reply = bad_reply
    card = await finished(bot, "@bot 总结一下群聊", chat=bot.group)
    assert llm_server.requests
    assert "支付模块周五上线" in under(card, "已经定了的")
    assert not card.links + card.pinged
