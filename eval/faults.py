"""Sends questions through a real server while Feishu and the process keep failing, and counts the answers.

python -m eval.faults [--messages 10000] [--kills 50]
python -m eval.faults --calm       # no faults: answers per second, and memory over the run
"""

import argparse
import asyncio
import contextlib
import random
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.demo.stage import HANDBOOK
from bot.simulator import Message, Simulator
from core.wording import say
from eval.servers import ServerProcess

QUESTIONS = ["年假有几天", "出差住宿标准是多少", "怎么申请VPN", "报销需要什么发票", "试用期多久", "病假需要证明吗"]
UNTHROTTLED = {"feishu.rate_scale": 1000, "limits.messages_per_minute": 10**6}
RETRIES = (0.5, 1, 2, *[3] * 100)
"""Feishu redelivers for seven hours; the run packs that into minutes."""
_SENDERS = 16
_AHEAD = 200


@dataclass
class Tally:
    lost: int
    doubled: int
    apologies: int
    out_of_order: int


def inject_faults(feishu: Simulator) -> list:
    """Each kind strikes 1% of all calls; two of them only after the call has taken effect."""
    kinds = [
        {"code": 99991400, "status": 429},
        {"code": 230020, "status": 400},
        {"status": 500},
        {"status": 502, "after_effect": True},
    ]
    faults = [feishu.fail("*", probability=0.01, seed=seed, **kind) for seed, kind in enumerate(kinds)]
    return [*faults, feishu.fail("POST */reply", probability=0.001, seed=9, hang=16, after_effect=True)]


async def send_questions(feishu: Simulator, count: int, asked: list[Message], redeliver: float) -> None:
    """People ask side by side, each in order, and stay a bounded way ahead of the answers."""
    chance = random.Random(1)
    people = [feishu.user(f"用户{number}") for number in range(max(_SENDERS, min(count // 10, 400)))]

    async def sender(first: int) -> None:
        own = people[first::_SENDERS]
        for number in range(len(range(first, count, _SENDERS))):
            await feishu.until(lambda: len(asked) - len(feishu.sent) < _AHEAD, None)
            asked.append(question := await feishu.say(own[number % len(own)], chance.choice(QUESTIONS)))
            if chance.random() < redeliver:
                await feishu.redeliver(question)

    await asyncio.gather(*map(sender, range(_SENDERS)))


async def wait_for_answers(feishu: Simulator, count: int) -> None:
    """Until all are answered, or nothing has come for a minute."""
    with contextlib.suppress(TimeoutError):
        while len({answer.parent for answer in feishu.sent}) < count or feishu.events.unacknowledged:
            seen = len(feishu.sent), feishu.events.unacknowledged
            await feishu.until(lambda seen=seen: (len(feishu.sent), feishu.events.unacknowledged) != seen, 60)


def tally(feishu: Simulator, asked: list[Message]) -> Tally:
    """Order is judged only among questions that got through at once, since a redelivery comes late."""
    answers = Counter(answer.parent for answer in feishu.sent)
    ids = [(d.envelope["event"]["message"]["message_id"], d.statuses[0]) for d in feishu.events.deliveries]
    late = {message_id for message_id, status in ids if status != 200}
    place = {question: number for number, question in enumerate(asked) if question.id not in late}
    latest, out_of_order = {}, 0
    for answer in feishu.sent:
        if answer.parent in place:
            out_of_order += place[answer.parent] < latest.get(answer.chat, 0)
            latest[answer.chat] = place[answer.parent]
    return Tally(
        lost=sum(question not in answers for question in asked),
        doubled=len(feishu.sent) - len(answers),
        apologies=sum(say("chat.sorry", "zh") in answer.text for answer in feishu.sent),
        out_of_order=out_of_order,
    )


async def run(folder: Path, count: int, kills: int, calm: bool = False, encoder: str = "none") -> tuple[Tally, dict]:
    async with Simulator(rate_limits=False, retry_delays=RETRIES) as feishu:
        server = ServerProcess(feishu, folder, UNTHROTTLED | {"encoder": encoder})
        feishu.webhook_url = server.webhook_url
        await (await server.larkwise("add", str(HANDBOOK), "--audience", "everyone")).wait()
        await server.start()
        faults = [] if calm else inject_faults(feishu)
        asked: list[Message] = []
        memory = []
        started = time.perf_counter()
        sending = asyncio.create_task(send_questions(feishu, count, asked, redeliver=0 if calm else 0.1))
        try:
            steps = 5 if calm else kills + 1
            for step in range(1, steps):
                await feishu.until(lambda step=step: len(feishu.sent) >= count * step // steps, 300)
                memory.append(round(server.megabytes()))
                if not calm:
                    await server.kill()
                    await server.start()
                    enough = min(count, len(feishu.sent) + 1)
                    await feishu.until(lambda enough=enough: len(feishu.sent) >= enough, 300)
                    feishu.expire_tokens()
            await sending
            await wait_for_answers(feishu, count)
            seconds = time.perf_counter() - started
            memory.append(round(server.megabytes()))
            await server.stop()  # drains, so that a double still in the outbox would show
        finally:
            sending.cancel()
            await server.kill()
        return tally(feishu, asked), {
            "Deliveries, with redeliveries": sum(len(delivery.statuses) for delivery in feishu.events.deliveries),
            "Injected 429, 230020, 500, 502 after effect, time-outs": [fault.hits for fault in faults],
            "Kills, each followed by a token expiry": 0 if calm else kills,
            "Seconds": round(seconds),
            "Answers per second": round(count / seconds, 1),
            "Resident MB over the run": memory if calm else f"{min(memory)} to {max(memory)}",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--calm", action="store_true")
    parser.add_argument("--encoder", default="none")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        counts, facts = asyncio.run(run(Path(folder), options.messages, options.kills, options.calm, options.encoder))
    print("| | |\n|---|---|")
    for name, value in ({"Messages": options.messages} | vars(counts) | facts).items():
        print(f"| {name} | {value} |")


if __name__ == "__main__":
    main()
