"""Answers a question from the documents, in a direct message or a group."""

from core.knowledge import Knowledge
from core.llm import Llm
from core.search import Result
from handlers import Conversation, Link, Markdown, Message, Outcome, Progress, Reply, Rule, Text
from handlers.written import Silence, write_answer


async def handle(
    message: Message, conversation: Conversation, progress: Progress, knowledge: Knowledge, llm: Llm
) -> Outcome:
    result = await knowledge.find(message.text, message.asker, previous=conversation.get("question", ""))
    if result.confident:
        return await _answer(message, conversation, progress, llm, result)
    if message.in_group:
        neutral = Reply.of(message.say("answer.group_miss"))
        private = await knowledge.find(message.text, message.asker.alone())
        if not private.confident:
            return neutral
        reply = await _answer(message, await conversation.in_private(), Silence(), llm, private)
        return [neutral, Reply(reply.blocks, to=f"user:{message.asker.user_id}", documents=reply.documents)]
    if not result.hits and not await knowledge.sees_anything(message.asker):
        return Reply.of(message.say("answer.no_documents"))
    nearest = result.nearest[:3]
    links = [Link(hit.document.title, hit.document.url) for hit in nearest]
    blocks = (Text(message.say("answer.miss")), *([Text(message.say("answer.nearest"), "note")] if links else []))
    return Reply((*blocks, *links), documents=tuple(hit.document.id for hit in nearest))


async def answer_if_confident(
    message: Message, conversation: Conversation, progress: Progress, knowledge: Knowledge, llm: Llm
) -> Outcome:
    result = await knowledge.find(message.text, message.asker, previous=conversation.get("question", ""))
    return await _answer(message, conversation, progress, llm, result) if result.confident else None


async def _answer(message: Message, conversation: Conversation, progress: Progress, llm: Llm, result: Result) -> Reply:
    hits = result.hits[:3]
    await conversation.keep("question", result.question)
    text = await write_answer(llm, result.question, hits, message.language, progress) or hits[0].answer
    links = [
        Link(f"{number}. {hit.document.title}", hit.document.url, " › ".join(hit.chunk.headings))
        for number, hit in enumerate(hits, 1)
    ]
    return Reply((Markdown(text), Rule(), *links), documents=tuple(hit.document.id for hit in hits))
