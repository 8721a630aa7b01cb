"""A progress bar for long work, shown only where a person is watching."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

PATIENCE = 2.0
"""The seconds that a job runs before a bar appears."""


class Progress:
    """The clock of one job, which may take many passes."""

    def __init__(self) -> None:
        self._due = time.monotonic() + PATIENCE

    @contextmanager
    def track(self, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
        """Follow one pass, and yield the function that any thread calls as it advances."""
        lock = threading.Lock()
        done, bar = 0, None

        def advance(amount: int) -> None:
            nonlocal done, bar
            with lock:
                done += amount
                if bar is not None:
                    bar.update(amount)
                elif time.monotonic() >= self._due:
                    bar = _open_bar(total, done, unit)

        try:
            yield advance
        finally:
            if bar is not None:
                bar.close()


class Silent(Progress):
    """Progress for a part of a job that is already being followed."""

    def __init__(self) -> None:
        self._due = float("inf")


def _open_bar(total: int | None, done: int, unit: str) -> Any:
    from tqdm import tqdm

    # `disable=None` asks tqdm to draw only on a terminal, which a notebook is not.
    disable = False if "ipykernel" in sys.modules else None
    return tqdm(
        total=total, initial=done, unit=f" {unit}", unit_scale=True, leave=False, disable=disable
    )
