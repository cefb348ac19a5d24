import pytest

from tests.feedback.handbook import HANDBOOK


@pytest.fixture
async def folder(bot):
    return await bot.add(HANDBOOK)
