import asyncio
import shutil

import aiohttp
import pytest
from click.testing import CliRunner
from playwright.async_api import async_playwright, expect
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from bot.admin import admin_address, admin_token
from bot.cli import main
from core.feedback.gaps import Gaps
from core.jobs import Job, Jobs
from core.sources import Sources
from core.store.database import Database
from core.store.tables.jobs import jobs
from tests.feedback.handbook import press

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = "火星基地<img src=x onerror=alert(1)>的氧气怎么申领"


def bearer(bot):
    return {"Authorization": f"Bearer {admin_token(bot.services)}"}


async def test_every_route_is_closed_without_the_token_whoever_seems_to_ask(bot):
    local = {"X-Forwarded-For": "127.0.0.1", "Authorization": "Bearer ", "Cookie": "larkwise_admin=9999999999.00"}
    async with aiohttp.ClientSession(bot.url) as http:
        for route in ("GET /admin", "GET /admin/label", "GET /metrics", "POST /admin/label", "POST /admin/retry"):
            assert (await http.request(*route.split(), headers=local)).status == 401
        assert (await http.post("/admin/sign-in", data={"token": "错"})).status == 401
        assert (await http.post("/admin/retry", data={"letter": "1"}, headers=bearer(bot))).status == 403

    generated = admin_token(bot.services)
    await bot.restart()
    assert admin_address(bot.services).endswith(f"/admin/#{generated}")
    await bot.restart(admin_token=SecretStr("from-the-settings"))
    assert admin_address(bot.services).endswith("/admin/")
    async with aiohttp.ClientSession(bot.url) as http:
        for token, status in ((generated, 401), ("from-the-settings", 200)):
            assert (await http.get("/admin/", headers={"Authorization": f"Bearer {token}"})).status == status


async def test_stats_and_metrics_count_questions_and_votes(bot, folder):
    await press(bot, bot.user, await bot.ask("每年有几天年假"), "有帮助")
    await press(bot, bot.user, await bot.ask("/search 火星基地的氧气怎么申领"), "反馈缺少这份资料")
    assert "满意度" not in (await bot.ask("/stats")).text
    card = await bot.ask("/stats", bot.admin)
    assert "提问 | 2 | 2 | 2" in card.text
    assert "满意度 | 50%" in card.text
    assert "知识缺口：1 个" in card.text

    async with aiohttp.ClientSession(bot.url) as http:
        text = await (await http.get("/metrics", headers=bearer(bot))).text()
    families = text_string_to_metric_families(text)
    values = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert (values["larkwise_questions", "7"], values["larkwise_votes_satisfied", "7"]) == (2, 1)
    assert values["larkwise_stage_seconds_count", "ranking"] >= 1
    assert text.isascii()


async def test_one_thumbs_down_makes_a_gap_until_others_find_the_answer_helpful(bot, folder):
    gaps = bot.services.get(Gaps)
    await press(bot, bot.user, await bot.ask("每年有几天年假"), "没帮助")
    assert [gap.questions for gap in gaps.all()] == [["每年有几天年假"]]
    for user in (bot.other, bot.admin):
        await press(bot, user, await bot.ask("每年有几天年假", user), "有帮助")
    assert gaps.all() == []


async def test_the_pages_show_no_unshared_question_and_no_title_that_admins_may_not_read(bot, folder):
    private = await bot.add({"裁员名单": "年假结算按裁员名单执行。"}, [f"user:{bot.other.open_id}"])
    (private / "绝密附件.pdf").write_bytes(b"not a pdf")
    (folder / "损坏的手册.pdf").write_bytes(b"not a pdf")
    for state in await bot.services.get(Sources).all():
        await bot.services.get(Sources).sync(state.source.id)
    await bot.ask("/save 我的年假私人备忘", bot.admin)
    await bot.ask("/search 怎么匿名举报我的主管")
    await press(bot, bot.other, await bot.ask("/search 年假结算", bot.other), "有帮助")
    async with aiohttp.ClientSession(bot.url, headers=bearer(bot)) as http:
        pages = "".join([await (await http.get(path)).text() for path in ("/admin/", "/admin/label")])
    assert all(shown in pages for shown in ("损坏的手册", "年假结算", "休假制度"))
    assert not any(hidden in pages for hidden in ("裁员", "绝密", "私人备忘", "举报", private.name, bot.other.open_id))


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
async def test_an_admin_signs_in_reads_gaps_retries_a_letter_and_labels_a_test_set(bot, folder, tmp_path, monkeypatch):
    for user, question in ((bot.user, MARKUP), (bot.other, "火星基地的氧气如何申领"), (bot.user, "游泳池几点开门")):
        await press(bot, user, await bot.ask(f"/search {question}", user), "反馈缺少这份资料")
    await press(bot, bot.user, await bot.ask("/search 上海的住宿标准是多少"), "有帮助")
    await bot.services.get(Jobs).add(Job("work", "broken", {"scheduled": "prune"}))
    await bot.settle()
    with bot.services.get(Database).queue.begin() as connection:
        dead = {"state": "dead", "error": "TimeoutError", "payload": '{"scheduled": "prune"}'}
        connection.execute(jobs.update().filter_by(key="broken").values(dead))

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page = await browser.new_page(locale="zh-CN")
        requested, faults = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        await page.goto(f"{bot.url}/admin/#{admin_token(bot.services)}")
        gaps = page.locator("#gaps tr:has(td)")
        await expect(gaps).to_have_count(2, timeout=30_000)
        await expect(gaps.first).to_contain_text(MARKUP)
        assert page.url == f"{bot.url}/admin/"

        await expect(page.locator("#dead_letters")).to_contain_text("TimeoutError")
        await page.get_by_role("button", name="重试").click()
        await expect(page.locator("#dead_letters")).to_contain_text("暂无")

        await page.get_by_role("link", name="标注").click()
        await page.get_by_role("link", name="上海的住宿标准是多少").click()
        await page.locator(".passage", has_text="600 元").click()
        await page.get_by_role("button", name="保存").click()
        await expect(page.get_by_text("已标注 1 / 4")).to_be_visible()
        await page.get_by_role("button", name="退出").click()
        await expect(page.get_by_label("管理口令")).to_be_visible()
        await browser.close()
    assert all(url.startswith(bot.url) for url in requested)
    assert all("401" in fault for fault in faults)

    for module in ("bot.cli.feedback", "core.settings"):
        monkeypatch.setattr(f"{module}.load_settings", lambda: bot.settings)
    run, test_set = CliRunner().invoke, str(tmp_path / "set")
    assert "other files" in run(main, ["feedback", "testset", str(folder)]).output
    assert "Wrote 1 questions" in run(main, ["feedback", "testset", test_set]).output
    assert "Wrong first hits: 0" in (await asyncio.to_thread(run, main, ["eval", "retrieval", test_set])).output
