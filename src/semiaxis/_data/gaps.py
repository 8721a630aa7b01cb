"""Finding the missing cells of a source, and viewing it without their rows."""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from semiaxis._backend import HOST, Array, Width
from semiaxis._data.block import Block
from semiaxis._data.source import Axis, MissingValuesError, Source

T = TypeVar("T")

_GLANCE_ROWS = 32


@dataclass(frozen=True)
class Tally:
    """How many rows are incomplete, and how many cells are missing."""

    rows: int = 0
    cells: int = 0
    weight: float = 0.0
    """The number of cells again, with each counted as often as its row."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.rows + other.rows, self.cells + other.cells, self.weight + other.weight)


NO_GAPS = Tally()


@dataclass(frozen=True)
class Observed:
    """The total weight and the mean of the cells that each column has."""

    weights: Array
    means: Array
    """0 for a column that has none."""

    @classmethod
    def of(cls, block: Block, gaps: Array) -> "Observed":
        """Summarise a block, given which of its cells are missing."""
        backend, x = block.backend, block.dense()

        def sums(values: Array) -> Array:
            return Block(backend.xp.where(gaps, 0.0, values), backend, block.weights).sums()

        weights = Block(backend.cast(~gaps), backend, block.weights).sums()
        divisor = weights + backend.cast(weights == 0)
        rough = sums(x) / divisor
        # The second step leaves a constant column exactly constant once it is filled.
        return cls(weights, rough + sums(x - rough) / divisor)

    def __add__(self, other: "Observed") -> "Observed":
        weights = self.weights + other.weights
        share = other.weights / (weights + np.finfo(np.float64).tiny.item())
        return Observed(weights, self.means + (other.means - self.means) * share)


@dataclass(frozen=True)
class Survey:
    """Where a source's cells are missing. All is on the host."""

    tally: Tally
    observed: Observed
    complete: Array
    """Whether each row has all its cells."""

    @classmethod
    def of(cls, source: Source) -> "Survey":
        """Read a source with a known number of rows, once."""

        def kernel(block: Block) -> tuple[Any, ...]:
            xp = block.backend.xp
            gaps = xp.isnan(block.values)
            return Observed.of(block, gaps), [(block.start, xp.count_nonzero(gaps, axis=1))]

        observed, pieces = source.total(kernel)
        complete, tally = np.zeros(source.n_rows, bool), Tally()
        for start, counts in pieces:
            counts = HOST.adopt(counts)
            rows, cells = slice(start, start + len(counts)), int(counts.sum())
            weight = cells if source.weights is None else counts @ source.weights[rows]
            complete[rows] = counts == 0
            tally += Tally(int(np.count_nonzero(counts)), cells, float(weight))
        weights, means = HOST.adopt(observed.weights), HOST.adopt(observed.means)
        return cls(tally, Observed(weights, means), complete)

    def means(self, source: Source) -> Array:
        """Give the means of the source that was surveyed, or name the columns that spoil them."""
        if columns := source.name_columns(~np.isfinite(self.observed.means)):
            raise ValueError(
                f"{source.argument} has infinity, or values too large to add, in {columns}. "
                "Replace those cells, or leave out their rows."
            )
        return self.observed.means


def complete_or_survey(source: Source, job: Callable[[Source], T]) -> T | Survey:
    """Do a job that refuses missing cells, or else say where they are.

    Trying first spares complete data a pass. A glance spares most incomplete data the try.
    """
    if not source.in_parts and source.n_rows:
        xp = source.backend.xp
        if xp.any(xp.isnan(source.sample(_GLANCE_ROWS))):
            return Survey.of(source)
    with suppress(MissingValuesError):
        return job(source)
    return Survey.of(source)


class View(Source):
    """A source that hands its work to another. Subclasses change the blocks on the way."""

    def __init__(self, base: Source) -> None:
        super().__init__(base._n_rows, base.n_columns, base.precision, base.home, base.names)
        for name in ("backend", "weights", "argument", "progress", "pass_cost"):
            setattr(self, name, getattr(base, name))
        self.in_parts, self.by_columns = base.in_parts, base.by_columns
        self._base = base

    @property
    def base(self) -> Source:
        """The other source, working where this one does."""
        return self._base.replace(backend=self.backend)

    def sample(self, size: int) -> Array:
        return self.base.sample(size)

    def reduce(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], **options: Any) -> T:
        return self.base.reduce(kernel, merge, **options)

    def map(
        self, kernel: Callable[[Block], Array], n_columns: int, width: Width, **options: Any
    ) -> Array:
        raise TypeError(f"{type(self).__name__} gives no result for each row.")


class SomeRows(View):
    """The rows of a source at some rising positions."""

    def __init__(self, base: Source, rows: Array) -> None:
        super().__init__(base)
        self._rows, self._n_rows = rows, len(rows)
        self.weights = None if base.weights is None else base.weights[rows]

    def sample(self, size: int) -> Array:
        weights = np.zeros(self.base.n_rows)
        weights[self._rows] = 1 if self.weights is None else self.weights
        return self.base.replace(weights=weights).sample(size)

    def reduce(
        self,
        kernel: Callable[[Block], T],
        merge: Callable[[T, T], T],
        *,
        by: Axis = "rows",
        **options: Any,
    ) -> T:
        rows = self._rows
        if by == "columns":
            return self.base.reduce(
                lambda block: kernel(_take(block, rows, block.start)), merge, by=by, **options
            )

        def kept(block: Block) -> list[Block]:
            first, last = np.searchsorted(rows, [block.start, block.start + block.values.shape[0]])
            return (
                [_take(block, rows[first:last] - block.start, int(first))] if last > first else []
            )

        if self.n_rows <= options.get("at_least", 1):  # The caller is promised a single block.
            values = self.backend.xp.concat(
                [b.values for b in self.base.reduce(kept, operator.iadd)]
            )
            weights = None if self.weights is None else self.backend.adopt(self.weights)
            return kernel(Block(values, self.backend, weights))

        def merge_any(first: list[T], second: list[T]) -> list[T]:
            return [merge(first[0], second[0])] if first and second else first or second

        return self.base.reduce(lambda b: list(map(kernel, kept(b))), merge_any, **options)[0]


def _take(block: Block, rows: Array, start: int) -> Block:
    backend = block.backend
    rows = backend.adopt(rows)
    weights = None if block.weights is None else backend.xp.take(block.weights, rows)
    return Block(backend.xp.take(block.values, rows, axis=0), backend, weights, start)
