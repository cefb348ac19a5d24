"""The sandbox's process: takes files on standard input and answers each with a line of JSON."""

import faulthandler
import os
import signal
import sys
from pathlib import Path
from typing import Any

import orjson

from core.documents import section_rows
from core.errors import Refusal
from core.readers.parse import parse

_SPENT_MEGABYTES = 500


def _cap_memory(megabytes: int) -> None:
    if sys.platform == "linux":  # other systems accept the limit and ignore it, or lack it
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        limit = megabytes << 20 if hard == resource.RLIM_INFINITY else min(megabytes << 20, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _is_spent() -> bool:
    """A worker that has grown large is replaced, so that an idle one holds little memory."""
    if sys.platform != "linux":
        return False
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") > _SPENT_MEGABYTES << 20


def _answer(name: str, size: int, seconds: float, megabytes: int) -> dict[str, Any]:
    def restart_clock() -> None:
        # This watchdog is a C thread, so it also ends a parser that is stuck in native code.
        faulthandler.dump_traceback_later(seconds, exit=True)

    try:
        restart_clock()
        document = parse(name, sys.stdin.buffer.read(size), restart_clock)
    except Refusal as refusal:
        return {"refusal": [refusal.key, refusal.values], "spent": _is_spent()}
    except MemoryError:
        return {"refusal": ["readers.out_of_memory", {"limit": megabytes}], "spent": True}
    except Exception as error:
        return {"refusal": ["readers.corrupt", {"cause": type(error).__name__}], "spent": True}
    finally:
        faulthandler.cancel_dump_traceback_later()
    described = {"title": document.title, "aliases": document.aliases, "details": document.details}
    return {**described, "sections": section_rows(document.sections), "spent": _is_spent()}


def serve(seconds: float, megabytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _cap_memory(megabytes)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not get among the replies
    replies.write(b"ready\n")
    replies.flush()
    while line := sys.stdin.buffer.readline():
        name, size = orjson.loads(line)
        replies.write(orjson.dumps(_answer(name, size, seconds, megabytes), option=orjson.OPT_APPEND_NEWLINE))
        replies.flush()


if __name__ == "__main__":
    serve(float(sys.argv[1]), int(sys.argv[2]))
