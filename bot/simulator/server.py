"""The simulator itself: an HTTP server on a free loopback port, and ways to wait for the bot."""

from collections.abc import Callable, Sequence
from typing import Self, Unpack

from aiohttp import web

from bot.simulator.api.cardkit import CardEntity
from bot.simulator.documents import Documents
from bot.simulator.events import Events
from bot.simulator.faults import matcher
from bot.simulator.gateway import Gateway
from bot.simulator.model import Chat, Message, User, new_id
from bot.simulator.people import People, Where
from bot.simulator.protocol import ENDPOINTS, Call
from bot.simulator.registration import Registration
from bot.simulator.sockets import Sockets

FEISHU_RETRIES = (15, 300, 3600, 21600)
PATIENCE = 30


class Simulator(People):
    def __init__(
        self,
        *,
        rate_limits: bool = True,
        monthly_quota: int | None = None,
        retry_delays: Sequence[float] = FEISHU_RETRIES,
        ack_seconds: float = 3,
    ) -> None:
        super().__init__()
        self.rate_limits = rate_limits
        self.monthly_quota = monthly_quota
        self.retry_delays = retry_delays
        self.ack_seconds = ack_seconds
        self.url = ""
        self.webhook_url = ""
        self.card_entities: dict[str, CardEntity] = {}
        self.docs = Documents(self)
        self.events = Events(self)
        self.gateway = Gateway(self)
        self.sockets = Sockets(self)
        self.registration = Registration(self)
        self.fail = self.gateway.fail
        self.expire_tokens = self.gateway.expire_tokens

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=64 * 2**20)
        for endpoint in ENDPOINTS:
            app.router.add_route(endpoint.method, "/open-apis" + endpoint.path, self.gateway.handler(endpoint))
        app.add_routes([*self.sockets.routes(), *self.registration.routes()])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.sockets.drop()
        await self._runner.cleanup()
        await self.events.close()

    @property
    def credentials(self) -> dict[str, str]:
        """The bot's Feishu settings for this simulator."""
        keys = {"verification_token": self.verification_token, "encrypt_key": self.encrypt_key}
        return {"domain": self.url, "app_id": self.app_id, "app_secret": self.app_secret, **keys}

    def calls(self, pattern: str = "*") -> list[Call]:
        """The API calls so far that match `/path` or `METHOD /path`, where `*` stands for anything."""
        return list(filter(matcher(pattern), self.gateway.calls))

    @property
    def pinged(self) -> list[str]:
        """Everyone whom the bot ever mentioned: open_ids, or `all`."""
        return [who for message in self.sent for who in message.pinged]

    def sent_to(self, to: User | Chat) -> list[Message]:
        return [message for message in self._chat_of(to).messages if message.sender is self.bot]

    def seen_by(self, user: User) -> str:
        """Every version of all the bot's messages in this person's chats, with the links' addresses."""
        views = [view for m in self.sent if user in m.chat.members for view in (*m.earlier, m.view)]
        return "\n".join(part for view in views for part in (view.text, *(url for _, url in view.links)))

    async def until[T](self, condition: Callable[[], T | None], timeout: float | None = PATIENCE) -> T:
        """Wait until `condition` is true, testing it after each call and event."""
        try:
            return await self.changed.until(condition, timeout)
        except TimeoutError:
            refused = [(call.method, call.path, call.code) for call in self.gateway.calls if call.code][-5:]
            state = f"last sent {self.sent[-3:]}, refused calls {refused}, last events {self.events.deliveries[-3:]}"
            raise TimeoutError(f"Nothing fitting happened in {timeout} s: {state}") from None

    async def next_message(
        self,
        to: User | Chat | None = None,
        *,
        containing: str = "",
        after: Message | None = None,
        streaming: bool = False,
        timeout: float | None = PATIENCE,
    ) -> Message:
        """The bot's oldest message that no wait has returned yet, to this person or chat if one is given.

        A card that is still being streamed counts only with `streaming`.
        """
        chat = self._chat_of(to) if to else None

        def take() -> Message | None:
            for message in self._since(after) if after else self.unread.values():
                fits = message.id in self.unread and chat in (None, message.chat) and containing in message.text
                if fits and (streaming or not message.streaming):
                    return self.unread.pop(message.id)
            return None

        return await self.until(take, timeout)

    async def ask(self, user: User, text: str, *, timeout: float | None = PATIENCE, **where: Unpack[Where]) -> Message:
        """Say something, and return the bot's next message in that chat."""
        question = await self.say(user, text, **where)
        return await self.next_message(after=question, timeout=timeout)

    async def verify_url(self) -> bool:
        """Run the console's check of the webhook address."""
        challenge = new_id("")
        check = {"type": "url_verification", "token": self.verification_token, "challenge": challenge}
        return (await self.events.push(check, retry=False)).answer == {"challenge": challenge}

    def _chat_of(self, to: User | Chat) -> Chat:
        return self.direct(to) if isinstance(to, User) else to

    @staticmethod
    def _since(message: Message) -> list[Message]:
        """Later messages of the same chat, found from the end because they are few."""
        messages, start = message.chat.messages, len(message.chat.messages)
        while messages[start - 1] is not message:
            start -= 1
        return messages[start:]
