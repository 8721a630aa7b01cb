"""The principal curve of Hastie and Stuetzle (1989): a first component that may bend."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import linalg, optimize
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from semiaxis._backend import HOST, Array, Backend
from semiaxis._data.arguments import as_count, require_at_least
from semiaxis._data.block import Block
from semiaxis._data.features import remember_columns, require_fitted_columns
from semiaxis._data.inputs import as_source, open_source
from semiaxis._data.output import for_output
from semiaxis._data.schedule import split
from semiaxis._data.source import Source
from semiaxis._pca.distances import for_each_row
from semiaxis._pca.model import Model
from semiaxis._pca.polyline import Polyline, blend
from semiaxis._pca.request import Request
from semiaxis._pca.solvers.choice import solve
from semiaxis._stats.marginals import Mean
from semiaxis._stats.numeric import require_rereadable

_VERTICES = 100


class PrincipalCurve(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A smooth curve through the middle of the rows, and each row's position along it.

    It starts as the first principal component. Each round finds every row's nearest point on the
    curve, and then smooths the columns against those positions.

    Parameters
    ----------
    df : float
        The smoother's degrees of freedom, from 2 (a straight line) to 50.
    max_iter : int
        The most rounds.
    tol : float
        Stop when a round takes less than this share off the squared distances.
    device : str, optional
        Where to do the work for data on the host, such as "cuda".

    Attributes
    ----------
    curve_ : array of shape (100, p)
        Evenly spaced points, from position 0 to `length_`.
    length_ : float
    explained_share_ : float
        1 less the squared distances from the curve, as a share of those from the mean.
    n_iter_, n_features_in_ : int

    Examples
    --------
    >>> angles = np.linspace(0, np.pi, 200)
    >>> curve = PrincipalCurve().fit(np.column_stack([np.cos(angles), np.sin(angles)]))
    >>> round(curve.length_, 1), curve.transform([[0, 1]]).round(1)
    (3.1, array([[1.6]]))
    """

    def __init__(
        self, df: float = 6.0, *, max_iter: int = 100, tol: float = 1e-3, device: Any = None
    ) -> None:
        self.df = df
        self.max_iter = max_iter
        self.tol = tol
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the curve. X is any input of `PCA.fit` that can be read more than once."""
        self._check_options()
        require_rereadable(
            X, "PrincipalCurve reads X more than once", "Pass a list of the batches."
        )
        with open_source(X, sample_weight=sample_weight, device=self.device) as source:
            spectrum = solve(source, Request(1))
            model = Model.of(spectrum, Request(1), source.home)
            mean = spectrum.columns.marginals.mean.to(HOST)
            axis = HOST.adopt(model.components, "float64") * np.sqrt(spectrum.variances)
            straight = Polyline(np.linspace(-3, 3, _VERTICES)[:, None] * axis)
            # Between its small steps, the BLAS threads of NumPy and SciPy would spin on each other.
            with HOST.cores():
                line, squares, rounds = self._bend(source, mean, straight)
        total = spectrum.columns.total * (model.count - 1)
        self._mean, self._line, self.n_iter_, self._n_features_out = mean, line, rounds, 1
        self.curve_ = source.home.adopt(line.vertices + mean.value, model.width)
        self.length_ = float(line.marks[-1])
        self.explained_share_ = 1 - squares / total if total else 1.0
        remember_columns(self, source.n_columns, source.names)
        return self

    def transform(self, X: Any) -> Array:
        """Measure the length of curve up to each row's nearest point, in shape (n, 1).

        Past its ends the curve goes straight on, so a position may lie outside 0 to `length_`.
        """
        with self._open(X) as source:
            line = self._line.on(source.backend)
            positions = self._map(source, lambda rows: line.lengths(line.nearest(rows)))
        return for_output(self, positions[:, None])

    def distances(self, X: Any) -> Array:
        """Measure each row's distance from the curve, in shape (n,)."""
        with self._open(X) as source:
            line, xp = self._line.on(source.backend), source.backend.xp

            def distances(rows: Array) -> Array:
                return xp.linalg.vector_norm(rows - line.at(line.nearest(rows)), axis=1)

            return self._map(source, distances)

    def inverse_transform(self, X: Any) -> Array:
        """Find the points at positions of shape (n, 1)."""
        check_is_fitted(self)
        with open_source(X, device=self.device) as source:
            if source.n_columns != 1:
                raise ValueError(f"X must have 1 column of positions, but has {source.n_columns}.")
            backend, width = source.backend, source.precision.width
            line, mean = self._line.on(backend), self._mean.to(backend)

            def kernel(block: Block) -> Array:
                pieces = (line.at(line.places(x[:, 0])) for x in _pieces(block.dense(), backend))
                return backend.cast(backend.xp.concat(list(pieces)) + mean.value, width)

            return source.map(kernel, self.n_features_in_, width, finite=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags

    def _check_options(self) -> None:
        if not (isinstance(self.df, Real) and 2 <= self.df <= _VERTICES / 2):
            raise ValueError(f"df={self.df!r} must be a number from 2 to {_VERTICES // 2}.")
        as_count("max_iter", self.max_iter, 1)
        require_at_least("tol", self.tol, 0)

    def _bend(self, source: Source, mean: Mean, line: Polyline) -> tuple[Polyline, float, int]:
        """Project and smooth in turn. Returns the line, its squared distances and the rounds."""
        sums = _Sums.of(source, mean, line)
        for rounds in range(1, self.max_iter + 1):  # noqa: B007
            bent = sums.smoothed(self.df).between(sums.first, sums.last)
            better = _Sums.of(source, mean, bent)
            settled = not better.squares < (1 - self.tol) * sums.squares
            if better.squares < sums.squares:
                line, sums = bent, better
            if settled:
                break
        else:
            message = f"The curve was still moving after max_iter={self.max_iter} rounds. Raise it."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return line.between(sums.first, sums.last), sums.squares, rounds

    @contextmanager
    def _open(self, X: Any) -> Iterator[Source]:
        check_is_fitted(self)
        source = as_source(X, device=self.device)
        require_fitted_columns(self, source.n_columns, source.names)
        with source.backend.active():
            yield source

    def _map(self, source: Source, measure: Callable[[Array], Array]) -> Array:
        """Compute one number for each centred row, in shape (n,)."""
        backend = source.backend
        mean, xp = self._mean.to(backend), backend.xp

        def kernel(block: Block) -> Array:
            rows = _centred(block, mean)
            found = xp.concat([measure(piece) for piece in _pieces(rows, backend)])
            # An infinite cell can have a finite nearest point, which would hide it.
            return found + 0 * xp.sum(rows, axis=1)

        return for_each_row(source, kernel)


@dataclass(frozen=True)
class _Sums:
    """What the rows say about a line: the equations for its next vertices, and their fit to it."""

    gram: Array
    targets: Array
    squares: Any
    first: Any
    """The lowest place that any row is nearest to."""
    last: Any

    @classmethod
    def of(cls, source: Source, mean: Mean, line: Polyline) -> "_Sums":
        """Read a source once. The result is on the host."""
        backend, xp = source.backend, source.backend.xp
        mean, line = mean.to(backend), line.on(backend)

        def some(rows: Array, weights: Array) -> _Sums:
            places = line.nearest(rows)
            basis = blend(places, _VERTICES)
            weighted, residuals = (basis * weights).T, rows - basis @ line.vertices
            first = xp.min(xp.where(weights[:, 0] > 0, places, xp.inf))
            last = xp.max(xp.where(weights[:, 0] > 0, places, -xp.inf))
            return cls(
                weighted @ basis, weighted @ rows, xp.sum(weights * residuals**2), first, last
            )

        def merge(a: _Sums, b: _Sums) -> _Sums:
            ends = xp.minimum(a.first, b.first), xp.maximum(a.last, b.last)
            return cls(a.gram + b.gram, a.targets + b.targets, a.squares + b.squares, *ends)

        def kernel(block: Block) -> _Sums:
            rows = _centred(block, mean)
            weights = backend.ones(rows.shape[0]) if block.weights is None else block.weights
            return reduce(
                merge, map(some, _pieces(rows, backend), _pieces(weights[:, None], backend))
            )

        sums = source.reduce(kernel, merge, effort=1 + 2 * _VERTICES / source.n_columns)
        numbers = map(float, (sums.squares, sums.first, sums.last))
        return cls(HOST.adopt(sums.gram), HOST.adopt(sums.targets), *numbers)

    def smoothed(self, df: float) -> Polyline:
        """Fit the vertices under a penalty on bending (Eilers and Marx, 1996), with `df` to use."""
        bends = np.diff(np.eye(_VERTICES), 2, axis=0)
        count = self.gram.sum()
        # In this basis both the fit and the penalty are diagonal, and add up to 1.
        whole = self.gram / count + bends.T @ bends + 1e-14 * np.eye(_VERTICES)
        fit, basis = linalg.eigh(self.gram / count, whole)
        fit = np.clip(fit, 0.0, 1.0)
        penalty = np.r_[1 - fit[:-2], 0.0, 0.0]  # Straight lines are free.

        def sizes(log_weight: float) -> Array:
            return fit + np.exp(log_weight) * penalty + 1e-14

        def excess(log_weight: float) -> float:
            return float(np.sum(fit / sizes(log_weight))) - df

        low, high = -10.0, 40.0
        weight = (
            low
            if excess(low) <= 0
            else high
            if excess(high) >= 0
            else optimize.brentq(excess, low, high)
        )
        return Polyline(basis / sizes(weight) @ (basis.T @ self.targets / count))


def _centred(block: Block, mean: Mean) -> Array:
    return block.backend.shift(block.values, mean.anchor, "float64") - mean.remainder


def _pieces(rows: Array, backend: Backend) -> Iterator[Array]:
    """Cut a block up, since each of its rows grows to a cell for every vertex."""
    step = backend.block_bytes // (8 * _VERTICES)
    return (rows[cut, :] for cut in split(rows.shape[0], step))
