"""The simulator refuses what Feishu refuses, and fails when it is told to."""

import asyncio

import pytest
from aiohttp import web

TABLE = "| a | b |\n|-|-|\n| 1 | 2 |\n\n"


def card(*elements):
    elements = [{"tag": "markdown", "content": each} if isinstance(each, str) else each for each in elements]
    return {"schema": "2.0", "body": {"elements": elements}}


@pytest.fixture
def chat(feishu, lin):
    return feishu.group("研发", [lin])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ({"elements": []}, 200621),
        (card({"tag": "note", "elements": []}), 200861),
        (card({"tag": "markdown", "content": "a", "colour": "red"}), 200621),
        (card({"tag": "hr", "element_id": "1st"}), 200621),
        (card(*[{"tag": "hr", "element_id": "a"}] * 2), 300301),
        (card(*["a"] * 201), 11310),
        (card(TABLE * 2, TABLE * 2), 11310),
        (card("![流程](img/flow.png)"), 200570),
        (card("<at id=ou_nobody></at>"), 100290),
    ],
)
async def test_bad_cards_are_refused(feishu, api, chat, content, reason):
    reply = await api.send(chat, content)
    assert reply["code"] == 230099 and f"ErrCode: {reason}" in reply["msg"]
    assert feishu.sent == []


async def test_cards_at_the_limits_pass_and_size_is_in_bytes(api, chat):
    assert (await api.send(chat, card(*["a"] * 199, TABLE * 3)))["code"] == 0
    assert (await api.send(chat, card("字" * 10_000)))["code"] == 0
    assert (await api.send(chat, card("字" * 10_300)))["code"] == 230025
    assert (await api.text(chat, "字" * 10_300))["code"] == 0


async def test_only_live_markup_pings_or_links(feishu, api, chat, lin):
    plain = {"tag": "div", "text": {"tag": "plain_text", "content": "<at id=all></at>"}}
    await api.send(chat, card("&#60;at id=all&#62; `<at id=all>` &#91;a](https://a.example)", plain))
    inert = await feishu.next_message()
    assert inert.text == "<at id=all> <at id=all> [a](https://a.example)\n<at id=all></at>"
    assert inert.pinged == inert.links == []

    await api.send(chat, card(f"<at id={lin.open_id}></at> **看** [这里](https://a.example)"))
    await api.text(chat, '<at user_id="all"></at>')
    assert feishu.pinged == [lin.open_id, "all"]
    assert (await feishu.next_message(chat, containing="看 这里")).links == ["https://a.example"]


@pytest.mark.parametrize(
    ("setting", "value", "code"), [("has_bot", False, 230002), ("muted", True, 230035), ("dissolved", True, 232009)]
)
async def test_closed_chats_are_refused(api, chat, setting, value, code):
    setattr(chat, setting, value)
    assert (await api.text(chat))["code"] == code


async def test_the_content_filter(feishu, api, chat):
    feishu.content_filter = r"1\d{10}"
    assert [(await api.text(chat, text))["code"] for text in ("打 13800000000", "打 8012")] == [230028, 0]


async def test_a_uuid_holds_for_an_hour(feishu, api, chat):
    await api.text(chat, uuid="u")
    feishu.clock.advance(3500)
    assert (await api.text(chat, uuid="u"))["data"]["message_id"] == feishu.sent[0].id
    feishu.behaviour.repeated_uuid_fails = True
    assert (await api.text(chat, uuid="u"))["code"] == 230049
    feishu.clock.advance(101)
    await api.text(chat, uuid="u")
    assert len(feishu.sent) == 2


async def test_tokens_are_renewed_late_and_expire(feishu, api, chat):
    first = api.token
    await api.log_in()
    assert api.token == first
    feishu.clock.advance(7201)
    assert (await api.text(chat))["code"] == 99991663
    await api.log_in()
    assert (await api.text(chat))["code"] == 0
    feishu.expire_tokens()
    assert (await api.text(chat))["code"] == 99991663


