"""Who the admins are: those in the settings, or else whoever sent the one-time code."""

import hmac
import secrets

from core.settings import Settings
from core.store.state import State


class Admins:
    def __init__(self, settings: Settings, state: State) -> None:
        self._configured = settings.admins
        self._state = state

    def all(self) -> tuple[str, ...]:
        if self._configured:
            return self._configured
        claimed = self._state.get("claimed_admin")
        return (claimed,) if claimed else ()

    def __contains__(self, user_id: str) -> bool:
        return user_id in self.all()

    def claim_code(self) -> str | None:
        """The code that makes its sender the admin, as long as there is none."""
        return None if self.all() else self._state.setdefault("admin_code", f"larkwise-{secrets.token_hex(8)}")

    @staticmethod
    def is_code(text: str) -> bool:
        return text.startswith("larkwise-")

    def claim(self, user_id: str, text: str) -> bool:
        code = self.claim_code()
        if code is None or not hmac.compare_digest(code.encode(), text.encode()):
            return False
        self._state.remove("admin_code")
        return bool(self._state.setdefault("claimed_admin", user_id) == user_id)
