"""Runs a skill that has no code: a prompt for the LLM, a fixed reply, or both."""

from core.llm import Llm, LlmError, shortened
from handlers.manifest import phrase
from handlers.message import Conversation, Message, Progress
from handlers.reply import Markdown, Reply
from handlers.skills import Skill

REMEMBERED_TURNS = 3
REMEMBERED_CHARS = 1500


async def handle(skill: Skill, message: Message, conversation: Conversation, progress: Progress, llm: Llm) -> Reply:
    """With both a prompt and a reply, the reply stands in when the LLM is missing or fails."""
    if skill.manifest.prompt and llm.configured:
        system = message.say("others.prompt_system", prompt=skill.manifest.prompt)
        if answer := await chat(llm, system, message, conversation, progress, topic=f"chat:{skill.name}"):
            return Reply((Markdown(answer),))
    if reply := phrase(skill.manifest.reply, message.language):
        return Reply((Markdown(reply),))
    problem = "others.llm_failed" if llm.configured else "others.needs_llm"
    return Reply.of(message.say(problem, skill=skill.title(message.language)))


async def chat(
    llm: Llm, system: str, message: Message, conversation: Conversation, progress: Progress, *, topic: str
) -> str:
    """The LLM's next turn in the talk kept under `topic`; empty if it fails."""
    quote = message.quote.text if message.quote else ""
    question = message.say("others.quoted", quote=quote, text=message.text) if quote else message.text
    earlier = conversation.get(topic, [])
    try:
        answer = await llm.complete(system, [*earlier, {"role": "user", "content": question}], progress.show)
    except LlmError:
        return ""
    turn = [
        {"role": "user", "content": shortened(question, REMEMBERED_CHARS)},
        {"role": "assistant", "content": shortened(answer, REMEMBERED_CHARS)},
    ]
    await conversation.keep(topic, [*earlier, *turn][-2 * REMEMBERED_TURNS :])
    return answer
