"""The running bot: its HTTP routes and background loops, started and stopped in order."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Protocol

from aiohttp import web

from bot import admin
from bot.app import open_services
from bot.background import Background, Scheduler
from bot.dispatcher import Dispatcher
from bot.feishu.long_connection import LongConnection
from bot.feishu.pacing import Pacer
from bot.feishu.webhook import MAX_BODY_BYTES, Webhook
from bot.outbox import Outbox
from core.budget import Budget
from core.errors import LarkwiseError
from core.feedback.lessons import Lessons
from core.jobs import Jobs
from core.logs import describe
from core.search import Searcher
from core.search.checker import Checker
from core.services import Services
from core.settings import Settings, variable
from core.sources.watch import Watcher
from core.store.database import Database
from core.store.state import State
from core.vectors import Vectors
from handlers.dispatch import load_commands
from handlers.skills import Skills

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20
_THREADS = 48  # most of them wait on a lock or the disk, and a reindex must leave some for answers


class Loop(Protocol):
    async def run(self) -> None:
        """Work until cancelled."""


LOOPS: list[type[Loop]] = [
    Outbox,
    Background,
    Scheduler,
    Searcher,
    Vectors,
    Checker,
    Skills,
    Watcher,
    Budget,
    Pacer,
    Lessons,
]


class Server:
    def __init__(self, services: Services, settings: Settings, jobs: Jobs) -> None:
        self.services = services
        self.url = ""
        self._settings = settings
        self._jobs = jobs
        self._socket = services.get(LongConnection) if settings.feishu.transport == "websocket" else None
        self._indexed = False

    async def start(self) -> None:
        load_commands()
        await asyncio.to_thread(self._prepare)
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.router.add_get("/healthz", self._alive)
        app.router.add_get("/readyz", self._ready)
        admin.add_routes(app, self.services)
        if self._socket is None:
            app.router.add_post("/feishu/events", self.services.get(Webhook).receive)
        self._http = web.AppRunner(app, access_log=None, shutdown_timeout=3)
        await self._http.setup()
        host, port = self._settings.host, self._settings.port
        try:
            await web.TCPSite(self._http, host, port, backlog=1024).start()
        except OSError as error:
            raise LarkwiseError(f"Cannot listen on {host}:{port} ({error.strerror}). Set {variable('port')}.") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._http.addresses[0][1]}"
        runs = [self._dispatch, *(self.services.get(kind).run for kind in LOOPS)]
        self._loops = [asyncio.create_task(_keep_running(run)) for run in runs]
        if self._socket:
            self._listening = asyncio.create_task(_keep_running(self._socket.run))
            self._loops.append(self._listening)

    async def stop(self) -> None:
        """Stop taking events, answer those already taken if that is quick, and leave the rest to the next start."""
        if self._socket:
            self._listening.cancel()
        await self._http.cleanup()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await self.services.get(Dispatcher).drained()
                await self.services.get(Outbox).drained()
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)

    async def _dispatch(self) -> None:
        """Questions wait in the inbox while a missing keyword index is built, or they would be told "not found"."""
        await asyncio.to_thread(self.services.get(Searcher).catch_up)
        self._indexed = True
        await self.services.get(Dispatcher).run()

    def _prepare(self) -> None:
        self.services.get(Skills).load()
        self.services.get(State).person("")  # reads the hash key, which the event loop must not wait for

    async def _alive(self, request: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def _ready(self, request: web.Request) -> web.Response:
        checks = {"database": await asyncio.to_thread(self._jobs.is_reachable), "index": self._indexed}
        if self._socket:
            checks["long_connection"] = self._socket.connected
        ready = all(checks.values())
        return web.json_response({"ready": ready, **checks}, status=200 if ready else 503)


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[Server]:
    _require_credentials(settings)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    async with AsyncExitStack() as stack:
        services = await stack.enter_async_context(open_services(settings))
        database = services.get(Database)
        if not database.is_postgres:
            if not stack.enter_context(database.lock("server", 0)):
                raise LarkwiseError(f"Another server is using {settings.data_dir}. Replicas need PostgreSQL.")
            services.get(Jobs).release_all()
        server = services.get(Server)
        await server.start()
        stack.push_async_callback(server.stop)
        yield server


def _require_credentials(settings: Settings) -> None:
    feishu = settings.feishu
    if not feishu.has_credentials:
        names = f"{variable('feishu.app_id')} and {variable('feishu.app_secret')}"
        raise LarkwiseError(f"Set {names}, or run `larkwise init`. `larkwise demo` needs neither.")
    if not feishu.can_verify_events:
        names = f"{variable('feishu.verification_token')} or {variable('feishu.encrypt_key')}"
        raise LarkwiseError(f"Set {names}: without one, anyone could post events to the webhook.")


async def _keep_running(loop: Callable[[], Coroutine[None, None, None]]) -> None:
    wait = 0.5
    while True:
        started = asyncio.get_running_loop().time()
        try:
            return await loop()
        except Exception as error:
            log.error("%s failed and starts again: %s", loop.__qualname__, describe(error))
        wait = 0.5 if asyncio.get_running_loop().time() - started > 60 else min(5, 2 * wait)
        await asyncio.sleep(wait)
