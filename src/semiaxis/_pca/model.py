"""A fitted PCA, as an immutable value."""

from dataclasses import dataclass, fields, replace

import numpy as np

from semiaxis._backend import HOST, Array, Backend, Precision, Width, backend_of
from semiaxis._pca.request import Request
from semiaxis._pca.spectrum import Spectrum
from semiaxis._stats.marginals import negligible_mean

_TIE = 1e-5
"""Weights this close to the largest count as tied with it, so that backends choose one sign."""

_MEAN_SLACK = {"float32": 1.0, "float64": 1000.0}
"""Scores in float64 can spare digits to a larger mean."""

_ON_HOST = ("column_variances", "spectrum", "rest_shape")


@dataclass(frozen=True, eq=False)
class Model:
    """What a fit learned. Arrays are where the data was, in its width, unless noted."""

    components: Array
    variances: Array
    shares: Array
    singular_values: Array
    mean: Array
    remainder: Array
    """What rounding the mean to its type left over."""
    scale: Array | None
    variable_weights: Array | None
    column_variances: Array
    """After scaling and weighting; on the host, in float64."""
    spectrum: Array | None
    """Every variance, kept or not, if they were all resolved; on the host, in float64."""
    rest: float
    """The variance outside the components."""
    small_mean: bool
    """Whether the mean is so small that it may be subtracted after the product."""
    n_rows: int
    count: float
    """The total weight of the rows."""
    solver: str
    eps: float
    """The spacing near 1 of the values that were fitted."""
    filling_rank: int = 0
    """How many components predicted the missing cells, if any did."""
    filled_share: float = 0.0
    """The share of cells that they predicted."""
    rest_shape: Array | None = None
    """The sums of the squares and cubes of the shares that make up `rest`; on the host."""

    @classmethod
    def of(cls, spectrum: Spectrum, request: Request, home: Backend) -> "Model":
        """Fix the signs of a solver's answer, and bring it home."""
        columns, variances = spectrum.columns, spectrum.variances
        marginals = columns.marginals
        width = marginals.precision.width if home.has_float64 else "float32"
        _require_representable(spectrum, request, width)
        mean = marginals.mean.rebased(width)

        def bring(x: Array | None) -> Array:
            return None if x is None else home.adopt(backend_of(x).cast(x, width))

        return cls(
            components=bring(with_fixed_signs(spectrum.components)),
            variances=bring(variances),
            shares=bring(variances / (columns.total or 1.0)),
            singular_values=bring(np.sqrt(variances) * (marginals.count - 1) ** 0.5),
            mean=bring(mean.anchor),
            remainder=bring(mean.remainder),
            scale=bring(columns.scale),
            variable_weights=bring(request.variable_weights),
            column_variances=HOST.adopt(columns.variances),
            spectrum=spectrum.whole,
            rest=spectrum.rest,
            small_mean=negligible_mean(mean.anchor, marginals.variances, _MEAN_SLACK[width]),
            n_rows=marginals.n_rows,
            count=marginals.count,
            solver=spectrum.solver,
            eps=marginals.precision.eps,
        )

    @property
    def backend(self) -> Backend:
        """Where the arrays are."""
        return backend_of(self.components)

    @property
    def width(self) -> Width:
        """The type of the arrays."""
        return Precision.of(self.components.dtype).width

    @property
    def n_components(self) -> int:
        """The number of components, k."""
        return self.components.shape[0]

    @property
    def n_columns(self) -> int:
        """The number of columns, p."""
        return self.components.shape[1]

    @property
    def noise_variance(self) -> float:
        """The mean variance of the components that were not kept."""
        others = min(max(self.n_rows, self.count), self.n_columns) - self.n_components
        return self.rest / others if others > 0 else 0.0

    # These two move first and then compute, since the model's own device may not be the current.

    def deviations(self, backend: Backend = HOST, width: Width = "float64") -> Array:
        """Compute each score's standard deviation. Unlike the variance, it cannot underflow."""
        return backend.adopt(self.singular_values, width) / (self.count - 1) ** 0.5

    def multipliers(self, backend: Backend = HOST, width: Width = "float64") -> Array | None:
        """Compute what each centred column is multiplied by, if by anything."""
        given = self.variable_weights
        weights = None if given is None else backend.adopt(given, width)
        if self.scale is None:
            return weights
        return (1 if weights is None else weights) / backend.adopt(self.scale, width)

    @property
    def host_mean(self) -> Array:
        """The mean, on the host, in float64."""
        return HOST.adopt(self.mean, "float64") + HOST.adopt(self.remainder, "float64")

    @property
    def host_variances(self) -> Array:
        """The variances, on the host, in float64."""
        return self.deviations() ** 2

    @property
    def host_multipliers(self) -> Array:
        """A multiplier for every column, on the host, in float64."""
        given = self.multipliers()
        return np.ones(self.n_columns) if given is None else given

    @property
    def rest_seen(self) -> float:
        """The share of the variance outside the components that is left once cells are predicted.

        A predicted cell has no residual, and so takes a dimension from those of its row.
        """
        others = max(self.n_columns - self.filling_rank, 1)
        return max(1 - self.filled_share * self.n_columns / others, (1 - self.filled_share) ** 2)

    def truncated(self, k: int) -> "Model":
        """Keep copies of the first `k` components."""
        xp, dropped = self.backend.xp, self.host_variances[k:]
        with self.backend.active():
            cut = {
                name: xp.asarray(getattr(self, name)[:k, ...], copy=True)
                for name in ("components", "variances", "shares", "singular_values")
            }
        rest, powers = self.rest + float(dropped.sum()), np.array([2, 3])
        shape = self.cautious_rest_shape() * (self.rest / (rest or 1.0)) ** powers
        shape += np.sum((dropped[:, None] / (rest or 1.0)) ** powers, axis=0)
        return replace(self, **cut, rest=rest, rest_shape=shape if self.spectrum is None else None)

    def assigned(self, field: str, value: Array) -> "Model":
        """Replace one field, and those that `transform` would read beside it or in its place."""
        changes = {field: value}
        with self.backend.active():
            if field == "mean":
                changes |= {"remainder": 0 * self.remainder, "small_mean": False}
            elif field == "variances":
                changes["singular_values"] = value**0.5 * (self.count - 1) ** 0.5
        return replace(self, **changes)

    def cautious_rest_shape(self) -> Array:
        """Give `rest_shape`, or else the most uneven: each variance as large as the last kept."""
        if self.rest_shape is not None:
            return self.rest_shape
        largest = self.host_variances.min(initial=self.rest) / self.rest if self.rest else 1.0
        return np.array([largest, largest**2])

    def to(self, backend: Backend) -> "Model":
        """Move to another backend."""
        if backend is self.backend:
            return self
        values = ((f.name, getattr(self, f.name)) for f in fields(self) if f.name not in _ON_HOST)
        moved = {name: backend.adopt(x) for name, x in values if hasattr(x, "shape")}
        if self.width == "float64" and not backend.has_float64:
            mean, remainder = HOST.adopt(self.mean), HOST.adopt(self.remainder)
            moved["remainder"] = backend.adopt(mean - mean.astype(np.float32) + remainder)
        return replace(self, **moved)


def with_fixed_signs(components: Array) -> Array:
    """Make the largest weight of each component positive. A near-tie goes to the first."""
    backend = backend_of(components)
    xp, sizes = backend.xp, abs(components)
    tied = sizes >= (1 - _TIE) * xp.max(sizes, axis=1, keepdims=True)
    first = xp.argmax(backend.cast(tied, "int8"), axis=1)
    rows = xp.arange(components.shape[0], device=backend.device)
    return backend.by_rows(components * xp.sign(components[rows, first])[:, None])


def _require_representable(spectrum: Spectrum, request: Request, width: Width) -> None:
    columns = spectrum.columns
    if not columns.total < float(np.finfo(width).max):
        way_out = "Rescale it, or pass scale=True" + (" or float64." if width == "float32" else ".")
        raise ValueError(f"X has a variance of {columns.total:.1e}, beyond {width}. {way_out}")
    if request.scale or columns.total < 1e-270:
        lost = np.flatnonzero(HOST.adopt(columns.marginals.underflowed("float64")))
        if lost.size:
            raise ValueError(f"X has values too small to square in column {lost[0]}. Rescale them.")
