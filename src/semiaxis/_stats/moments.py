"""The count, mean and centred products of a table, as a value that merges exactly."""

import operator
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from semiaxis._backend import Array, Backend, Width, backend_of
from semiaxis._data.block import Block
from semiaxis._data.inputs import open_source
from semiaxis._data.labels import require_same_names
from semiaxis._data.source import Axis, Source
from semiaxis._stats.marginals import Marginals, centre, merge_means, shifted_pass

_WELL_CONDITIONED = 1e-5
"""Products keep the float64 promise if the correlation matrix has no eigenvalue below this."""


@dataclass(frozen=True, repr=False, eq=False)
class Moments:
    """All that covariance, correlation and PCA need to know about some rows.

    Make one with `Moments.of`. ``a + b`` gives the moments of both sets of rows, so they can be
    gathered on many machines, pickled, added and passed to `PCA.from_moments`.

    Examples
    --------
    >>> both = Moments.of([[1, 2], [3, 6]]) + Moments.of([[5, 4]])
    >>> both.count, both.mean
    (3.0, array([3., 4.]))
    >>> both.covariance()
    array([[4., 2.],
           [2., 4.]])
    """

    # The centred products are ``gram + rows.T @ rows``. Multiplying out squares the condition
    # number, so rows stay rows wherever that would cost promised digits.
    marginals: Marginals
    gram: Array | None
    rows: Array | None
    home: Backend
    names: tuple[Hashable, ...] | None = None

    @classmethod
    def of(cls, X: Any, *, sample_weight: Any = None, device: Any = None) -> "Moments":
        """Read the moments of a table.

        Parameters
        ----------
        X : array, data frame, sparse matrix, Dask array or batches, of shape (n, p)
        sample_weight : array of shape (n,), optional
            How many times each row counts.
        device : str, optional
            Where to do the work for data on the host, such as "cuda".
        """
        with open_source(X, sample_weight=sample_weight, device=device) as source:
            return exact_moments(source)

    @property
    def count(self) -> float:
        """The number of rows, or their total weight."""
        return self.marginals.count

    @property
    def mean(self) -> Array:
        """The column means, of shape (p,), in float64."""
        with self.backend.active():
            return self.home.adopt(self.marginals.mean.value)

    @property
    def products(self) -> Array:
        """The sums of products of deviations from the mean, of shape (p, p), in float64."""
        with self.backend.active():
            return self.home.adopt(self.scatter())

    def covariance(self, *, correction: float = 1) -> Array:
        """Divide the products by ``count - correction``."""
        if self.count <= correction:
            raise ValueError(f"correction={correction} must be below the count, {self.count:g}.")
        with self.backend.active():
            return self.home.adopt(self.scatter() / (self.count - correction))

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if self.names is not None and other.names is not None:
            require_same_names(other.names, self.names, "The second set of rows")
        if other.n_columns != self.n_columns:
            raise ValueError(
                f"Moments of {self.n_columns} and of {other.n_columns} columns cannot be added."
            )
        backend, other = self.backend, other.on(self.backend)
        with backend.active():
            marginals, between = merge_means(self.marginals, other.marginals)
            grams = [gram for gram in (self.gram, other.gram) if gram is not None]
            stack = [rows for rows in (self.rows, other.rows, between[None, :]) if rows is not None]
            gram = sum(grams[1:], grams[0]) if grams else None
            merged = replace(self, marginals=marginals, gram=gram, rows=backend.xp.concat(stack))
            return merged._compacted()

    def __radd__(self, other: object) -> "Moments":
        return self if isinstance(other, int) and other == 0 else NotImplemented  # For `sum`.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.anonymous())

    def __repr__(self) -> str:
        return f"Moments(count={self.count:g}, columns={self.n_columns})"

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return self.marginals.squares.shape[0]

    @property
    def backend(self) -> Backend:
        """Where the sums are kept."""
        return backend_of(self.marginals.squares)

    def on(self, backend: Backend) -> "Moments":
        """Keep the sums on another backend."""
        if backend is self.backend:
            return self
        marginals = self.marginals
        moved = replace(
            marginals, mean=marginals.mean.to(backend), squares=backend.adopt(marginals.squares)
        )
        gram, rows = (None if x is None else backend.adopt(x) for x in (self.gram, self.rows))
        return replace(self, marginals=moved, gram=gram, rows=rows)

    def anonymous(self) -> "Moments":
        """Swap any rows of data for a factor that depends only on their products, for storing.

        A QR triangle will not do: it passes one row through for each leading constant column.
        """
        backend, rows = self.backend, self.rows
        with backend.active():
            if rows is not None:
                lengths = backend.xp.sqrt(backend.column_squares(rows))
                values, vectors = backend.svd(rows / (lengths + backend.cast(lengths == 0)))
                rows = values[:, None] * vectors * lengths
            return replace(self, marginals=self.marginals.rebased(), rows=rows)

    def with_idle_rows(self, number: int) -> "Moments":
        """Count in some rows of weight zero, which were never read."""
        if number == 0:
            return self
        backend, rows, n_rows = self.backend, self.rows, self.marginals.n_rows + number
        if rows is not None and (lacking := min(n_rows, self.n_columns) - rows.shape[0]) > 0:
            with backend.active():  # Each row allows one more component, of no variance.
                rows = backend.xp.concat([rows, backend.zeros((lacking, self.n_columns))])
        return replace(self, marginals=replace(self.marginals, n_rows=n_rows), rows=rows)

    def scatter(self) -> Array:
        """Compute the centred products where the sums are kept. Do not write to the result."""
        if self.rows is None:
            return self.gram
        products = self.backend.gram(self.rows)
        return products if self.gram is None else products + self.gram

    def factor(self) -> Array:
        """Compute a matrix F with ``F.T @ F`` equal to the centred products, losing no digits."""
        if self.gram is None:
            return self.rows
        xp = self.backend.xp
        correlations, deviations = _correlations(self.gram)
        values, vectors = self.backend.eigh(correlations)
        root = xp.sqrt(xp.clip(values, min=0.0))[:, None] * vectors * deviations
        return root if self.rows is None else xp.concat([root, self.rows])

    def _compacted(self) -> "Moments":
        """Keep the stack of rows short, since each addition copies it."""
        narrow = self.marginals.precision.width == "float32"
        most = self.n_columns // 4 if narrow and self.gram is not None else 2 * self.n_columns
        if self.rows is None or self.rows.shape[0] <= most:
            return self
        if narrow:
            return replace(self, gram=self.scatter(), rows=None)
        return replace(self, rows=self.backend.triangle(self.rows))


