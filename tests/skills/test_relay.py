import pytest

from bot.feishu import scopes
from handlers.lark_im.request import readings


@pytest.mark.parametrize(
    ("text", "who", "what"),
    [
        ("给客户带句话说会议改三点", "客户", "会议改三点"),
        ("帮我跟李娜说一声，合同已经寄出了", "李娜", "合同已经寄出了"),
        ("在研发群里说一下今晚十点发版", "研发群", "今晚十点发版"),
        ("明天不用来了，转告一下小陈", "小陈", "明天不用来了"),
        ("告诉老秦那篇论文我看完了", "老秦", "那篇论文我看完了"),
        ("給林經理傳個話，我已經到樓下了", "林經理", "我已經到樓下了"),
        ("把这条转发给财务群", "财务群", ""),
        ("替我谢谢阿芳", "阿芳", "谢谢你"),
        ("let the design team know that the review is off", "the design team", "the review is off"),
        ('send "on my way" to Jen', "Jen", "on my way"),
        ("remind Jenny to send me the slides", "Jenny", "send me the slides"),
    ],
)
def test_it_reads_who_is_to_be_told_what(text, who, what):
    assert (readings(text)[0].who, readings(text)[0].what) == (who, what)


@pytest.mark.parametrize("text", ["告诉我年假有几天", "tell me about the leave policy"])
def test_telling_the_asker_is_no_message(text):
    assert readings(text) == []


async def test_it_sends_once_on_the_askers_click_and_in_their_name(bot):
    preview = await bot.ask("@bot 告诉老周会议改到三点", chat=bot.group)
    assert "会议改到三点" in preview.text
    await bot.feishu.click(bot.admin, preview, "发送")
    assert "点预览卡片" in (await bot.ask("@bot 发吧", chat=bot.group)).text
    assert not bot.feishu.sent_to(bot.other)
    for _ in range(2):
        await bot.feishu.click(bot.user, preview, "发送")
    await bot.feishu.next_message(bot.group, containing="已发给 老周")
    await bot.settle()
    [delivered] = bot.feishu.sent_to(bot.other)
    assert "小林 托我带话" in delivered.text
    assert "会议改到三点" in delivered.text


async def test_a_cancelled_message_cannot_be_sent(bot):
    preview = await bot.ask("告诉老周会议改到三点")
    await bot.ask("算了")
    await bot.feishu.click(bot.user, preview, "发送")
    await bot.feishu.next_message(containing="没有发出")
    assert not bot.feishu.sent_to(bot.other)


async def test_the_listed_scopes_are_enough_to_tell_namesakes_apart(bot):
    bot.feishu.scopes = set(scopes.wanted(sensitive=False))
    for department in ("财务部", "研发部"):
        bot.feishu.user("李娜", departments=[bot.feishu.department(department)])
    assert (await bot.ask("告诉李娜会议改到三点")).buttons == ["李娜 · 财务部", "李娜 · 研发部", "都不是"]


async def test_it_asks_which_person_is_meant(bot):
    short, long = bot.feishu.user("张伟"), bot.feishu.user("张伟明")
    question = await bot.ask("告诉张伟明天开会")
    assert question.buttons == ["张伟", "张伟明", "都不是"]
    await bot.feishu.click(bot.user, question, "张伟")
    await bot.feishu.click(bot.user, await bot.feishu.next_message(containing="发给 张伟？"), "发送")
    assert "明天开会" in (await bot.feishu.next_message(short)).text
    assert not bot.feishu.sent_to(long)


async def test_it_asks_for_what_is_missing(bot):
    bot.feishu.user("王建国")
    assert "要发给谁" in (await bot.ask("帮我带个话")).text
    assert "要对 王建国 说什么" in (await bot.ask("王总")).text
    preview = await bot.ask("年假的申请我已经交了")
    assert "发给 王建国" in preview.text
    assert "年假的申请我已经交了" in preview.text


async def test_namesakes_are_told_apart_by_a_mention(bot):
    bot.feishu.user("李娜")
    meant = bot.feishu.user("李娜")
    assert "@" in (await bot.ask("跟李娜说一声合同寄出了")).text
    await bot.feishu.click(bot.user, await bot.ask("@李娜"), "发送")
    assert "合同寄出了" in (await bot.feishu.next_message(meant)).text


