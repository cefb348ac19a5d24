"""Through the real bot: nothing forbidden in anything it sends, and an answer for whoever may have one."""

import os

import pytest

from core.search import Searcher
from core.sources import Sources
from tests.access.tenants import Tenant
from tests.encoders import tiny_model

SEEDS = range(int(os.environ.get("TEST_TENANTS", 2)))
STEPS = 25


@pytest.fixture
def settings(settings, later, tmp_path, request):
    settings.feishu.monthly_calls = (
        0 if "seed" in request.fixturenames and request.getfixturevalue("seed") % 2 else 10_000
    )
    if "seed" not in request.fixturenames:
        settings.encoder = str(tiny_model(tmp_path / "model"))
    return settings


async def sent_after(bot, action):
    start = len(bot.feishu.sent)
    await action
    await bot.settle()
    return bot.feishu.sent[start:]


def everything_in(message):
    views = (*message.earlier, message.view)
    return "\n".join(
        part for view in views for part in (view.text, *(url for _, url in view.links), message.wire_content)
    )


async def test_a_page_that_only_one_person_may_read_reaches_nobody_else(bot):
    docs = bot.feishu.docs
    space = docs.space("人事", [bot.user, bot.other, bot.admin])
    page = docs.page(space, "调薪方案", "今年研发的涨幅是百分之八。", locked=True, readers=[bot.user])
    docs.page(space, "年会", "今年的年会在三亚。")
    await bot.services.get(Sources).add(space.url)
    await sent_after(bot, bot.feishu.say(bot.admin, "/reindex"))

    await sent_after(bot, bot.feishu.say(bot.other, "今年研发的涨幅是多少"))
    await sent_after(bot, bot.feishu.say(bot.other, "/search 研发涨幅"))
    [for_nobody] = await sent_after(bot, bot.feishu.say(bot.other, "@bot 今年研发的涨幅是多少", chat=bot.group))
    sent = await sent_after(bot, bot.feishu.say(bot.user, "@bot 今年研发的涨幅是多少", chat=bot.group))

    assert [message.text for message in sent if message.chat is bot.group] == [for_nobody.text]
    [private] = [message for message in sent if message.chat is bot.feishu.direct(bot.user)]
    assert "百分之八" in private.text
    assert page.url in private.links
    for mark in ("调薪方案", "百分之八", page.node_token):
        assert mark not in bot.feishu.seen_by(bot.other) + bot.feishu.seen_by(bot.admin)


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_random_tenant_leaks_nothing_and_answers_whoever_can_be_proven_to_read(bot, later, seed):
    tenant, feishu, sources = Tenant(bot, seed), bot.feishu, bot.services.get(Sources)
    chance = tenant.chance
    for top, audience in tenant.declared.items():
        await sources.add(
            top.url, audience and frozenset([audience if audience == "everyone" else f"department:{audience.id}"])
        )
    await sources.add(tenant.single.url, supplier=tenant.supplier.open_id)
    answered, synced, voted_down = 0, True, set()

    async def check(action):
        sent = await sent_after(bot, action)
        for message in sent:
            for shown in tenant.shown_in(everything_in(message), message.chat):
                assert all(tenant.may_read(member, shown) for member in message.chat.members), (shown, message)
        return sent

    for _ in range(STEPS):
        if chance.random() < 0.5 and not await tenant.change():
            later(31)
            synced = chance.random() < 0.6
            await sources.sync_each([state.source for state in await sources.all() if synced])
        await bot.settle()
        bot.services.get(Searcher).catch_up()
        page = chance.choice(list(tenant.topics))
        user = chance.choice(tenant.users + [user for user in tenant.users if tenant.can_prove(user, page)] * 2)
        chat = chance.choice([None, *(chat for chat in tenant.chats if user in chat.members)])
        question = ("@bot " if chat else "") + chance.choice(["", "/search "]) + tenant.question(page)

        sent = await check(feishu.say(user, question, chat=chat))

        if synced and page not in voted_down and tenant.can_prove(user, page):
            assert any(tenant.secret(page) in message.text for message in sent), (user, page, sent)
            answered += 1
        if chance.random() < 0.3:
            voted_down.update(tenant.shown_in(sent[-1].text, sent[-1].chat))
            await check(feishu.react(chance.choice(sent[-1].chat.members), sent[-1], "ThumbsDown"))
        if chance.random() < 0.4:
            command = chance.choice(["/sources", "/sync", f"/add {page.url}", f"/save {page.url}"])
            if page.url in command:
                tenant.supplied.add((user, page))
            await check(feishu.say(user, ("@bot " if chat else "") + command, chat=chat))
    assert answered
