"""A month of a team on Feishu's free plan, through the real server with a moved clock: python -m eval.month"""

import argparse
import asyncio
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from unittest import mock
from zoneinfo import ZoneInfo

from bot.server import serving
from bot.simulator import Simulator
from bot.simulator.model import Chat, User
from core.budget import Budget
from core.search import Searcher
from core.services import Services
from core.settings import FeishuSettings
from core.sources import Sources
from eval.scratch import scratch_settings
from eval.wiki import Topic, Wiki

QUOTA = 10_000
DAYS = 31
START = datetime(2030, 3, 1, 8, tzinfo=ZoneInfo("Asia/Shanghai")).timestamp()
HOUR = 3600
STAFF, TEAMS, LOCKED_SHARE, GROUP_SHARE, EDITS_A_DAY, NEW_PAGES_A_DAY = 80, 8, 0.05, 0.2, 10, 2


class Clock:
    def __init__(self) -> None:
        self._real = time.time
        self._offset = START - self._real()

    def now(self) -> float:
        return self._real() + self._offset

    def move_to(self, moment: float) -> None:
        self._offset += max(0, moment - self.now())


class Month:
    """The wiki is shared with the all-staff group, and some pages are locked to one department."""

    def __init__(self, feishu: Simulator, pages: int, seed: int) -> None:
        self.feishu, self.chance = feishu, random.Random(seed)
        departments = [feishu.department(f"部门{n}") for n in range(TEAMS)]
        self.staff = [feishu.user(f"同事{n}", departments=[departments[n % TEAMS]]) for n in range(STAFF)]
        self.groups = [feishu.group(f"团队{n}", self.staff[n::TEAMS]) for n in range(TEAMS)]
        self.wiki = Wiki(feishu, feishu.docs.space("手册", [feishu.group("全员", self.staff)]), pages, seed)
        for topic in self.wiki.topics:
            if not topic.page.children and self.chance.random() < LOCKED_SHARE:
                topic.page.locked = True
                for reader in (feishu.bot, self.chance.choice(departments)):
                    feishu.docs.grant(topic.page, reader)
        self.by_popularity = self.chance.sample(self.wiki.topics, pages)
        self.tally: Counter[str] = Counter()

    def questions(self, count: int, even: bool) -> Iterator[tuple[Topic, User, Chat | None]]:
        weights = None if even else [1 / rank for rank in range(1, len(self.by_popularity) + 1)]
        for topic in self.chance.choices(self.by_popularity, weights, k=count):
            user = self.chance.choice([user for user in self.staff if self.feishu.docs.may_read(user, topic.page)])
            in_group = self.chance.random() < GROUP_SHARE
            yield topic, user, self.groups[self.staff.index(user) % TEAMS] if in_group else None

    async def ask(self, topic: Topic, user: User, chat: Chat | None) -> None:
        reply = await self.feishu.ask(user, ("@bot " if chat else "") + topic.question, chat=chat, timeout=120)
        cited = reply.links[:1] == [topic.page.url]
        self.tally["missed" if not cited else "current" if topic.answer in reply.text else "outdated"] += 1

    def edit(self) -> None:
        for topic in self.chance.sample(self.wiki.topics, EDITS_A_DAY):
            self.wiki.edit(topic)
        for _ in range(NEW_PAGES_A_DAY):
            self.wiki.add()


async def live(month: Month, services: Services, clock: Clock, options: argparse.Namespace) -> None:
    sources = services.get(Sources)

    async def pass_time(until: float) -> None:
        clock.move_to(until)
        await sources.sync_due()
        await asyncio.to_thread(services.get(Searcher).catch_up)

    await sources.add(month.wiki.space.url)
    for day in range(DAYS):
        morning = START + day * 24 * HOUR + HOUR
        hours = sorted(month.chance.uniform(0, 10) for _ in range(options.questions))
        for hour, question in zip(hours, month.questions(options.questions, options.even), strict=True):
            await pass_time(morning + hour * HOUR)
            await month.ask(*question)
        month.edit()
        for hour in range(11, 24 if day < DAYS - 1 else 14):
            await pass_time(morning + hour * HOUR)


async def simulate(options: argparse.Namespace, data_dir: Path, clock: Clock) -> None:
    async with Simulator(rate_limits=False, monthly_quota=QUOTA) as feishu:
        month = Month(feishu, options.pages, options.seed)
        connected = FeishuSettings(**feishu.credentials, rate_scale=1000)
        settings = scratch_settings(data_dir, port=0, encoder="none", admins=("ou_admin",), feishu=connected)
        async with serving(settings) as server:
            feishu.webhook_url = f"{server.url}/feishu/events"
            await live(month, server.services, clock, options)
            used = server.services.get(Budget).used()
            [state] = await server.services.get(Sources).all()
        rows = {
            "Questions": month.tally.total(),
            "Answered from the right page": month.tally["current"] + month.tally["outdated"],
            "Of those, from a copy older than the last edit": month.tally["outdated"],
            **{f"Calls for {purpose}": used.get(purpose, 0) for purpose in ("sync", "check", "reply")},
            "Calls as Feishu counts them": feishu.gateway.quota_used,
            "Pages in the wiki at the end": len(month.wiki.topics),
            "Of those, indexed": state.documents,
        }
    print("| | |\n|---|--:|", *(f"| {name} | {value:,} |" for name, value in rows.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=3000)
    parser.add_argument("--questions", type=int, default=50, help="a day")
    parser.add_argument("--even", action="store_true", help="ask about all pages equally, not by Zipf's law")
    parser.add_argument("--seed", type=int, default=0)
    clock = Clock()
    with tempfile.TemporaryDirectory() as data_dir, mock.patch("time.time", clock.now):
        asyncio.run(simulate(parser.parse_args(), Path(data_dir), clock))


if __name__ == "__main__":
    main()
