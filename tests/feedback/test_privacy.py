import json
import time
from unittest.mock import Mock

from click.testing import CliRunner

from bot.background import Background
from bot.cli import main
from core.errors import LarkwiseError
from core.feedback import Feedback
from core.feedback.lessons import Lessons
from core.feedback.shared import SharedQuestions
from core.store.database import Database
from tests.databases import sqlite_only
from tests.feedback.handbook import WHERE_TO_PARK, confirm, exported, press, react, sources


def shared(bot):
    return [each.answer.question for each in bot.services.get(SharedQuestions).changed().values() if each]


async def test_a_reaction_is_stored_with_its_question_counts_once_and_can_be_withdrawn(bot, folder):
    card = await bot.ask("每年有几天年假")
    for emoji in ("THUMBSUP", "HEART"):
        await react(bot, bot.user, card, emoji)
    [row] = exported(bot)
    assert (row["rating"], row["question"], row["hits"][0]["title"]) == (1, "每年有几天年假", "休假制度")
    assert bot.user.open_id not in json.dumps(row)

    for emoji, left in (("THUMBSUP", 1), ("HEART", 0)):
        await bot.feishu.unreact(bot.user, card, emoji)
        await bot.settle()
        assert len(exported(bot)) == len(shared(bot)) == left


async def test_a_removal_that_overtakes_its_reaction_still_withdraws_it(bot, folder):
    await bot.ask("每年有几天年假")
    feedback = bot.services.get(Feedback)
    [answer] = feedback.recent(bot.user.open_id, 9)
    feedback.react(answer.id, bot.user.open_id, emoji="OK", rating=1, at=2, removed=True)
    feedback.react(answer.id, bot.user.open_id, emoji="OK", rating=1, at=1)
    assert exported(bot) == shared(bot) == []


async def test_a_bystanders_vote_and_a_click_share_nothing_and_the_question_expires(bot, folder, monkeypatch):
    card = await bot.ask(f"@bot {WHERE_TO_PARK}", chat=bot.group)
    await react(bot, bot.other, card, "THUMBSUP")
    await press(bot, bot.user, card, "原文 1")
    assert [(row["rating"], row["question"], row["hits"]) for row in exported(bot)] == [(1, None, [])]

    feedback, now = bot.services.get(Feedback), time.time()
    with monkeypatch.context() as later:
        later.setattr("core.feedback.ledger.Feedback._horizon", lambda self: now + 1)
        feedback.expire()
    assert feedback.recent(bot.user.open_id, 9) == []
    assert "过期" in (await press(bot, bot.user, card, "有帮助"))[0].text
    assert shared(bot) == []


async def test_sharing_all_begins_with_the_click_and_stopping_takes_back_what_was_not_rated(bot, folder):
    await bot.ask("上海的住宿标准是多少")
    await press(bot, bot.user, await bot.ask("/privacy"), "共享我的提问")
    await press(bot, bot.user, await bot.ask("每年有几天年假"), "有帮助")
    await bot.ask("/search 带薪病假有几天")
    await bot.ask("最近压力好大，心里很难受，想找人聊聊")
    assert shared(bot) == ["每年有几天年假", "带薪病假有几天"]
    await press(bot, bot.user, await bot.ask("/隐私"), "停止共享")
    assert shared(bot) == ["每年有几天年假"]


async def test_erasing_takes_a_confirming_click_in_private_and_undoes_what_was_learned(bot, folder):
    first, second, _ = sources(await bot.ask(WHERE_TO_PARK))
    await confirm(bot, bot.admin, WHERE_TO_PARK, second)
    await bot.feishu.say(bot.admin, "@bot /privacy", chat=bot.group)
    await bot.settle()
    assert not bot.feishu.sent_to(bot.group)[-1].buttons
    [asking] = await press(bot, bot.admin, bot.feishu.sent_to(bot.admin)[-1], "清除我的数据")
    assert sources(await bot.ask(WHERE_TO_PARK))[0] == second

    [done] = await press(bot, bot.admin, asking, "确认清除")
    assert "已清除" in done.text
    assert exported(bot) == shared(bot) == []
    assert sources(await bot.ask(WHERE_TO_PARK))[0] == first


async def test_an_erased_question_leaves_memory_even_if_the_files_cannot_be_scrubbed(bot, folder, monkeypatch):
    await press(bot, bot.user, await bot.ask("每年有几天年假"), "有帮助")
    assert bot.services.get(Lessons).all()
    monkeypatch.setattr(Background, "tries", 1)
    monkeypatch.setattr(Database, "scrub", Mock(side_effect=LarkwiseError("The disk is full.")))
    [asking] = await press(bot, bot.user, await bot.ask("/privacy"), "清除我的数据")
    await press(bot, bot.user, asking, "确认清除")
    assert not bot.services.get(Lessons).all()


@sqlite_only
async def test_no_file_holds_an_erased_question(bot, folder):
    def holders():
        return [path for path in bot.settings.data_dir.glob("*.db*") if "青柠".encode() in path.read_bytes()]

    await press(bot, bot.user, await bot.ask("/search 青柠计划的火箭什么时候发射"), "反馈缺少这份资料")
    assert holders()
    [asking] = await press(bot, bot.user, await bot.ask("/privacy"), "清除我的数据")
    await press(bot, bot.user, asking, "确认清除")
    assert not holders()


async def test_the_export_is_inert_and_names_nothing_that_someone_saved(bot, monkeypatch):
    await bot.ask("/save 机房钥匙放在十一楼前台")
    await bot.settle()
    question = "机房钥匙放在哪里\x9b\u2028\u202e？"
    await press(bot, bot.user, await bot.ask(f"/search {question}"), "有帮助")
    monkeypatch.setattr("bot.cli.feedback.load_settings", lambda: bot.settings)
    [line] = CliRunner().invoke(main, ["feedback", "export"]).output.splitlines()
    assert line.isprintable()
    assert json.loads(line)["question"] == question
    assert "十一楼" not in line
