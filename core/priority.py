"""Lets a question go ahead of indexing in the same process.

A search releases the interpreter lock a hundred times, in SQLite and NumPy. While another thread runs Python, getting
it back takes 5 ms each time, so that thread is asked to stand still instead.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_TURN_SECONDS = 0.1
"""Under a steady stream of questions, bulk work waits this long and then runs as long."""


class _Gate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._threads: list[int] = []
        self._open_until = 0.0

    @contextmanager
    def urgent(self) -> Iterator[None]:
        """Around work that someone is waiting for."""
        self._threads.append(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._threads.remove(threading.get_ident())
                self._changed.notify_all()

    def give_way(self) -> None:
        """Call it often in bulk work. It costs nothing while no urgent work runs."""
        if self._threads and threading.get_ident() not in self._threads and time.monotonic() > self._open_until:
            with self._changed:
                if not self._changed.wait_for(lambda: not self._threads, _TURN_SECONDS):
                    self._open_until = time.monotonic() + _TURN_SECONDS


_gate = _Gate()
urgent, give_way = _gate.urgent, _gate.give_way
