"""Creating an app by QR code, as lark-oapi's `register_app` does it."""

import base64
import gzip
import json
from typing import TYPE_CHECKING

from aiohttp import web
from yarl import URL

from bot.simulator.model import Json, User, new_id

if TYPE_CHECKING:
    from bot.simulator.server import Simulator


class Registration:
    def __init__(self, feishu: Simulator) -> None:
        self._feishu = feishu
        self._outcomes: dict[str, Json] = {}
        self.interval = 0.05
        self.brand = "feishu"
        self.scanner: User | None = None
        """If set, this person scans each code as soon as it is made."""
        self.addons: Json = {}
        """The scopes, events and callbacks in the last code that was scanned."""

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/oauth/v1/app/registration", self._handle)]

    def scan(self, url: str, user: User, *, error: str = "") -> None:
        """Agree, which gives the app the scopes that the code asks for; or end with `access_denied` or the like."""
        query = URL(url).query
        if "addons" in query and not error:
            self.addons = json.loads(gzip.decompress(base64.urlsafe_b64decode(query["addons"] + "==")))
            asked = set(self.addons.get("scopes", {}).get("tenant", ()))
            self._feishu.scopes = asked if self.addons.get("preset") is False else self._feishu.scopes | asked
        self._outcomes[query["user_code"]] = {"error": error} if error else self._credentials(user)

    def _credentials(self, user: User) -> Json:
        info = {"open_id": user.open_id, "tenant_brand": self.brand}
        return {"client_id": self._feishu.app_id, "client_secret": self._feishu.app_secret, "user_info": info}

    async def _handle(self, request: web.Request) -> web.Response:
        form = await request.post()
        match form.get("action"):
            case "init":
                answer: Json = {"supported_auth_methods": ["client_secret"]}
            case "begin":
                answer = self._begin()
            case "poll":
                answer = self._outcomes.get(str(form.get("device_code")), {"error": "expired_token"})
            case _:
                answer = {"error": "invalid_request"}
        return web.json_response(answer, status=400 if "error" in answer else 200)

    def _begin(self) -> Json:
        code = new_id("")
        self._outcomes[code] = self._credentials(self.scanner) if self.scanner else {"error": "authorization_pending"}
        url = f"{self._feishu.url}/page/launcher?user_code={code}"
        return {"device_code": code, "verification_uri_complete": url, "interval": self.interval, "expires_in": 600}
