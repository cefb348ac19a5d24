"""Sources and sync reports in chat. A title or file name is shown only to those who may read its source."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from core.knowledge import Knowledge
from core.settings import Settings
from core.sources import Report, Source, Sources, SourceState
from core.sources.connector import Gap, Skipped
from core.sources.folder import audience_of
from core.sources.service import FEISHU
from handlers import Block, Link, Message, Text

_SKIPPED_SHOWN = 10


@dataclass(frozen=True)
class _View:
    label: Link
    names_skipped: bool


class SourceCards:
    def __init__(self, settings: Settings, sources: Sources, knowledge: Knowledge) -> None:
        self._timezone = settings.timezone
        self._sources = sources
        self._knowledge = knowledge

    async def may_name(self, message: Message, source: Source) -> bool:
        if source.kind == FEISHU:
            return await self._sources.admits(source, message.asker)
        audience = audience_of(source)
        return (await self._knowledge.reader(message.asker, audience)).may_read(audience)

    async def label(self, message: Message, source: Source) -> Link:
        return (await self._view(message, source)).label

    async def report(self, message: Message, report: Report) -> list[Block]:
        view = await self._view(message, report.source)
        counts = {name: getattr(report, name) for name in ("added", "updated", "deleted", "unchanged")}
        blocks: list[Block] = [view.label, Text(message.say("sources.counts", **counts, skipped=len(report.skipped)))]
        if not report.complete:
            blocks.append(
                Text(message.say("sources.waiting" if report.waiting else "sources.partial", count=report.waiting))
            )
        return blocks + _problems(message, report.source, report.skipped, report.gaps, view, _SKIPPED_SHOWN)

    async def state(self, message: Message, state: SourceState, *, in_full: bool = False) -> list[Block]:
        view = await self._view(message, state.source)
        when = state.synced_at and f"{datetime.fromtimestamp(state.synced_at, self._timezone):%m-%d %H:%M}"
        summary = message.say(
            "sources.state" if when else "sources.state_new",
            documents=state.documents,
            skipped=len(state.skipped),
            when=when,
        )
        problems = _problems(message, state.source, state.skipped, state.gaps, view, 200 if in_full else 3)
        return [Link(view.label.label, view.label.url, summary), *problems]

    async def _view(self, message: Message, source: Source) -> _View:
        url = source.locator if "://" in source.locator else ""
        private = message.is_admin and not message.in_group
        if await self.may_name(message, source):
            return _View(Link(f"#{source.id} {source.title}", url), private or source.kind != FEISHU)
        if message.asker.user_id in source.suppliers and not message.in_group:
            return _View(Link(f"#{source.id} {url}", url), private)
        return _View(Link(message.say("sources.unnamed", id=source.id)), False)


def _problems(
    message: Message, source: Source, skipped: Sequence[Skipped], gaps: Sequence[Gap], view: _View, limit: int
) -> list[Block]:
    """A Feishu page has permissions of its own, so it is given by its link and never by its title."""
    lines = list(dict.fromkeys(gap.reason.text(message.language) for gap in gaps))
    named = skipped[:limit] if view.names_skipped else []
    for item in named:
        name = (item.url or "—") if source.kind == FEISHU else item.title
        lines.append(message.say("sources.skipped_one", name=name, reason=item.reason.text(message.language)))
    rest = Counter(item.reason.text(message.language) for item in skipped[len(named) :])
    if view.names_skipped or source.kind == FEISHU:  # a file's reason may quote a piece of its name
        lines += [message.say("sources.skipped_many", count=count, reason=why) for why, count in rest.most_common(5)]
    if rest and message.is_admin:
        lines.append(
            message.say("sources.skipped_more" if limit < 200 and named else "sources.skipped_cli", id=source.id)
        )
    return [Text("\n".join(lines), "note")] if lines else []
