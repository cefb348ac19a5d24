"""lark-oapi's own dispatcher and long-connection client accept the simulator's events."""

import asyncio
import json
import threading

import lark_oapi as lark
import pytest
from aiohttp import web
from lark_oapi.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse

from bot.simulator.events import encrypt
from bot.simulator.frames import CONTROL, Frame

BUTTON = {
    "tag": "button",
    "text": {"tag": "plain_text", "content": "有用"},
    "behaviors": [{"type": "callback", "value": {"vote": 1}}],
}
THANKED = {"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": "已记录"}]}}
EVENTS = """message_receive message_recalled message_reaction_created message_reaction_deleted chat_member_bot_added
chat_member_bot_deleted chat_member_user_added chat_member_user_deleted chat_disbanded
chat_access_event_bot_p2p_chat_entered"""


@pytest.fixture
def heard():
    return []


@pytest.fixture
def dispatcher(feishu, heard):
    def clicked(data):
        heard.append(data)
        toast = {"type": "success", "content": "谢谢"}
        return P2CardActionTriggerResponse({"toast": toast, "card": {"type": "raw", "data": THANKED}})

    builder = lark.EventDispatcherHandler.builder(feishu.encrypt_key, feishu.verification_token)
    for name in EVENTS.split():
        getattr(builder, f"register_p2_im_{name}_v1")(heard.append)
    return builder.register_p2_card_action_trigger(clicked).build()


async def over_webhook(webhook, dispatcher):
    async def handle(request):
        raw = lark.RawRequest()
        raw.uri, raw.headers, raw.body = request.path, dict(request.headers), await request.read()
        response = dispatcher.do(raw)
        return web.Response(status=response.status_code, body=response.content)

    await webhook(handle)


@pytest.fixture
async def socket_client(feishu, dispatcher, monkeypatch):
    """The SDK's client blocks on a module-wide loop, so it gets a thread and a loop of its own."""
    loop = asyncio.new_event_loop()
    monkeypatch.setattr("lark_oapi.ws.client.loop", loop)
    feishu.sockets.config |= {"ReconnectNonce": 0, "ReconnectInterval": 0}

    def run():
        asyncio.set_event_loop(loop)
        options = {"event_handler": dispatcher, "domain": feishu.url, "log_level": lark.LogLevel.CRITICAL}
        client = lark.ws.Client(feishu.app_id, feishu.app_secret, **options)
        with pytest.raises(RuntimeError, match="stopped"):
            client.start()
        for task in asyncio.all_tasks(loop):
            task.cancel()
        loop.run_until_complete(client._disconnect())
        loop.close()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    await feishu.until(lambda: feishu.sockets.pings)
    yield
    loop.call_soon_threadsafe(loop.stop)
    await asyncio.to_thread(thread.join)


async def play(feishu, api, lin, heard):
    group, zhou = feishu.group("研发", [lin], has_bot=False), feishu.user("老周")
    await feishu.join(group, feishu.bot)
    await feishu.join(group, zhou)
    question = await feishu.say(lin, "@bot 问问 @老周", chat=group)
    await api.send(group, {"schema": "2.0", "body": {"elements": [BUTTON]}})
    card = await feishu.next_message(group)
    click = await feishu.click(zhou, card, "有用")
    await feishu.react(lin, card, "ThumbsDown")
    await feishu.unreact(lin, card, "ThumbsDown")
    await feishu.recall(question)
    await feishu.leave(group, zhou)
    await feishu.leave(group, feishu.bot)
    await feishu.disband(group)
    await feishu.open_chat(lin)

    assert [delivery.statuses for delivery in feishu.events.deliveries if "header" in delivery.envelope] == [[200]] * 11
    _, joined, received, clicked, reacted, _, recalled, *_ = (data.event for data in heard)
    assert joined.users[0].user_id.open_id == zhou.open_id
    assert json.loads(received.message.content) == {"text": "@_user_1 问问 @_user_2"}
    assert [mention.id.open_id for mention in received.message.mentions] == [feishu.bot.open_id, zhou.open_id]
    assert (clicked.operator.open_id, clicked.action.value) == (zhou.open_id, {"vote": 1})
    assert (click.toast, card.text) == ("谢谢", "已记录")
    assert (reacted.reaction_type.emoji_type, reacted.user_id.open_id) == ("ThumbsDown", lin.open_id)
    assert recalled.message_id == question.id


async def test_the_dispatcher_verifies_and_reads_every_event(feishu, api, lin, webhook, dispatcher, heard):
    await over_webhook(webhook, dispatcher)
    assert await feishu.verify_url()
    await play(feishu, api, lin, heard)


async def test_the_dispatcher_refuses_events_under_another_key(feishu, lin, webhook, dispatcher, heard):
    await over_webhook(webhook, dispatcher)
    feishu.encrypt_key = "another"
    await feishu.say(lin, "你好")
    assert heard == [] and feishu.events.unacknowledged == 1


@pytest.mark.parametrize("part_bytes", [2**20, 100])
async def test_the_socket_client_reads_every_event(feishu, api, lin, socket_client, heard, part_bytes):
    feishu.sockets.part_bytes = part_bytes
    await play(feishu, api, lin, heard)


async def test_an_event_lost_on_a_silent_socket_arrives_after_refused_reconnects(feishu, lin, socket_client, heard):
    feishu.sockets.go_silent()
    feishu.ack_seconds = 0.01
    await feishu.say(lin, "你好")
    assert heard == []

    feishu.ack_seconds = 3
    feishu.sockets.refuse(3, handshake_status=500)
    await feishu.sockets.drop()
    await feishu.sockets.connected()
    feishu.clock.advance(15)
    await feishu.until(lambda: not feishu.events.unacknowledged)
    assert (len(heard), feishu.sockets.discoveries) == (1, 5)


def test_encryption_and_frames_match_bytes_recorded_from_the_sdk():
    sealed = encrypt("ek", b'{"type":"url_verification","token":"vt","challenge":"c1"}', bytes(16))
    assert sealed.endswith("O5LYyCvvn2wtAUoIxhmFBkgRxIJ4K+m3RscnEpvt9N39rFZ7BbJ73/QfBCopWkGisPILrrdeg+E7VUnTKrZ4WI=")
    assert Frame(7, CONTROL, {"type": "ping"}).encode().hex() == "08001000180720002a0c0a0474797065120470696e67"
