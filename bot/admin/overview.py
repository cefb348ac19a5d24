"""The first page: use, gaps, speed, health, sources, dead letters and tuning."""

import asyncio
from datetime import datetime

from aiohttp import web

from bot.admin import source_rows
from bot.admin.gate import field
from bot.admin.health import read_health
from bot.admin.html import Html, Page, see_other, tag
from bot.admin.plots import Plot, intervals, round_step
from core.feedback.gaps import Gaps
from core.feedback.summary import Summary, Usage, percent
from core.feedback.trials import Trials
from core.feedback.versions import Versions
from core.jobs import Jobs
from core.metrics import latencies
from core.services import Services
from core.settings import Settings
from core.sources import Sources, SourceState

_ROWS = 30
_VARIANTS = 5
_VERSIONS = 12


class Overview:
    def __init__(
        self,
        services: Services,
        settings: Settings,
        summary: Summary,
        gaps: Gaps,
        versions: Versions,
        trials: Trials,
        sources: Sources,
        jobs: Jobs,
    ) -> None:
        self._services, self._timezone, self._summary, self._gaps = services, settings.timezone, summary, gaps
        self._versions, self._trials, self._sources, self._jobs = versions, trials, sources, jobs

    async def show(self, request: web.Request, page: Page) -> web.Response:
        return await asyncio.to_thread(self._draw, page, await self._sources.managed())

    async def retry(self, request: web.Request, page: Page) -> web.Response:
        letter = await field(request, "letter")
        if not (letter.isdecimal() and len(letter) < 19):
            raise web.HTTPBadRequest(text="No such dead letter.")
        await asyncio.to_thread(self._jobs.retry, int(letter))
        return see_other("./")

    def _draw(self, page: Page, states: list[SourceState]) -> web.Response:
        days = self._summary.days()
        sources: list[list[object]] = [
            [source_rows.describe(page, state), f"{state.documents:,}", self._when(state.synced_at)] for state in states
        ]
        return page.respond(
            "overview",
            _tiles(page, Usage.total(days)),
            page.panel("questions_by_day", _questions(page, days)),
            page.panel("satisfaction_by_day", _satisfaction(page, days)),
            page.panel("gaps", self._gap_table(page), about="gaps_about", wide=True),
            page.panel("tuning", self._tunings(page), about="tuning_about"),
            page.panel("trials", self._trial_results(page), about="trials_about"),
            page.panel("latency", _latency(page), about="latency_about"),
            page.panel("health", self._health(page)),
            page.panel("sources", page.table("source #documents #synced", sources), wide=True),
            page.panel("dead_letters", self._dead_letters(page), wide=True),
        )

    def _gap_table(self, page: Page) -> list[object]:
        gaps = self._gaps.all()
        rows: list[list[object]] = [
            [
                [gap.questions[0], [tag("div", other, class_="note") for other in gap.questions[1 : 1 + _VARIANTS]]],
                *(gap.people, gap.asked, gap.reports, self._when(gap.at)),
            ]
            for gap in gaps[:_ROWS]
        ]
        return [page.table("question #people #times #reports #latest", rows), _more(page, len(gaps))]

    def _tunings(self, page: Page) -> list[object]:
        history = self._versions.history()[-_VERSIONS:]
        points, rows = [], []
        for tuning in history:
            proof, kind = tuning.proof, "good" if tuning.status in ("live", "on trial", "replaced") else "faint"
            gain = proof["after"] - proof["before"]
            points.append((f"v{tuning.number}", gain, proof["low"], proof["high"], kind))
            status = tag("span", page.say(tuning.status.replace(" ", "_")), title=proof["objection"], class_=kind)
            row: list[object] = [f"v{tuning.number}", self._when(tuning.at), status, proof["questions"], f"{gain:+.3f}"]
            rows.append(row)
        plot = intervals(points, "{:+.2f}".format, page.say("tuning")) if points else None
        return [plot, page.table("version time outcome #question #gain", rows[::-1])]

    def _trial_results(self, page: Page) -> list[object]:
        points, rows = [], []
        for trial in self._trials.all()[-_VERSIONS:]:
            sides = (trial.candidate, trial.control)
            row: list[object] = [page.say("side", share=percent(s.satisfaction), people=s.people) for s in sides]
            rows.append([f"v{trial.version}", *row, "—" if trial.difference is None else f"{trial.difference:+.0%}"])
            if trial.difference is not None and trial.low is not None and trial.high is not None:
                points.append((f"v{trial.version}", trial.difference, trial.low, trial.high, "good"))
        plot = intervals(points, "{:+.0%}".format, page.say("trials")) if points else None
        return [plot, page.table("version #candidate #control #difference", rows[::-1])]

    def _health(self, page: Page) -> Html:
        health = self._services.call(read_health)
        status = health.status
        calls = f"{sum(status.calls.values()):,}" + (f" / {status.quota:,}" if status.quota else "")
        facts = {
            "documents": f"{status.documents:,}",
            "chunks": f"{status.chunks:,}",
            "keyword_lag": f"{health.keyword_lag:,}",
            "vector_lag": f"{status.pending_vectors:,}",
            "open_jobs": f"{sum(status.jobs.values()) - status.jobs['dead']:,}",
            "memory": _size(health.memory) if health.memory else "—",
            "disk": f"{_size(health.disk_used)} / {_size(health.disk_free)}",
            "calls": tag("span", calls, class_="bad" if status.quota_spent else None),
            "encoder": status.encoder,
            "checker": status.checker,
        }
        return tag("dl", [tag("div", tag("dt", page.say(name)), tag("dd", value)) for name, value in facts.items()])

    def _dead_letters(self, page: Page) -> list[object]:
        letters = self._jobs.dead_letters()[::-1]
        rows: list[list[object]] = [
            [
                *(self._when(letter.created_at), letter.queue, letter.error, letter.attempts),
                page.form("retry", tag("button", page.say("retry")), letter=letter.id),
            ]
            for letter in letters[:_ROWS]
        ]
        return [page.table("time queue error #attempts #=", rows), _more(page, len(letters))]

    def _when(self, moment: float | None) -> Html:
        return tag("time", f"{datetime.fromtimestamp(moment, self._timezone):%m-%d %H:%M}" if moment else "—")


