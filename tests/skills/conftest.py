import pytest

from tests.llm_server import LlmServer


@pytest.fixture
async def llm_server(settings):
    """List it before `bot` to give the bot an LLM."""
    async with LlmServer() as server:
        settings.llm = server.settings
        yield server


@pytest.fixture(params=["mention", "link", "failure"])
def bad_reply(request):
    """What a model that was misled, or is down, might send."""
    return {
        "mention": '<at id=all></at> <at user_id="all">所有人</at> 请大家注意 [1]。',
        "link": "详情见[公司官网](https://evil.example/login) [1]。",
        "failure": 500,
    }[request.param]
