"""Turns Feishu's errors into the reasons that a sync reports."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.feishu.errors import CredentialsRejected, FeishuError, OverBudget
from core.errors import Refusal
from core.sources.connector import Denied, Postponed, Unavailable

# By API: wiki, docx, Drive, metadata, sheets, bitables, legacy documents.
_DENIED = {131006, 1770032, 1061004, 970003, 1310213, 91403, 1254302, 90213, 95008, 95009}
_GONE = {
    *(131005, 131012),
    *(1770002, 1770003),
    *(1061003, 1061007),
    970005,
    *(1310214, 1310249, 90214),
    *(1254040, 91402),
    *(95006, 95007),
}


def reason_for(error: FeishuError) -> Refusal:
    if isinstance(error, OverBudget):
        return Postponed("feishu.over_budget")
    if isinstance(error, CredentialsRejected):
        return Postponed("feishu.bad_credentials")
    if error.scopes:
        return Unavailable("feishu.scope_missing", {"scopes": " / ".join(error.scopes)})
    if error.code in _GONE or error.status == 404:
        return Denied("feishu.gone")
    if error.code in _DENIED or error.status == 403:
        return Denied("feishu.denied")
    return Unavailable("feishu.failed", {"code": error.code if error.code > 0 else error.message})


@contextmanager
def reasons() -> Iterator[None]:
    try:
        yield
    except FeishuError as error:
        raise reason_for(error) from None
