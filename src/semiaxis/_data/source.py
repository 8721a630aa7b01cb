"""The interface between every kind of input and every algorithm."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, Self, TypeVar

import numpy as np

from semiaxis._backend import HOST, Array, Backend, Precision, Width
from semiaxis._data.block import Block
from semiaxis._data.labels import list_labels
from semiaxis._data.progress import Progress

T = TypeVar("T")
Axis = Literal["rows", "columns"]


class MissingValuesError(ValueError):
    """A job that needs every cell met NaN."""


class Source(ABC):
    """A matrix of numbers that runs kernels over its blocks.

    The source decides the size of the blocks, and whether they run on threads, on a device or on
    a cluster. Results are always merged in block order, so they are repeatable.
    """

    sparse = False
    """Whether only the non-zero cells are stored."""
    stored_share = 1.0
    """The share of cells that are stored."""
    in_parts = False
    """Whether the data comes in parts that are costly to read, so that one pass should do."""
    pass_cost = 1.0
    """The time of a light pass, as a multiple of one over an array in memory."""
    rereadable = True
    """Whether there can be a second pass."""
    by_columns = True
    """Whether there can be a pass over whole columns."""
    missing_advice = "Fill those cells, or leave out their rows."
    """The fix that the error for missing values suggests."""

    def __init__(
        self,
        n_rows: int | None,
        n_columns: int,
        precision: Precision,
        home: Backend,
        names: Sequence[Hashable] | None = None,
    ) -> None:
        self._n_rows = n_rows
        self.n_columns = n_columns
        self.precision = precision
        self.names = None if names is None else tuple(names)
        self.home = home
        """Where results belong."""
        self.backend = home.worker
        """Where kernels run."""
        self.weights: Array | None = None
        """How many times each row counts, on the host."""
        self.argument = "X"
        """What error messages call this input."""
        self.progress = Progress()

    @property
    def n_rows(self) -> int:
        """The number of rows, which batches do not know in advance."""
        if self._n_rows is None:
            raise ValueError(f"This needs all rows of {self.argument} at once, not batches.")
        return self._n_rows

    @property
    def labels(self) -> Sequence[Hashable]:
        """The names of the columns, or else their positions."""
        return range(self.n_columns) if self.names is None else self.names

    @abstractmethod
    def reduce(
        self,
        kernel: Callable[[Block], T],
        merge: Callable[[T, T], T],
        *,
        by: Axis = "rows",
        at_least: int = 1,
        result_bytes: int = 0,
        effort: float = 1.0,
    ) -> T:
        """Run `kernel` on each block, and merge the results in order.

        Parameters
        ----------
        kernel
            Must not read values back to the host, which would stall a device.
        merge
            Joins an earlier result and a later one. It may update the earlier one in place.
        by
            "columns" gives blocks of whole columns.
        at_least
            The fewest rows (or columns) that make a block worth its fixed cost.
        result_bytes
            The size of one result, which limits how many are computed at once.
        effort
            The kernel's work and memory for each cell, as a multiple of the usual. Blocks shrink
            by as much, and threads pay sooner.
        """

    @abstractmethod
    def map(
        self,
        kernel: Callable[[Block], Array],
        n_columns: int,
        width: Width,
        *,
        out: Any = None,
        finite: bool = False,
    ) -> Array:
        """Stack the `n_columns` wide result of `kernel` for each block of rows, at home.

        With `finite`, a result that is NaN or infinite is traced to its cause and refused.
        """

    @abstractmethod
    def sample(self, size: int) -> Array:
        """Read up to `size` typical rows as one dense array, favouring them by their weights."""

    def reduce_parts(self, summarise: Callable[["Source"], T], merge: Callable[[T, T], T]) -> T:
        """Summarise each part that is in memory at once, as a source that can be read again."""
        return summarise(self)

    def cores(self, **options: Any) -> AbstractContextManager[int]:
        """Reserve the threads that a pass with these options would use, and yield their number."""
        return nullcontext(1)

    def compressed(self) -> "Source":
        """View the data for kernels that only use a block's products, and keep it sparse."""
        return self

    def total(self, kernel: Callable[[Block], tuple[Any, ...]], **options: Any) -> tuple[Any, ...]:
        """Add up each of the new arrays that `kernel` returns."""
        return self.reduce(kernel, _add_each, **options)

    def collect(self, kernel: Callable[[Block], T], **options: Any) -> list[T]:
        """List the result of `kernel` for each block."""
        return self.reduce(lambda block: [kernel(block)], operator.iadd, **options)

    def replace(self, **attributes: Any) -> Self:
        """View the same data with other `weights`, `backend`, `names` or the like."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), **attributes)
        return other

    def _stretch(self, size: int) -> Array:
        """Choose neighbouring rows for a sample, where scattered ones would each cost a chunk."""
        first = 0 if self.weights is None else int(np.argmax(self.weights))
        rows = np.arange(first, min(first + size, self.n_rows))
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def require_finite(self) -> None:
        """Search for NaN and infinity, and raise an error that names their columns."""

        def count(block: Block) -> tuple[Array, ...]:
            backend, x = block.backend, block.dense()
            faults = backend.xp.isinf(x), backend.xp.isnan(x)
            return tuple(backend.column_sums(backend.cast(fault)) for fault in faults)

        infinite, missing = map(self.name_columns, self.total(count))
        if infinite:
            fix = "Replace those cells, or leave out their rows."
            raise ValueError(f"{self.argument} has infinity in {infinite}. {fix}")
        if missing:
            raise MissingValuesError(
                f"{self.argument} has missing values (NaN) in {missing}. {self.missing_advice}"
            )

    def refuse_result(self, dtype: str) -> None:
        """Explain a result that is not finite."""
        self.require_finite()
        raise ValueError(
            f"{self.argument} has values so large that the result overflows {dtype}. Rescale them."
        )

    def name_columns(self, flags: Array) -> str:
        """List the columns whose flag is not zero for a message, or give "" if there are none."""
        labels = [self.labels[j] for j in HOST.adopt(flags).nonzero()[0].tolist()]
        return list_labels("column", labels) if labels else ""


def _add_each(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(operator.iadd, first, second))
