"""A solver's answer, and the judgement of whether it keeps the accuracy promise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semiaxis._backend import DOUBLE, HOST, SINGLE, Array, Width, backend_of
from semiaxis._pca.request import Request
from semiaxis._stats.marginals import Marginals
from semiaxis._stats.moments import Moments

PRODUCT_ERROR: dict[Width, float] = {"float32": 280 * SINGLE.eps, "float64": 280 * DOUBLE.eps}
"""Products move the variance along v by at most this times ``sum(v**2 * diagonal)``.

The factor is empirical. It lets float32 products stand where that sum is within 3 variances.
"""

_AVERAGING = 10.0
"""How much of that bound cancels in a sum over all the components that were not kept."""

_TYPICAL = 16.0
"""How far the bound lies above the usual error, which is what decides if a variance is zero."""


@dataclass(frozen=True)
class Columns:
    """The columns as a solver sees them: centred, perhaps standardised, and weighted."""

    marginals: Marginals
    scale: Array | None
    multipliers: Array
    """What each centred column is multiplied by. It is 0 for a constant."""
    variances: Array
    """The variances after that."""

    @classmethod
    def of(cls, marginals: Marginals, request: Request, start: int = 0) -> "Columns":
        """Apply a request to the columns from position `start`."""
        backend = backend_of(marginals.squares)
        constant, variances = marginals.constant, marginals.variances
        multipliers, scale = backend.cast(~constant), None
        if request.scale:
            scale = backend.xp.where(constant, 1 - multipliers, backend.xp.sqrt(variances))
            multipliers = multipliers / scale
        if request.variable_weights is not None:
            weights = request.variable_weights[start : start + multipliers.shape[0]]
            multipliers = multipliers * backend.adopt(weights)
        return cls(marginals, scale, multipliers, variances * multipliers * multipliers)

    @cached_property
    def total(self) -> float:
        """The sum of the variances."""
        return float(backend_of(self.variances).xp.sum(self.variances))

    def about_anchor(self) -> Array:
        """Compute the mean squares that were really summed, which set the rounding error."""
        return self.variances + (self.marginals.mean.remainder * self.multipliers) ** 2

    def rounding(self) -> Array:
        """Compute the variance that each column owes to rounding alone."""
        eps = self.marginals.precision.eps
        level = (eps * self.marginals.mean.value * self.multipliers) ** 2
        return level + (eps**2 + (32 * DOUBLE.eps) ** 2) * self.variances


@dataclass(frozen=True)
class Errors:
    """Bounds on the rounding error of each variance, and of the sum of all the others."""

    each: Array
    others: float

    @classmethod
    def of_products(cls, vectors: Array, diagonal: Array, unit: float) -> "Errors":
        """Bound the errors for eigenvectors (rows) of a product with the given diagonal."""
        each = unit * HOST.adopt((vectors * vectors) @ diagonal)
        trace = unit * float(backend_of(diagonal).xp.sum(diagonal))
        return cls(each, max(trace - float(each.sum()), 0.0))

    def plus(self, error: float) -> "Errors":
        """Add an absolute error to each."""
        return Errors(self.each + error, self.others + error * _AVERAGING)


@dataclass(frozen=True)
class Spectrum:
    """The kept components, largest first. Variances are on the host, and all is float64."""

    solver: str
    columns: Columns
    variances: Array
    components: Array
    """Of shape (k, p)."""
    rest: float
    """The variance outside the components."""
    resolved: bool
    """Whether the promise is kept. If not, a finer route must follow."""
    whole: Array | None
    """Every variance, if all were computed and can be trusted."""
    moments: Moments | None = None
    """What more rows could be added to, without loss."""


def judge(
    solver: str,
    columns: Columns,
    request: Request,
    variances: Array,
    components: Array,
    errors: Errors | None,
) -> Spectrum:
    """Zero the null directions, keep the components asked for, and see if they are resolved.

    `variances` are the leading ones, or all. `components` may cover fewer of them, as long as it
    covers those that are kept. `errors` is None for a route that loses no promised digits.
    """
    marginals, backend = columns.marginals, backend_of(components)
    precision, n_columns = marginals.precision, components.shape[1]
    rank = min(marginals.n_rows, n_columns)
    found, components = variances[:rank], components[: min(rank, components.shape[0]), :]
    largest = max(float(found[0]), 0.0)
    each = np.zeros_like(found) if errors is None else errors.each[:rank]

    level = np.full_like(found, (8 * DOUBLE.eps) ** 2 * largest)
    level[: components.shape[0]] += HOST.adopt((components * components) @ columns.rounding())
    null = found <= level
    variances = np.where(null, 0.0, found)
    promised = variances > precision.floor * largest
    allowed = np.where(
        promised, precision.tolerance * found, np.maximum(0.1 * found, _TYPICAL * level)
    )
    trusted = each <= allowed

    complete = len(found) == rank
    displaced = bool((null[:-1] > null[1:]).any())
    if displaced and components.shape[0] == len(found):
        # Rounding in large columns can outweigh a real direction in small ones.
        order = np.argsort(null, kind="stable")
        variances, found, each, trusted = (
            variances[order],
            found[order],
            each[order],
            trusted[order],
        )
        components = backend.xp.take(components, backend.adopt(order), axis=0)
    k = request.kept(variances, columns.total, marginals.count, n_columns)

    rest = float(variances[k:].sum()) if complete else columns.total - float(found[:k].sum())
    rest_error = (
        float(each[k:].sum()) + (errors.others if errors and not complete else 0.0)
    ) / _AVERAGING
    negligible = rest + rest_error <= precision.floor * largest * (rank - k)
    resolved = bool(trusted[:k].all()) and (
        k == rank or negligible or rest_error <= precision.tolerance * rest
    )
    rest = rest if rest > rest_error else 0.0
    whole = variances if complete and trusted.all() else None
    return Spectrum(solver, columns, variances[:k], components[:k, :], rest, resolved, whole)
