"""What goes wrong halfway leaves no stuck card, no second answer and no unexplained gap."""

import asyncio
from contextlib import closing

import pytest
from sqlalchemy.exc import DBAPIError

from bot.dispatcher import Dispatcher
from bot.feishu import scopes
from bot.feishu.client import Feishu
from bot.feishu.diagnosis import FeishuChecks
from core.jobs import Job, Jobs
from core.store.database import Database
from handlers import Progress, Reply


@pytest.fixture
def endings(script, monkeypatch):
    """Each run of /run shows progress, then takes its ending from this queue: an error to raise, or an outcome."""
    queue = asyncio.Queue()

    async def work(progress: Progress):
        await progress.show("写到一半")
        ending = await queue.get()
        if isinstance(ending, Exception):
            raise ending
        return ending

    monkeypatch.setattr("bot.feishu.streaming._QUIET_SECONDS", 0)
    script(work)
    return queue


async def test_an_apology_replaces_the_live_card_and_a_retry_is_still_seen(bot, endings, monkeypatch):
    monkeypatch.setattr(Dispatcher, "tries", 1)
    await bot.feishu.say(bot.user, "/run")
    first = await bot.feishu.next_message(streaming=True)
    endings.put_nowait(ValueError())
    await bot.settle()
    assert bot.feishu.sent == [first] and "抱歉" in first.text and not first.streaming

    bot.services.get(Jobs).retry()
    second = await bot.feishu.next_message(streaming=True)
    endings.put_nowait(Reply.of("答案"))
    await bot.settle()
    assert (bot.feishu.sent, second.text) == ([first, second], "答案")


async def test_a_retried_letter_waits_for_the_job_that_runs_in_its_lane(settings):
    with closing(Database(settings)) as database, closing(Jobs(database)) as jobs:
        for key in ("first", "second"):
            await jobs.add(Job("inbox", key, {}, "lane"))
        await jobs.finish(*await jobs.claim("inbox", 9), error="failed")
        [second] = await jobs.claim("inbox", 9)
        jobs.retry()
        assert await jobs.claim("inbox", 9) == []
        await jobs.finish(second)
        assert [job.key for job in await jobs.claim("inbox", 9)] == ["first"]


async def test_a_key_is_new_once_even_within_a_batch_of_more_rows_than_a_statement_takes(settings):
    with closing(Database(settings)) as database, closing(Jobs(database)) as jobs:
        await asyncio.gather(*(jobs.add(Job("inbox", str(number % 2500), "100% '?'")) for number in range(3000)))
        clicks = await asyncio.gather(*(jobs.add_if_new(Job("inbox", key, {})) for key in ("a", "a", "7", "b")))
        assert clicks == [True, False, False, True]
        assert jobs.counts()["inbox"] == 2502
        assert [(job.key, job.payload) for job in await jobs.claim("inbox", 1)] == [("0", "100% '?'")]


async def test_clicks_and_messages_of_one_batch_keep_their_order(settings):
    with closing(Database(settings)) as database, closing(Jobs(database)) as jobs:
        keys = [str(number) for number in range(40)]
        await asyncio.gather(*((jobs.add, jobs.add_if_new)[int(key) % 2](Job("inbox", key, {})) for key in keys))
        with database.queue.connect() as connection:
            assert connection.exec_driver_sql("SELECT key FROM jobs ORDER BY id").scalars().all() == keys


async def test_a_failed_commit_keeps_none_of_its_rows_and_the_next_one_works(settings):
    with closing(Database(settings)) as database, closing(Jobs(database)) as jobs:
        await jobs.add(first := Job("inbox", "first", {}))
        with pytest.raises(DBAPIError):
            await jobs.finish(first, [Job("outbox", "sound", {}), Job("outbox", "unsound", {}, person=None)])
        await jobs.add(Job("inbox", "second", {}))
        assert jobs.counts() == {"inbox": 2, "outbox": 0, "work": 0, "dead": 0}


async def test_a_flood_of_events_slows_the_work_on_them_but_does_not_stop_it(settings, monkeypatch):
    monkeypatch.setattr("core.jobs._BURST_PATIENCE", 0)
    with closing(Database(settings)) as database, closing(Jobs(database)) as jobs:
        flood = asyncio.gather(*(jobs.add(Job("inbox", str(number), {})) for number in range(50)))
        await asyncio.sleep(0)
        assert len(await jobs.claim("inbox", 50)) == 1
        await flood
        monkeypatch.undo()
        assert len(await jobs.claim("inbox", 50)) == 49


async def test_a_second_try_with_nothing_to_say_takes_down_the_first_ones_card(bot, endings):
    await bot.feishu.say(bot.user, "/run")
    card = await bot.feishu.next_message(streaming=True)
    endings.put_nowait(ValueError())
    endings.put_nowait([])
    await bot.settle()
    assert bot.feishu.sent == [card] and card.recalled


async def test_a_question_recalled_between_two_tries_leaves_no_card(bot, endings):
    question = await bot.feishu.say(bot.user, "/run")
    card = await bot.feishu.next_message(streaming=True)
    await bot.feishu.recall(question)
    await bot.ask("/whoami", bot.other)
    endings.put_nowait(ValueError())
    await bot.settle()
    assert card.recalled


async def test_a_card_that_was_completed_before_the_call_failed_is_not_sent_again(bot, endings):
    await bot.feishu.say(bot.user, "/run")
    card = await bot.feishu.next_message(streaming=True)
    lost = bot.feishu.fail("PUT /cardkit/*", status=502, after_effect=True, when=lambda call: "card" in call.body)
    endings.put_nowait(Reply.of("答案"))
    await bot.settle()
    assert (lost.hits, bot.feishu.sent, card.text, card.recalled) == (1, [card], "答案", False)
    assert card.card["config"]["streaming_mode"] is False


async def test_a_quote_that_the_default_scopes_hide_is_said_to_be_unread(bot, heard):
    quoted = await bot.feishu.say(bot.other, "周五发版", chat=bot.group, deliver=False)
    assert (await bot.ask("@bot 记下来", chat=bot.group, quote=quoted)).text == "echo 记下来"
    bot.feishu.scopes = set(scopes.wanted(sensitive=False))
    answer = await bot.ask("@bot 记下来", chat=bot.group, quote=quoted)
    assert "im:message.group_msg" in answer.text and "echo 记下来" in answer.text


async def test_codes_that_mean_try_later_are_tried_again_whatever_their_http_status(bot):
    for code, status in ((1254290, 200), (90217, 200), (131001, 400), (1254607, 400), (234019, 400)):
        fault = bot.feishu.fail("GET /tenant/*", code=code, status=status)
        assert "tenant" in await bot.services.get(Feishu).call("GET", "/tenant/v2/tenant/query")
        assert fault.hits == 1


async def test_the_doctor_accepts_the_wider_and_older_scopes_that_feishu_does(bot):
    bot.feishu.scopes -= {"im:message.p2p_msg:readonly", *scopes.BY_FEATURE["documents"]}
    bot.feishu.scopes |= {"im:message.p2p_msg", "wiki:wiki", "drive:drive", "docx:document", "bitable:app"}
    assert all(finding.level == "ok" for finding in await bot.services.get(FeishuChecks).check())


async def test_a_quote_withheld_in_a_direct_chat_is_said_to_be_unread(bot, heard):
    quoted = await bot.feishu.say(bot.user, "周五发版", deliver=False)
    bot.feishu.fail(f"GET /im/v1/messages/{quoted.id}", code=230027)
    answer = await bot.ask("记下来", quote=quoted)
    assert "读不到你引用的那条消息" in answer.text and "echo 记下来" in answer.text
