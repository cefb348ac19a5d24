"""The app's token, and what it can learn about itself."""

from typing import TYPE_CHECKING

from aiohttp import web

from bot.simulator.model import Json
from bot.simulator.protocol import Call, Rejection, endpoint

if TYPE_CHECKING:
    from bot.simulator.server import Simulator


@endpoint("POST /auth/v3/tenant_access_token/internal", needs_token=False)
def token(feishu: Simulator, call: Call) -> web.Response:
    if call.body.get("app_id") != feishu.app_id:
        raise Rejection(10003, "invalid param", feishu.behaviour.token_error_status)
    if call.body.get("app_secret") != feishu.app_secret:
        raise Rejection(10015, "wrong app secret", feishu.behaviour.token_error_status)
    value, seconds = feishu.gateway.issue_token()
    return web.json_response({"code": 0, "msg": "ok", "tenant_access_token": value, "expire": seconds})


@endpoint("GET /bot/v3/info")
def bot_info(feishu: Simulator, call: Call) -> web.Response:
    if not feishu.bot_enabled:
        raise Rejection(11205, "app do not have bot")
    bot = {"activate_status": 2, "app_name": feishu.bot.name, "open_id": feishu.bot.open_id, "ip_white_list": []}
    return web.json_response({"code": 0, "msg": "ok", "bot": bot})


@endpoint("GET /tenant/v2/tenant/query", "tenant:tenant:readonly")
def tenant(feishu: Simulator, call: Call) -> Json:
    return {
        "tenant": {"name": "示例公司", "display_id": "F100000001", "tenant_tag": 0, "tenant_key": feishu.tenant_key}
    }


@endpoint("GET /application/v6/scopes")
def scopes(feishu: Simulator, call: Call) -> Json:
    names = (s.partition(":")[2] if feishu.behaviour.scope_names_are_short else s for s in sorted(feishu.scopes))
    return {"scopes": [{"scope_name": name, "grant_status": 1, "scope_type": "tenant"} for name in names]}
