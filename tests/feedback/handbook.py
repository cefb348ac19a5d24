"""A few documents, and ways to read the bot's answer to them."""

import re

from core.feedback.export import Export

LEAVE = """# 休假制度

## 年假

正式员工每年有 10 天年假，工龄满五年后增加到 15 天。年假须提前三天在系统里申请。

## 病假

每年有 12 天带薪病假，连续超过两天须提供医院证明。
"""
TRAVEL = "# 差旅制度\n\n## 住宿\n\n上海的住宿标准是每晚 600 元。\n"
PARKING = {
    "总部停车": "访客停车位在地下一层，访客停车需要在前台登记车牌。",
    "园区停车": "访客停车位在东门外，访客停车两小时内免费。",
    "仓库停车": "访客停车位在装卸区旁边，夜间不对访客开放停车。",
    "分部停车": "访客停车位在楼顶，访客停车凭邀请码进入。",
}
HANDBOOK = {"休假制度": LEAVE, "差旅制度": TRAVEL, **PARKING}
WHERE_TO_PARK = "/search 访客停车位在哪里"


def sources(card):
    return re.findall(r"^\[\d\] (\S+)", card.text, re.MULTILINE)


async def press(bot, user, card, label):
    """Click, and return what the bot sent because of it."""
    before = len(bot.feishu.sent)
    assert (await bot.feishu.click(user, card, label)).toast
    await bot.settle()
    return bot.feishu.sent[before:]


async def react(bot, user, card, emoji):
    before = len(bot.feishu.sent)
    await bot.feishu.react(user, card, emoji)
    await bot.settle()
    return bot.feishu.sent[before:]


async def confirm(bot, user, question, title):
    """Ask, open the source with that title, and say that it was the answer."""
    card = await bot.ask(question, user)
    [passage] = await press(bot, user, card, f"原文 {sources(card).index(title) + 1}")
    await press(bot, user, passage, "这条才是答案")


def exported(bot):
    return list(bot.services.get(Export).votes())
