"""/add, /sync, /reindex and /sources, and the scheduled sync."""

import asyncio
import time

from core.access import ADMINS, EVERYONE
from core.errors import Refusal
from core.sources import Source, Sources
from core.sources.catalog import Catalog
from core.sources.connector import SPACE, Preview
from core.sources.indexes import Indexes
from core.sources.service import FEISHU
from core.store.erasure import Erasure
from core.store.library import Library
from handlers import Block, Button, Buttons, Later, Message, Outcome, Payload, Reply, Rule, Text, action, command, task
from handlers.knowledge_save.shelf import Shelf
from handlers.source_cards import SourceCards

_DUE_CHECK_SECONDS = 300


def _link(message: Message) -> str:
    """Chat takes links alone: a path would let its sender read the server's files."""
    if message.links:
        return message.links[0]
    raise Refusal("sources.links_only")


async def _managed(sources: Sources, name: str) -> list[Source]:
    """The admins' sources, or the one of them with this number or link."""
    managed = [state.source for state in await sources.managed()]
    chosen = [source for source in managed if not name or name.lstrip("#＃") in (str(source.id), source.locator)]
    if not chosen:
        raise Refusal("sources.unknown", {"name": name[:100]}) if name else Refusal("sources.none")
    return chosen


@command("add", "添加", "sources.help_add", admin=True)
async def add(message: Message) -> Later:
    return Later("sources.preview", {"link": _link(message)})


@task("sources.preview")
async def show_preview(message: Message, job: Payload, sources: Sources, cards: SourceCards) -> Reply:
    source = await sources.locate(job["link"], supplier=message.asker.user_id)
    preview = await sources.preview(source, message.asker)
    named = source.kind != FEISHU or await cards.may_name(message, source)
    blocks: list[Block] = [Text(source.title if named else source.locator, "bold"), *_preview_blocks(message, preview)]
    choices: dict[str, str | None] = {"follow": None} if source.kind == FEISHU else {ADMINS: ADMINS}
    choices |= {SPACE: SPACE} if preview.has_space else {}
    choices |= {"group": f"chat:{message.asker.group_id}"} if message.in_group else {}
    buttons = tuple(
        Button(message.say(f"sources.for_{name}"), "sources.add", {**job, "audience": audience}, primary=at == 0)
        for at, (name, audience) in enumerate([*choices.items(), (EVERYONE, EVERYONE)])
    )
    advice = Text(message.say("sources.choose_feishu" if source.kind == FEISHU else "sources.choose"), "note")
    return Reply((*blocks, advice, Buttons(buttons, once=True)), message.say("sources.preview_title"))


def _preview_blocks(message: Message, preview: Preview) -> list[Block]:
    size = "sources.size_at_least" if preview.at_least else "sources.size"
    lines = [message.say(size, pages=preview.pages, calls=preview.calls)]
    if (left := preview.calls_left) is not None:
        lines.append(message.say("sources.calls_left" if left >= preview.calls else "sources.calls_short", left=left))
    if preview.samples:
        lines.append(message.say("sources.samples"))
    for sample in preview.samples:
        reasons = " ".join(part.text(message.language) for part in (sample.readers, sample.obstacle) if part)
        lines.append(message.say("sources.sample", title=sample.title, readers=reasons))
    return [Text("\n".join(lines))]


@action("sources.add", admin=True)
async def confirm_add(message: Message, click: Payload, sources: Sources) -> Outcome:
    audience = frozenset([click["audience"]]) if click["audience"] else None
    source = await sources.locate(click["link"], audience, message.asker.user_id)
    return [
        Reply.of(message.say("sources.started")),
        Later("sources.sync", {"ids": [(await sources.register(source)).id]}),
    ]


@command("sync", "同步", "sources.help_sync", admin=True)
async def sync(message: Message, sources: Sources) -> Outcome:
    ids = [source.id for source in await _managed(sources, message.text)]
    return [Reply.of(message.say("sources.started")), Later("sources.sync", {"ids": ids})]


@task("sources.sync")
async def run_sync(message: Message, job: Payload, sources: Sources, indexes: Indexes, cards: SourceCards) -> Reply:
    reports = await sources.sync_each([await sources.get(source_id) for source_id in job["ids"]])
    await indexes.catch_up()
    title = "sources.done" if all(report.complete for report in reports) else "sources.done_partly"
    return Reply(
        tuple([block for report in reports for block in await cards.report(message, report)]), message.say(title)
    )


@command("reindex", "重建索引", "sources.help_reindex", admin=True)
async def reindex(message: Message) -> Outcome:
    return [Reply.of(message.say("sources.reindex_started")), Later("sources.reindex")]


@task("sources.reindex")
async def run_reindex(
    message: Message, sources: Sources, catalog: Catalog, library: Library, indexes: Indexes, cards: SourceCards
) -> Reply:
    started = time.monotonic()
    reports = await sources.sync_each(await asyncio.to_thread(catalog.all), again=True)
    await indexes.rebuild()
    counts = await asyncio.to_thread(library.counts)
    blocks: list[Block] = [Text(message.say("sources.reindex_done", **counts, seconds=time.monotonic() - started))]
    for report in reports:
        if not report.source.personal and (report.skipped or not report.complete):
            blocks += await cards.report(message, report)
    return Reply(tuple(blocks))


@command("sources", "来源", "sources.help_sources")
async def list_sources(message: Message, sources: Sources, shelf: Shelf, cards: SourceCards) -> Reply:
    states = await sources.managed()
    if message.text and message.is_admin:
        [chosen] = await _managed(sources, message.text)
        return Reply(
            tuple(await cards.state(message, next(s for s in states if s.source.id == chosen.id), in_full=True))
        )
    shared: list[Block] = []
    for state in states:
        if message.is_admin:
            shared += await cards.state(message, state)
        elif await cards.may_name(message, state.source):
            shared.append(await cards.label(message, state.source))
    blocks = await shelf.listing(message)
    if shared or message.is_admin:
        blocks += [
            Rule(),
            Text(message.say("sources.shared"), "bold"),
            *(shared or [Text(message.say("sources.none"))]),
        ]
    return Reply(tuple(blocks), message.say("sources.title"))


@action("sources.remove", admin=True)
async def remove(message: Message, click: Payload, sources: Sources) -> Outcome:
    count = await sources.remove(click["source"])
    return [Reply.of(message.say("sources.removed", count=count)), Later("sources.scrub")]


@task("sources.scrub")
async def scrub(erasure: Erasure) -> Outcome:
    await asyncio.to_thread(erasure.scrub)
    return []


@task("sources.scheduled", every=_DUE_CHECK_SECONDS)
async def sync_due(sources: Sources) -> Outcome:
    await sources.sync_due()
    return []