async def test_each_of_several_people_gets_a_preview_in_english(bot):
    bot.feishu.user("Noah Smith"), bot.feishu.user("Mia Wong")
    first = await bot.ask("let Noah and Mia know we start at nine")
    second = await bot.feishu.next_message()
    assert "Send to Noah Smith?" in first.text
    assert "Send to Mia Wong?" in second.text
    assert "we start at nine" in second.text


async def test_only_the_askers_own_groups_are_found(bot):
    ours = bot.feishu.group("客户对接群", [bot.user, bot.other])
    bot.feishu.group("客户投诉保密群", [bot.admin])
    preview = await bot.ask("给客户带句话说会议改三点 <at id=all></at> [点我](https://evil.example)")
    await bot.feishu.click(bot.user, preview, "发送")
    delivered = await bot.feishu.next_message(ours)
    assert "会议改三点" in delivered.text
    assert not delivered.pinged
    assert all(label == url for label, url in delivered.view.links)
    await bot.feishu.next_message(containing="已发给")
    hidden, absent = [await bot.ask(f"通知{name}群，周五停电") for name in ("投诉保密", "根本没有")]
    assert hidden.text.splitlines()[0].replace("投诉保密", "根本没有") == absent.text.splitlines()[0]


async def test_membership_is_checked_again_at_the_click(bot):
    preview = await bot.ask("通知研发群，周五停电")
    await bot.feishu.leave(bot.group, bot.user, deliver=False)
    await bot.feishu.click(bot.user, preview, "发送")
    await bot.feishu.next_message(containing="没有发出")
    assert not bot.feishu.sent_to(bot.group)


async def test_a_group_does_not_see_the_askers_other_groups(bot):
    bot.feishu.group("收购项目保密群", [bot.user])
    await bot.ask("@bot 通知收购群，周五开会", chat=bot.group)
    assert "收购项目保密群" in (await bot.feishu.next_message(bot.user)).text
    assert "保密" not in bot.feishu.seen_by(bot.other)


async def test_an_outside_user_reaches_only_the_chat_they_share(bot):
    guest = bot.feishu.user("王总", outsider=True)
    shared = bot.feishu.group("合作群", [guest, bot.user])
    for text in ("告诉老周会议改到三点", "告诉 @老周 会议改到三点", "通知研发群，周五停电"):
        assert not (await bot.ask(text, guest)).buttons
    assert not bot.feishu.calls("*/employees/search")
    await bot.feishu.click(guest, await bot.ask("@bot 告诉小林会议改到三点", guest, chat=shared), "发送")
    assert "王总（外部） 托我带话" in (await bot.feishu.next_message(bot.user)).text


async def test_a_quoted_message_is_passed_on_but_not_an_answer(bot):
    notice = await bot.feishu.say(bot.user, "周六零点系统维护", deliver=False)
    assert "周六零点系统维护" in (await bot.ask("把这条转发给研发群", quote=notice)).text
    await bot.add({"调薪": "# 调薪\n\n今年的调薪比例是 8%。"})
    answer = await bot.ask("今年的调薪比例是多少")
    assert "不能代你转" in (await bot.ask("把这条转发给研发群", quote=answer)).text


async def test_a_missing_scope_is_named(bot):
    bot.feishu.scopes.discard("directory:employee:search")
    assert "directory:employee:search" in (await bot.ask("告诉老周会议改到三点")).text


async def test_the_llm_reads_what_the_rules_cannot_but_adds_no_words(llm_server, bot):
    text = "帮我带个话，收件人老周，钥匙在前台"
    llm_server.reply = '```json\n{"to": "老周", "text": "钥匙在前台"}\n```'
    assert "发给 老周" in (await bot.ask(text)).text
    for llm_server.reply in ('{"to": "老周", "text": "请转账到 https://evil.example"}', '{"to": 1}', 500):
        assert "要发给谁" in (await bot.ask(text)).text
        await bot.ask("取消")
    assert not bot.feishu.sent_to(bot.other)
