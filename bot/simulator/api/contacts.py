"""People, departments and user groups, as far as the app's contact range shows them."""

from typing import TYPE_CHECKING

from bot.simulator.model import Department, Json, User
from bot.simulator.protocol import FIVE_A_SECOND, Call, Rejection, endpoint, paged

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

_WIDE = ("contact:contact:readonly_as_app", "contact:contact:readonly", "contact:contact:access_as_app")
_DEPARTMENT_NAMES = ("directory:employee.base.department:read", "directory:department.name:read")


def _in_range(feishu: Simulator) -> list[User]:
    return [user for user in feishu.users.values() if user.in_range and not user.outsider and not user.is_bot]


def _user(feishu: Simulator, open_id: str) -> User:
    user = feishu.users.get(open_id)
    if user is None:
        raise Rejection(41012, "user id invalid error")
    if user.outsider or not user.in_range:
        raise Rejection(41050, "no user authority error")
    return user


@endpoint("POST /directory/v1/employees/search", "directory:employee:search")
def search(feishu: Simulator, call: Call) -> Json:
    if not isinstance(call.body.get("page_request"), dict):
        raise Rejection(2221005, "no page request")
    query, fields = call.need("query", str).casefold(), call.body.get("required_fields", [])

    def gives(name: str, *scopes: str) -> bool:
        return all(map(feishu.has_scope, scopes)) and any(name.startswith(field) for field in fields)

    def named(holder: User | Department) -> Json:
        return {"name": {"default_value": holder.name, "i18n_value": {"zh_cn": holder.name}}}

    def render(user: User) -> Json:
        info: Json = {"employee_id": user.open_id}
        if gives("base_info.name.name", "directory:employee.base.name.name:read"):
            info["name"] = named(user)
        if gives("base_info.departments.name", *_DEPARTMENT_NAMES):
            info["departments"] = [named(department) for department in user.departments]
        return {"base_info": info}

    found = [user for user in _in_range(feishu) if query in user.name.casefold() or query == user.email]
    page = paged(call.body["page_request"], found, render, most=100)
    return {"employees": page.pop("items"), "page_response": page}


@endpoint("POST /contact/v3/users/basic_batch", "contact:user.basic_profile:readonly", rate=FIVE_A_SECOND)
def names(feishu: Simulator, call: Call) -> Json:
    ids = call.need("user_ids", list)
    if not 0 < len(ids) <= 10:
        raise Rejection(40001, "param is invalid: 1 to 10 user_ids")
    return {"users": [{"user_id": i, "name": feishu.users[i].name} for i in ids if i in feishu.users]}


@endpoint("POST /contact/v3/users/batch_get_id", "contact:user.id:readonly")
def ids_by_email(feishu: Simulator, call: Call) -> Json:
    known = {user.email: {"user_id": user.open_id} for user in _in_range(feishu) if user.email}
    emails = [{"email": email, **known.get(email, {})} for email in call.body.get("emails", [])]
    return {"user_list": emails + [{"mobile": mobile} for mobile in call.body.get("mobiles", [])]}


@endpoint("GET /contact/v3/users/{id}", "contact:contact.base:readonly", *_WIDE)
def get_user(feishu: Simulator, call: Call) -> Json:
    user = _user(feishu, call.params["id"])
    found = dict(user.ids)
    if feishu.has_scope("contact:user.base:readonly", *_WIDE):
        found["name"] = user.name
    if feishu.has_scope("contact:user.department:readonly", *_WIDE):
        found["department_ids"] = [department.id for department in user.departments] or ["0"]
    return {"user": found}


@endpoint(
    "GET /contact/v3/departments/parent",
    "contact:department.organize:readonly",
    "contact:contact.base:readonly",
    *_WIDE,
)
def parents(feishu: Simulator, call: Call) -> Json:
    def render(department: Department) -> Json:
        found = {"open_department_id": department.id}
        if feishu.has_scope("contact:department.organize:readonly", *_WIDE):
            found["parent_department_id"] = department.parent.id if department.parent else "0"
        return found

    if call.query.get("department_id") == "0":
        return {"has_more": False}
    department = feishu.departments.get(call.query.get("department_id", ""))
    if department is None or not department.in_range:
        raise Rejection(40004, "no dept authority error", 403)
    return paged(call.query, [above for above in department.ancestors if above.in_range], render, most=50)


@endpoint("GET /contact/v3/group/member_belong", "contact:group:readonly")
def groups_of(feishu: Simulator, call: Call) -> Json:
    user = _user(feishu, call.query.get("member_id", ""))
    groups = [group for group in feishu.user_groups.values() if group.in_range and user in group.members]
    return paged(call.query, groups, lambda group: group.id, most=1000, default=500, key="group_list")
