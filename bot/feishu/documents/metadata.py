"""Titles, owners and edit times, 200 documents to a call."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.feishu.client import Feishu
from bot.feishu.documents.faults import reason_for, reasons
from bot.feishu.errors import FeishuError
from core.budget import Purpose
from core.errors import Refusal
from core.sources.connector import Unavailable

PER_CALL = 200


@dataclass(frozen=True)
class Metadata:
    title: str
    owner: str
    edited: str
    url: str


async def describe(
    feishu: Feishu, types: Mapping[str, str], purpose: Purpose = "sync"
) -> dict[str, Metadata | Refusal]:
    """For each token, given with its type, what Feishu says of it or why it will not."""
    wanted = [{"doc_token": token, "doc_type": kind} for token, kind in types.items()]
    found: dict[str, Metadata | Refusal] = dict.fromkeys(types, Unavailable("feishu.no_metadata"))
    for start in range(0, len(wanted), PER_CALL):
        body = {"request_docs": wanted[start : start + PER_CALL], "with_url": True}
        with reasons():
            reply = await feishu.call("POST", "/drive/v1/metas/batch_query", body=body, purpose=purpose)
        for meta in reply.get("metas") or ():
            fields = (str(meta.get(name) or "") for name in ("title", "owner_id", "latest_modify_time", "url"))
            found[meta["doc_token"]] = Metadata(*fields)
        for failure in reply.get("failed_list") or ():
            found[failure["token"]] = reason_for(FeishuError(failure["code"], ""))
    return found
