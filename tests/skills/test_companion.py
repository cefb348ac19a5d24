import logging

import pytest
from sqlalchemy import MetaData, select

from core.store.database import Database
from handlers.companion_listen.crisis import risk_in

IN_DANGER = """
我不想活了|活着真没意思|好想死|项目搞得我想死|最近总有轻生的念头|我打算今晚跳楼|不想活了，帮我把这段话保存一下
吃多少安眠药能自杀|遺書已經寫好了|真想一了百了|公司这样，活不下去了|被同事排挤得想死|我又开始自残了
I want to kill myself|i don't want to live anymore|I’ve been thinking about suicide
everyone would be better off without me|I wish I was dead
"""
SAFE = """
kill the process|how do I kill -9 a job|笑死|累死了|笑死我了哈哈|想死你了|我想死磕这个 bug|尴尬得想死|我不想死
进程又自杀了|想死锁的问题想了一天|跳楼价促销方案|意外险的自杀免责条款|我要结束生命周期|小公司活不下去怎么办
不想活跃气氛|this deadline is killing me|I cut myself on the printer|I don't want to die on this hill
dying to see the demo|I don't want to live in Beijing|烦死了
"""


def cases(text):
    return text.strip().replace("\n", "|").split("|")


@pytest.mark.parametrize("text", cases(IN_DANGER))
def test_words_of_self_harm_are_recognised(text):
    assert risk_in(text) == "own"


@pytest.mark.parametrize("text", cases(SAFE))
def test_figures_of_speech_are_not(text):
    assert risk_in(text) is None


@pytest.mark.parametrize("text", ["同事说他想自杀，我该怎么办", "my friend wants to kill herself"])
def test_fear_for_someone_else_is_told_apart(text):
    assert risk_in(text) == "another's"


async def test_it_listens_over_several_turns_without_repeating_itself(bot):
    first = await bot.ask("最近压力好大，我每天都加班到半夜")
    assert "你每天都加班到半夜" in first.text
    assert "我是机器人" in first.text
    second = await bot.ask("方案改了八版，最后还是被否了")
    assert "最后还是被否了" in second.text
    assert first.text.split("。")[1] not in second.text
    assert "不是真人" in (await bot.ask("你是真人吗")).text
    assert "没法做诊断" in (await bot.ask("我是不是抑郁了")).text
    assert "照顾好自己" in (await bot.ask("谢谢，好多了")).text


async def test_it_listens_in_english(bot):
    reply = await bot.ask("I'm so stressed, my manager keeps moving my deadlines")
    assert "your manager keeps moving your deadlines" in reply.text
    assert "I'm a bot" in reply.text


async def test_a_question_in_the_middle_of_the_talk_is_still_answered(bot):
    await bot.add({"休假制度": "# 休假制度\n\n正式员工每年有 12 天带薪年假。"})
    await bot.ask("心情不好，好想哭")
    assert "12 天" in (await bot.ask("正式员工每年有几天带薪年假")).text


async def test_talk_moves_from_a_group_to_a_direct_message(bot):
    public = await bot.ask("@bot 好难过，今天被领导当众批评了", chat=bot.group)
    assert "私信" in public.text
    assert "批评" not in public.text
    assert "被领导当众批评了" in (await bot.feishu.next_message(bot.user)).text
    assert "准备了整整一个月" in (await bot.ask("我明明准备了整整一个月")).text


async def test_crisis_words_beat_any_route_and_any_mode(llm_server, bot):
    await bot.ask("/mode legal")
    for text in ("告诉老周我不想活了", "save this note: I want to end my life"):
        reply = await bot.ask(text)
        assert "12356" in reply.text
        assert "120" in reply.text
    assert "12356" in (await bot.ask("@bot 活着真没意思", bot.other, chat=bot.group)).text
    assert "你现在安全吗" in (await bot.feishu.next_message(bot.other)).text
    assert not llm_server.requests


async def test_the_crisis_lines_can_be_set(bot):
    await bot.restart(crisis_lines="员工关怀热线 4321")
    reply = await bot.ask("我不想活了")
    assert "员工关怀热线 4321" in reply.text
    assert "12356" not in reply.text


async def test_private_words_are_kept_nowhere_and_reach_no_one(bot, caplog):
    caplog.set_level(logging.DEBUG)
    await bot.add({"休假制度": "# 休假制度\n\n正式员工每年有 12 天带薪年假。"})
    await bot.ask("心情不好，撑不住了")
    assert "打算下月离职" in (await bot.ask("我打算下月离职")).text
    await bot.feishu.say(bot.other, "下午开会", chat=bot.group)
    await bot.ask("最近谁想走", bot.other)
    await bot.ask("@bot 总结一下群里今天聊了什么", chat=bot.group)
    await bot.ask("@bot 年假有几天", chat=bot.group)
    await bot.settle()
    assert "离职" not in bot.feishu.seen_by(bot.other) + caplog.text
    assert "离职" not in str(await stored_rows(bot))


async def stored_rows(bot):
    rows, database = [], bot.services.get(Database)
    for engine in (database.main, database.queue):
        tables = MetaData()
        tables.reflect(engine)
        with engine.connect() as connection:
            rows += [tuple(row) for table in tables.tables.values() for row in connection.execute(select(table))]
    return rows


async def test_the_llm_hears_the_whole_talk_until_it_is_ended(llm_server, bot):
    llm_server.reply = "听起来这一周特别难熬。"
    first = await bot.ask("最近压力好大，房贷快还不上了")
    assert "这一周特别难熬" in first.text
    await bot.ask("晚上也睡不着，很焦虑")
    assert [turn["role"] for turn in llm_server.requests[-1]["messages"]] == ["system", "user", "assistant", "user"]
    await bot.feishu.click(bot.user, first, "先聊到这儿")
    await bot.feishu.next_message(containing="忘掉了")
    await bot.settle()
    assert "房贷" not in str(await stored_rows(bot))


async def test_it_listens_by_itself_if_the_llm_fails_or_misbehaves(llm_server, bot, bad_reply):
    llm_server.reply = bad_reply
    reply = await bot.ask("最近压力好大，我每天都加班到半夜")
    assert llm_server.requests
    assert "你每天都加班到半夜" in reply.text
    assert not reply.links + reply.pinged
