"""/stats: the admin page's summary as a card. It holds counts only, so it may be asked for in a group."""

import asyncio

from core.feedback.gaps import Gaps
from core.feedback.summary import Summary, Usage, percent
from core.feedback.trials import Trials
from core.feedback.versions import Versions
from core.metrics import latencies
from handlers import Markdown, Message, Reply, Text, command


@command("stats", "统计", "stats.help", admin=True)
async def stats(message: Message, summary: Summary, gaps: Gaps, versions: Versions, trials: Trials) -> Reply:
    days = await asyncio.to_thread(summary.days)
    periods = [Usage.total(days[-count:]) for count in (1, 7, 30)]
    rows = {
        "stats.asked": [str(period.asked) for period in periods],
        "stats.answered": [percent(period.answer_rate) for period in periods],
        "stats.votes": [str(period.votes) for period in periods],
        "stats.satisfaction": [percent(period.satisfaction) for period in periods],
    }
    table = [message.say("stats.periods"), "| --- | --- | --- | --- |"]
    table += [f"| {message.say(name)} | {' | '.join(values)} |" for name, values in rows.items()]
    version = (await asyncio.to_thread(versions.live)).number
    lines = [
        message.say("stats.gaps", count=len(await asyncio.to_thread(gaps.all))),
        message.say("stats.tuned" if version else "stats.shipped", version=version),
    ]
    if trial := await asyncio.to_thread(trials.running):
        lines.append(message.say("stats.trial_early" if trial.difference is None else "stats.trial", **vars(trial)))
    if latency := latencies().get("answer"):
        lines.append(message.say("stats.latency", p50=1000 * latency.p50, p95=1000 * latency.p95))
    blocks = (Markdown("\n".join(table)), Text("\n".join(lines)), Text(message.say("stats.more"), "note"))
    return Reply(blocks, message.say("stats.title"))
