"""Saving notes, files and links."""

from dataclasses import asdict

from core.errors import Refusal
from core.readers import check, omission
from core.sources import Sources, web
from core.sources.indexes import Indexes
from core.sources.saved import Item, Saved
from core.sources.service import FEISHU
from handlers import Attachment, Attachments, Block, Later, Link, Message, Outcome, Payload, Reply, Text, action, task

_PAGES_WITHOUT_AN_ADMIN = 50
_THINGS_AT_ONCE = 20


def errand(note: str = "", files: tuple[Attachment, ...] = (), links: tuple[str, ...] = ()) -> dict[str, object]:
    if len(files) + len(links) > _THINGS_AT_ONCE:
        raise Refusal("saving.too_many", {"limit": _THINGS_AT_ONCE})
    return {"note": note, "files": list(map(asdict, files)), "links": list(dict.fromkeys(links))}


class Keeper:
    def __init__(self, saved: Saved, sources: Sources, indexes: Indexes, attachments: Attachments) -> None:
        self._saved = saved
        self._sources = sources
        self._indexes = indexes
        self._attachments = attachments

    async def keep(self, message: Message, job: Payload) -> Reply:
        """One thing that cannot be read does not keep the others from being saved."""
        things: list[Item | Attachment | str] = [Item.note(job["note"])] if job["note"] else []
        things += [*(Attachment(**file) for file in job["files"]), *job["links"]]
        blocks: list[Block] = []
        documents: list[int] = []
        for thing in things:
            try:
                if isinstance(thing, str) and self._sources.kind_of(thing) == FEISHU:
                    blocks += await self._sync(message, thing)
                    continue
                document_id, document = await self._saved.save(message.asker, await self._item(thing))
            except Refusal as refusal:
                name = thing[:80] if isinstance(thing, str) else thing.title if isinstance(thing, Item) else thing.name
                blocks.append(Text(message.say("saving.failed", name=name, reason=refusal.text(message.language))))
            else:
                documents.append(document_id)
                blocks.append(Link(message.say("saving.saved", title=document.title), document.url))
                blocks += [Text(reason.text(message.language), "note")] if (reason := omission(document)) else []
        await self._indexes.catch_up()
        if documents:
            blocks.append(Text(message.say("saving.for_group" if message.in_group else "saving.for_you"), "note"))
        return Reply(tuple(blocks))

    async def _item(self, thing: Item | Attachment | str) -> Item:
        if isinstance(thing, Attachment):
            check(thing.name)
            return Item(thing.name, await self._attachments.fetch(thing))
        if isinstance(thing, Item):
            return thing
        page = await web.fetch(thing)
        return Item(page.name, page.data, url=web.address(thing))

    async def _sync(self, message: Message, link: str) -> list[Block]:
        """That the bot can open a page proves nothing about who sent its link."""
        source = await self._sources.locate(link, supplier=message.asker.user_id)
        if not await self._sources.admits(source, message.asker):
            raise Refusal("saving.no_proof_group" if message.in_group else "saving.no_proof")
        preview = await self._sources.preview(source, message.asker)
        if preview.at_least or preview.pages > _PAGES_WITHOUT_AN_ADMIN:
            raise Refusal("saving.needs_admin", {"limit": _PAGES_WITHOUT_AN_ADMIN})
        report = await self._sources.sync((await self._sources.register(source, personal=True)).id)
        held = report.added + report.updated + report.unchanged
        reasons = [each.reason for each in report.gaps] + [each.reason for each in report.skipped]
        if reasons and not held:
            raise reasons[0]
        notes = [message.say("saving.follows_feishu"), *dict.fromkeys(why.text(message.language) for why in reasons)]
        synced = message.say("saving.synced", title=source.title, count=held)
        return [Link(synced, source.locator), Text("\n".join(notes), "note")]


@task("saving.keep")
async def keep(message: Message, job: Payload, keeper: Keeper) -> Reply:
    return await keeper.keep(message, job)


@action("saving.keep")
async def keep_on_click(click: Payload) -> Outcome:
    return Later("saving.keep", dict(click))
