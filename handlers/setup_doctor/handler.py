"""Admins get the findings, in private. Others get what they can try themselves."""

import re
from dataclasses import replace

from core.errors import Refusal
from core.sources import Sources
from core.sources.service import FEISHU
from handlers import Message, Outcome, Reply, Text
from handlers.questions import is_lookup
from handlers.setup_doctor.checks import Checkup

_OF_THE_APP = re.compile(r"飞书|回调|凭证|长连接|事件订阅|feishu|lark|scope|challenge|llm|9999\d{4}", re.IGNORECASE)


async def handle(message: Message, checkup: Checkup, sources: Sources) -> Outcome:
    if is_lookup(message.text) and not _OF_THE_APP.search(message.text):
        return None  # why something else does not work is for the documents to say
    link = next((link for link in message.links if sources.kind_of(link) == FEISHU), "")
    if not message.is_admin:
        return Reply.of(message.say("doctor.page_advice" if link else "doctor.advice"))
    findings = await checkup.findings(message.language)
    blocks = [Text("\n".join(finding.line(message.language) for finding in findings))]
    if link:
        blocks.insert(0, Text(await _about_page(message, link, sources)))
    else:
        blocks.append(Text(message.say("doctor.if_still_silent"), "note"))
    report = Reply(tuple(blocks), message.say("doctor.title"))
    if not message.in_group:
        return report
    return [Reply.of(message.say("doctor.sent_privately")), replace(report, to=message.asker.address)]


async def _about_page(message: Message, link: str, sources: Sources) -> str:
    """Names no title, since being an admin is no proof of access to the page."""
    try:
        source = await sources.locate(link, supplier=message.asker.user_id)
        samples = (await sources.preview(source, message.asker.alone())).samples
    except Refusal as reason:
        return message.say("doctor.page_closed", reason=reason.text(message.language))
    lines = [message.say("doctor.page_open")]
    for sample in samples[:1]:
        lines.append(message.say("doctor.page_readers", readers=sample.readers.text(message.language)))
        lines += [sample.obstacle.text(message.language)] if sample.obstacle else []
    return "\n".join(lines)
