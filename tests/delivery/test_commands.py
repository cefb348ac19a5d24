import pytest

from core.admins import Admins


@pytest.mark.parametrize("text", ["/help", "／帮助", "/HELP"])
async def test_help_lists_commands_and_keeps_admin_ones_for_admins(bot, text):
    assert "/whoami" in (shown := (await bot.ask(text)).text) and "/status" not in shown
    assert "/status" in (await bot.ask(text, bot.admin)).text


async def test_whoami_gives_the_id(bot):
    assert bot.user.open_id in (await bot.ask("/whoami")).text


@pytest.mark.parametrize("text", ["/status", "/reindex", "/状态"])
async def test_admin_commands_are_refused_to_others(bot, text):
    assert "只有管理员" in (await bot.ask(text)).text


async def test_status_counts_documents(bot):
    await bot.add({"年假": "年假十天。"})
    assert "文档：1 篇" in (await bot.ask("/status", bot.admin)).text


async def test_an_unknown_command_is_named_but_a_path_is_a_question(bot):
    assert "没有 /hlep" in (await bot.ask("/hlep")).text
    assert "你是想用 /search 吗" in (await bot.ask("/serach 年假")).text
    assert "这个命令" not in (await bot.ask("/tmp 满了怎么办")).text


async def test_a_bare_command_is_answered_in_the_language_last_written(bot):
    await bot.ask("hello there, how are you")
    assert "Your open_id" in (await bot.ask("/whoami")).text


async def test_the_arguments_of_a_command_do_not_switch_to_english(bot):
    assert "停用" in (await bot.ask("/skills disable nope", bot.admin)).text


async def test_the_one_time_code_makes_only_its_first_sender_the_admin(bot):
    await bot.restart(admins=())
    code = bot.services.get(Admins).claim_code()
    assert "现在是管理员" not in (await bot.ask(code + "0")).text
    assert "现在是管理员" in (await bot.ask(code)).text
    assert "现在是管理员" not in (await bot.ask(code, bot.other)).text
    assert "运行状态" in (await bot.ask("/status")).text
    assert "只有管理员" in (await bot.ask("/status", bot.other)).text
