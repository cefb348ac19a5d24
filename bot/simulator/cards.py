"""The rules of card JSON 2.0."""

import re

from bot.simulator.behaviour import Behaviour
from bot.simulator.markup import components
from bot.simulator.model import Json, View
from bot.simulator.protocol import Rejection

MAX_BYTES = 30 * 1024
MAX_COMPONENTS = 200
BAD_JSON, OLD_TAG, OVER_LIMIT, BAD_IMAGE, BAD_MENTION, DUPLICATE_ID = 200621, 200861, 11310, 200570, 100290, 300301

_LAYOUT = "direction padding horizontal_spacing horizontal_align vertical_spacing vertical_align"
_TEXT = "content i18n_content text_size text_color text_align lines"
# tag: (required properties, optional ones). Feishu refuses a 2.0 card over a property it does not know.
_PROPERTIES = {
    "plain_text": ("content", _TEXT),
    "lark_md": ("content", _TEXT),
    "markdown": ("content", "i18n_content text_size text_align icon href"),
    "div": ("", "text fields icon width extra"),
    "hr": ("", ""),
    "button": ("", "text type size width icon hover_tips disabled disabled_tips confirm behaviors value name "
                   "form_action_type"),
    "column_set": ("columns", "flex_mode background_style horizontal_spacing horizontal_align action"),
    "column": ("", f"elements width weight background_style action {_LAYOUT}"),
    "collapsible_panel": ("header", f"elements expanded background_color border {_LAYOUT}"),
    "table": ("columns rows", "page_size row_height row_max_height header_style freeze_first_column"),
}  # fmt: skip
_OTHER_TAGS = """img img_combination person person_list chart form interactive_container input overflow checker
select_static multi_select_static select_person multi_select_person date_picker picker_time picker_datetime select_img
standard_icon custom_icon text_tag audio avatar"""
_ELEMENT_ID = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,19}")


class BadCard(Rejection):
    def __init__(self, reason: int, detail: str) -> None:
        super().__init__(230099, f"Failed to create card content, ext=ErrCode: {reason}; ErrMsg: {detail}; ")
        self.reason, self.detail = reason, detail


def check_structure(card: Json) -> None:
    if card.get("schema") != "2.0":
        raise BadCard(BAD_JSON, "the simulator takes only cards of schema 2.0")
    if unknown := card.keys() - {"schema", "config", "card_link", "header", "body", "fallback"}:
        raise BadCard(BAD_JSON, f"unknown property {min(unknown)}")
    if not all(isinstance(card.get(part, {}), dict) for part in ("config", "header", "body")):
        raise BadCard(BAD_JSON, "config, header and body must be objects")
    if card.get("config", {}).get("update_multi") is False:
        raise BadCard(300302, "update_multi must be true")
    if "header" in card and "title" not in card["header"]:
        raise BadCard(BAD_JSON, "header has no title")
    nodes = list(components(card))
    if not nodes:
        raise BadCard(BAD_JSON, "the card is empty")
    if len(nodes) > MAX_COMPONENTS:
        raise BadCard(OVER_LIMIT, "element exceeds the limit")
    top = _children(card.get("body", {}))
    for node in nodes:
        _check_component(node)
        if node["tag"] == "table" and (len(node["columns"]) > 50 or not any(node is other for other in top)):
            raise BadCard(BAD_JSON, "a table must be at the top level and have at most 50 columns")
    ids = [node["element_id"] for node in nodes if "element_id" in node]
    if len(ids) != len(set(ids)):
        raise BadCard(DUPLICATE_ID, "duplicate element_id")


def check_tables(view: View, behaviour: Behaviour) -> None:
    if sum(view.tables) > behaviour.tables_per_card or max(view.tables, default=0) > 4:
        raise BadCard(OVER_LIMIT, "card table number over limit")


def _children(node: Json) -> list[Json]:
    children = node.get("columns" if node.get("tag") == "column_set" else "elements", [])
    if not isinstance(children, list) or not all(isinstance(child, dict) and "tag" in child for child in children):
        raise BadCard(BAD_JSON, "elements must be a list of components")
    if any(child["tag"] in ("plain_text", "lark_md") for child in children):
        raise BadCard(BAD_JSON, "a text object is not a component")
    return children


def _check_component(node: Json) -> None:
    tag = str(node["tag"])
    if tag in ("action", "note"):
        raise BadCard(OLD_TAG, f"cards of schema V2 no longer support this capability; unsupported tag {tag}")
    if "element_id" in node and not _ELEMENT_ID.fullmatch(str(node["element_id"])):
        raise BadCard(BAD_JSON, "element_id must start with a letter and have at most 20 characters")
    _children(node)
    if tag not in _PROPERTIES:
        if tag not in _OTHER_TAGS.split():
            raise BadCard(BAD_JSON, f"not support tag: {tag}")
        return
    required, optional = (set(names.split()) for names in _PROPERTIES[tag])
    if missing := required - node.keys():
        raise BadCard(BAD_JSON, f"{tag} has no {min(missing)}")
    if unknown := node.keys() - required - optional - {"tag", "element_id", "margin"}:
        raise BadCard(BAD_JSON, f"unknown property {min(unknown)} of {tag}")
    if not isinstance(node.get("content", ""), str):
        raise BadCard(BAD_JSON, f"the content of {tag} must be a string")
    for behaviour in node.get("behaviors", []):
        if behaviour.get("type") == "open_url" and not behaviour.get("default_url"):
            raise BadCard(BAD_JSON, "open_url has no default_url")
        if behaviour.get("type") == "callback" and not isinstance(behaviour.get("value"), dict):
            raise BadCard(BAD_JSON, "the value of a callback must be an object")
