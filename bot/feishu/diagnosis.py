"""Checks the Feishu app: its credentials, its bot and its scopes."""

from bot.feishu import scopes
from bot.feishu.client import Feishu
from bot.feishu.errors import CredentialsRejected, FeishuError, OverBudget
from core.settings import Settings
from handlers.setup_doctor.checks import Finding

_ACTIVE = 2
_GRANTED = 1
_ADDRESS_REFUSED = 99991401


class FeishuChecks:
    def __init__(self, settings: Settings, feishu: Feishu) -> None:
        self._settings = settings.feishu
        self._feishu = feishu

    async def check(self) -> list[Finding]:
        if not self._settings.has_credentials:
            return [Finding("fault", "no_credentials")]
        webhook = [] if self._settings.can_verify_events else [Finding("fault", "webhook_open")]
        try:
            bot = (await self._feishu.call("GET", "/bot/v3/info")).get("bot") or {}
        except FeishuError as error:
            return [*webhook, Finding("fault", _cause(error), {"code": error.code, "host": self._settings.base_url})]
        status = bot.get("activate_status")
        if status != _ACTIVE:
            return [*webhook, Finding("fault", "bot_off", {"code": status})]
        return [*webhook, Finding("ok", "bot", {"name": bot.get("app_name")}), *await self._scopes()]

    async def _scopes(self) -> list[Finding]:
        try:
            listed = (await self._feishu.call("GET", "/application/v6/scopes")).get("scopes") or ()
        except FeishuError as error:
            return [Finding("warning", "scopes_unknown", {"code": error.code})]
        held = {s["scope_name"] for s in listed if s["grant_status"] == _GRANTED and s.get("scope_type") != "user"}
        for wider, covered in scopes.WIDER.items():
            held.update(covered if _holds(held, wider) else ())
        findings = [
            Finding("fault" if feature == scopes.ESSENTIAL else "warning", f"lacks_{feature}", {"scopes": missing})
            for feature, needed in scopes.BY_FEATURE.items()
            if (missing := ", ".join(scope for scope in needed if not _holds(held, scope)))
        ]
        return findings or [Finding("ok", "scopes")]


def _holds(held: set[str], scope: str) -> bool:
    """The documentation's one example of a listed name lacks its first part: `user.phone:readonly`."""
    return scope in held or scope.partition(":")[2] in held


def _cause(error: FeishuError) -> str:
    if error.code == _ADDRESS_REFUSED:
        return "address_refused"
    if isinstance(error, CredentialsRejected):
        return "credentials_rejected"
    if isinstance(error, OverBudget):
        return "quota_spent"
    return "unreachable" if error.transient else "bot_off"
