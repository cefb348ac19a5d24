"""The browser chat page: a small Feishu client for the simulator, on loopback."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.demo.render import message_html, page_html
from bot.simulator import Chat, Message, Simulator, User
from bot.simulator.model import Json

STATIC = Path(__file__).parent / "static"
EMOJI = {"THUMBSUP": "👍", "ThumbsDown": "👎", "HEART": "❤️", "OnIt": "⏳", "Typing": "⌨️", "DONE": "✅"}
MAX_UPLOAD = 100 * 2**20
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"


@asynccontextmanager
async def chat_page(feishu: Simulator, group: Chat, suggestions: Sequence[str] = ()) -> AsyncIterator[str]:
    """Serve the page for the members of `group`, and yield its address.

    The address holds a secret, so that other web sites and other accounts on this machine cannot read the documents.
    """
    root = f"/{secrets.token_urlsafe(12)}/"
    app = web.Application(client_max_size=MAX_UPLOAD, middlewares=[_guard])
    app.add_routes(_Client(feishu, group, suggestions).routes(root))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}{root}"
    finally:
        await runner.cleanup()


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        response = await handler(request)
    except (LookupError, ValueError) as error:
        raise web.HTTPBadRequest(text=f"Bad request: {error}") from None
    response.headers.update({"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"})
    return response


class _Client:
    def __init__(self, feishu: Simulator, group: Chat, suggestions: Sequence[str]) -> None:
        self._feishu, self._group, self._suggestions = feishu, group, suggestions

    def routes(self, root: str) -> list[web.AbstractRouteDef]:
        return [
            web.get(root, self._index),
            web.static(f"{root}static", STATIC),
            web.get(f"{root}state", self._state),
            web.get(root + "file/{message}", self._file),
            web.get(root + "document/{token}", self._document),
            *(web.post(root + act.__name__[1:], act) for act in (self._say, self._upload, self._react, self._click)),
        ]

    async def _index(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _state(self, request: web.Request) -> web.Response:
        """Answers once something has changed since the version that the page has."""
        feishu = self._feishu
        if request.query.get("version") == str(feishu.changed.count):
            await feishu.changed.wait(25)
        chats = [*map(feishu.direct, self._group.members), self._group]
        return web.json_response(
            {
                "version": feishu.changed.count,
                "bot": feishu.bot.name,
                "users": [{"id": user.open_id, "name": user.name} for user in self._group.members],
                "chats": [self._chat(chat) for chat in chats],
                "suggestions": list(self._suggestions),
            }
        )

    def _chat(self, chat: Chat) -> Json:
        return {
            "id": chat.id,
            "name": chat.name if chat is self._group else self._feishu.bot.name,
            "group": chat is self._group,
            "members": [user.open_id for user in chat.members],
            "messages": [_describe(message) for message in chat.messages[-200:]],
        }

    def _user(self, request: web.Request) -> User:
        return self._feishu.users[request.query["user"]]

    def _message(self, request: web.Request) -> Message:
        return self._feishu.messages[request.query["message"]]

    async def _say(self, request: web.Request) -> web.Response:
        chat = self._feishu.chats[request.query["chat"]]
        quoted = self._message(request) if request.query.get("message") else None
        await self._feishu.say(self._user(request), await request.text(), chat=chat, quote=quoted)
        return web.json_response({})

    async def _upload(self, request: web.Request) -> web.Response:
        chat = self._feishu.chats[request.query["chat"]]
        await self._feishu.send_file(self._user(request), request.query["name"], await request.read(), chat=chat)
        return web.json_response({})

    async def _react(self, request: web.Request) -> web.Response:
        user, message, emoji = self._user(request), self._message(request), request.query["emoji"]
        given = any((reaction.user, reaction.emoji) == (user, emoji) for reaction in message.reactions)
        await (self._feishu.unreact if given else self._feishu.react)(user, message, emoji)
        return web.json_response({})

    async def _click(self, request: web.Request) -> web.Response:
        message = self._message(request)
        button = message.view.buttons[int(request.query["button"])]
        click = await self._feishu.callback(self._user(request), message, button.value)
        return web.json_response({"toast": f"出错了，请稍后重试（{click.error}）" if click.error else click.toast})

    async def _file(self, request: web.Request) -> web.Response:
        message = self._feishu.messages[request.match_info["message"]]
        disposition = f"attachment; filename*=UTF-8''{quote(message.text, safe='')}"
        return web.Response(body=message.file, headers={"Content-Disposition": disposition})

    async def _document(self, request: web.Request) -> web.Response:
        docs, token = self._feishu.docs, request.match_info["token"]
        return web.Response(text=page_html(docs.nodes.get(token) or docs.pages[token]), content_type="text/html")


def _describe(message: Message) -> Json:
    return {
        "id": message.id,
        "sender": message.sender.open_id,
        "name": message.sender.name,
        "bot": message.sender.is_bot,
        "preview": " ".join(message.text[:60].split()),
        "quote": f"{message.parent.sender.name}：{' '.join(message.parent.text[:60].split())}"
        if message.parent
        else "",
        "html": message_html(message),
        "reactions": [
            {"emoji": reaction.emoji, "sign": EMOJI.get(reaction.emoji, reaction.emoji), "name": reaction.user.name}
            for reaction in message.reactions
        ],
    }
