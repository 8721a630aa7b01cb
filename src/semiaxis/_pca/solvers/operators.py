"""The covariance and its dual as operators, which multiply by them without forming them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from semiaxis._backend import Array, Backend, Width
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.spectrum import Columns
from semiaxis._stats.marginals import Marginals, Mean, centre
from semiaxis._stats.moments import gram_rows

_PRODUCT_LINES = 256
"""The fewest rows or columns in a block that is multiplied by a few vectors."""

_LEAST_ROUGH_BLOCKS = 16
"""Products that come out in a half type must be added up in pieces, for the rounding to cancel."""


class Covariance:
    """The p x p covariance of the centred, scaled columns, over blocks of rows."""

    def __init__(self, source: Source, request: Request, width: Width) -> None:
        self.source, self.width, self.size = source, width, source.n_columns
        self.marginals = Marginals.of(source, width)
        self.columns = Columns.of(self.marginals, request)
        self.diagonal = self.columns.about_anchor()
        anchor = self.marginals.mean.anchor
        self._anchor = anchor if source.backend.xp.any(anchor != 0) else None

    def apply(self, vectors: Array) -> Array:
        """Multiply each row of `vectors` by the matrix, in one pass."""
        backend, anchor, width = self.source.backend, self._anchor, self.width
        multipliers, remainder = self.columns.multipliers, self.marginals.mean.remainder
        directions = vectors * multipliers
        narrow = backend.cast(directions, width)

        def kernel(block: Block) -> tuple[Array]:
            shifted = block.shifted(anchor, width)
            return (shifted.combine(shifted.project(narrow)),)

        options = {"at_least": _PRODUCT_LINES, "result_bytes": 8 * self.size * vectors.shape[0]}
        (image,) = self.source.compressed().total(kernel, **options)
        image -= self.marginals.count * (directions @ remainder)[:, None] * remainder
        return image * (multipliers / (self.marginals.count - 1))

    def rough(self, backend: Backend) -> Array:
        """Form the matrix from half-precision products on `backend`."""
        xp, count = self.source.backend.xp, self.marginals.count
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
        (products,) = elsewhere.total(kernel, at_least=gram_rows(self.size))
        missed = (mean - Mean(self.source.backend.adopt(center, "float64"), 0 * spread)) * gains
        products = self.source.backend.adopt(products) - count * missed[:, None] * missed
        units = spread * self.columns.multipliers
        return products * (units / (count - 1)) * units[:, None]

    def components(self, variances: Array, vectors: Array) -> Array:
        """Turn eigenvectors into components."""
        return vectors


class Dual:
    """The n x n products of the centred, scaled rows, over blocks of columns.

    Its eigenvalues are the variances. `marginals`, `columns` and `diagonal` are known once
    `matrix` or `rough` has been called.
    """

    def __init__(self, source: Source, request: Request, width: Width) -> None:
        self.source, self.request, self.width, self.size = source, request, width, source.n_rows
        self.count = float(source.n_rows if source.weights is None else source.weights.sum())

    def matrix(self) -> Array:
        """Form the matrix."""
        return self._form(self.source, lambda rows, backend: backend.gram(rows.T))

    def rough(self, backend: Backend) -> Array:
        """Form the matrix from half-precision products on `backend`."""

        def product(rows: Array, backend: Backend) -> Array:
            squares = backend.xp.max(backend.column_squares(rows.T))
            unit = backend.xp.sqrt(squares + float(np.finfo(float).tiny))
            return _half_gram((rows / backend.cast(unit, "float32")).T, backend) * unit**2

        return self._form(self.source.replace(backend=backend), product)

    def apply(self, vectors: Array) -> Array:
        """Multiply each row of `vectors` by the matrix, in one pass."""
        narrow, prepare = self.source.backend.cast(vectors, self.width), self._preparer()

        def kernel(block: Block) -> tuple[Array]:
            rows = prepare(block)[1]
            return (block.backend.inner((narrow @ rows).T, rows.T),)

        return self.source.total(kernel, by="columns", at_least=_PRODUCT_LINES)[0] / (
            self.count - 1
        )

    def components(self, variances: Array, vectors: Array) -> Array:
        """Turn eigenvectors into components, in one pass. Their lengths are not yet 1."""
        backend, width = self.source.backend, self.width
        if self.source.weights is not None:
            vectors = vectors * backend.adopt(np.sqrt(self.source.weights))
        narrow, mean = backend.cast(vectors, width), self.marginals.mean.rebased(width)

        def kernel(block: Block) -> Array:
            anchor = mean.anchor[block.start : block.start + block.values.shape[1]]
            return block.backend.inner(narrow.T, block.backend.shift(block.values, anchor, width))

        pieces = self.source.collect(kernel, by="columns", at_least=_PRODUCT_LINES)
        components = backend.xp.concat(pieces, axis=1)
        components -= backend.xp.sum(vectors, axis=1)[:, None] * mean.remainder
        components *= self.columns.multipliers
        return components

    def reduce(
        self,
        source: Source,
        kernel: Callable[[Array, Backend], Array],
        merge: Callable[[Array, Array], Array],
    ) -> Array:
        """Merge `kernel` over the prepared blocks, and learn the marginals in the same pass."""
        prepare = self._preparer()

        def both(block: Block) -> tuple[list[Marginals], Array]:
            marginals, rows = prepare(block)
            return [marginals], kernel(rows, block.backend)

        def merge_both(first: tuple[Any, Array], second: tuple[Any, Array]) -> tuple[Any, Array]:
            first[0].extend(second[0])
            return first[0], merge(first[1], second[1])

        options = {"at_least": gram_rows(self.size), "result_bytes": 8 * self.size**2}
        parts, result = source.reduce(both, merge_both, by="columns", **options)
        self.marginals = Marginals.side_by_side(parts, self.source.backend)
        self.columns = Columns.of(self.marginals, self.request)
        return self.source.backend.adopt(result)

    def _form(self, source: Source, product: Callable[[Array, Backend], Array]) -> Array:
        matrix = self.reduce(source, product, lambda first, second: first + second)
        matrix /= self.count - 1
        self.diagonal = self.source.backend.xp.linalg.diagonal(matrix)
        return matrix

    def _preparer(self) -> Callable[[Block], tuple[Marginals, Array]]:
        """Make the function that centres and scales a block. It may be sent to other machines."""
        request, width, precision = self.request, self.width, self.source.precision
        weights = self.source.weights
        if request.variable_weights is not None:
            moved = self.source.backend.adopt(request.variable_weights)
            request = replace(request, variable_weights=moved)

        def prepare(block: Block) -> tuple[Marginals, Array]:
            marginals, rows = centre(block, width, weights, precision)
            multipliers = Columns.of(marginals, request, block.start).multipliers
            rows *= block.backend.cast(multipliers, width)
            return marginals, rows

        return prepare


def _half_gram(rows: Array, backend: Backend) -> Array:
    assert backend.half
    return backend.gram(backend.cast(rows, backend.half))
