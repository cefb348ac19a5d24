import asyncio
import re
from pathlib import Path

import pytest

from core.router.router import Router
from handlers.skills import Skills
from tests.llm_server import LlmServer

TUTORIAL = re.findall(r"```\w+\n(.*?)```", (Path(__file__).parents[2] / "docs/add-a-skill.md").read_text("utf-8"), re.S)
FIXED, EXAMPLES, COMMAND, PROMPTED, HANDLER, FROM_CHAT = TUTORIAL
HANDBOOK = {
    "科研经费": "# 论文版面费报销\n\n论文版面费凭录用通知和发票报销，每篇上限 8000 元。",
    "考勤": "# 年假\n\n入职满一年有 5 天年假。",
    "门禁": "# 门禁卡\n\n门禁卡丢失后到三楼行政部补办，工本费 20 元。",
}


async def reload(bot):
    await asyncio.to_thread(bot.services.get(Skills).load)
    await asyncio.to_thread(bot.services.get(Router).fit)


async def press(bot, user, card, label):
    await bot.feishu.click(user, card, label)
    return await bot.feishu.next_message(user, after=card)


@pytest.fixture
async def llm(settings):
    async with LlmServer() as server:
        settings.llm = server.settings
        yield server


async def test_the_tutorial_works_on_a_running_server(bot, settings, until):
    question, skill = COMMAND.removeprefix("$ larkwise route ").split()
    skills, folder = bot.services.get(Skills), settings.data_dir / "skills" / "parcel"
    assert "一楼前台" not in (await bot.ask(question)).text
    folder.mkdir(parents=True)
    (folder / "examples.txt").write_text(EXAMPLES, "utf-8")
    (folder / "SKILL.md").write_text(FIXED, "utf-8")
    await until(lambda: skills.route(question).best.skill == skill)
    assert "16:00 取件" in (await bot.ask(question)).text

    (folder / "handler.py").write_text(HANDLER, "utf-8")
    await until(lambda: skills.get(skill).handle)
    assert "已登记" in (await bot.ask(question)).text
    assert "已登记" not in (await bot.ask("电池能寄快递吗")).text


async def test_a_prompt_goes_to_the_llm_and_the_reply_stands_in_when_it_fails(llm, bot, write_skill):
    (write_skill("parcel") / "SKILL.md").write_text(PROMPTED, "utf-8")
    await reload(bot)
    llm.reply = "电池不行。"
    await bot.ask("电池能寄快递吗")
    await bot.settle()
    assert "电池不行" in bot.feishu.sent[-1].text
    assert "液体和电池不能寄" in llm.requests[0]["messages"][0]["content"]
    llm.reply = 500
    assert "16:00 取件" in (await bot.ask("我要寄快递")).text


async def test_a_prompt_with_no_llm_names_the_setting(bot, write_skill):
    write_skill("poem", "triggers: [藏头诗]", body="写诗")
    await reload(bot)
    assert "LARKWISE_LLM__BASE_URL" in (await bot.ask("藏头诗")).text


async def test_a_trigger_word_does_not_beat_a_confident_document(bot, write_skill):
    write_skill("papers", "triggers: [论文]\nreply: 这是论文技能")
    await reload(bot)
    await bot.add(HANDBOOK)
    assert "8000" in (await bot.ask("论文版面费怎么报销")).text
    assert "这是论文技能" in (await bot.ask("论文答辩穿什么")).text


async def test_what_nobody_takes_gets_help_and_small_talk_a_short_answer(bot):
    assert "论文解读" in (await bot.ask("给我讲个冷笑话")).text
    assert "Paper analysis" in (await bot.ask("hello there")).text
    assert (await bot.ask("好的，谢谢啦！")).text == "不客气，有需要再找我。"


async def test_the_llm_sees_the_skills_within_reach(llm, bot):
    llm.reply = "企鹅的肚子为什么是白的？"
    await bot.ask("给我讲个冷笑话")
    await bot.settle()
    assert "企鹅" in bot.feishu.sent[-1].text
    assert "论文解读" in llm.prompts[0] and "法务助手" not in llm.prompts[0]


