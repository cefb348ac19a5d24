"""Sets the demo up: a simulated company, the real server in a data folder of its own, and its documents."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.server import serving
from bot.simulator import Chat, Simulator, Space, User
from core.access import EVERYONE, OPERATOR
from core.encoder.models import is_local
from core.jobs import Jobs
from core.search import Searcher
from core.search.checker import checker_name
from core.services import Services
from core.settings import FeishuSettings, Settings
from core.sources import Report, Sources
from core.vectors import Vectors

HERE = Path(__file__).parent
HANDBOOK = HERE / "handbook"
_EMBEDDED_HITS = 50
OnProgress = Callable[[int, int], None]


@dataclass
class Stage:
    feishu: Simulator
    services: Services
    lin: User
    """The bot's admin."""
    zhou: User
    group: Chat

    async def add(self, locator: str, progress: OnProgress | None = None) -> Report:
        """A local path is open to everyone; a wiki keeps its own permissions."""
        audience = None if locator.startswith("https://") else frozenset([EVERYONE])
        report = await self.services.get(Sources).add(locator, audience, progress=progress)
        await asyncio.to_thread(self.services.get(Searcher).catch_up)
        return report

    async def embed(self, progress: OnProgress) -> None:
        await asyncio.to_thread(self.services.get(Vectors).catch_up, progress)

    async def embed_for(self, question: str) -> None:
        """Only the passages that its words find."""
        result = await asyncio.to_thread(self.services.get(Searcher).search, question, OPERATOR, limit=_EMBEDDED_HITS)
        ids = [id_ for hit in result.hits for id_ in hit.chunk_ids]
        await asyncio.to_thread(self.services.get(Vectors).embed_first, ids)

    async def settle(self) -> None:
        """Wait until the bot has nothing left to do."""
        jobs = self.services.get(Jobs)
        while any(count for queue, count in (await asyncio.to_thread(jobs.counts)).items() if queue != "dead"):
            await self.feishu.changed.wait(0.05)

    def write_wiki(self) -> Space:
        """A wiki that both people are in, with an embedded sheet and a page that only 老周 may read."""
        docs = self.feishu.docs
        text = {path.stem: path.read_text("utf-8") for path in (HERE / "wiki").glob("*.md")}
        space = docs.space("研发知识库", [self.group])
        rows = [["班次", "补贴"], ["工作日夜班", "85 元"], ["周末全天", "200 元"]]
        allowances = docs.sheet(None, "值班补贴", {"补贴标准": rows})
        docs.page(space, "发布流程", text["发布流程"])
        docs.page(space, "值班手册", text["值班手册"], allowances)
        docs.page(space, "调薪方案", text["调薪方案"], locked=True, readers=[self.zhou])
        return space


@asynccontextmanager
async def staged(own: Settings, folder: Path) -> AsyncIterator[Stage]:
    """Of the operator's settings only the models and the LLM are used, never their data or their Feishu app.

    The checker is used only if it is on disk.
    """
    async with Simulator(rate_limits=False) as feishu:
        lin, zhou = feishu.user("小林"), feishu.user("老周")
        settings = Settings.model_construct(
            data_dir=folder,
            port=0,
            admins=(lin.open_id,),
            feishu=FeishuSettings.model_validate(feishu.credentials | {"rate_scale": 100}),
            models_dir=own.models_dir,
            encoder=own.encoder,
            checker=own.checker if is_local(checker_name(own), own.models_dir) else "none",
            llm=own.llm,
        )
        async with serving(settings) as server:
            feishu.webhook_url = f"{server.url}/feishu/events"
            yield Stage(feishu, server.services, lin, zhou, feishu.group("云雀研发群", [lin, zhou]))
