"""A local path cannot open on a phone, so its citation offers the section's text and the file."""

import asyncio

from core.errors import Refusal
from core.knowledge import Knowledge
from core.sources import Sources
from core.sources.folder import FOLDER, file_path
from core.store.library import Library, StoredDocument
from handlers import Block, Markdown, Message, Payload, Reply, Text, action

_WHOLE_SECTION_CHARS = 6000
_CHUNKS_AROUND = 10


async def _document(message: Message, click: Payload, knowledge: Knowledge) -> StoredDocument:
    if found := await knowledge.documents(message.asker, [click["document"]]):
        return found[0]
    raise Refusal("sources.not_available")


@action("sources.section")
async def show_section(message: Message, click: Payload, knowledge: Knowledge, library: Library) -> Reply:
    document = await _document(message, click, knowledge)
    place = (tuple(click["headings"]), click["page"])
    sections = await knowledge.sections(document.id, message.asker)
    text = "\n\n".join(section.text for section in sections if (section.headings, section.page) == place)
    notes = [" / ".join(place[0]), message.say("sources.page", page=place[1]) if place[1] else ""]
    if len(text) > _WHOLE_SECTION_CHARS:
        near = document.chunk_ids[max(0, click["position"] - _CHUNKS_AROUND) : click["position"] + _CHUNKS_AROUND + 1]
        chunks = await asyncio.to_thread(library.chunks, near, await knowledge.reader(message.asker, document.audience))
        text = "\n\n".join(chunk.text for chunk in chunks if (chunk.headings, chunk.page) == place)
        notes.append(message.say("sources.excerpt"))
    if not text:
        raise Refusal("sources.section_gone")
    heading: list[Block] = [Text(" · ".join(filter(None, notes)), "note")] if any(notes) else []
    return Reply((*heading, Markdown(text)), document.title, documents=(document.id,))


@action("sources.file")
async def send_file(message: Message, click: Payload, knowledge: Knowledge, sources: Sources) -> Reply:
    document = await _document(message, click, knowledge)
    source = await sources.get(document.source_id)
    if source.kind != FOLDER:
        raise Refusal("sources.not_available")
    path = await asyncio.to_thread(file_path, source, document.details)
    return Reply((), file=str(path), documents=(document.id,))
