"""Every message gets one answer."""

import asyncio
import logging
import time

import pytest
from sqlalchemy import text

from bot.dispatcher import Dispatcher
from core.jobs import Jobs
from core.settings import LimitSettings
from core.store.database import Database
from handlers import Message, Reply


@pytest.fixture
def gate(script):
    """/run answers only once the gate is open."""
    opened = asyncio.Event()

    async def slow(message: Message):
        await opened.wait()
        return Reply.of(f"answer {message.text}")

    script(slow)
    return opened


async def test_slow_answers_are_acknowledged_first_keep_their_order_and_block_no_one_else(bot, gate):
    for number in range(15):
        await bot.feishu.redeliver(await bot.feishu.say(bot.user, f"/run {number}"))
    assert all(delivery.statuses == [200] for delivery in bot.feishu.events.deliveries)
    assert bot.other.open_id in (await bot.ask("/whoami", bot.other)).text
    gate.set()
    await bot.settle()
    assert [answer.text for answer in bot.feishu.sent_to(bot.user)] == [f"answer {n}" for n in range(15)]


async def test_a_redelivery_six_hours_and_a_restart_later_is_not_answered_again(bot, heard, monkeypatch):
    answer = await bot.ask("年假有几天")
    await bot.restart()
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 6 * 3600)
    bot.feishu.clock.advance(6 * 3600)
    bot.services.get(Jobs).prune()
    assert (await bot.feishu.redeliver(answer.parent)).acknowledged
    await bot.settle()
    assert (len(heard), len(bot.feishu.sent)) == (1, 1)


async def test_a_rejected_token_is_replaced_and_the_answer_sent_once(bot, heard):
    await bot.ask("一")
    bot.feishu.expire_tokens()
    await bot.ask("二")
    assert (len(bot.feishu.calls("/auth/*")), len(bot.feishu.sent)) == (2, 2)


@pytest.mark.parametrize("told", [True, False])
async def test_the_answer_to_a_recalled_message_is_dropped(bot, gate, told):
    await bot.feishu.recall(await bot.feishu.say(bot.user, "/run"), deliver=told)
    gate.set()
    await bot.settle()
    assert not bot.feishu.sent and len(bot.feishu.calls("POST */reply")) <= 1
    assert not bot.services.get(Jobs).dead_letters()


@pytest.mark.parametrize("repeat_fails", [False, True])
async def test_a_send_that_took_effect_before_it_failed_is_not_doubled(bot, heard, repeat_fails):
    bot.feishu.behaviour.repeated_uuid_fails = repeat_fails
    bot.feishu.fail("POST */reply", status=502, after_effect=True)
    await bot.ask("问题")
    await bot.settle()
    assert len(bot.feishu.sent) == 1 and not bot.services.get(Jobs).dead_letters()


@pytest.mark.parametrize("fault", [{"code": 99991400, "status": 429}, {"code": 230020}, {"status": 500}])
async def test_passing_faults_only_delay_the_answer(bot, heard, fault):
    bot.feishu.fail("POST */reply", times=4, **fault)
    assert (await bot.ask("问题")).text == "echo 问题"


async def test_a_failing_skill_ends_in_an_apology_and_a_dead_letter_without_its_text(bot, script, monkeypatch, caplog):
    async def broken(message: Message):
        raise ValueError(message.text)

    monkeypatch.setattr(Dispatcher, "tries", 2)
    caplog.set_level(logging.INFO)
    script(broken)
    assert "抱歉" in (await bot.ask("/run 我的秘密")).text
    [letter] = bot.services.get(Jobs).dead_letters()
    assert "ValueError" in letter.error and "秘密" not in f"{letter}{caplog.text}"

    script(Reply.of("mended"))
    await bot.feishu.click(bot.admin, await bot.ask("/status", bot.admin), "重试失败的消息")
    assert (await bot.feishu.next_message(bot.user)).text == "mended"


async def test_a_reply_that_is_no_valid_unicode_does_not_jam_the_queue(bot, script):
    script(Reply.of("半个表情\ud83d"))
    assert (await bot.ask("/run")).text == "半个表情?"


async def test_a_spent_quota_is_not_retried_and_shows_in_status(bot, heard):
    bot.feishu.fail("POST */reply", code=99991403, status=429)
    await bot.feishu.say(bot.user, "问题")
    await bot.settle()
    assert len(bot.feishu.calls("POST */reply")) == 1
    assert "额度已用完" in (await bot.ask("/status", bot.admin)).text


async def test_handled_jobs_keep_no_text_and_are_pruned_in_time(bot, heard, monkeypatch):
    def payloads():
        with bot.services.get(Database).queue.connect() as connection:
            return connection.scalars(text("SELECT payload FROM jobs WHERE queue != 'work'")).all()

    await bot.ask("问题")
    await bot.settle()
    assert payloads() == ["", ""]
    monkeypatch.setattr("core.jobs.KEEP_SECONDS", -60)
    bot.services.get(Jobs).prune()
    assert payloads() == []


async def test_stopping_waits_for_the_answers_under_way(bot, gate):
    await bot.feishu.say(bot.user, "/run a")
    await bot.feishu.say(bot.user, "/run b")
    asyncio.get_running_loop().call_later(0.2, gate.set)
    await bot.stop()
    assert [answer.text for answer in bot.feishu.sent] == ["answer a", "answer b"]


async def test_limits_on_length_and_pace_are_stated(bot, heard):
    await bot.restart(limits=LimitSettings(message_chars=10, messages_per_minute=2))
    assert "10 个字" in (await bot.ask("长" * 11, bot.other)).text
    for number in range(5):
        await bot.feishu.say(bot.user, f"第{number}条", ago=bot.feishu.clock.now() % 60 + 30)
    await bot.settle()
    first, second, refusal = (answer.text for answer in bot.feishu.sent_to(bot.user))
    assert (first, second) == ("echo 第0条", "echo 第1条") and "每分钟最多处理 2 条" in refusal


async def test_a_question_waits_for_a_missing_index_instead_of_finding_nothing(bot):
    await bot.add({"休假制度": "年假每年十天。"})
    await bot.stop()
    for file in bot.settings.data_dir.glob("keywords.db*"):
        file.unlink()
    await bot.start()
    assert "十天" in (await bot.ask("年假有几天")).text
