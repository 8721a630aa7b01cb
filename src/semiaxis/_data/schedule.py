"""Running the blocks of one pass: in turn, with reading ahead, or on threads."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import pairwise
from typing import TypeVar

S = TypeVar("S")
T = TypeVar("T")

_SPANS_PER_THREAD = 4
"""Several spans for each thread, so that one slow core does not hold up the pass."""


def split(length: int, step: int) -> list[slice]:
    """Cut a range into slices of `step`. An empty range gives one empty slice."""
    return [slice(start, min(start + step, length)) for start in range(0, max(length, 1), step)]


def read_ahead(read: Callable[[S], T], keys: Iterable[S]) -> Iterator[T]:
    """Yield `read(key)` for each key, while another thread reads the next."""
    with ThreadPoolExecutor(1) as reader:
        ahead = None
        for key in keys:
            current, ahead = ahead, reader.submit(read, key)
            if current is not None:
                yield current.result()
        if ahead is not None:
            yield ahead.result()


def fold_on_threads(
    work: Callable[[S], T], merge: Callable[[T, T], T], keys: Sequence[S], threads: int
) -> T:
    """Merge `work(key)` over the keys, in an order that depends only on the number of threads."""
    stopped = threading.Event()

    def work_unless_stopped(key: S) -> T:
        if stopped.is_set():
            raise InterruptedError
        return work(key)

    def fold(span: tuple[int, int]) -> T:
        return reduce(merge, map(work_unless_stopped, keys[slice(*span)]))

    n_spans = min(len(keys), threads * _SPANS_PER_THREAD)
    edges = [len(keys) * i // n_spans for i in range(n_spans + 1)]
    with ThreadPoolExecutor(threads) as pool:
        try:
            return reduce(merge, pool.map(fold, pairwise(edges)))
        finally:
            stopped.set()  # After an error or Ctrl-C, each thread finishes only its current block.
