import json

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.simulator import Simulator


@pytest.fixture
async def feishu():
    async with Simulator(rate_limits=False) as simulator:
        yield simulator


@pytest.fixture
def lin(feishu):
    return feishu.user("小林")


class Api:
    """A bare client, which neither retries nor refreshes its token."""

    def __init__(self, feishu, session):
        self.feishu, self.session, self.token = feishu, session, ""

    async def log_in(self):
        reply = await self("POST /auth/v3/tenant_access_token/internal", self.feishu.credentials)
        self.token = reply["tenant_access_token"]

    async def __call__(self, route, body=None, **query):
        method, path = route.split()
        url, headers = f"{self.feishu.url}/open-apis{path}", {"Authorization": f"Bearer {self.token}"}
        data = body and json.dumps(body, ensure_ascii=False).encode()
        async with self.session.request(method, url, data=data, params=query, headers=headers) as self.last:
            return await self.last.json() if "json" in self.last.content_type else {"code": None}

    async def send(self, chat, content, kind="interactive", **more):
        body = {"receive_id": chat.id, "msg_type": kind, "content": json.dumps(content, ensure_ascii=False), **more}
        return await self("POST /im/v1/messages", body, receive_id_type="chat_id")

    async def text(self, chat, text="你好", **more):
        return await self.send(chat, {"text": text}, "text", **more)


@pytest.fixture
async def api(feishu):
    async with aiohttp.ClientSession() as session:
        client = Api(feishu, session)
        await client.log_in()
        yield client


@pytest.fixture
async def webhook(feishu):
    """Call it with an aiohttp handler to have the events sent there."""
    servers = []

    async def listen(handler):
        app = web.Application()
        app.router.add_post("/", handler)
        servers.append(TestServer(app))
        await servers[-1].start_server()
        feishu.webhook_url = str(servers[-1].make_url("/"))

    yield listen
    for server in servers:
        await server.close()
