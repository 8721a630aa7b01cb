"""A source that arrives in batches: a generator, a list of arrays, a PyTorch `DataLoader`."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import Any, TypeVar

from semiaxis._backend import Array, Width
from semiaxis._data.block import Block
from semiaxis._data.labels import require_same_names
from semiaxis._data.progress import Silent
from semiaxis._data.source import Axis, Source

T = TypeVar("T")


def rows_of(batch: Any) -> Any:
    """Take X from a batch such as ``(X, y)``. A list of one-dimensional items is already rows."""
    if isinstance(batch, list | tuple) and batch:
        first = batch[0]
        nested = isinstance(first, list) and first and isinstance(first[0], list | tuple)
        if nested or len(getattr(first, "shape", ())) == 2 or isinstance(first, dict):
            return first
    return batch


class BatchSource(Source):
    """Batches of rows, each of any kind that `open_batch` takes, and each read once a pass."""

    in_parts = True
    by_columns = False

    def __init__(self, batches: Iterable[Any], open_batch: Callable[..., Source]) -> None:
        self._batches = batches
        self._open_batch = open_batch
        self.rereadable = not isinstance(batches, Iterator)
        rest = iter(batches)
        first = next(rest, None)
        if first is None:
            raise ValueError("X has no batches. If it is an iterator, it may have been used up.")
        # The first pass goes on from this look at the first batch. Copies of the source share it.
        self._begun = [chain([first], rest)]
        like = open_batch(rows_of(first), argument="Batch 0 of X")
        super().__init__(None, like.n_columns, like.precision, like.home, like.names)

    def parts(self) -> Iterator[Source]:
        """Yield each batch as a source of its own, checked against the first."""
        if not self._begun and not self.rereadable:
            raise ValueError(f"{self.argument} is an iterator, and cannot be read a second time.")
        with self.progress.track(None, "rows") as advance:
            for number, batch in enumerate(self._fetched()):
                part = self._open_batch(
                    rows_of(batch), argument=f"Batch {number} of {self.argument}"
                )
                self._require_alike(part)
                yield part.replace(
                    backend=self.backend, progress=Silent(), missing_advice=self.missing_advice
                )
                advance(part.n_rows)

    def reduce_parts(self, summarise: Callable[[Source], T], merge: Callable[[T, T], T]) -> T:
        results = (summarise(part) for part in self.parts() if part.n_rows)
        for first in results:
            return reduce(merge, results, first)
        raise ValueError(f"Every batch of {self.argument} is empty.")

    def reduce(
        self,
        kernel: Callable[[Block], T],
        merge: Callable[[T, T], T],
        *,
        by: Axis = "rows",
        **options: Any,
    ) -> T:
        if by == "columns":
            raise ValueError(f"This needs whole columns of {self.argument}, not batches of rows.")
        return self.reduce_parts(lambda part: part.reduce(kernel, merge, **options), merge)

    def map(
        self,
        kernel: Callable[[Block], Array],
        n_columns: int,
        width: Width,
        *,
        out: Any = None,
        finite: bool = False,
    ) -> Array:
        results = (part.map(kernel, n_columns, width, finite=finite) for part in self.parts())
        return self.home.xp.concat([self.home.adopt(result) for result in results])

    def sample(self, size: int) -> Array:
        raise ValueError(f"This needs all rows of {self.argument} at once, not batches.")

    def _fetched(self) -> Iterator[Any]:
        """Make each batch under the caller's settings, since a network may be computing it."""
        batches, end = iter(self._begun.pop() if self._begun else self._batches), object()
        while True:
            with self.backend.aside():
                batch = next(batches, end)
            if batch is end:
                return
            yield batch

    def _require_alike(self, part: Source) -> None:
        if part.names is not None and self.names is not None:
            require_same_names(part.names, self.names, part.argument)
        if part.n_columns != self.n_columns:
            raise ValueError(
                f"{part.argument} has {part.n_columns} columns, but the first has {self.n_columns}."
            )
