import asyncio
import sys
from contextlib import closing

import pytest

from core.errors import Refusal
from core.readers.sandbox import Caps, Sandbox

LARGE = b"a,b,c,d\n" * 3_000_000


def test_small_files_share_one_process_that_holds_no_secrets(monkeypatch):
    import subprocess

    started = []
    real = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **options: started.append(options) or real(*a, **options))
    monkeypatch.setenv("LARKWISE_FEISHU__APP_SECRET", "hunter2")
    with closing(Sandbox(Caps())) as sandbox:
        assert [sandbox.read("a.txt", b"%d" % n).sections[0].text for n in range(20)] == list(map(str, range(20)))
    assert len(started) == 1
    assert "hunter2" not in started[0]["env"].values()


def test_a_parser_that_runs_too_long_is_stopped():
    with closing(Sandbox(Caps(seconds=0.2))) as sandbox, pytest.raises(Refusal, match="stopped after"):
        sandbox.read("a.csv", LARGE)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_parser_that_grows_too_large_is_stopped_and_the_next_file_is_read():
    with closing(Sandbox(Caps(megabytes=250))) as sandbox:
        with pytest.raises(Refusal, match="250 MB"):
            sandbox.read("a.csv", LARGE)
        assert sandbox.read("a.txt", b"fine").sections[0].text == "fine"


async def test_a_cancelled_read_does_not_harm_the_next():
    with closing(Sandbox(Caps())) as sandbox:
        loaded, loop = asyncio.Event(), asyncio.get_running_loop()
        reading = asyncio.create_task(
            sandbox.read_async("a.csv", lambda: loop.call_soon_threadsafe(loaded.set) and LARGE)
        )
        await loaded.wait()
        reading.cancel()
        assert (await sandbox.read_async("a.txt", b"fine")).sections[0].text == "fine"
        assert reading.cancelled()
