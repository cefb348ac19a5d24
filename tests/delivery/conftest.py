import pytest

from handlers import Message, Reply
from handlers.hooks import COMMANDS, Command


@pytest.fixture
def script(monkeypatch):
    """Make /run call a hook, or return a fixed outcome."""

    def install(outcome):
        async def fixed():
            return outcome

        hook = outcome if callable(outcome) else fixed
        monkeypatch.setitem(COMMANDS, "run", Command("run", "运行", "basics.help", False, hook))

    return install


@pytest.fixture
def heard(monkeypatch):
    """The messages that reach the router, each answered with its own text."""
    messages = []

    async def respond(message: Message):
        messages.append(message)
        return Reply.of(f"echo {message.text}")

    monkeypatch.setattr("handlers.dispatch.respond", respond)
    return messages
