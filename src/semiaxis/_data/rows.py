"""Passes over the rows of a few columns that need not be numbers."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np

from semiaxis._backend import HOST, Array, Backend, is_array
from semiaxis._data.frame import Column, Frame, as_column, as_frame, is_frame
from semiaxis._data.schedule import fold_on_threads, split

T = TypeVar("T")

Reader = Callable[[slice], Array]
"""Gives one value for each row of a slice, on the backend that does the work."""

_ROW_BYTES = 16
"""A block has one row for this many of the backend's block bytes: a code and a value."""

_BLOCKS_WORTH_THREADS = 4
_MOST_THREADED_ROWS = 2**20
"""Longer blocks go with results too large for each thread to hold several."""


@dataclass(frozen=True)
class Rows:
    """The rows that some columns share, and where their results belong."""

    count: int
    home: Backend

    @classmethod
    def of(cls, columns: Iterable[Column], count: int) -> Self:
        """Follow the first column that is not on the host, since text has to be."""
        return cls(count, next((c.home for c in columns if c.home is not HOST), HOST))

    @property
    def backend(self) -> Backend:
        """Where kernels run."""
        return self.home.worker

    def reader(self, column: Column, dtype: str = "float64") -> Reader:
        """Read a numeric column as `dtype`. A missing cell is NaN."""
        column = _as_view(column)
        return lambda cut: self.backend.adopt(column.numbers(cut), dtype)

    def fold(
        self,
        kernel: Callable[[slice], T],
        merge: Callable[[T, T], T],
        *,
        at_least: int = 1,
        width: int = 1,
    ) -> T:
        """Run `kernel` on each block, and merge the results in order.

        A block has `at_least` rows, and is shorter if each row makes `width` values.
        """
        backend = self.backend
        step = max(backend.block_size() // (_ROW_BYTES * width), at_least)
        cuts = split(self.count, step)

        def run(cut: slice) -> T:
            with backend.active():
                return kernel(cut)

        if len(cuts) >= _BLOCKS_WORTH_THREADS and step <= _MOST_THREADED_ROWS:
            with backend.cores() as threads:
                if threads > 1:
                    return fold_on_threads(run, merge, cuts, threads)
        return reduce(merge, map(run, cuts))

    def collect(self, kernel: Callable[[slice], T], **options: int) -> list[T]:
        """List the result of `kernel` for each block."""
        return self.fold(lambda cut: [kernel(cut)], operator.iadd, **options)


def as_mixed_frame(data: Any, argument: str) -> Frame:
    """View a frame, a mapping, or a matrix of numbers and text, whose names are its positions."""
    if hasattr(type(data), "tocsr") or hasattr(type(data), "dask"):
        raise TypeError(
            f"{argument} must be dense and in memory, but is a sparse or lazy "
            f"{type(data).__name__}. Convert the columns that are needed."
        )
    if is_frame(data):
        return as_frame(data)
    if isinstance(data, np.matrix) or not is_array(data):
        data = np.asarray(data, dtype=None if hasattr(data, "__array__") else object)
    if "complex" in str(data.dtype):
        raise ValueError(f"Complex data not supported: {argument} has type {data.dtype}.")
    if data.ndim != 2:
        raise ValueError(
            f"{argument} must be a data frame, a mapping of name to column or a 2D array, but has "
            f"shape {tuple(data.shape)}. Reshape your data: (-1, 1) for one column."
        )
    return Frame({j: as_column(data[:, j], j) for j in range(data.shape[1])}, data.shape[0])


def _as_view(column: Column) -> Column:
    """Swap a series that is one run of numbers for its NumPy view, which is quicker to slice."""
    if column.in_array or column.cells.null_count():
        return column
    native = column.cells.to_native()
    chunks = native.n_chunks() if hasattr(native, "n_chunks") else getattr(native, "num_chunks", 1)
    return Column(column.numbers()) if chunks == 1 else column
