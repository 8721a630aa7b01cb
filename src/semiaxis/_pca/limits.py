"""Control limits: the distances that a row of normal data exceeds with a given probability."""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from semiaxis._backend import DOUBLE, HOST, SINGLE, Array
from semiaxis._data.source import Source
from semiaxis._pca.ellipse import require_share
from semiaxis._pca.fitted import Fit
from semiaxis._pca.model import Model
from semiaxis._pca.spectrum import Columns

_ROUNDING_MARGIN = 100.0
_LEAST_FREEDOM = 3
"""With fewer rows than this to spare, the shape of the residuals cannot be estimated."""

_EVEN_ENOUGH = 0.05
"""If the last kept variance is at most this share of the rest, a cautious limit is near enough."""
_SAMPLE_ROWS = 128
_LEAST_SAMPLE_ROWS = 16
_SAMPLE_CELLS = 2**22


class ControlLimits(NamedTuple):
    """A row that exceeds either limit is an outlier. A limit that cannot be known is infinite."""

    t_squared: float
    squared_residual: float


def control_limits(fit: Fit, alpha: float, *, training: bool) -> ControlLimits:
    """Share `alpha` between the two distances, which are independent."""
    require_share("alpha", alpha)
    model = fit.model
    n, k = model.count, int(np.count_nonzero(model.host_variances))
    if n - 1 - k < _LEAST_FREEDOM:
        raise ValueError(
            f"Control limits for {k} components need at least {k + 1 + _LEAST_FREEDOM} rows, but "
            f"the model has {n:g}. Keep fewer components."
        )
    each = float(-np.expm1(np.log1p(-alpha) / 2)) if k and model.rest else alpha
    residual = _residual_limit(fit, k, each, training) if model.rest else 0.0
    return ControlLimits(_t_squared_limit(n, k, each, training), max(residual, _rounding(model, k)))


def with_rest_shape(model: Model, source: Source) -> Model:
    """Learn from a few rows how the left-out variance is spread, where caution would cost much."""
    known = model.spectrum is not None or not model.rest or source.in_parts
    size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // model.n_columns)
    if known or size < _LEAST_SAMPLE_ROWS or model.cautious_rest_shape()[0] <= _EVEN_ENOUGH:
        return model
    rows = (HOST.adopt(source.sample(size), "float64") - model.host_mean) * model.host_multipliers
    components = HOST.adopt(model.components, "float64")
    rows -= rows @ components.T @ components
    if len(rows) < _LEAST_SAMPLE_ROWS or not rows.any():
        return model
    variances = np.linalg.eigvalsh(HOST.gram(rows if len(rows) > model.n_columns else rows.T))
    shape = _unspread(variances, len(rows), model.n_columns - model.n_components)
    return replace(model, rest_shape=np.minimum(shape, model.cautious_rest_shape()))


def _t_squared_limit(n: float, k: int, alpha: float, training: bool) -> float:
    """Follow Tracy, Young and Mason (1992): beta for a training row, and F for a new one."""
    from scipy import stats

    if k == 0:
        return inf
    if training:
        return float((n - 1) ** 2 / n * stats.beta.isf(alpha, k / 2, (n - k - 1) / 2))
    return float(k * (n * n - 1) / (n * (n - k)) * stats.f.isf(alpha, k, n - k))


def _residual_limit(fit: Fit, k: int, alpha: float, training: bool) -> float:
    """Match a chi-square to three moments of the residual (Pearson, 1959)."""
    from scipy import stats

    model = fit.model
    n, spare = model.count, model.count - 1 - k
    second, third = _power_sums(fit, k, spare)
    freedom, mean = second**3 / third**2, model.rest / model.rest_seen
    if training:
        mean, tail = mean * (n - 1) / n, stats.chi2.isf(alpha, freedom)
    else:
        # The components lean towards the training rows, so new rows lie further from them.
        mean *= (n - 1) / spare * (n + 1) / n * (n - 2) / (spare - 1)
        tail = freedom * stats.f.isf(alpha, freedom, spare / second)
    return float(mean * (1 + third / second * (tail - freedom)))


def _power_sums(fit: Fit, k: int, spare: float) -> Array:
    """Estimate the sums of the squares and cubes of the left-out variances, as shares of `rest`."""
    others = _left_out(fit, k)
    if others is None:
        return fit.model.cautious_rest_shape()
    return _unspread(others, spare, fit.model.n_columns - k)


def _unspread(variances: Array, spare: float, dimensions: int) -> Array:
    squares, cubes = (float(np.sum((variances / variances.sum()) ** power)) for power in (2, 3))
    # A sample spreads its variances out. These are unbiased for normal data (Srivastava, 2005).
    unit = spare**2 / ((spare - 1) * (spare + 2))
    second = unit * (squares - 1 / spare)
    third = unit * (spare**2 * cubes - 3 * spare * squares + 2) / ((spare - 2) * (spare + 4))
    second = min(max(second, 1 / dimensions), 1.0)
    return np.array([second, min(max(third, second**2), second**1.5)])


def _left_out(fit: Fit, k: int) -> Array | None:
    """Find the variances after the first `k`, if the model or its moments know them."""
    if fit.model.spectrum is not None:
        return fit.model.spectrum[k:]
    if fit.running.moments is None:
        return None
    moments = fit.running.settled(fit.request.names)
    with moments.backend.active():
        multipliers = Columns.of(moments.marginals, fit.request).multipliers
        matrix = moments.scatter() * multipliers * multipliers[:, None]
        return np.abs(moments.backend.eigenvalues(matrix)[::-1][k:])


def _rounding(model: Model, k: int) -> float:
    """Bound the squared residual of a row that lies on the components but for rounding."""
    total = float(model.column_variances.sum())
    size = float(np.sum((model.host_mean * model.host_multipliers) ** 2)) + total
    floor = (SINGLE if model.width == "float32" else DOUBLE).floor
    unresolved = 0.0 if model.rest else floor * total * (model.n_columns - k)
    return _ROUNDING_MARGIN * model.eps**2 * size + unresolved
