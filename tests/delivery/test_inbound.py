"""Every shape of message that people send."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.feishu import content
from handlers import Attachments, Message, Reply


async def test_in_a_group_only_a_mention_of_this_bot_is_answered(bot, heard):
    bot.feishu.user("别的机器人", is_bot=True)
    for text in ("@老周 下午开会吗", "@所有人 周五停电", "@别的机器人 你好", "没人理我"):
        await bot.feishu.say(bot.user, text, chat=bot.group)
    assert (await bot.ask("@bot 问问 @老周 吧", chat=bot.group)).text == "echo 问问 @老周 吧"
    await bot.settle()
    assert len(bot.feishu.sent) == 1 and [person.id for person in heard[0].mentions] == [bot.other.open_id]


async def test_other_bots_get_no_reply(bot, heard):
    question = await bot.feishu.say(bot.feishu.user("机器人", is_bot=True), "@bot 你好", chat=bot.group, deliver=False)
    await bot.feishu.redeliver(question)
    await bot.settle()
    assert not bot.feishu.sent


@pytest.mark.parametrize("locale", ["", "zh_cn"])
async def test_a_post_is_read_whole(bot, heard, locale):
    rich = [
        {"tag": "a", "text": "制度", "href": "https://example.com/a"},
        {"tag": "code_block", "language": "SH", "text": "ls -l"},
        {"tag": "img", "image_key": "img_1"},
    ]
    await bot.feishu.post(bot.user, ["1. 怎么报销", "2. 找谁签字", rich], title="两个问题", locale=locale)
    await bot.feishu.next_message()
    [message] = heard
    assert message.text.startswith("两个问题\n1. 怎么报销\n2. 找谁签字\n制度") and "ls -l" in message.text
    assert (message.links, message.attachments[0].key) == (("https://example.com/a",), "img_1")


async def test_a_quoted_answer_arrives_as_its_own_words(bot, heard, script):
    script(Reply.of("第一条，第二条，第三条", answer_id="a1"))
    await bot.ask("第三条展开说说", quote=await bot.ask("/run"))
    assert (heard[0].quote.text, heard[0].quote.answer_id) == ("第一条，第二条，第三条", "a1")


async def test_a_merged_forward_arrives_with_its_messages(bot, heard):
    said = [await bot.feishu.say(bot.other, text, chat=bot.group, deliver=False) for text in ("周五发版", "改到周一")]
    await bot.feishu.forward(bot.user, said)
    await bot.feishu.next_message()
    assert heard[0].quote.text == "周五发版\n改到周一"


@pytest.mark.parametrize("topic", [True, False])
async def test_an_answer_stays_in_its_thread(bot, heard, topic):
    chat = bot.feishu.group("话题群", [bot.user, bot.other], topic=topic)
    root = await bot.feishu.say(bot.other, "周五发版", chat=chat)
    answer = await bot.ask("@bot 几点", thread=root)
    assert answer.thread_id and answer.thread_id == root.thread_id


async def test_a_quoted_file_can_be_fetched(bot, heard, script):
    async def read(message: Message, files: Attachments):
        return Reply.of((await files.fetch(message.quote.attachments[0])).decode())

    script(read)
    file = await bot.feishu.send_file(bot.user, "a.txt", b"inside", deliver=False)
    assert (await bot.ask("/run", quote=file)).text == "inside"


async def test_what_cannot_be_read_gets_a_reply_that_says_so(bot):
    await bot.feishu.send(bot.user, "audio", {"file_key": "f", "duration": 2000})
    assert "读不了" in (await bot.feishu.next_message()).text


async def test_new_chats_get_one_welcome(bot):
    group = bot.feishu.group("新群", [bot.user], has_bot=False)
    await bot.feishu.join(group, bot.feishu.bot)
    await bot.feishu.open_chat(bot.user)
    await bot.feishu.open_chat(bot.user)
    await bot.settle()
    await bot.feishu.leave(group, bot.feishu.bot)
    await bot.settle()
    assert {card.chat for card in bot.feishu.sent} == {group, bot.feishu.direct(bot.user)}
    assert ["/privacy" in card.text for card in bot.feishu.sent] == [True, True]


def test_the_tenth_mention_is_not_taken_for_the_first():
    names = {"@_user_1": "", "@_user_10": "老周"}
    assert content.parse("m", "text", '{"text":"@_user_1 @_user_10 在吗"}', names).text == "@老周 在吗"


KEYS = st.sampled_from(["text", "title", "content", "tag", "href", "zh_cn", "image_key", "file_key", "file_name"])
LEAVES = st.none() | st.integers() | st.text() | st.sampled_from(["a", "at", "img", "code_block", "@_user_1"])
BODIES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@given(st.sampled_from(["text", "post", "file", "image", "interactive", "vote"]), BODIES.map(json.dumps) | st.text())
def test_any_content_gives_storable_text_or_is_marked_unreadable(kind, body):
    parsed = content.parse("m", kind, body, {})
    assert b"\0" not in parsed.text.encode() and (parsed.readable or not parsed.text)


@given(st.lists(st.lists(st.text("报销abc 1.", min_size=1), min_size=1), min_size=1), st.booleans())
def test_a_post_loses_no_line(paragraphs, wrapped):
    post = {"title": "题", "content": [[{"tag": "text", "text": text} for text in nodes] for nodes in paragraphs]}
    parsed = content.parse("m", "post", json.dumps({"en_us": post} if wrapped else post), {})
    assert parsed.text == "\n".join(["题", *map("".join, paragraphs)]).strip()
