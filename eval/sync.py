"""What syncing a simulated wiki costs through the command line: python -m eval.sync [PAGES ...]"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time

from bot.simulator import Simulator
from core.settings import variable
from eval.scratch import scratch_environment
from eval.wiki import Wiki


def run(arguments: list[str], settings: dict[str, str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU and peak megabytes of one `larkwise` command."""
    environment = scratch_environment(settings["data_dir"]) | {
        variable(name): value for name, value in settings.items()
    }
    started = time.perf_counter()
    command = [sys.executable, "-m", "bot", *arguments]
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"larkwise {arguments[0]} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


async def measure(pages: int, data_dir: str) -> None:
    async with Simulator(rate_limits=False) as feishu:
        wiki = Wiki(feishu, feishu.docs.space("手册"), pages)
        unlimited = {"rate_scale": "1000", "monthly_calls": "0"}
        settings = {f"feishu.{name}": value for name, value in (feishu.credentials | unlimited).items()}
        settings |= {"data_dir": data_dir, "encoder": "none"}
        for step, arguments in [("first", ["add", wiki.space.url]), ("unchanged", ["sync"]), ("one edit", ["sync"])]:
            if step == "one edit":
                wiki.edit(wiki.topics[-1])
            feishu.gateway.calls.clear()
            before = feishu.gateway.quota_used
            clock, cpu, memory = await asyncio.to_thread(run, arguments, settings)
            calls, fetched = feishu.gateway.quota_used - before, len(feishu.calls("/docx/*"))
            print(
                f"| {pages:,} | {step} | {calls:,} | {fetched:,} | {clock:.1f} | {cpu:.1f} | {memory:.0f} |", flush=True
            )


def main() -> None:
    print("| Pages | Sync | API calls | Pages fetched | Seconds | CPU seconds | Peak MB |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    for pages in map(int, sys.argv[1:] or (500, 1500, 5000)):
        with tempfile.TemporaryDirectory() as data_dir:
            asyncio.run(measure(pages, data_dir))


if __name__ == "__main__":
    main()
