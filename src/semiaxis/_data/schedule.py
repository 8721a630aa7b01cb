"""Running the blocks of one pass: in turn, with reading ahead, or on threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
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


@contextmanager
def read_ahead(items: Iterator[T], depth: int = 1) -> Iterator[Iterator[T]]:
    """Yield the same items, none of them None, while another thread fetches the next `depth`."""
    reader = ThreadPoolExecutor(1, "semiaxis-reader")
    waiting = deque(reader.submit(next, items, None) for _ in range(depth))

    def in_order() -> Iterator[T]:
        while (item := waiting.popleft().result()) is not None:
            waiting.append(reader.submit(next, items, None))
            yield item

    try:
        yield in_order()
    finally:
        reader.shutdown(cancel_futures=True)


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
    with ThreadPoolExecutor(threads - 1) as pool:
        try:
            return reduce(merge, _map_and_help(pool, fold, pairwise(edges)))
        finally:
            stopped.set()  # After an error or Ctrl-C, each thread finishes only its current block.


def _map_and_help(pool: Executor, work: Callable[[S], T], keys: Iterable[S]) -> Iterator[T]:
    """Yield the results in order. This thread works too, and need not wait for others to wake."""
    offered = deque((key, pool.submit(work, key)) for key in keys)
    begun: deque[Future[T]] = deque()
    while offered:
        key, future = offered.popleft()
        if future.cancel():
            future = Future()
            future.set_result(work(key))
        begun.append(future)
        while begun and (begun[0].done() or not offered):
            yield begun.popleft().result()
