"""/status, with a button for the dead letters."""

import asyncio

from core.jobs import Jobs
from core.services import Services
from core.status import read_status
from handlers import Block, Button, Buttons, Message, Reply, Text, action, command


@command("status", "状态", "basics.status", admin=True)
async def show_status(message: Message, services: Services) -> Reply:
    status = await asyncio.to_thread(services.call, read_status)
    blocks: list[Block] = [Text(status.text(message.language))]
    if status.jobs["dead"]:
        blocks.append(Buttons((Button(message.say("basics.status_retry"), "status.retry"),), once=True))
    return Reply(tuple(blocks), message.say("basics.status_title"))


@action("status.retry", admin=True)
async def retry_dead_letters(message: Message, jobs: Jobs) -> Reply:
    return Reply.of(message.say("basics.status_retried", count=await asyncio.to_thread(jobs.retry)))
