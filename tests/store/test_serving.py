"""The store under running servers."""

import asyncio

import pytest
from pydantic import SecretStr
from sqlalchemy import select

from bot.feishu.pacing import Pacer
from bot.server import serving
from core.errors import LarkwiseError
from core.search import Searcher
from core.settings import Settings
from core.store.backup import back_up, restore
from core.store.database import Database
from core.store.tables.feedback import signals
from core.store.tables.jobs import jobs
from tests.databases import fresh_database, needs_postgres

HANDBOOK = {"假期": "# 假期\n\n年假有五天，入职满一年后可以休。", "报销": "# 报销\n\n报销需要增值税发票。"}


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"encoder": "none", "models_dir": Settings().models_dir})


def rows(services, schema, query):
    with getattr(services.get(Database), schema).connect() as connection:
        return connection.execute(query).all()


async def test_a_backup_made_while_serving_restores_the_answers_and_the_feedback(bot, tmp_path):
    await bot.add(HANDBOOK)
    await bot.feishu.react(bot.user, await bot.ask("年假有几天"), "THUMBSUP")
    await bot.settle()
    answer, votes = await bot.ask("年假有几天"), rows(bot.services, "main", select(signals))
    await asyncio.to_thread(back_up, bot.settings, backup := tmp_path / "backup.zip")
    with pytest.raises(LarkwiseError, match="Stop it first"):
        await asyncio.to_thread(restore, bot.settings, backup)
    with fresh_database() as url:
        elsewhere = {"data_dir": tmp_path / "elsewhere", "database_url": SecretStr(url)}
        restore(bot.settings.model_copy(update=elsewhere), backup)
        await bot.restart(**elsewhere)
        await asyncio.to_thread(bot.services.get(Searcher).catch_up)  # as the restore command does
        assert rows(bot.services, "main", select(signals)) == votes != []
        assert (await bot.ask("年假有几天")).text == answer.text
        assert "五天" in answer.text
        await bot.stop()


@needs_postgres
async def test_replicas_share_documents_scheduled_work_and_rate_limits(bot, tmp_path):
    await bot.add(HANDBOOK)
    async with serving(bot.settings.model_copy(update={"data_dir": tmp_path / "second"})) as second:
        bot.feishu.webhook_url = f"{second.url}/feishu/events"
        await bot.ask("/whoami")
        await bot.settle()
        assert second.services.get(Pacer)._replicas == 2
        scheduled = rows(second.services, "queue", select(jobs.c.attempts).where(jobs.c.key.like("prune@%")))
        assert set(scheduled) == {(1,)}
        await bot.stop()
        await asyncio.to_thread(second.services.get(Searcher).catch_up)
        assert "增值税" in (await bot.ask("报销需要什么发票")).text
