"""Sources that can be sliced at will: arrays in memory and on disk."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import reduce
from operator import and_
from typing import Any, TypeVar

import numpy as np

from semiaxis._backend import HOST, Array, Backend, Precision, Width, backend_of, is_array
from semiaxis._backend.precision import type_name
from semiaxis._data.block import Block
from semiaxis._data.schedule import fold_on_threads, read_ahead, split
from semiaxis._data.source import Axis, Source

T = TypeVar("T")

ALL = slice(None)

_THREAD_MEMORY = 2**29
"""The most that threads may hold in blocks and results. Past it, BLAS shares out each block."""

_SIZE_WORTH_THREADS = 5
"""In blocks of the usual size. Less is done before the threads have started."""
_ROUND = 32
"""Long blocks are a multiple of this length, which suits vector kernels."""


class SlicedSource(Source):
    """A source with a known shape, any rectangle of which can be read."""

    slow_reads = False
    """Whether reading waits on a disk, so that it should overlap the work."""
    threaded = True
    """Whether blocks may be spread over threads. Dask has its own, and turns this off."""

    @abstractmethod
    def read(self, rows: slice, columns: slice) -> Array:
        """Read a rectangle, from wherever the data lives."""

    @abstractmethod
    def take(self, rows: Array) -> Array:
        """Read the rows at rising positions, as a dense array."""

    def sample(self, size: int) -> Array:
        return self.backend.adopt(self.take(self._typical_rows(size)))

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
        cuts = self._cuts(by, at_least, effort)
        # The weights move once, since a copy for each block would stall a device.
        weights = None if self.weights is None else self.backend.adopt(self.weights)
        if len(cuts) == 1:
            return kernel(self._block(cuts[0], by, weights))

        def run(cut: slice, values: Array | None = None) -> T:
            with self.backend.active():
                result = kernel(self._block(cut, by, weights, values))
            advance(cut.stop - cut.start)
            return result

        with (
            self.progress.track(cuts[-1].stop, by) as advance,
            self._cores(cuts, by, result_bytes, effort) as threads,
        ):
            if threads > 1:
                return fold_on_threads(run, merge, cuts, threads)
            if not self.slow_reads:
                return reduce(merge, map(run, cuts))
            # The reader only reads. Its uploads would go on a stream that the work does not await.
            with read_ahead(self.read(*_rectangle(cut, by)) for cut in cuts) as blocks:
                return reduce(merge, map(run, cuts, blocks))

    def cores(self, **options: Any) -> AbstractContextManager[int]:
        by = options["by"]
        return self._cores(self._cuts(by, options["at_least"]), by, options["result_bytes"])

    def _cuts(self, by: Axis, at_least: int, effort: float = 1.0) -> list[slice]:
        length = self.n_rows if by == "rows" else self.n_columns
        step = max(int(self._block_bytes() / effort) // self._line_bytes(by), at_least)
        return [slice(0, length)] if length <= step else split(length, _even_step(length, step))

    @contextmanager
    def _cores(
        self, cuts: list[slice], by: Axis, result_bytes: int, effort: float = 1.0
    ) -> Iterator[int]:
        """Take the cores from BLAS, if there are the blocks and the memory to keep most busy."""
        work = cuts[-1].stop * self._line_bytes(by) * effort
        if (
            self.threaded
            and len(cuts) > 1
            and work >= _SIZE_WORTH_THREADS * self.backend.block_size()
        ):
            each = cuts[0].stop * self._line_bytes(by) + 3 * result_bytes
            with self.backend.cores() as cores:
                if 2 * (threads := min(cores, len(cuts), _THREAD_MEMORY // each)) > cores:
                    yield threads
                    return
        yield 1

    def map(
        self,
        kernel: Callable[[Block], Array],
        n_columns: int,
        width: Width,
        *,
        out: Any = None,
        finite: bool = False,
    ) -> Array:
        xp = self.backend.xp
        shape = (self.n_rows, n_columns)
        at_least = max(1, min(n_columns, 256))  # Fewer rows cannot repay a matrix product.
        effort = max(1.0, n_columns / self.n_columns)  # A block's result must fit the cache too.
        if out is None and self.n_rows * self._line_bytes("rows") * effort <= self._block_bytes():
            result = kernel(self._block(slice(0, self.n_rows), "rows", None))
            if finite and not xp.all(xp.isfinite(result)):
                self.refuse_result(width)
            return self.home.adopt(result)

        target = self._allocate(shape, width) if out is None else out

        def write(block: Block) -> Array:
            return store(target, block.start, kernel(block), finite=finite)

        # A store with chunks, such as Zarr, loses writes that come from two threads at once.
        alone = 0 if is_array(target) else _THREAD_MEMORY
        if not self.reduce(write, and_, at_least=at_least, result_bytes=alone, effort=effort):
            self.refuse_result(type_name(target.dtype))
        return self.home.adopt(target) if out is None else out

    def _allocate(self, shape: tuple[int, int], width: Width) -> Array:
        place = HOST if self.home.worker is HOST and self.backend is not self.home else self.home
        size = shape[0] * shape[1] * np.dtype(width).itemsize
        way_out = "Pass an array on disk as out=, or use transform_batches."
        place.require_room(size, f"A result of shape {shape}", way_out)
        return place.xp.empty(shape, dtype=place.dtype(width), device=place.device)

    def _block(self, cut: slice, by: Axis, weights: Array | None, values: Array = None) -> Block:
        rows, columns = _rectangle(cut, by)
        values = self.read(rows, columns) if values is None else values
        return self._as_block(values, None if weights is None else weights[rows], cut.start)

    def _as_block(self, values: Array, weights: Array | None, start: int) -> Block:
        return Block(self.backend.adopt(values), self.backend, weights, start)

    def _block_bytes(self) -> int:
        return self.backend.block_size()

    def _line_bytes(self, by: Axis) -> int:
        cells = self.n_columns if by == "rows" else self.n_rows
        return max(cells, 1) * (4 if self.precision.width == "float32" else 8)

    def _typical_rows(self, size: int) -> Array:
        if self.weights is None:
            size = min(size, self.n_rows)
            return np.arange(size) * self.n_rows // max(size, 1)
        running = np.cumsum(self.weights)
        return np.unique(np.searchsorted(running, (np.arange(size) + 0.5) * (running[-1] / size)))


def store(target: Any, start: int, rows: Array, *, finite: bool) -> Array:
    """Write rows of any library into `target`. With `finite`, tell whether they are so there."""
    place = backend_of(target) if is_array(target) else HOST
    stored = place.xp.astype(place.adopt(rows), target.dtype, copy=False)
    target[start : start + rows.shape[0], :] = stored
    return place.xp.all(place.xp.isfinite(stored)) if finite else True


def _rectangle(cut: slice, by: Axis) -> tuple[slice, slice]:
    return (cut, ALL) if by == "rows" else (ALL, cut)


def _even_step(length: int, step: int) -> int:
    """Shorten the step so that the blocks are alike, and a few of them share out evenly."""
    count = -(-length // step)
    even = -(-length // (count + count % 2))
    return even if even < 8 * _ROUND else even + -even % _ROUND


class ArraySource(SlicedSource):
    """A two-dimensional array in memory, or mapped into it."""

    def __init__(self, array: Array, names: Sequence[Hashable] | None = None) -> None:
        home: Backend = backend_of(array)
        super().__init__(array.shape[0], array.shape[1], Precision.of(array.dtype), home, names)
        self.array = array

    def read(self, rows: slice, columns: slice) -> Array:
        return self.array[rows, columns]

    def take(self, rows: Array) -> Array:
        if isinstance(self.array, np.ndarray):  # `take` would first copy one not in C order.
            return self.array[rows]
        return self.home.xp.take(self.array, self.home.adopt(rows), axis=0)


class StoredSource(SlicedSource):
    """Anything that is sliced like an array and gives NumPy arrays: HDF5, Zarr, masked arrays."""

    slow_reads = True
    pass_cost = 8.0

    _READ_BYTES = 2**24

    def __init__(self, store: Any) -> None:
        super().__init__(store.shape[0], store.shape[1], Precision.of(store.dtype), HOST)
        self.store = store

    def read(self, rows: slice, columns: slice) -> Array:
        values = self.store[rows, columns]
        if isinstance(values, np.ma.MaskedArray):
            return np.ma.filled(values.astype(self.precision.width), np.nan)
        return np.asarray(values)

    def take(self, rows: Array) -> Array:
        return self.read(slice(int(rows[0]), int(rows[-1]) + 1), ALL)[rows - rows[0]]

    def _typical_rows(self, size: int) -> Array:
        return self._stretch(size)

    def _block_bytes(self) -> int:
        return max(self._READ_BYTES, super()._block_bytes())
