import aiohttp
import pytest

from core.settings import FeishuSettings
from handlers import Button, Buttons, Reply


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"feishu": FeishuSettings(transport="websocket")})


async def readiness(bot):
    async with aiohttp.ClientSession() as http, http.get(f"{bot.url}/readyz") as reply:
        return reply.status


async def test_split_events_and_clicks_arrive_over_the_socket(bot, script):
    await bot.feishu.sockets.connected()
    bot.feishu.sockets.part_bytes = 100
    script(Reply((Buttons((Button("重试", "status.retry", toast="好的"),)),)))
    assert (await bot.feishu.click(bot.user, await bot.ask("/run"), "重试")).toast == "好的"
    assert "只有管理员" in (await bot.feishu.next_message()).text
    assert await readiness(bot) == 200


async def test_a_silent_socket_is_noticed_and_replaced_after_ten_refusals(bot):
    sockets = bot.feishu.sockets
    await sockets.connected()
    sockets.config |= {"PingInterval": 0.3, "ReconnectInterval": 0.1}
    await bot.restart()
    await bot.feishu.until(lambda: sockets.connections and sockets.pings > 1)
    before = sockets.discoveries
    sockets.refuse(10)
    sockets.go_silent()
    await bot.feishu.until(lambda: sockets.discoveries > before)
    assert await readiness(bot) == 503
    await bot.feishu.until(lambda: sockets.discoveries > before + 10 and sockets.connections)
    assert bot.user.open_id in (await bot.ask("/whoami")).text
