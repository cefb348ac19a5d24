"""The real server against the simulator."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

from bot.server import serving
from bot.simulator import Simulator
from core.access import EVERYONE
from core.jobs import Jobs
from core.search import Searcher
from core.settings import FeishuSettings
from core.sources import Sources


class Bot:
    """`feishu` is the simulator; `admin`, `user` and `other` are people in it, and `group` holds all three."""

    def __init__(self, feishu, settings):
        self.feishu = feishu
        self.admin, self.user, self.other = (feishu.user(name) for name in ("管理员", "小林", "老周"))
        self.group = feishu.group("研发群", [self.admin, self.user, self.other])
        chosen = settings.feishu.model_dump(exclude_unset=True)
        connected = FeishuSettings(**{"rate_scale": 1000, **feishu.credentials, **chosen})
        self.settings = settings.model_copy(update={"port": 0, "admins": (self.admin.open_id,), "feishu": connected})
        self._running = AsyncExitStack()
        self._folders = 0

    async def start(self):
        server = await self._running.enter_async_context(serving(self.settings))
        self.url, self.services = server.url, server.services
        self.feishu.webhook_url = f"{server.url}/feishu/events"

    async def stop(self):
        await self._running.aclose()

    async def restart(self, **changed_settings):
        await self.stop()
        self.settings = self.settings.model_copy(update=changed_settings)
        await self.start()

    async def ask(self, text, user=None, **where):
        """The bot's next message after `text`; in a group, begin the text with @bot."""
        if "quote" in where:
            await self.settle()  # the bot notes what a message was only once Feishu has given it an id
        return await self.feishu.ask(user or self.user, text, **where)

    async def add(self, documents, audience=(EVERYONE,)):
        """Index `{title: Markdown}` as a folder of its own, and return the folder."""
        self._folders += 1
        folder = self.settings.data_dir.parent / f"documents-{self._folders}"
        folder.mkdir()
        for title, text in documents.items():
            (folder / f"{title}.md").write_text(text, "utf-8")
        await self.services.get(Sources).add(str(folder), frozenset(audience))
        await asyncio.to_thread(self.services.get(Searcher).catch_up)
        return folder

    async def settle(self):
        """Wait until no job is open, as before asserting that something was not sent."""
        jobs = self.services.get(Jobs)
        async with asyncio.timeout(60):
            while any(count for queue, count in (await asyncio.to_thread(jobs.counts)).items() if queue != "dead"):
                await self.feishu.changed.wait(0.02)


@asynccontextmanager
async def running_bot(settings, **simulator_options):
    async with Simulator(**{"rate_limits": False, **simulator_options}) as feishu:
        bot = Bot(feishu, settings)
        await bot.start()
        try:
            yield bot
        finally:
            await bot.stop()
