"""Reading on a thread of its own, while the caller imports, computes or writes."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import polars as pl

BATCHES_AHEAD = 16
"""How many batches may wait to be used. Importing scikit-learn leaves time to read about these."""


@contextmanager
def read_ahead(batches: Iterator[pl.DataFrame]) -> Iterator[Iterator[pl.DataFrame]]:
    """Begin reading at once, and yield the same batches."""
    reader = ThreadPoolExecutor(1, "semiaxis-reader")
    waiting = deque(reader.submit(next, batches, None) for _ in range(BATCHES_AHEAD))

    def in_order() -> Iterator[pl.DataFrame]:
        while (batch := waiting.popleft().result()) is not None:
            waiting.append(reader.submit(next, batches, None))
            yield batch

    try:
        yield in_order()
    finally:
        reader.shutdown(cancel_futures=True)