async def test_scopes_gate_calls_and_events(feishu, api, chat, lin):
    feishu.scopes -= {"im:message:send_as_bot", "im:message.group_msg"}
    reply = await api.text(chat)
    assert reply["code"] == 99991672 and "im:message:send_as_bot" in reply["msg"]
    await feishu.say(lin, "闲聊", chat=chat)
    await feishu.say(lin, "@bot 年假", chat=chat)
    assert len(feishu.events.deliveries) == 1
    assert (await api("GET /im/v1/messages", container_id_type="chat", container_id=chat.id))["code"] == 230027


async def test_rates_hold_per_chat_and_per_api(feishu, api, chat, monkeypatch):
    feishu.rate_limits, now = True, feishu.clock.now()
    monkeypatch.setattr(feishu.clock, "now", lambda: now)
    assert [(await api.text(chat))["code"] for _ in range(6)] == [0] * 5 + [230020]
    route = f"GET /docx/v1/documents/{feishu.docs.page(None, '页').token}"
    assert [(await api(route))["code"] for _ in range(6)] == [0] * 5 + [99991400]
    assert (api.last.status, api.last.headers["x-ogw-ratelimit-reset"]) == (400, "1")
    now += 1
    assert (await api.text(chat))["code"] == 0


async def test_the_quota_counts_only_good_calls_and_returns_next_month(feishu, api, chat):
    feishu.monthly_quota = 1
    assert [(await api.text(chat, text))["code"] for text in ("", "a", "b")] == [230001, 0, 99991403]
    feishu.clock.advance(31 * 86400)
    await api.log_in()
    assert (await api.text(chat))["code"] == 0


async def test_faults_strike_by_path_and_count(feishu, api, chat):
    feishu.fail("POST /im/*", skip=1, times=2)
    assert [(await api.text(chat))["code"] for _ in range(4)] == [0, None, None, 0]
    feishu.fail("/im/*", code=1, status=500, after_effect=True)
    assert (await api("GET /bot/v3/info"))["code"] == 0
    assert ((await api.text(chat))["code"], api.last.status, len(feishu.sent)) == (1, 500, 3)
    assert [call.code for call in feishu.calls("/im/v1/messages")] == [0, -1, -1, 0, 1]


async def test_seeded_faults_repeat(feishu, api):
    runs = []
    for _ in range(2):
        feishu.gateway.faults.clear()
        feishu.fail(probability=0.5, seed=3)
        runs.append([(await api("GET /bot/v3/info"))["code"] for _ in range(20)])
    assert runs[0] == runs[1] and set(runs[0]) == {0, None}


async def test_a_call_can_hang_after_taking_effect(feishu, api, chat):
    feishu.fail(hang=3600, after_effect=True)
    sending = asyncio.create_task(api.text(chat))
    assert (await feishu.next_message(chat)).text == "你好"
    assert not sending.done()
    sending.cancel()


async def test_events_are_retried_on_the_clock_and_clicks_are_not(feishu, api, chat, lin, webhook):
    statuses = iter([500, 503, 200, 500])

    async def handle(request):
        return web.Response(status=next(statuses))

    await webhook(handle)
    question = await feishu.say(lin, "你好")
    [delivery] = feishu.events.deliveries
    feishu.clock.advance(15)
    await feishu.until(lambda: len(delivery.statuses) == 2)
    feishu.clock.advance(300)
    await feishu.until(lambda: delivery.acknowledged)
    assert delivery.statuses == [500, 503, 200]
    assert (await feishu.callback(lin, question, {})).error == 200671
    assert feishu.events.unacknowledged == 0


async def test_in_a_thread_the_parent_is_always_the_root(feishu, lin):
    root = await feishu.say(lin, "话题", chat=feishu.group("话题群", [lin], topic=True))
    second = await feishu.say(lin, "三楼", quote=await feishu.say(lin, "二楼", thread=root))
    assert second.position == {"parent_id": root.id, "root_id": root.id, "thread_id": root.thread_id}
