"""Card entities, whose text can be streamed."""

import copy
import secrets
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot.simulator import cards
from bot.simulator.content import checked_view, show
from bot.simulator.markup import components
from bot.simulator.model import Json, Message, View
from bot.simulator.protocol import Call, Rejection, compact, endpoint, json_object

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

SCOPE = "cardkit:card:write"
STREAM_SECONDS = 600
LIFE_SECONDS = 14 * 86400


@dataclass
class CardEntity:
    card: Json
    created: float
    opened: float
    message: Message | None = None
    sequence: int = 0
    uuids: set[str] = field(default_factory=set)

    @property
    def streaming(self) -> bool:
        return bool(self.card.get("config", {}).get("streaming_mode"))

    def configured(self, config: Json) -> Json:
        return self.card | {"config": self.card.get("config", {}) | config}


def _parse(holder: Json) -> Json:
    if holder.get("type") != "card_json" or not isinstance(holder.get("data"), str):
        raise Rejection(10002, "Your request contains an invalid request parameter.")
    card = json_object(holder["data"], 200220, "Failed to generate card content")
    if card.get("schema") != "2.0":
        raise Rejection(300303, "Only schema 2.0 is supported")
    return card


def _checked(feishu: Simulator, card: Json, message: Message | None) -> View:
    if len(compact(card).encode()) > cards.MAX_BYTES:
        raise Rejection(200860, "Card content exceeds limit.")
    try:
        return checked_view(feishu, message.chat if message else None, "interactive", card)
    except cards.BadCard as bad:
        code = 300305 if bad.detail.startswith("element exceeds") else bad.reason if bad.reason > 300000 else 200220
        raise Rejection(code, bad.message) from None


def _entity(feishu: Simulator, call: Call) -> CardEntity:
    entity = feishu.card_entities.get(call.params["id"])
    if entity is None:
        raise Rejection(200740, "The card entity does not exist")
    if feishu.clock.now() - entity.created > LIFE_SECONDS:
        raise Rejection(200750, "The card entity has expired")
    uuid = call.body.get("uuid", "")
    if len(uuid) > 64 or call.need("sequence", int) >= 2**31:
        raise Rejection(10002, "Your request contains an invalid request parameter.")
    if uuid and uuid in entity.uuids:
        raise Rejection(200770, "UUID conflict")
    if call.body["sequence"] <= entity.sequence:
        raise Rejection(300317, "The sequence number for operating on the card did not increment")
    if feishu.gateway.over_rate(call.params["id"], ((feishu.behaviour.card_updates_per_second, 1),)):
        raise Rejection(230020, "This operation triggers the frequency limit.")
    return entity


def _become(feishu: Simulator, entity: CardEntity, card: Json) -> None:
    view, was_streaming = _checked(feishu, card, entity.message), entity.streaming
    entity.card = card
    if not was_streaming:
        entity.opened = feishu.clock.now()
    if entity.message:
        entity.message.streaming = entity.streaming
        show(feishu, entity.message, card, view)


def _update(feishu: Simulator, call: Call, entity: CardEntity, card: Json) -> Json:
    _become(feishu, entity, card)
    entity.sequence = call.body["sequence"]
    entity.uuids.add(call.body.get("uuid", ""))
    return {}


@endpoint("POST /cardkit/v1/cards", SCOPE)
def create(feishu: Simulator, call: Call) -> Json:
    card, card_id = _parse(call.body), str(7 * 10**18 + secrets.randbelow(10**18))
    _checked(feishu, card, None)
    feishu.card_entities[card_id] = CardEntity(card, feishu.clock.now(), feishu.clock.now())
    return {"card_id": card_id}


@endpoint("PUT /cardkit/v1/cards/{id}", SCOPE)
def replace(feishu: Simulator, call: Call) -> Json:
    return _update(feishu, call, _entity(feishu, call), _parse(call.need("card", dict)))


@endpoint("PATCH /cardkit/v1/cards/{id}/settings", SCOPE)
def configure(feishu: Simulator, call: Call) -> Json:
    entity = _entity(feishu, call)
    settings = json_object(call.need("settings", str), 10002, "settings is not a string in json format")
    return _update(feishu, call, entity, entity.configured(settings.get("config", {})))


@endpoint("PUT /cardkit/v1/cards/{id}/elements/{element}/content", SCOPE)
def stream(feishu: Simulator, call: Call) -> Json:
    entity = _entity(feishu, call)
    if not entity.streaming:
        raise Rejection(300309, "Card streaming closed")
    if feishu.clock.now() - entity.opened > STREAM_SECONDS:
        _become(feishu, entity, entity.configured({"streaming_mode": False}))
        raise Rejection(200850, "Card streaming timeout")
    card = copy.deepcopy(entity.card)
    element = next((node for node in components(card) if node.get("element_id") == call.params["element"]), None)
    if element is None:
        raise Rejection(300313, "Failed to update element properties: no such element_id")
    if element["tag"] not in ("markdown", "plain_text"):
        raise Rejection(300310, "Only update text")
    if not call.need("content", str):
        raise Rejection(10002, "content must not be empty")
    element["content"] = call.body["content"]
    return _update(feishu, call, entity, card)
