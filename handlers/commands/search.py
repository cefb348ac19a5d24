"""/search: the documents, without routing."""

from core.errors import Refusal
from core.services import Services
from handlers import Conversation, Message, Outcome, Progress, command
from handlers.knowledge_search.handler import handle
from handlers.turn import Turn


@command("search", "搜索", "answer.help")
async def search(message: Message, conversation: Conversation, progress: Progress, services: Services) -> Outcome:
    if not message.text.strip():
        raise Refusal("answer.usage")
    return await Turn(services, message, conversation, progress).call(handle)