@pytest.mark.parametrize("with_llm", [False, True])
async def test_a_group_sees_the_same_miss_whether_or_not_a_private_answer_exists(bot, with_llm):
    async def seen_by_group():
        before = len(bot.feishu.sent_to(bot.group))
        await bot.ask("@bot 红烧肉怎么做", chat=bot.group)
        await bot.settle()
        return [(message.text, message.buttons) for message in bot.feishu.sent_to(bot.group)[before:]]

    async with LlmServer(lambda prompt: 500 if "冰糖" in prompt else "先焯水。") as llm:
        if with_llm:
            await bot.restart(llm=llm.settings)
        await bot.add(HANDBOOK)
        without = await seen_by_group()
        assert not bot.feishu.sent_to(bot.user)
        await bot.add({"红烧肉": "# 红烧肉怎么做\n\n红烧肉要放冰糖，炖一小时。"}, [f"user:{bot.user.open_id}"])
        assert await seen_by_group() == without
        assert "冰糖" in bot.feishu.sent_to(bot.user)[-1].text


async def test_choosing_the_close_second_runs_it_and_teaches_only_the_clicker(bot, write_skill):
    shared = ["查一下蓝鲸编号", "蓝鲸编号是多少", "给我蓝鲸编号"]
    write_skill("north", "triggers: [蓝鲸]\nreply: 北区的答案", examples=[*shared, "北区蓝鲸"])
    write_skill("south", "reply: 南区的答案", examples=[*shared, "南区蓝鲸"])
    await reload(bot)
    card = await bot.ask("查一下蓝鲸编号")
    assert "北区的答案" in card.text and "/privacy" in card.text
    assert "南区的答案" in (await press(bot, bot.user, card, "改用「south」")).text
    assert "南区的答案" in (await bot.ask("查一下蓝鲸编号")).text
    assert "北区的答案" in (await bot.ask("查一下蓝鲸编号", bot.other)).text


async def test_companion_talk_is_never_offered_for_learning(bot, write_skill):
    write_skill("rest", "triggers: [好累]\nreply: 休息室在二楼", examples=["我好累", "我好累啊", "好累想休息"])
    await reload(bot)
    assert not [label for label in (await bot.ask("我好累，心里难受")).buttons if "改用" in label]


async def test_words_of_self_harm_are_heard_even_with_the_skill_off(bot):
    await press(bot, bot.admin, await bot.ask("/skills disable companion-listen", bot.admin), "停用")
    assert "已被管理员停用" in (await bot.ask("最近压力太大了，天天失眠")).text
    assert "12356" in (await bot.ask("我不想活了")).text


async def test_one_skills_faulty_claims_silences_no_other(bot, write_skill):
    write_skill("faulty", handler="async def handle(): pass\ndef claims(message, conversation): raise KeyError")
    await reload(bot)
    assert "不客气" in (await bot.ask("谢谢")).text


async def test_a_mode_is_one_persons_until_they_leave_it(bot, write_skill):
    handler = "from handlers import Reply\nasync def handle(): return Reply.of('翻译好了')"
    write_skill("translator", "title: 翻译官\nmodes: [translate]", handler=handler)
    await reload(bot)
    assert "translate" in (await bot.ask("/mode nonsense")).text
    assert "已进入 translate" in (await bot.ask("／模式 翻译")).text
    assert (await bot.ask("年假有几天")).text == "翻译好了"
    assert (await bot.ask("年假有几天", bot.other)).text != "翻译好了"
    await bot.ask("/mode off")
    assert (await bot.ask("年假有几天")).text != "翻译好了"


