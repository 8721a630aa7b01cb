"""Changing a process-wide setting for a while, safely from several threads."""

import threading
from collections.abc import Callable


class Guard:
    """A context that many threads may share: the first in sets, the last out restores.

    `change` alters the setting and returns the function that undoes it.
    """

    def __init__(self, change: Callable[[], Callable[[], object]]) -> None:
        self._change = change
        self._lock = threading.Lock()
        self._holders = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._restore = self._change()
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._restore()