def exact_moments(source: Source) -> Moments:
    """Read moments that keep the accuracy promise, reading each part of a source only once."""
    require_room(source)
    moments = source.reduce_parts(_exact_part, operator.add).on(source.backend)
    if source.by_columns:  # Dask passes over the chunks that have no weight.
        moments = moments.with_idle_rows(source.n_rows - moments.marginals.n_rows)
    return replace(moments, home=source.home, names=source.names)


def product_moments(source: Source, width: Width = "float64") -> Moments:
    """Multiply out the rows in `width`. This is the fast way, and the caller judges the digits."""
    options = product_pass(source.n_columns)
    marginals, gram = shifted_pass(source, width, lambda block: block.gram(), **options)
    remainder = marginals.mean.remainder
    gram -= (marginals.count * remainder)[:, None] * remainder
    return Moments(marginals, gram, None, source.home, source.names)


def factored_moments(source: Source) -> Moments:
    """Reduce the centred rows to a triangle by QR, a block at a time (Demmel et al., 2012)."""
    backend, p = source.backend, source.n_columns
    xp = backend.xp
    marginals = Marginals.of(source, "float64").rebased()
    marginals.require_finite(source)
    mean = marginals.mean

    def kernel(block: Block) -> Array:
        centred = backend.shift(block.dense(), mean.anchor, "float64") - mean.remainder
        if block.weights is not None:
            centred *= xp.sqrt(block.weights)[:, None]
        return backend.triangle(centred) if centred.shape[0] > p else centred

    def merge(first: Array, second: Array) -> Array:
        return backend.triangle(xp.concat([first, second]))

    rows = source.reduce(kernel, merge, at_least=8 * p, result_bytes=8 * p * p)
    return Moments(marginals, None, rows, source.home, source.names)


def row_moments(source: Source) -> Moments:
    """Keep the centred rows themselves, which for wide data are smaller than their products."""
    [(marginals, centred)] = source.collect(
        lambda block: centre(block, "float64", source.weights, source.precision),
        at_least=source.n_rows,
    )
    marginals.require_finite(source)
    return Moments(marginals.rebased(), None, centred, source.home, source.names)


def product_pass(size: int, matrices: int = 1, by: Axis = "rows") -> dict[str, Any]:
    """Describe a pass whose blocks each give square matrices, and are long enough to repay them."""
    return {"by": by, "at_least": min(8 * size, 8192), "result_bytes": 8 * matrices * size * size}


def require_room(source: Source) -> None:
    """Refuse a source whose products would not fit in memory, or that has no rows."""
    p = source.n_columns
    way_out = "Use fewer columns. PCA of a whole array with a few components needs no such matrix."
    source.backend.require_room(3 * 8 * p * p, f"The {p:,} x {p:,} matrix of products", way_out)
    if not source.in_parts and source.n_rows == 0:
        raise ValueError(f"{source.argument} has 0 samples. Pass at least one row.")


def _exact_part(part: Source) -> Moments:
    if part.n_rows <= part.n_columns:
        return row_moments(part)
    moments = product_moments(part)
    moments.marginals.require_finite(part)
    if part.precision.width == "float64" and not _is_well_conditioned(moments.gram):
        return factored_moments(part)
    return replace(moments, marginals=moments.marginals.rebased())


def _correlations(gram: Array) -> tuple[Array, Array]:
    """Split products into correlations and deviations. A constant column is uncorrelated."""
    backend = backend_of(gram)
    xp = backend.xp
    deviations = xp.sqrt(xp.clip(xp.linalg.diagonal(gram), min=0.0))
    constant = backend.cast(deviations == 0)
    inverse = (1 - constant) / (deviations + constant)
    identity = xp.eye(gram.shape[0], dtype=gram.dtype, device=backend.device)
    return gram * inverse * inverse[:, None] + identity * constant, deviations


def _is_well_conditioned(gram: Array) -> bool:
    backend = backend_of(gram)
    identity = backend.xp.eye(gram.shape[0], dtype=gram.dtype, device=backend.device)
    return backend.is_positive_definite(_correlations(gram)[0] - _WELL_CONDITIONED * identity)