def _tiles(page: Page, usage: Usage) -> Html:
    latency = latencies().get("answer")
    speed = (_ms(latency.p50), page.say("median", p95=_ms(latency.p95))) if latency else ("—", "")
    tiles = {
        "stats.asked": (f"{usage.asked:,}", page.say("last_days")),
        "stats.answered": (percent(usage.answer_rate), page.say("last_days")),
        "stats.satisfaction": (percent(usage.satisfaction), page.say("of_votes", count=f"{usage.votes:,}")),
        "answer_time": speed,
    }
    drawn = [
        tag("section", tag("h2", page.say(name)), tag("strong", value), tag("p", note, class_="note"))
        for name, (value, note) in tiles.items()
    ]
    return tag("div", drawn, class_="tiles wide")


def _questions(page: Page, days: list[Usage]) -> Html:
    top = 4 * round_step(max(4, *(day.asked for day in days)) / 4)
    plot = Plot([f"{day.day:%m-%d}" for day in days], 0, top, "{:,.0f}".format)
    for at, day in enumerate(days):
        tip = f"{day.day}: {day.answered} / {day.asked}"
        plot.bar(at, 0, day.answered, "good", tip)
        plot.bar(at, day.answered, day.asked, "warm", tip)
    return plot.draw(page.say("questions_by_day"), {"good": page.say("stats.answered"), "warm": page.say("missed")})


def _satisfaction(page: Page, days: list[Usage]) -> Html:
    plot = Plot([f"{day.day:%m-%d}" for day in days], 0, 1, percent)
    for at, day in enumerate(days):
        if day.satisfaction is not None:
            plot.dot(at, day.satisfaction, "faint", f"{day.day}: {day.liked} / {day.votes}")
    plot.line([Usage.total(days[max(0, at - 6) : at + 1]).satisfaction for at in range(len(days))], "good")
    return plot.draw(page.say("satisfaction_by_day"), {"good": page.say("seven_days"), "faint": page.say("each_day")})


def _latency(page: Page) -> Html:
    stages = sorted(latencies().items(), key=lambda item: -item[1].p50)
    return page.table("stage #=p50 #=p95 #=p99", [[stage, *map(_ms, latency[1:])] for stage, latency in stages])


def _more(page: Page, count: int) -> Html | None:
    return tag("p", page.say("more", count=count - _ROWS), class_="note") if count > _ROWS else None


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{int(seconds < 0.01)}f} ms"


def _size(count: float) -> str:
    return f"{count / 2**30:,.1f} GB" if count >= 2**30 else f"{count / 2**20:,.0f} MB"
