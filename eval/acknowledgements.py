"""How fast the webhook acknowledges: flat out beside lark-oapi's Flask adapter, and while the server is busy.

python -m eval.acknowledgements                            # needs the `bench` extra
python -m eval.acknowledgements --busy FOLDER LARGE.pdf    # start-up, a reindex of FOLDER, a large file in chat
"""

import argparse
import asyncio
import contextlib
import os
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from yarl import URL

from bot.simulator import Simulator
from eval.faults import UNTHROTTLED
from eval.servers import ServerProcess, free_port

EVENTS = 10_000
CONNECTIONS = 64
ROUNDS = 5
GUNICORN = {"2 sync workers": ["-w", "2"], "2 workers of 4 threads": ["-w", "2", "--threads", "4"]}


async def sealed_requests(feishu: Simulator, count: int) -> list[bytes]:
    """Signed, encrypted questions as raw HTTP, made beforehand so that the load costs little CPU."""
    people = [feishu.user(f"用户{number}") for number in range(200)]
    requests = []
    for number in range(count):
        question = await feishu.say(people[number % len(people)], "年假有几天", deliver=False)
        body, headers = feishu.events.seal(feishu.message_event(question))
        lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | {"Content-Length": len(body)}).items())
        requests.append(f"POST /feishu/events HTTP/1.1\r\nHost: localhost\r\n{lines}\r\n".encode() + body)
    return requests


async def post_all(port: int, requests: list[bytes]) -> list[float]:
    """Post over one connection, kept alive if the server allows, and return each request's seconds."""
    seconds, writer = [], None
    for request in requests:
        started = time.perf_counter()
        if writer is None:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        assert head.startswith(b"http/1.1 200"), head
        await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        if b"connection: close" in head:
            writer.close()
            writer = None
        seconds.append(time.perf_counter() - started)
    if writer:
        writer.close()
    return seconds


async def flat_out(feishu: Simulator, port: int) -> tuple[float, float]:
    """Acknowledgements per second, and the slowest in milliseconds."""
    warm_up, *requests = await sealed_requests(feishu, EVENTS + 1)
    await post_all(port, [warm_up])
    await asyncio.sleep(5)
    started = time.perf_counter()
    runs = await asyncio.gather(*(post_all(port, requests[first::CONNECTIONS]) for first in range(CONNECTIONS)))
    return EVENTS / (time.perf_counter() - started), 1000 * max(map(max, runs))


async def larkwise_round() -> tuple[float, float]:
    """The whole server, which also answers what it acknowledges."""
    with TemporaryDirectory() as folder:
        async with Simulator(rate_limits=False) as feishu:
            server = ServerProcess(feishu, Path(folder), UNTHROTTLED)
            await server.start()
            try:
                return await flat_out(feishu, URL(server.url).port)
            finally:
                await server.kill()


async def flask_round(options: list[str]) -> tuple[float, float]:
    async with Simulator() as feishu:
        port = free_port()
        keys = {"ENCRYPT_KEY": feishu.encrypt_key, "VERIFICATION_TOKEN": feishu.verification_token}
        command = ["-m", "gunicorn", *options, "--preload", "--log-level", "error", "-b", f"127.0.0.1:{port}"]
        peer = await asyncio.create_subprocess_exec(
            sys.executable, *command, "eval.flask_peer:app", env=os.environ | keys
        )
        try:
            await listening(port)
            return await flat_out(feishu, port)
        finally:
            peer.terminate()
            await peer.wait()


async def listening(port: int) -> None:
    async with asyncio.timeout(120):
        while True:
            with contextlib.suppress(OSError):
                return (await asyncio.open_connection("127.0.0.1", port))[1].close()
            await asyncio.sleep(0.01)


async def compare() -> None:
    results: dict[str, list[tuple[float, float]]] = {}
    for _ in range(ROUNDS):
        results.setdefault("Larkwise, flushed to disk", []).append(await larkwise_round())
        for name, options in GUNICORN.items():
            results.setdefault(f"Flask adapter, {name}", []).append(await flask_round(options))
    rates = {name: statistics.median(rate for rate, _ in rounds) for name, rounds in results.items()}
    ours = next(iter(rates.values()))
    print("| Server | Acknowledgements/s | Slowest, ms | Larkwise is |\n|---|---|---|---|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:,.0f} | {max(slowest for _, slowest in results[name]):.0f} | {ours / rate:.1f}x |")


async def probe(feishu: Simulator, port: int, name: str, work: asyncio.Future) -> None:
    """Ask ten questions a second for as long as `work` takes."""
    seconds = []
    while not work.done():
        seconds += await post_all(port, await sealed_requests(feishu, 1))
        await asyncio.sleep(0.1)
    work.result()
    print(f"| {name} | {len(seconds)} | {1000 * statistics.median(seconds):.0f} | {1000 * max(seconds):.0f} |")


async def while_busy(documents: Path, pdf: Path, encoder: str) -> None:
    with TemporaryDirectory() as folder:
        async with Simulator(rate_limits=False) as feishu:
            admin = feishu.user("管理员")
            server = ServerProcess(feishu, Path(folder), UNTHROTTLED | {"admins": admin.open_id, "encoder": encoder})
            feishu.webhook_url, port = server.webhook_url, URL(server.url).port
            await (await server.larkwise("add", str(documents.resolve()), "--audience", "everyone")).wait()

            async def replies(count: int) -> None:
                await feishu.until(lambda: sum(not m.streaming for m in feishu.sent_to(admin)) >= count, 900)

            print("| While | Events | Median, ms | Slowest, ms |\n|---|---|---|---|")
            server.process = await server.larkwise("serve")
            try:
                await listening(port)
                await probe(feishu, port, "starting", asyncio.ensure_future(asyncio.sleep(10)))
                await feishu.say(admin, "/reindex")
                await probe(feishu, port, "reindexing", asyncio.ensure_future(replies(2)))
                file = await feishu.send_file(admin, pdf.name, pdf.read_bytes(), deliver=False)
                await feishu.say(admin, "/save", quote=file)
                await probe(
                    feishu, port, f"saving a {pdf.stat().st_size >> 20} MB PDF", asyncio.ensure_future(replies(3))
                )
                print(f"\nThe last reply: {feishu.sent_to(admin)[-1].text[:200]}")
            finally:
                await server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--busy", nargs=2, type=Path, metavar=("FOLDER", "PDF"))
    parser.add_argument("--encoder", default="none")
    arguments = parser.parse_args()
    asyncio.run(while_busy(*arguments.busy, arguments.encoder) if arguments.busy else compare())
