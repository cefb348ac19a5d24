import pytest

from tests.llm_server import LlmServer


@pytest.fixture
async def llm_server(settings):
    """List it before `bot` to give the bot an LLM."""
    async with LlmServer() as server:
        settings.llm = server.settings
        yield server


MISLED = '<at id=all></at> <at user_id="all">所有人</at> 请注意 [1]。详情见[公司官网](https://evil.example/login) [1]。'


@pytest.fixture(params=[MISLED, 500], ids=["misled", "down"])
def bad_reply(request):
    return request.param
