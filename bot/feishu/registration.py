"""Creates a Feishu app by QR code."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from bot.feishu import scopes
from core.errors import LarkwiseError

_LOGIN_HOSTS = {"feishu": "https://accounts.feishu.cn", "lark": "https://accounts.larksuite.com"}


@dataclass(frozen=True)
class NewApp:
    app_id: str
    app_secret: str
    domain: str
    creator: str


def register(domain: str, show_link: Callable[[str], None], *, sensitive: bool) -> NewApp:
    """Blocks until someone has scanned the link and agreed."""
    import httpx
    from lark_oapi import aregister_app
    from lark_oapi.scene.registration.errors import RegisterAppError

    addons = {
        "preset": False,
        "scopes": {"tenant": scopes.wanted(sensitive=sensitive)},
        "events": {"items": {"tenant": list(scopes.EVENTS)}},
        "callbacks": {"items": list(scopes.CALLBACKS)},
    }
    is_custom = domain not in _LOGIN_HOSTS
    registration = aregister_app(
        on_qr_code=lambda code: show_link(code["url"]),
        domain=_LOGIN_HOSTS.get(domain, domain),
        lark_domain=domain if is_custom else _LOGIN_HOSTS["lark"],
        app_preset={"name": "Larkwise"},
        addons=addons,
        create_only=True,
    )
    try:
        made = asyncio.run(registration)
    except (RegisterAppError, httpx.HTTPError, ValueError) as error:
        advice = "Run `larkwise init` again, or make the app in the console and pass --app-id."
        raise LarkwiseError(f"No app was created ({str(error) or type(error).__name__}). {advice}") from None
    person = made.get("user_info") or {}
    brand = domain if is_custom else person.get("tenant_brand") or domain
    return NewApp(made["client_id"], made["client_secret"], brand, person.get("open_id", ""))
