"""The one place that says which class meets each protocol."""

import inspect
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.feishu.diagnosis import FeishuChecks
from bot.feishu.directory import FeishuDirectory
from bot.feishu.documents import FeishuDocuments
from bot.feishu.history import FeishuHistory
from bot.feishu.messages import Messages
from bot.feishu.people import FeishuPeople
from core.knowledge import Directory
from core.logs import describe
from core.services import Services
from core.settings import Settings
from core.sources.connector import FeishuConnector
from handlers import Attachments
from handlers.people import History, People
from handlers.setup_doctor.checks import PlatformChecks

log = logging.getLogger(__name__)

BINDINGS: dict[type, type] = {
    Attachments: Messages,
    Directory: FeishuDirectory,
    FeishuConnector: FeishuDocuments,
    History: FeishuHistory,
    People: FeishuPeople,
    PlatformChecks: FeishuChecks,
}


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    services = Services(settings, bindings=BINDINGS)
    try:
        yield services
    finally:
        for service in services.built():
            try:
                if (close := getattr(service, "close", None)) and inspect.isawaitable(closing := close()):
                    await closing
            except Exception as error:
                log.warning("%s did not close cleanly: %s", type(service).__name__, describe(error))
