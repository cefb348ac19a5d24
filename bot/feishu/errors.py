"""Feishu's error codes, and what each means for the caller."""

import re

from core.errors import LarkwiseError

TOKEN_REJECTED = {99991663, 99991665}
RATE_LIMITED = {99991400, 230020, 1061045, 1063006, 90217, 1254290}
TRY_LATER = {
    *(234019, 232096),
    131001,
    *(90203, 90228, 90235, 90242),
    *(1254002, 1254036, 1254291, 1254607),
    *(95001, 95003, 95005, 95010, 95011),
}
"""Passing faults that come with HTTP 200 or 400: of message files, wikis, sheets, bitables and legacy documents."""
QUOTA_SPENT = 99991403
SCOPE_MISSING = 99991672
STILL_SENDING = 230049
NO_ANSWER = -1
"""Our own code for a time-out, a broken connection or a reply that is not JSON."""

_SCOPE = re.compile(r"\b[a-z]+(?::[a-z_.]+)+")


class FeishuError(LarkwiseError):
    def __init__(self, code: int, message: str, status: int = 0, wait: float = 0) -> None:
        super().__init__(code, message, status, wait)
        self.code = code
        self.message = message
        self.status = status
        self.wait = wait

    @property
    def rate_limited(self) -> bool:
        return self.code in RATE_LIMITED or (self.status == 429 and self.code != QUOTA_SPENT)

    @property
    def transient(self) -> bool:
        """Whether the same call may work later."""
        passing = self.code in (NO_ANSWER, STILL_SENDING, *TOKEN_REJECTED, *TRY_LATER)
        return passing or self.rate_limited or self.status >= 500

    @property
    def scopes(self) -> list[str]:
        """The scopes that a missing-scope error names."""
        return list(dict.fromkeys(_SCOPE.findall(self.message))) if self.code == SCOPE_MISSING else []

    def __str__(self) -> str:
        if self.code == NO_ANSWER:
            return f"No usable answer from Feishu: {self.message}"
        # A refused message may be quoted back, and this text reaches logs.
        return f"Feishu error {self.code}" + ("" if 200000 <= self.code < 310000 else f": {self.message}")


class CredentialsRejected(FeishuError):
    def __str__(self) -> str:
        return f"Feishu refused the app id or secret ({self.code}: {self.message}). Run `larkwise doctor`."


class OverBudget(FeishuError):
    """The monthly quota is spent, or what is left of it is kept for replies."""

    def __init__(self, message: str = "this month's API calls are spent, or kept for replies") -> None:
        super().__init__(QUOTA_SPENT, message)
