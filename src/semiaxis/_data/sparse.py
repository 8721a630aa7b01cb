"""Sparse matrices of SciPy, CuPy and PyTorch."""

from typing import Any, Self

import numpy as np

from semiaxis._backend import HOST, Array, Backend, Precision, Width, backend_of, sparse_parts
from semiaxis._data.block import Block
from semiaxis._data.sliced import ALL, SlicedSource
from semiaxis._data.source import Axis, Source

_DENSE_PRODUCT_SHARE = 0.05
"""From this share of stored cells, a dense product of a block is faster than a sparse one."""

_DENSE_BYTES = 2**26
_LEAST_BLOCK_BYTES = 2**22
_CHAIN = 2048
"""The most terms that a sparse product adds in float32."""


class SparseBlock(Block):
    """Rows in CSR form. Sparse kernels add in one chain, so only short ones are left to float32."""

    def dense(self, width: Width = "float64") -> Array:
        return self.backend.cast(self.values.toarray(), width)

    def shifted(self, anchor: Array | None, width: Width) -> Self:
        short = width == "float32" and self.backend is HOST and _longest_sum(self.values) <= _CHAIN
        values, dtype = self.values, width if short else "float64"
        if self.backend is HOST:
            values = values.astype(dtype, copy=False)
        elif values.dtype != dtype:  # Early releases of CuPy 14 take no `copy`.
            values = values.astype(dtype)
        if anchor is None:
            return self._holding(values)
        # The anchor is zero but for the columns that are over half full, so little is filled in.
        xp, n, csr = self.backend.xp, values.shape[0], self.backend.sparse().csr_matrix
        [columns] = xp.nonzero(anchor)
        cells, starts = xp.tile(anchor[columns].astype(dtype), n), xp.arange(n + 1) * len(columns)
        return self._holding(values - csr((cells, xp.tile(columns, n), starts), shape=values.shape))

    def sums(self) -> Array:
        return self.values.T @ self._weights()

    def squares(self) -> Array:
        return self.values.power(2).T @ self._weights()

    def gram(self) -> Array:
        n, p = self.values.shape
        # CuPy's sparse-by-sparse product has been reported to return zeros for large matrices.
        if self.backend is HOST and self.values.nnz < _DENSE_PRODUCT_SHARE * n * p:
            rows = self.values
            scaled = rows if self.weights is None else rows.multiply(self.weights[:, None])
            return (rows.T.tocsr() @ scaled.tocsr()).toarray()
        products, step = self.backend.zeros((p, p)), max(_DENSE_BYTES // (8 * p), 1)
        for start in range(0, n, step):
            rows = slice(start, start + step)
            weights = None if self.weights is None else self.weights[rows]
            products += Block(self.values[rows].toarray(), self.backend, weights).gram()
        return products

    def project(self, directions: Array) -> Array:
        return self.values @ directions.T

    def combine(self, scores: Array) -> Array:
        return self.backend.cast(self.values.T @ self._weighted(scores)).T

    def _weights(self) -> Array:
        return self.backend.ones(self.values.shape[0]) if self.weights is None else self.weights


def _longest_sum(rows: Any) -> int:
    return max(rows.shape[0], int(np.diff(rows.indptr).max(initial=0)))


class SparseSource(SlicedSource):
    """A sparse matrix. Each block is made dense, unless the source is `compressed`."""

    sparse = True

    def __init__(self, matrix: Any) -> None:
        parts = sparse_parts(matrix)
        home, (n_rows, n_columns) = backend_of(parts[0]), matrix.shape
        super().__init__(n_rows, n_columns, Precision.of(matrix.dtype), home)
        self._storage: Backend = home if home.sparse() else HOST
        values, columns, starts = (self._storage.adopt(part) for part in parts)
        # Sparse kernels have no half types, and on a GPU they have only floats.
        if self.precision.width == "float32" or self._storage is not HOST:
            values = self._storage.cast(values, self.precision.width)
        with self._storage.active():
            self._matrix = self._storage.sparse().csr_matrix(
                (values, columns, starts), shape=(n_rows, n_columns)
            )
        self.stored_share = self._matrix.nnz / max(n_rows * n_columns, 1)
        self._starts = HOST.adopt(self._matrix.indptr)
        self._compressed = False
        self._by_column: list[Any] = []

    def compressed(self) -> Source:
        if self.backend.sparse() is None:
            return self
        return self.replace(_compressed=True)

    def read(self, rows: slice, columns: slice) -> Array:
        if columns == ALL:  # Slicing would also check each cell's column.
            matrix, starts = self._matrix, self._starts[rows.start : rows.stop + 1]
            cells = slice(starts[0], starts[-1])
            parts = (
                matrix.data[cells],
                matrix.indices[cells],
                self._storage.adopt(starts - starts[0]),
            )
            return type(matrix)(parts, shape=(len(starts) - 1, self.n_columns))
        if not self._by_column:
            self._by_column.append(self._matrix.tocsc())
        return self._by_column[0][:, columns]

    def take(self, rows: Array) -> Array:
        rows = rows[:: -(-len(rows) * 8 * self.n_columns // _DENSE_BYTES)]
        return self._matrix[self._storage.adopt(rows)].toarray()

    def _as_block(self, values: Any, weights: Array | None, start: int) -> Block:
        if not self._compressed:
            return super()._as_block(values.toarray(), weights, start)
        if self.backend is not self._storage:
            parts = values.data.astype("float64"), values.indices, values.indptr
            moved = tuple(self.backend.adopt(part) for part in parts)
            values = self.backend.sparse().csr_matrix(moved, shape=values.shape)
        return SparseBlock(values, self.backend, weights, start)

    def _line_bytes(self, by: Axis) -> int:
        if self._compressed:
            return int(12 * self.stored_share * self.n_columns) + 256  # A row also has its scores.
        return super()._line_bytes(by)

    def _block_bytes(self) -> int:
        # Each block hands back whole dense rows, which must stay small beside its own cells.
        least = max(_LEAST_BLOCK_BYTES, 128 * self.n_columns)
        size, chain = max(least, super()._block_bytes()), _CHAIN * self._line_bytes("rows")
        return chain if chain < size <= 3 * chain else size
