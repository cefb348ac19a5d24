"""The chat page in headless Chromium, with the real server behind it."""

import shutil
from urllib.parse import urljoin

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect

from bot.demo.page import chat_page
from bot.demo.render import message_html
from bot.demo.script import SUGGESTIONS
from bot.demo.stage import HANDBOOK, staged
from bot.simulator.model import Message, View

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = "<img src=x onerror=alert(1)><b>粗</b>"
expect.set_options(timeout=30_000)


@pytest.fixture
async def stage(settings):
    async with staged(settings, settings.data_dir) as stage:
        yield stage


@pytest.fixture
async def url(stage):
    async with chat_page(stage.feishu, stage.group, SUGGESTIONS) as address:
        yield address


@pytest.fixture
async def page(url):
    if not CHROMIUM:
        pytest.skip("there is no Chromium on PATH")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page, faults = await browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))

        async def refuse(route):
            faults.append(route.request.url)
            await route.abort()

        await page.context.route(lambda address: not address.startswith(url), refuse)
        await page.goto(url)
        yield page
        assert faults == []
        await browser.close()


async def say(page, text):
    await page.fill("#text", text)
    await page.press("#text", "Enter")


async def test_ask_react_and_open_a_citation(stage, page):
    await stage.add(str(HANDBOOK))
    await stage.add(stage.write_wiki().url)
    await say(page, "上海出差每晚住宿上限是多少")
    answer = page.locator(".from-bot").first
    await expect(answer.locator(".card td", has_text="600 元").first).to_be_visible()

    await answer.get_by_title("赞").click()
    await expect(answer.locator(".reaction")).to_have_text("👍 小林")
    await answer.locator(".reaction").click()
    await expect(answer.locator(".reaction")).to_have_count(0)

    await page.get_by_role("button", name="夜班补贴是多少").click()
    async with page.expect_popup() as opened:
        await page.locator(".from-bot a", has_text="值班").first.click()
    await expect((await opened.value).locator("article")).to_contain_text("85 元")


async def test_two_people_have_their_own_chats_and_share_the_group(stage, page):
    await say(page, "给老周带句话，评审会改到三点")
    await page.locator(".card").get_by_role("button", name="发送").click()
    await expect(page.locator("#messages")).to_contain_text("已发给")

    await page.locator("#users").get_by_text("老周").click()
    await expect(page.locator(".message")).to_have_count(1)
    await expect(page.locator(".message")).to_contain_text("评审会改到三点")

    await page.locator("#chats").get_by_text("云雀研发群").click()
    await page.fill("#text", "/whoami")
    await page.click("#mention")
    await page.press("#text", "Enter")
    await page.locator("#users").get_by_text("小林").click()
    await expect(page.locator(".from-bot")).to_contain_text(stage.zhou.open_id)


async def test_an_uploaded_file_is_saved_and_its_text_stays_text(stage, page):
    await expect(page.locator("#title")).to_have_text("Larkwise")
    note = {"name": "<i>仓库.txt", "mimeType": "text/plain", "buffer": f"仓库口令是青柠 {MARKUP}".encode()}
    await page.set_input_files("#file", note)
    await page.locator(".card").get_by_role("button", name="保存").first.click()
    await expect(page.locator(".from-bot")).to_have_count(2)
    await say(page, f"仓库口令是什么 {MARKUP}")

    await expect(page.locator(".from-bot").last).to_contain_text("青柠")
    await expect(page.locator(".mine .bubble").last).to_contain_text(MARKUP)
    await expect(page.locator(".file")).to_contain_text("<i>仓库.txt")
    await expect(page.locator("#messages :is(img, b, i)")).to_have_count(0)


async def test_the_page_needs_its_secret_and_refuses_bad_input(stage, url):
    async with aiohttp.ClientSession() as session:
        for address, status in ((urljoin(url, "/state"), 404), (urljoin(url, "/"), 404), (f"{url}state", 200)):
            async with session.get(address) as response:
                assert response.status == status
        async with session.post(f"{url}say", params={"user": "nobody", "chat": stage.group.id}, data="a") as response:
            assert response.status == 400
    assert stage.group.messages == []


def test_a_card_gets_no_tags_or_links_but_feishu_s_own():
    markdown = f"{MARKUP} [a](file:///a) [b](https://b.example) <font color='grey'>灰</font> <font color='x\" a=\"'>"
    card = {"body": {"elements": [{"tag": "markdown", "content": markdown}]}}
    html = message_html(Message(None, None, "interactive", card, View(), 0))
    assert "<img" not in html and "<b>" not in html and 'a="' not in html
    assert html.count("href=") == 1 and '<span class="grey">灰</span>' in html
