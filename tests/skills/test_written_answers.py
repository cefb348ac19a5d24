LEAVE = {"休假制度": "# 休假制度\n\n## 年假\n\n正式员工每年有 12 天带薪年假，需要提前三个工作日申请。"}


async def test_the_llm_writes_the_answer_from_what_the_reader_may_see(llm_server, bot):
    await bot.add(LEAVE)
    await bot.add({"高管年假": "# 高管年假\n\n高管每年有 30 天带薪年假。"}, audience=["admins"])
    llm_server.reply = "<think>先看第一段</think>正式员工一年可以休 12 天年假。[1]"
    answer = await bot.ask("正式员工每年有几天带薪年假")
    assert "一年可以休 12 天年假 [1]" in answer.text
    assert "先看第一段" not in bot.feishu.seen_by(bot.user)
    assert "12 天" in llm_server.prompts[0]
    assert "高管" not in llm_server.prompts[0]


async def test_the_extracted_answer_arrives_if_the_llm_fails_or_misbehaves(llm_server, bot, bad_reply):
    await bot.add(LEAVE)
    llm_server.reply = bad_reply
    answer = await bot.ask("@bot 正式员工每年有几天带薪年假", chat=bot.group)
    assert llm_server.requests
    assert "每年有 12 天带薪年假" in answer.text
    assert not bot.feishu.pinged
    assert "evil" not in bot.feishu.seen_by(bot.user)
