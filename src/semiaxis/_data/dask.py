"""Dask arrays: each chunk is a source on its worker, and the results merge in a fixed tree."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

import dask
import dask.array
import numpy as np

from semiaxis._backend import HOST, Array, Backend, Precision, Width, backend_of
from semiaxis._backend.precision import type_name
from semiaxis._data.block import Block
from semiaxis._data.progress import Silent
from semiaxis._data.sliced import ArraySource, store
from semiaxis._data.source import Axis, Source

T = TypeVar("T")

_FAN_IN = 8


class DaskSource(Source):
    """A two-dimensional Dask array with NumPy or CuPy chunks."""

    in_parts = True
    pass_cost = 8.0

    def __init__(self, array: Any) -> None:
        if np.isnan(array.shape).any():
            array = array.copy().compute_chunk_sizes()
        home = backend_of(dask.array.utils.meta_from_array(array))
        super().__init__(array.shape[0], array.shape[1], Precision.of(array.dtype), home)
        self.array = array

    def reduce_parts(self, summarise: Callable[[Source], T], merge: Callable[[T, T], T]) -> T:
        return self._tree(lambda part, start: summarise(part), merge, "rows")

    def reduce(
        self,
        kernel: Callable[[Block], T],
        merge: Callable[[T, T], T],
        *,
        by: Axis = "rows",
        **options: Any,
    ) -> T:
        def run(part: Source, start: int) -> T:
            def placed(block: Block) -> T:
                return kernel(replace(block, start=start + block.start))

            return part.reduce(placed, merge, by=by, **options)

        return self._tree(run, merge, by)

    def map(
        self,
        kernel: Callable[[Block], Array],
        n_columns: int,
        width: Width,
        *,
        out: Any = None,
        finite: bool = False,
    ) -> Array:
        array, open_chunk = self._chunked("rows"), self._opener()

        def run(chunk: Array) -> Array:
            part = open_chunk(chunk)
            with part.backend.active():
                return part.map(kernel, n_columns, width, finite=finite)

        meta = self.home.zeros((0, 0), width)
        result = array.map_blocks(run, chunks=(array.chunks[0], (n_columns,)), meta=meta)
        if out is None:
            return result
        # Stores run in this process, since a worker's copy of `out` would be lost.
        for start, block in zip(np.cumsum((0, *array.chunks[0])), result.blocks, strict=False):
            if not store(out, int(start), block.compute(), finite=finite):
                self.refuse_result(type_name(out.dtype))
        return out

    def sample(self, size: int) -> Array:
        rows = self._stretch(size)
        stretch = self.array[rows[0] : rows[-1] + 1].compute()
        return self.backend.adopt(stretch[self.home.adopt(rows - rows[0])])

    def _chunked(self, by: Axis) -> Any:
        whole, cut = (1, 0) if by == "rows" else (0, 1)
        if self.array.numblocks[whole] == 1:
            return self.array
        return self.array.rechunk({whole: -1, cut: "auto"})

    def _opener(self) -> Callable[..., Source]:
        """Make the function that opens a chunk on a worker. It must not carry the whole array."""
        backend = None if self.backend is self.home else self.backend
        return partial(
            _open_chunk, backend=backend, argument=self.argument, missing_advice=self.missing_advice
        )

    def _tree(self, run: Callable[[Source, int], T], merge: Callable[[T, T], T], by: Axis) -> T:
        array, open_chunk = self._chunked(by), self._opener()
        lengths = array.chunks[by == "columns"]

        def leaf(chunk: Array, weights: Array | None, start: int) -> T:
            part = open_chunk(chunk, weights=weights)
            with part.backend.active():
                return run(part, start)

        def branch(first: T, *others: T) -> T:
            # A task may be run again after a worker dies, so its inputs must stay as they are.
            return reduce(merge, others, copy.deepcopy(first))

        leaves, start = [], 0
        for chunk, length in zip(array.to_delayed().ravel(), lengths, strict=True):
            weights = self.weights
            if weights is not None and by == "rows":
                weights = weights[start : start + length]
            if length and (weights is None or weights.any()):
                leaves.append((dask.delayed(leaf)(chunk, weights, start), length))
            start += length
        if not leaves:
            raise ValueError(f"{self.argument} has 0 samples. Pass at least one row.")
        level = [task for task, _ in leaves]
        while len(level) > 1:
            groups = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
            level = [dask.delayed(branch)(*group) for group in groups]
        with self.progress.track(start, by) as advance:
            return _compute(level[0], leaves, advance)


def _compute(root: Any, leaves: list[tuple[Any, int]], advance: Callable[[int], None]) -> Any:
    """Compute the root of a tree, and report the length of each leaf as it is done."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    if not hasattr(client, "gather"):
        lengths = {task.key: length for task, length in leaves}
        watcher = dask.callbacks.Callback(posttask=lambda key, *_: advance(lengths.get(key, 0)))
        with HOST.cores(), watcher:
            return root.compute()
    from distributed import as_completed

    # Waiting on the leaves themselves would keep each one's result in the workers' memory.
    markers = [dask.delayed(_second)(task, length) for task, length in leaves]
    result, *marked = client.compute([root, *markers])  # type: ignore[union-attr]
    for _, length in as_completed(marked, with_results=True):
        advance(length)
    return result.result()


def _second(first: object, second: T) -> T:
    return second


def _open_chunk(chunk: Array, *, backend: Backend | None, **attributes: Any) -> Source:
    part = ArraySource(chunk)
    # Dask already runs a chunk on each core.
    return part.replace(
        backend=backend or part.backend, threaded=False, progress=Silent(), **attributes
    )
