"""The piece of data that a kernel sees."""

from dataclasses import dataclass
from typing import Self

from semiaxis._backend import Array, Backend, Width


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows, or some whole columns, on the backend that does the work.

    Most kernels call `dense`. Those that only need products call `shifted` and then the methods
    below it, which keep sparse data sparse. No kernel writes to `values`.
    """

    values: Array
    """The cells, in their stored type. A missing cell is NaN."""
    backend: Backend
    weights: Array | None = None
    """How many times each row counts, in float64."""
    start: int = 0
    """The position of the first row, or of the first column in a pass by columns."""

    def dense(self, width: Width = "float64") -> Array:
        """Convert the cells to floats. The result may be the user's own memory."""
        return self.backend.cast(self.values, width)

    def count(self) -> Array | float:
        """Sum the weights."""
        if self.weights is None:
            return float(self.values.shape[0])
        return self.backend.xp.sum(self.weights)

    def shifted(self, anchor: Array | None, width: Width) -> Self:
        """Convert to `width`, then subtract `anchor` from each row."""
        if anchor is None:
            return self._holding(self.dense(width))
        return self._holding(self.backend.shift(self.values, anchor, width))

    def weighted(self, power: float = 1.0) -> Array:
        """Multiply the rows by a power of their weights."""
        return self._weighted(self.values, power)

    def sums(self) -> Array:
        """Sum each column, with weights."""
        return self.backend.column_sums(self.weighted())

    def squares(self) -> Array:
        """Sum the squares in each column, with weights."""
        return self.backend.column_squares(self.weighted(power=0.5))

    def gram(self) -> Array:
        """Sum the outer products of the rows, with weights."""
        return self.backend.gram(self.weighted(power=0.5))

    def project(self, directions: Array) -> Array:
        """Multiply the rows by directions of shape (k, columns), giving (rows, k)."""
        return self.backend.product(self.values, directions.T)

    def combine(self, scores: Array) -> Array:
        """Sum the rows times scores of shape (rows, k), with weights, giving (k, columns)."""
        return self.backend.inner(self._weighted(scores), self.values)

    def _holding(self, values: Array) -> Self:
        return type(self)(values, self.backend, self.weights, self.start)

    def _weighted(self, rows: Array, power: float = 1.0) -> Array:
        if self.weights is None:
            return rows
        return rows * self.backend.xp.astype(self.weights**power, rows.dtype)[:, None]
