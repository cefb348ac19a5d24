import re

from core.llm import Llm
from core.text import normalise
from handlers import Conversation, Markdown, Message, Progress, Reply, Text
from handlers.prompted import chat
from handlers.skills import MODE, Skills

_SMALL_TALK = {
    "hello": r"你好|您好|大家好|哈喽|哈啰|嗨|喂|早|早安|(?:早上|上午|中午|下午|晚上)好|在吗|在不在|在么|有人吗"
    r"|hi|hello|hey|good(?:morning|afternoon|evening)|(?:are)?youthere",
    "who": r"你是谁|你叫什么(?:名字)?|你是(?:机器人|真人|ai)吗"
    r"|whoareyou|what(?:is|s)yourname|areyoua?(?:bot|robot|human)",
    "thanks": r"(?:好的?|ok|收到|明白了?)?(?:谢谢|多谢|感谢|非常感谢|谢了|谢啦|辛苦了?|thanks(?:alot)?|thankyou|thx)",
    "bye": r"再见|拜拜|晚安|回头见|明天见|bye|goodbye|goodnight|seeyou",
    "okay": r"好的?|嗯|哦|行|收到|知道了|明白了?|了解|懂了|没事了|算了|哈|ok|okay|gotit|nevermind",
}
_EMOJI = re.compile(r"\[[一-鿿]{1,4}\]")
"""An emoji written by its name, as [赞]."""
_PATTERNS = {
    kind: re.compile(rf"(?:{words}){{1,4}}(?:[你您啊呀哈啦哦呢吧嘞]|there){{0,3}}")
    for kind, words in _SMALL_TALK.items()
}


def small_talk(text: str) -> str:
    """The kind of pleasantry that makes up the whole message, if one does."""
    if len(text) >= 40:
        return ""
    letters = re.sub(r"\W", "", normalise(_EMOJI.sub(" ", text)))
    if not letters and text.strip():
        return "hello" if re.search("[?？]", text) else "okay"
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(letters)), "")


async def handle(message: Message, conversation: Conversation, progress: Progress, skills: Skills, llm: Llm) -> Reply:
    if not message.text.strip() and (message.quote or message.attachments):
        return Reply.of(message.say("others.what_now"))
    kind = small_talk(message.text) if message.text.strip() else "hello"
    if kind in ("thanks", "bye", "okay"):
        return Reply.of(message.say(f"others.{kind}"))
    language, visible = message.language, skills.visible(conversation.get(MODE, ""))
    if not kind and llm.configured:
        listing = "\n".join(
            message.say("others.skill", title=skill.title(language), description=skill.description(language))
            for skill in visible
        )
        system = message.say("others.system", skills=listing)
        if answer := await chat(llm, system, message, conversation, progress, topic="chat"):
            return Reply((Markdown(answer), Text(message.say("others.not_from_documents"), "note")))
    more = message.say("others.more", skills=" · ".join(skill.title(language) for skill in visible))
    return Reply((Text(message.say(f"others.{kind or 'help'}")), Text(more, "note")))
