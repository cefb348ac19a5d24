"""The conversation that the demo plays: the main job first, then each skill."""

from bot.demo.stage import HERE, Stage
from bot.demo.terminal import Terminal

SUGGESTIONS = (
    "没用完的年假能留到明年吗",
    "VPN 报错 E809 怎么办",
    "电脑丢了要找谁",
    "夜班补贴是多少",
    "今年的调薪预算是多少",
    "告诉老周下午三点开会",
    "/help",
)


async def play(stage: Stage, terminal: Terminal) -> None:
    for scene in (_answers, _wiki, _saving, _group, _other_skills, _administration):
        await scene(stage, terminal)


def _file(name: str) -> tuple[str, bytes]:
    return name, (HERE / "files" / name).read_bytes()


async def _answers(stage: Stage, terminal: Terminal) -> None:
    terminal.scene("A question in your own words, a cited answer, a reaction")
    answer, *_ = await terminal.say(stage.lin, "去上海出差，住酒店一晚最多能报多少？")
    await terminal.react(stage.lin, answer)


async def _wiki(stage: Stage, terminal: Terminal) -> None:
    terminal.scene("A synced wiki, with a page that only 老周 may read")
    await terminal.say(stage.lin, "工作日夜班的值班补贴是多少？")
    await terminal.say(stage.lin, "今年的调薪预算是多少？")
    await terminal.say(stage.zhou, "今年的调薪预算是多少？")


async def _saving(stage: Stage, terminal: Terminal) -> None:
    terminal.scene("Saving a note")
    await terminal.say(stage.lin, "帮我记一下：测试机房的钥匙放在 11 楼前台")
    await terminal.say(stage.lin, "测试机房的钥匙在哪？")


async def _group(stage: Stage, terminal: Terminal) -> None:
    terminal.scene("Catching up on a group, and passing a message on")
    await terminal.say(stage.zhou, "新版本就定在周四下午发布", stage.group)
    await terminal.say(stage.zhou, "@小林 麻烦你周三前做完压力测试", stage.group)
    await terminal.say(stage.lin, f"@{stage.feishu.bot.name} 总结群聊，今天聊了什么", stage.group)
    preview = await terminal.say(stage.lin, "给老周带句话，评审会改到三点")
    await terminal.click(stage.lin, preview, "发送")


async def _other_skills(stage: Stage, terminal: Terminal) -> None:
    terminal.scene("Reading a paper")
    await terminal.send_file(stage.zhou, *_file("示例论文.md"))
    await terminal.say(stage.zhou, "帮我解读一下这篇论文")

    terminal.scene("Quoting a contract, in legal mode")
    await terminal.click(stage.zhou, await terminal.send_file(stage.zhou, *_file("保密协议.md")), "保存")
    await terminal.say(stage.zhou, "/mode legal")
    await terminal.say(stage.zhou, "离职后保密期限有多久？")
    await terminal.say(stage.zhou, "/mode off")

    terminal.scene("Listening")
    await terminal.say(stage.zhou, "最近压力好大，天天加班到半夜")
    await terminal.say(stage.zhou, "/new")


async def _administration(stage: Stage, terminal: Terminal) -> None:
    terminal.scene("Administration: 小林 is the admin")
    await terminal.say(stage.lin, "你有哪些技能？")
    await terminal.say(stage.lin, "机器人为什么不回消息？帮我检查一下配置")
    await terminal.say(stage.zhou, "/reindex")
    await terminal.say(stage.lin, "/reindex")
