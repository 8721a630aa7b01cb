"""X with a target as its last column, joined only where a kernel needs the cells side by side."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from semiaxis._backend import DOUBLE, Array, Width, backend_of
from semiaxis._data.block import Block
from semiaxis._data.sliced import ArraySource
from semiaxis._data.source import Source

T = TypeVar("T")


def pair(X: Source, y: Array) -> Source:
    """View the rows of X, which is not in batches, with one number of `y` after each."""
    if not X.in_parts:
        return PairedSource(X, y)
    import dask.array

    from semiaxis._data.dask import DaskSource

    assert isinstance(X, DaskSource)
    rows = X.array.rechunk({1: -1})
    targets = dask.array.from_array(y[:, None], chunks=(rows.chunks[0], 1), name=False)
    chunks = (rows.chunks[0], (X.n_columns + 1,))
    joined = dask.array.map_blocks(_join, rows, targets, chunks=chunks, meta=X.home.zeros((0, 0)))
    return DaskSource(joined).replace(backend=X.backend)


def _join(x: Array, y: Array) -> Array:
    backend = backend_of(x)
    return backend.xp.concat([backend.cast(x), backend.adopt(y, "float64")], axis=1)


@dataclass(frozen=True)
class PairedBlock(Block):
    """A block of X and its targets, for kernels that only shift, sum and multiply out."""

    values: Block
    targets: Array = None

    def count(self) -> Array | float:
        return self.values.count()

    def shifted(self, anchor: Array | None, width: Width) -> Self:
        if anchor is None:
            return replace(self, values=self.values.shifted(None, width))
        x = self.values.shifted(anchor[:-1], width)
        return replace(self, values=x, targets=self.targets - anchor[-1])

    def sums(self) -> Array:
        return self.backend.xp.concat([self.values.sums(), self._y.sums()])

    def squares(self) -> Array:
        return self.backend.xp.concat([self.values.squares(), self._y.squares()])

    def gram(self) -> Array:
        products = self.backend.zeros((self.values.values.shape[1] + 1,) * 2)
        products[:-1, :-1] = self.values.gram()
        products[-1, :-1] = products[:-1, -1] = self.values.combine(self.targets)[0, :]
        products[-1, -1] = self._y.squares()[0]
        return products

    @property
    def _y(self) -> Block:
        return Block(self.targets, self.backend, self.weights)


class PairedSource(Source):
    """A source in memory or on disk, and a target. Its arithmetic is float64, whatever X holds."""

    by_columns = False

    def __init__(self, X: Source, y: Array) -> None:
        super().__init__(X.n_rows, X.n_columns + 1, DOUBLE, X.home, X.names)
        self.backend, self.sparse = X.backend, X.sparse
        self._X = X
        self._y = X.backend.adopt(y[:, None], "float64")
        self._compressed = False

    @property
    def labels(self) -> Sequence[Hashable]:
        return [*self._X.labels, "y"]

    def compressed(self) -> Source:
        return self.replace(_X=self._X.compressed(), _compressed=True)

    def reduce(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], **options: Any) -> T:
        return self._predictors().reduce(lambda block: kernel(self._pair(block)), merge, **options)

    def map(
        self, kernel: Callable[[Block], Array], n_columns: int, width: Width, **options: Any
    ) -> Array:
        return self._predictors().map(lambda b: kernel(self._pair(b)), n_columns, width, **options)

    def sample(self, size: int) -> Array:
        # A sample serves each column on its own, so the two halves need not share their rows.
        x = self._predictors().sample(size)
        y = ArraySource(self._y).replace(backend=self.backend, weights=self.weights)
        targets = y.sample(x.shape[0])
        return _join(x[: targets.shape[0], :], targets)

    def require_finite(self) -> None:
        self._predictors().require_finite()

    def _predictors(self) -> Source:
        shared = ("backend", "weights", "argument", "progress")
        return self._X.replace(**{name: getattr(self, name) for name in shared})

    def _pair(self, block: Block) -> Block:
        y = self.backend.adopt(self._y[block.start : block.start + block.values.shape[0], :])
        if self._compressed:
            return PairedBlock(block, block.backend, block.weights, block.start, y)
        return replace(block, values=_join(block.values, y))
