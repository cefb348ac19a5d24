"""Three replicas on one PostgreSQL, under load. One is killed for good, then PostgreSQL crashes and recovers.

python -m eval.replicas [--messages 1500]

It starts its own PostgreSQL through .ci/postgres. Feishu fails as in eval.faults.
"""

import argparse
import asyncio
import contextlib
import itertools
import subprocess
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.demo.stage import HANDBOOK
from bot.simulator import Message, Simulator
from core.wording import say
from eval.faults import RETRIES, UNTHROTTLED, inject_faults, send_questions, tally, wait_for_answers
from eval.servers import ServerProcess

POSTGRES = Path(__file__).parent.parent / ".ci" / "postgres"


@contextlib.contextmanager
def postgres() -> Iterator[tuple[str, Path]]:
    """The URL and the folder of a throw-away server."""
    with TemporaryDirectory() as parent:
        Path(parent).chmod(0o755)  # under root, PostgreSQL runs as another user
        folder = Path(parent, "postgres")
        url = subprocess.check_output([POSTGRES, "start", folder], text=True).strip()
        try:
            yield url, folder
        finally:
            subprocess.run([POSTGRES, "stop", folder], check=True)


@contextlib.asynccontextmanager
async def balancer(servers: list[ServerProcess], accepted: Counter) -> AsyncIterator[str]:
    """Round robin that passes over a replica it cannot connect to, as nginx does."""
    turns = itertools.count()

    async def forward(request: web.Request) -> web.Response:
        headers = {name: value for name, value in request.headers.items() if name.lower().startswith("x-lark")}
        for _ in servers:
            number = next(turns) % len(servers)
            with contextlib.suppress(aiohttp.ClientError):
                answer = await session.post(servers[number].webhook_url, data=await request.read(), headers=headers)
                accepted[number] += answer.ok
                return web.Response(status=answer.status, body=await answer.read(), content_type=answer.content_type)
        return web.Response(status=502)

    app = web.Application()
    app.router.add_post("/", forward)
    async with aiohttp.ClientSession() as session, TestServer(app) as front:
        yield str(front.make_url("/"))


async def run(folder: Path, url: str, database: Path, count: int, encoder: str) -> dict[str, object]:
    settings = UNTHROTTLED | {"database_url": url, "encoder": encoder}
    accepted: Counter[int] = Counter()
    asked: list[Message] = []
    async with Simulator(rate_limits=False, retry_delays=RETRIES) as feishu, contextlib.AsyncExitStack() as stack:
        servers = [ServerProcess(feishu, folder / f"replica-{number}", settings) for number in range(3)]
        feishu.webhook_url = await stack.enter_async_context(balancer(servers, accepted))
        for server in servers:
            stack.push_async_callback(server.kill)
        await asyncio.gather(*(server.start() for server in servers))
        await (await servers[0].larkwise("add", str(HANDBOOK), "--audience", "everyone")).wait()
        faults = inject_faults(feishu)
        started = time.perf_counter()
        sending = asyncio.create_task(send_questions(feishu, count, asked, redeliver=0.1))
        stack.callback(sending.cancel)
        await feishu.until(lambda: len(feishu.sent) >= count // 3, 300)
        await servers[0].kill()
        await feishu.until(lambda: len(feishu.sent) >= 2 * count // 3, 300)
        await asyncio.to_thread(subprocess.run, [POSTGRES, "restart", database], check=True)
        await sending
        await wait_for_answers(feishu, count)
        seconds = time.perf_counter() - started
        exits = await asyncio.gather(*(server.stop() for server in servers[1:]))
        return {"Messages": count, **vars(tally(feishu, asked))} | {
            "Confident answers": sum(say("answer.helpful", "zh") in answer.buttons for answer in feishu.sent),
            "Deliveries accepted by each replica": [accepted[number] for number in range(3)],
            "Injected 429, 230020, 500, 502 after effect, time-outs": [fault.hits for fault in faults],
            "Exit codes of the two survivors": exits,
            "Seconds": round(seconds),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1500)
    parser.add_argument("--encoder", default="none")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the replicas' data and logs")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, postgres() as (url, database):
        facts = asyncio.run(run(options.keep or Path(scratch), url, database, options.messages, options.encoder))
    print("| | |\n|---|---|")
    for name, value in facts.items():
        print(f"| {name} | {value} |")


if __name__ == "__main__":
    main()
