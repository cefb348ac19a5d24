import time

import pytest

from bot.app import open_services
from bot.simulator import Simulator
from core.access import Asker
from core.documents import Document, Section
from core.knowledge import Knowledge
from core.search import Searcher
from core.settings import FeishuSettings
from core.sources import Sources
from core.sources.catalog import Catalog
from core.sources.connector import Source
from core.store.library import Library


class Team:
    """The bot's services against a simulated tenant, without the server."""

    def __init__(self, feishu, services):
        self.feishu, self.docs, self.services = feishu, feishu.docs, services
        self.sources, self.knowledge = services.get(Sources), services.get(Knowledge)
        self.library = services.get(Library)
        self.source_id = None

    async def add(self, what, audience=None, supplier=None):
        source = await self.sources.locate(
            what.url, audience and frozenset([audience]), supplier.open_id if supplier else ""
        )
        self.source_id = (await self.sources.register(source)).id
        return await self.sync()

    async def sync(self, **options):
        report = await self.sources.sync(self.source_id, **options)
        self.services.get(Searcher).catch_up()
        return report

    def save(self, title, text, *audience):
        source = self.services.get(Catalog).register(Source("note", title, title))
        document_id = self.library.put(source.id, Document(title, title, (Section(text),), frozenset(audience)))
        self.services.get(Searcher).catch_up()
        return document_id

    @staticmethod
    def asker(user, chat=None):
        return Asker(user.open_id, user.tenant_key, chat.id if chat else "")

    async def find(self, question, user, chat=None):
        return await self.knowledge.find(question, self.asker(user, chat))

    async def titles(self, question, user, chat=None):
        return {hit.document.title for hit in (await self.find(question, user, chat)).hits}

    def stored(self):
        return {document.title: document for document in self.library.listing(self.source_id).values()}

    def counted(self, pattern="*"):
        """How many such calls succeeded since this was last asked."""
        calls = [call for call in self.feishu.calls(pattern) if not call.code and not call.path.startswith("/auth/")]
        self.feishu.gateway.calls.clear()
        return len(calls)


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by some minutes. It starts early in a month, so the call budget is the same on any day."""
    real = time.time
    offset = 1_898_643_600 - real()
    monkeypatch.setattr(time, "time", lambda: real() + offset)

    def move(minutes):
        nonlocal offset
        offset += minutes * 60

    return move


@pytest.fixture
def quota():
    return 10_000


@pytest.fixture
async def team(settings, later, quota):
    async with Simulator(rate_limits=False) as feishu:
        settings.feishu = FeishuSettings(**feishu.credentials, rate_scale=1000, monthly_calls=quota)
        settings.admins = ("ou_admin",)
        async with open_services(settings) as services:
            yield Team(feishu, services)
