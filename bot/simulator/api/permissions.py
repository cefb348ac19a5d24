"""What an app can learn about who may read a document."""

from typing import TYPE_CHECKING

from bot.simulator.api.drive import DRIVE, Errors, opened
from bot.simulator.model import Chat, Department, Json, User, UserGroup
from bot.simulator.pages import Grant, Page, Principal, Space
from bot.simulator.protocol import HUNDRED_A_MINUTE, Call, Rejection, endpoint

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

_WIDE = ("drive:drive", "wiki:wiki", "docs:doc")
_TYPES = ("doc", "sheet", "file", "wiki", "bitable", "docx", "mindnote", "minutes", "slides")
_ERRORS: Errors = ((1063001, 400), (1063005, 404), (1063002, 403))
_MEMBER_TYPES = {
    Chat: ("openchat", "chat"),
    Department: ("opendepartmentid", "department"),
    UserGroup: ("groupid", "group"),
    Space: ("wikispaceid", "wiki_space_member"),
}


def render_member(member: Principal) -> Json:
    if isinstance(member, User):
        return {"member_type": "openid", "member_id": member.open_id, "type": "user"}
    member_type, kind = _MEMBER_TYPES[type(member)]
    return {"member_type": member_type, "member_id": member.id, "type": kind}


def _listed_grants(feishu: Simulator, page: Page) -> list[Grant]:
    behaviour = feishu.behaviour
    grants = [Grant(page.owner, "full_access")] if behaviour.owner_is_listed else []
    grants += page.grants
    for grant in page.inherited_grants():
        if behaviour.space_is_listed if isinstance(grant.to, Space) else behaviour.inherited_grants_are_listed:
            grants.append(grant)
    return [grant for grant in grants if behaviour.departments_are_listed or not isinstance(grant.to, Department)]


def _entries(grant: Grant) -> list[Json]:
    who = grant.to
    entry = render_member(who) | {"perm": grant.perm, "perm_type": "single_page" if grant.single_page else "container"}
    entry |= {"name": who.name, "external_label": isinstance(who, User) and who.outsider}
    if isinstance(who, Space) and who.grouped:
        return [entry | {"type": "wiki_space_viewer"}, entry | {"type": "wiki_space_editor", "perm": "edit"}]
    return [entry]


@endpoint("GET /drive/v1/permissions/{token}/members", "docs:permission.member:retrieve", *_WIDE)
def members(feishu: Simulator, call: Call) -> Json:
    kind = call.choice("type", (*_TYPES, "folder") if feishu.behaviour.folder_members_are_listed else _TYPES)
    page = opened(feishu, call.params["token"], kind, _ERRORS)
    if page.members_hidden:
        raise Rejection(1063004, "User has no share permission", 403)
    single_page = call.choice("perm_type", ("container", "single_page"), "container") == "single_page"
    grants = [grant for grant in _listed_grants(feishu, page) if not page.space or grant.single_page == single_page]
    asked = call.query.get("fields", "").split(",")
    unasked = {"name", "type", "external_label"} - set(asked) if "*" not in asked else set()
    entries = (entry for grant in dict.fromkeys(grants) for entry in _entries(grant))
    return {"items": [{name: value for name, value in entry.items() if name not in unasked} for entry in entries]}


@endpoint("GET /drive/v2/permissions/{token}/public", "docs:permission.setting:read", *DRIVE, "wiki:wiki")
def settings(feishu: Simulator, call: Call) -> Json:
    page = opened(feishu, call.params["token"], call.choice("type", _TYPES), _ERRORS)
    managers = "collaborator_full_access" if page.members_hidden else "collaborator_can_view"
    return {
        "permission_public": {
            "external_access_entity": page.external_access,
            "security_entity": "anyone_can_view",
            "comment_entity": "anyone_can_view",
            "share_entity": "anyone",
            "manage_collaborator_entity": managers,
            "link_share_entity": page.link,
            "copy_entity": "anyone_can_view",
            "lock_switch": page.locked,
        }
    }


@endpoint(
    "GET /drive/v1/permissions/{token}/members/auth", "docs:permission.member:auth", *_WIDE, rate=HUNDRED_A_MINUTE
)
def own_access(feishu: Simulator, call: Call) -> Json:
    try:
        opened(feishu, call.params["token"], call.choice("type", _TYPES), _ERRORS)
    except Rejection as rejection:
        if rejection.status != 403:
            raise
        return {"auth_result": False}
    return {"auth_result": call.query.get("action") == "view"}
