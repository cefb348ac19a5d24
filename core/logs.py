"""Keeps people's words and secrets out of logs and dead letters."""

import traceback
from pathlib import Path

from core.errors import LarkwiseError, Refusal


def describe(error: BaseException) -> str:
    """Say what failed and where. Only our own errors show their text, since any other may quote its input."""
    if isinstance(error, BaseExceptionGroup):
        return describe(error.exceptions[0])
    if isinstance(error, Refusal):
        return error.key
    if isinstance(error, LarkwiseError):
        return " ".join(str(error).split())
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    path = " < ".join(f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in reversed(frames))
    cause = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    if name := getattr(getattr(error, "orig", None), "sqlite_errorname", None):
        cause = f" ({name})"
    return f"{type(error).__name__}{cause} at {path}"
