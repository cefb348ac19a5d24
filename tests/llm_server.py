"""A small OpenAI-compatible server.

async with LlmServer() as llm:
    settings.llm = llm.settings
    llm.reply = "年假有 5 天 [1]。"
"""

import asyncio
import json

from aiohttp import web
from aiohttp.test_utils import TestServer

from core.settings import LlmSettings

BREAK = object()
"""In a list reply: end the stream here, unfinished."""


class LlmServer:
    """`reply` is one of these, or a function from the prompt's text to one of them:

    a string, streamed three characters at a time; an HTTP status; or a list of strings, deltas (dicts),
    raw lines (bytes), `asyncio.Event`s to wait for, and `BREAK`.
    """

    def __init__(self, reply="好的。"):
        self.reply = reply
        self.requests = []
        self.headers = []
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        self._server = TestServer(app)

    @property
    def settings(self):
        return LlmSettings(base_url=str(self._server.make_url("/v1")), api_key="sk-test", model="test")

    @property
    def prompts(self):
        """All the text of each request so far."""
        return ["\n".join(message["content"] for message in body["messages"]) for body in self.requests]

    async def __aenter__(self):
        await self._server.start_server()
        return self

    async def __aexit__(self, *error):
        await self._server.close()

    async def _complete(self, request):
        self.requests.append(await request.json())
        self.headers.append(request.headers)
        reply = self.reply(self.prompts[-1]) if callable(self.reply) else self.reply
        if isinstance(reply, int):
            return web.json_response({"error": {"message": f"refused: {self.prompts[-1]}"}}, status=reply)
        if isinstance(reply, str):
            reply = [reply[start : start + 3] for start in range(0, len(reply), 3)]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for step in reply:
            if step is BREAK:
                return response
            if isinstance(step, asyncio.Event):
                await step.wait()
            else:
                await response.write(step if isinstance(step, bytes) else chunk(step))
        await response.write(chunk({}, "stop") + b'data: {"choices": [], "usage": {}}\n\ndata: [DONE]\n\n')
        return response


def chunk(delta, finish=None):
    choice = {"index": 0, "delta": {"content": delta} if isinstance(delta, str) else delta, "finish_reason": finish}
    return f"data: {json.dumps({'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n".encode()
