"""The server as a process that is killed, stopped and started."""

import stat

from bot.simulator import Simulator
from eval import faults
from eval.servers import ServerProcess


async def test_questions_acknowledged_before_a_kill_are_answered_once_and_in_order(tmp_path):
    async with Simulator() as feishu:
        server, user = ServerProcess(feishu, tmp_path), feishu.user("小林")
        feishu.webhook_url = server.webhook_url
        outage = feishu.fail("POST */reply", status=500, times=None)
        await server.start()
        try:
            asked = [await feishu.say(user, f"我的秘密问题 {number}", ago=300) for number in range(3)]
            await server.kill()
            outage.clear()
            await server.start()
            await feishu.until(lambda: len(feishu.sent) == 3)
            assert await server.stop() == 0
        finally:
            await server.kill()
        assert [answer.parent for answer in feishu.sent] == asked
        log = server.log.read_text()
        assert not any(secret in log for secret in ("秘密", feishu.app_secret, feishu.encrypt_key, "Traceback"))
    data = tmp_path / "data"
    assert [path.name for path in (data, *data.rglob("*")) if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


async def test_a_short_fault_run_loses_and_doubles_nothing(tmp_path):
    counts, _ = await faults.run(tmp_path, count=200, kills=3)
    assert counts == faults.Tally(lost=0, doubled=0, apologies=0, out_of_order=0)