async def test_an_admin_installs_and_removes_a_skill_by_clicking(bot):
    assert "只有管理员" in (await bot.ask(f"帮我安装这个技能\n{FROM_CHAT}")).text
    preview = await bot.ask(f"/skills install\n```markdown\n{FROM_CHAT}```", bot.admin)
    assert bot.services.get(Skills).get("weekly-report") is None
    assert "已安装" in (await press(bot, bot.admin, preview, "安装")).text
    assert bot.services.get(Skills).get("weekly-report").manifest.prompt.endswith("没提到的事。")
    assert "周报分三部分" in (await bot.ask("我要写周报")).text
    assert "weekly-report" in (await bot.ask("你有哪些技能")).text
    await press(bot, bot.admin, await bot.ask("/skills remove 写周报", bot.admin), "删除")
    assert "周报分三部分" not in (await bot.ask("我要写周报")).text


async def test_chat_installs_a_file_but_never_code(bot):
    async def install(name, data):
        file = await bot.feishu.send_file(bot.admin, name, data)
        await bot.settle()
        return await bot.ask("/skills install", bot.admin, quote=file)

    assert "不能安装代码" in (await install("handler.py", HANDLER.encode())).text
    assert "已经有一个叫 lark-im" in (await install("SKILL.md", FIXED.replace("parcel", "lark-im").encode())).text
    assert "要安装「寄快递」吗" in (await install("SKILL.md", FIXED.encode("utf-8-sig"))).text


async def test_the_manager_guards_itself_and_shows_admins_what_is_broken(bot, write_skill):
    write_skill("typo", "trigers: [x]")
    await reload(bot)
    assert "是想写 triggers 吗" in (await bot.ask("/skills", bot.admin)).text
    assert "typo" not in (await bot.ask("你有哪些技能")).text
    assert "不能停用" in (await bot.ask("/skills disable skills-manager", bot.admin)).text
    assert "内置技能" in (await bot.ask("/skills remove lark-im", bot.admin)).text
    await press(bot, bot.admin, await bot.ask("把论文解读这个技能关了", bot.admin), "取消")
    assert bot.services.get(Skills).is_enabled("paper-analysis")


async def test_a_question_on_another_subject_goes_to_the_documents_whatever_it_resembles(bot):
    await bot.add({"自增": "# 自增 ID\n\n每台服务器各自缓存一段自增 ID，所以分配出来的 ID 不连续。"})
    card = await bot.ask("自增ID为什么不连续")
    assert "各自缓存" in card.text and "改用" not in card.text
    for question in ("为什么不用 SVG？", "什么是桥方法？", "action 里面有什么？", "它能有多小呢？", "红烧肉怎么做"):
        await bot.ask("/new")
        card = await bot.ask(question)
        assert "反馈缺少这份资料" in card.buttons, question
    assert "要先 @我" in (await bot.ask("机器人为什么不回消息")).text


async def test_an_emoji_or_a_lone_mark_gets_a_short_answer(bot):
    for text in ("👍", "[赞][赞]", "……"):
        assert (await bot.ask(text)).text == "好的，有需要随时说。"
    hello = (await bot.ask("？")).text
    assert hello.startswith("你好") and "我会这些：查资料" in hello and len(hello) < 150


async def test_a_talk_keeps_what_looks_like_a_search_but_not_a_cancellation(bot):
    await bot.add({"报销流程": "公司的报销流程和考勤制度今年都变了：先在系统里提交发票。"})
    await bot.ask("心情不好，好想哭")
    for text in ("主要是老板总改需求", "公司的报销流程和考勤制度也变了"):
        assert "发票" not in (await bot.ask(text)).text
    assert "发票" in (await bot.ask("报销流程")).text
    assert "发送" in (await bot.ask("告诉老周会议改到三点")).buttons
    assert "不发了" in (await bot.ask("算了")).text


@pytest.mark.parametrize("lead", ["记住：", "幫我記一下:", "Remember: "])
async def test_a_dictated_note_is_saved_whatever_it_is_about(bot, lead):
    assert "已保存" in (await bot.ask(f"{lead}测试环境数据库的负责人是王强，周三晚上例行维护")).text
