"""Takes verified events from either transport and stores those that need work."""

import logging
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from bot.clicks import Clicks
from bot.feishu import events
from bot.letters import lane_of
from core.jobs import Job, Jobs
from core.logs import describe
from core.store.state import State

log = logging.getLogger(__name__)


class NotStored(Exception):
    """The event must not be acknowledged, so that Feishu delivers it again."""


class Inbox:
    def __init__(self, jobs: Jobs, state: State, clicks: Clicks) -> None:
        self._jobs = jobs
        self._person = lru_cache(4096)(state.person)
        self._clicks = clicks

    async def accept(self, envelope: events.Envelope) -> dict[str, Any]:
        """Return the body of the acknowledgement. A malformed event raises `ValidationError`."""
        try:
            if envelope.header.event_type == events.CLICKED:
                return await self._clicks.accept(
                    envelope.header.event_id, events.Clicked.model_validate(envelope.event)
                )
            if job := self._job(envelope):
                await self._jobs.add(job)
        except ValidationError:
            raise
        except Exception as error:
            log.error("An event could not be stored, so it is not acknowledged: %s", describe(error))
            raise NotStored from error
        return {}

    def _job(self, envelope: events.Envelope) -> Job | None:
        kind, event = envelope.header.event_type, envelope.event
        payload = {"type": kind, "tenant": envelope.header.tenant_key, "event": event}
        key = f"event:{envelope.header.event_id}"
        if kind == events.RECEIVED:
            received = events.Received.model_validate(event)
            message, user_id = received.message, received.sender.sender_id.open_id
            if (
                received.sender.sender_type != "user"
                or not user_id
                or not (message.chat_type == "p2p" or message.mentions)
            ):
                return None
            lane = lane_of(message.chat_id, message.thread_id, user_id)
            return Job("inbox", message.message_id, payload, lane, self._person(user_id))
        if kind in (events.REACTED, events.UNREACTED):
            reacted = events.Reacted.model_validate(event)
            user_id = reacted.user_id.open_id if reacted.user_id and reacted.operator_type == "user" else ""
            if not user_id or reacted.reaction_type.emoji_type not in events.RATINGS:
                return None
            return Job("inbox", key, payload, lane_of(reacted.message_id, "", user_id), self._person(user_id))
        if kind == events.RECALLED:
            events.Recalled.model_validate(event)
            return Job("inbox", key, payload)
        if kind == events.CHAT_OPENED:
            opened = events.ChatEvent.model_validate(event)
            return None if opened.last_message_id else Job("inbox", f"welcome:{opened.chat_id}", payload)
        if kind == events.BOT_ADDED or kind in events.CHAT_CHANGED:
            events.ChatEvent.model_validate(event)
            return Job("inbox", key, payload)
        return None
