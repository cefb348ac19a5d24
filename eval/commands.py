"""Times whole commands, each in a fresh process, on stores of different sizes.

python -m eval.commands DATA_DIR...

Each DATA_DIR is a SQLite store, which is copied. `serve` is timed until its first answer.
"""

import asyncio
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.simulator import Simulator
from core.encoder import MULTILINGUAL
from eval.scratch import scratch_environment
from eval.servers import ServerProcess

QUESTION = "怎么备份数据"
COMMANDS = ["--help", "status", "sources", f"search {QUESTION}", f"route {QUESTION}", "feedback export", "tune"]


def timed(store: Path, command: str) -> float:
    variables = scratch_environment(store) | {"LARKWISE_ENCODER": MULTILINGUAL}
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "bot", *command.split()], env=variables, check=True, capture_output=True)
    return time.perf_counter() - started


async def first_answer(folder: Path) -> float:
    async with Simulator() as feishu:
        server = ServerProcess(feishu, folder, {"encoder": MULTILINGUAL})
        feishu.webhook_url = server.webhook_url
        started = time.perf_counter()
        await server.start()
        try:
            await feishu.ask(feishu.user("小林"), QUESTION)
            return time.perf_counter() - started
        finally:
            await server.kill()


def measure(original: Path) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        store, backup = Path(scratch, "data"), Path(scratch, "backup.zip")
        shutil.copytree(original, store, ignore=shutil.ignore_patterns("peers"))
        seconds = {command: min(timed(store, command) for _ in range(2)) for command in COMMANDS}
        seconds["serve"] = asyncio.run(first_answer(Path(scratch)))
        seconds["backup"] = timed(store, f"backup {backup}")
        return seconds | {"restore": timed(Path(scratch, "restored"), f"restore {backup}")}


if __name__ == "__main__":
    columns = {store: measure(Path(store)) for store in sys.argv[1:]}
    print(f"| Seconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for command in next(iter(columns.values())):
        print(f"| `{command}` |", *(f"{seconds[command]:.1f} |" for seconds in columns.values()))
