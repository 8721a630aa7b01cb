"""The covariance and its dual as operators, which multiply by them without forming them.

Both subtract only an anchor from the cells, and often not even that. The rest of the mean is taken
out of the much smaller result.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from semiaxis._backend import Array, Backend, Width
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.spectrum import Columns
from semiaxis._stats.marginals import Marginals, Mean
from semiaxis._stats.moments import product_pass

_PRODUCT_LINES = {"rows": 256, "columns": 1024}
"""The fewest lines in a block that is multiplied by a few vectors. Short strips read slowly."""

_LEAST_ROUGH_BLOCKS = 16
"""Products that come out in a half type must be added up in pieces, for the rounding to cancel."""


class _Operator:
    """What one pass tells of the columns."""

    size: int
    by: str

    def __init__(self, source: Source, request: Request, width: Width) -> None:
        self.source, self.request, self.width = source, request, width
        self.marginals = Marginals.of(source, width)
        self.columns = Columns.of(self.marginals, request)
        self.count, anchor = self.marginals.count, self.marginals.mean.anchor
        self._anchor = anchor if source.backend.xp.any(anchor != 0) else None

    def passes(self, n_vectors: int) -> AbstractContextManager[Any]:
        """Keep the cores for many passes. BLAS threads woken in between would spin against them."""
        return self.source.compressed().cores(**self._thin_options(n_vectors))

    def _thin_options(self, n_vectors: int) -> dict[str, Any]:
        result_bytes = 8 * self.size * n_vectors
        return {"by": self.by, "at_least": _PRODUCT_LINES[self.by], "result_bytes": result_bytes}


class Covariance(_Operator):
    """The p x p covariance of the centred, scaled columns, over blocks of rows."""

    by = "rows"

    def __init__(self, source: Source, request: Request, width: Width) -> None:
        super().__init__(source, request, width)
        self.size = source.n_columns

    def apply(self, vectors: Array) -> Array:
        """Multiply each row of `vectors` by the matrix, in one pass."""
        backend, anchor, width = self.source.backend, self._anchor, self.width
        multipliers, remainder = self.columns.multipliers, self.marginals.mean.remainder
        directions = vectors * multipliers
        narrow = backend.by_rows(backend.cast(directions.T, width)).T

        def kernel(block: Block) -> tuple[Array]:
            shifted = block.shifted(anchor, width)
            return (shifted.combine(shifted.project(narrow)),)

        (image,) = self.source.compressed().total(kernel, **self._thin_options(vectors.shape[0]))
        image -= self.count * (directions @ remainder)[:, None] * remainder
        return image * (multipliers / (self.count - 1))

    def rough(self, backend: Backend) -> Array:
        """Form the matrix from half-precision products on `backend`."""
        xp, count = self.source.backend.xp, self.count
        mean, spread = self.marginals.mean, xp.sqrt(self.marginals.squares / _LEAST_ROUGH_BLOCKS)
        # Each column's squares then sum to a small number, whatever its units.
        gains = xp.where(self.marginals.constant, xp.zeros_like(spread), 1 / spread)
        center, narrow_gains = (backend.adopt(x, "float32") for x in (mean.value, gains))

        def kernel(block: Block) -> tuple[Array]:
            rows = backend.shift(block.values, center, "float32")
            rows *= narrow_gains
            if block.weights is not None:
                rows *= backend.cast(block.weights**0.5, "float32")[:, None]
            return (_half_gram(rows, backend),)

        elsewhere = self.source.replace(backend=backend)
        (products,) = elsewhere.total(kernel, **product_pass(self.size))
        missed = (mean - Mean(self.source.backend.adopt(center, "float64"), 0 * spread)) * gains
        products = self.source.backend.adopt(products) - count * missed[:, None] * missed
        units = spread * self.columns.multipliers
        return products * (units / (count - 1)) * units[:, None]


class Dual(_Operator):
    """The n x n products of the centred, scaled rows, over blocks of columns.

    Its eigenvalues are the variances.
    """

    by = "columns"

    def __init__(self, source: Source, request: Request, width: Width) -> None:
        super().__init__(source, request, width)
        self.size, backend = source.n_rows, source.backend
        weights = backend.ones(self.size) if source.weights is None else source.weights
        self._roots = backend.adopt(weights) ** 0.5
        self._scaled = bool(backend.xp.any(self.columns.multipliers != 1))

    def matrix(self) -> tuple[Array, Array]:
        """Form the matrix. Also give the diagonal before centring, which sets the rounding."""
        backend = self.source.backend
        rows_of = self.prepared(backend)
        (products,) = self.source.total(
            lambda block: (block.backend.gram(rows_of(block).T),), **self.square_options()
        )
        products /= self.count - 1
        diagonal = backend.xp.asarray(backend.xp.linalg.diagonal(products), copy=True)
        return self.centred(self.centred(products).T), diagonal

    def rough(self, backend: Backend) -> Array:
        """Form the matrix from half-precision products on `backend`."""
        rows_of = self.prepared(backend)

        def kernel(block: Block) -> tuple[Array]:
            rows = rows_of(block)
            squares = backend.xp.max(backend.column_squares(rows.T))
            unit = backend.xp.sqrt(squares + float(np.finfo(float).tiny))
            return (_half_gram((rows / backend.cast(unit, "float32")).T, backend) * unit**2,)

        elsewhere = self.source.replace(backend=backend)
        (products,) = elsewhere.total(kernel, **self.square_options())
        products = self.source.backend.adopt(products) / (self.count - 1)
        return self.centred(self.centred(products).T)

    def apply(self, vectors: Array) -> Array:
        """Multiply each row of `vectors` by the matrix, in one pass."""
        backend, width = self.source.backend, self.width
        combined = self._combiner(vectors)
        gains = backend.cast(self.columns.multipliers, width)[:, None] if self._scaled else None

        def kernel(block: Block) -> tuple[Array]:
            shifted, components = combined(block)
            if gains is not None:
                components = components * _own(gains, block) * _own(gains, block)
            return (block.backend.cast(shifted.project(components.T)),)

        (image,) = self.source.total(kernel, **self._thin_options(vectors.shape[0]))
        return self.centred(image.T * self._roots) / (self.count - 1)

    def components(self, vectors: Array) -> Array:
        """Turn eigenvectors into components, in one pass. Their lengths are not yet 1."""
        backend, combined = self.source.backend, self._combiner(vectors)
        pieces = self.source.collect(
            lambda block: combined(block)[1], by="columns", at_least=_PRODUCT_LINES[self.by]
        )
        return backend.by_rows(backend.xp.concat(pieces).T) * self.columns.multipliers

    def centred(self, vectors: Array) -> Array:
        """Take from each row its part along the root weights, which is what centring removes."""
        return vectors - (vectors @ self._roots / self.count)[:, None] * self._roots

    def prepared(self, backend: Backend) -> Callable[[Block], Array]:
        """Make the function that shifts, scales and weighs a block. It may go to other machines."""
        shifted, width = self._shifter(backend), self.width
        gains = backend.adopt(self.columns.multipliers, width) if self._scaled else None

        def prepare(block: Block) -> Array:
            rows = shifted(block).weighted(power=0.5)
            return rows if gains is None else rows * _own(gains, block)

        return prepare

    def square_options(self) -> dict[str, Any]:
        """Describe a pass that gives an n x n result for each block."""
        return product_pass(self.size, by="columns")

    def _shifter(self, backend: Backend) -> Callable[[Block], Block]:
        anchor, width = None if self._anchor is None else backend.adopt(self._anchor), self.width
        return lambda block: block.shifted(None if anchor is None else _own(anchor, block), width)

    def _combiner(self, vectors: Array) -> Callable[[Block], tuple[Block, Array]]:
        """Make the function that shifts a block, and sums its rows times each vector."""
        backend, shift = self.source.backend, self._shifter(self.source.backend)
        # These sum to 0, so what is left of the mean drops out.
        amounts = self.centred(vectors) * self._roots
        narrow = backend.by_rows(backend.cast(amounts.T, self.width))

        def combine(block: Block) -> tuple[Block, Array]:
            shifted = shift(block)
            return shifted, block.backend.product(shifted.values.T, narrow)

        return combine


def _own(per_column: Array, block: Block) -> Array:
    """Take the entries for the columns of a block."""
    return per_column[block.start : block.start + block.values.shape[1], ...]


def _half_gram(rows: Array, backend: Backend) -> Array:
    assert backend.half
    return backend.gram(backend.cast(rows, backend.half))
