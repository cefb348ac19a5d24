import hashlib
import json
import time

import aiohttp
import pytest
from sqlalchemy import text

from bot.server import serving
from core.errors import LarkwiseError
from core.settings import FeishuSettings
from core.store.database import Database


async def post(bot, body, headers=None):
    async with aiohttp.ClientSession() as http, http.post(bot.feishu.webhook_url, data=body, headers=headers) as reply:
        return reply.status, await reply.text()


async def event(bot):
    return bot.feishu.message_event(await bot.feishu.say(bot.user, "/whoami", deliver=False))


def signed(bot, body, timestamp):
    signature = hashlib.sha256(f"{timestamp}n{bot.feishu.encrypt_key}".encode() + body).hexdigest()
    return {"X-Lark-Request-Timestamp": timestamp, "X-Lark-Request-Nonce": "n", "X-Lark-Signature": signature}


def stored(bot):
    with bot.services.get(Database).queue.connect() as connection:
        return connection.scalar(text("SELECT count(*) FROM jobs WHERE queue = 'inbox'"))


async def test_the_url_check_needs_no_signature(bot):
    assert await bot.feishu.verify_url()


async def test_forged_and_malformed_requests_all_get_one_refusal_and_change_nothing(bot):
    seal, good = bot.feishu.events.seal, await event(bot)
    body, headers = seal(good)
    now = headers["X-Lark-Request-Timestamp"]
    requests = [
        (body, {}),
        (json.dumps(good).encode(), {}),
        (body, headers | {"X-Lark-Signature": "0" * 64}),
        (body, headers | {"X-Lark-Request-Nonce": "other"}),
        (body, {"X-Lark-Signature": headers["X-Lark-Signature"]}),
        (body, signed(bot, body, "1700000000")),
        seal(good | {"header": good["header"] | {"token": "wrong"}}),
        seal(good | {"header": good["header"] | {"app_id": "cli_other"}}),
        seal(good | {"event": {"message": {}}}),
        seal({"type": "url_verification", "token": "wrong", "challenge": "c"}),
    ]
    for junk in (
        b"",
        b"[]",
        b"null",
        b"\xff",
        b'{"encrypt":7}',
        b'{"encrypt":"AAAA"}',
        body[:-30] + b'"}',
        b"[" * 9999,
    ):
        requests += [(junk, {}), (junk, signed(bot, junk, now))]
    assert {await post(bot, *request) for request in requests} == {(400, "Bad request")}
    assert stored(bot) == 0
    assert await bot.feishu.verify_url()


async def test_a_timestamp_may_be_in_any_unit_or_in_words(bot):
    body, _ = bot.feishu.events.seal(await event(bot))
    stamps = [*(str(time.time_ns() // 1000**power) for power in range(4)), "2027-01-04 20:30:00.1 +0800 CST"]
    assert {(await post(bot, body, signed(bot, body, stamp)))[0] for stamp in stamps} == {200}


async def test_an_oversized_request_is_refused_with_or_without_a_length(bot):
    async def chunks():
        yield b"x" * (3 << 20)

    assert [(await post(bot, body))[0] for body in (bytearray(3 << 20), chunks())] == [413, 413]


async def test_with_only_a_token_events_travel_in_clear(bot):
    bot.feishu.encrypt_key = ""
    await bot.restart(feishu=FeishuSettings(**bot.feishu.credentials))
    good = await event(bot)
    assert (await post(bot, json.dumps(good | {"header": good["header"] | {"token": ""}})))[0] == 400
    assert bot.user.open_id in (await bot.ask("/whoami")).text


async def test_an_unknown_event_type_is_acknowledged(bot):
    assert (await bot.feishu.emit("calendar.changed_v4", {})).statuses == [200]


async def test_an_event_that_cannot_be_stored_is_not_acknowledged_and_comes_again(bot):
    def rename(old, new):
        with bot.services.get(Database).queue.begin() as connection:
            connection.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))

    rename("jobs", "away")
    await bot.feishu.say(bot.user, "/whoami")
    async with aiohttp.ClientSession() as http, http.get(f"{bot.url}/readyz") as ready:
        assert (ready.status, bot.feishu.events.deliveries[-1].statuses) == (503, [503])
    rename("away", "jobs")
    bot.feishu.clock.advance(15)
    assert bot.user.open_id in (await bot.feishu.next_message()).text


@pytest.mark.parametrize(("given", "named"), [({}, "APP_ID"), ({"app_id": "a", "app_secret": "s"}, "ENCRYPT_KEY")])
async def test_missing_credentials_are_named(settings, given, named):
    with pytest.raises(LarkwiseError, match=named):
        async with serving(settings.model_copy(update={"feishu": FeishuSettings(**given)})):
            pass
