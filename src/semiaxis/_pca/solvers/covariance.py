"""Tall data: the p x p moments in one pass, then the eigenpairs that are needed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from semiaxis._backend import DOUBLE, HOST, Array, Width
from semiaxis._data.sliced import ArraySource
from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.solvers.operators import Covariance
from semiaxis._pca.solvers.symmetric import eigensolver_error, leading_eigenpairs
from semiaxis._pca.solvers.widths import readable, widths
from semiaxis._pca.spectrum import PRODUCT_ERROR, Columns, Errors, Spectrum, judge
from semiaxis._stats.moments import Moments, product_moments

_FEW_SHARE = 1 / 4
_SAMPLE_ROWS_PER_COLUMN = 16
_CHEAP_REHEARSAL = 256
_COSTLY_PASS = 2**25
"""With fewer cells, a pass that is likely to do is tried without a rehearsal."""
_LONG_PASS = 128

_PROBED_COLUMNS = 512
"""From this width, a thin float64 pass costs far less than making the products again."""
_PROBES = 16
_PROBE_MARGIN = 4.0
"""So many probes fall short of a length by this factor less than once in ten million times."""


def memory(source: Source, request: Request) -> int:
    """Count the bytes of the products, their scaled copy and the eigensolver's work."""
    return (4 if request.count else 6) * 8 * source.n_columns**2


def attempts(source: Source, request: Request) -> Iterator[Spectrum]:
    """Multiply in float32 where that is likely to do, and then in float64."""
    for width in widths(source, source.n_columns):
        if width == "float32" and not _float32_may_do(source, request):
            continue
        moments = product_moments(source, width)
        if not readable(moments.marginals, source, width):
            continue
        probed = width == "float32" and source.n_columns >= _PROBED_COLUMNS
        spectrum = by_eigenpairs(moments, request, width, source if probed else None)
        if width == "float64" and not spectrum.resolved:
            spectrum = by_factor(moments, request)
        lossless = spectrum.whole is not None or source.precision.width == "float32"
        yield replace(spectrum, moments=moments) if width == "float64" and lossless else spectrum


def solve_moments(moments: Moments, request: Request) -> Spectrum:
    """Solve from moments that already keep the promise, since their rows are gone."""
    few_rows = moments.gram is None and moments.marginals.n_rows < moments.n_columns
    if request.solver != "svd" and not few_rows:
        spectrum = by_eigenpairs(moments, request, "float64")
        if spectrum.resolved:
            return replace(spectrum, moments=moments)
    return replace(by_factor(moments, request), moments=moments, resolved=True)


def by_eigenpairs(
    moments: Moments, request: Request, width: Width, source: Source | None = None
) -> Spectrum:
    """Find the eigenpairs of the covariance, whose products were made in `width`.

    Given their `source`, it measures their error where the worst case is too large.
    """
    columns = Columns.of(moments.marginals, request)
    matrix = moments.scatter() * (columns.multipliers / (moments.count - 1))
    matrix *= columns.multipliers[:, None]
    variances, vectors = leading_eigenpairs(matrix, request, columns)

    def judged(errors: Errors) -> Spectrum:
        errors = errors.plus(eigensolver_error(variances))
        return judge("covariance", columns, request, variances, vectors, errors)

    spectrum = judged(Errors.of_products(vectors, columns.about_anchor(), PRODUCT_ERROR[width]))
    if spectrum.resolved or source is None:
        return spectrum
    return judged(_measured_errors(Covariance(source, request, "float64"), matrix, vectors))


def _measured_errors(exact: Covariance, matrix: Array, vectors: Array) -> Errors:
    """Bound the errors by comparing `matrix` with the exact one on random probes.

    With E their difference and d the deviations, ``|v E v| <= |v * d| |(v @ E) / d|``, and the
    probes estimate the last length for every v at once.
    """
    backend, variances = exact.source.backend, exact.columns.variances
    xp, rng = backend.xp, np.random.default_rng(exact.request.seed)
    probes = backend.adopt(rng.standard_normal((_PROBES, exact.size)))
    probes = probes / xp.sqrt(variances + backend.cast(variances == 0))
    seen = vectors @ (probes @ matrix - exact.apply(probes)).T
    squares = xp.vecdot(seen, seen) / _PROBES * ((vectors * vectors) @ variances)
    each = _PROBE_MARGIN * np.sqrt(HOST.adopt(squares))
    trace = float(xp.sum(abs(xp.linalg.diagonal(matrix) - variances)))
    return Errors(each, _PROBE_MARGIN * trace)


def by_factor(moments: Moments, request: Request) -> Spectrum:
    """Take the SVD of a square root of the covariance, which resolves badly scaled columns."""
    backend, columns = moments.backend, Columns.of(moments.marginals, request)
    xp, p = backend.xp, moments.n_columns
    factor = moments.factor() * (columns.multipliers / (moments.count - 1) ** 0.5)
    # With the largest columns first, the rounding in each stays in proportion to its own size.
    order = xp.argsort(-columns.variances, stable=True)
    factor = xp.take(factor, order, axis=1)
    values, vectors = backend.svd(backend.triangle(factor))
    vectors = xp.take(vectors, xp.argsort(order), axis=1)
    if moments.gram is None:
        return judge("svd", columns, request, HOST.adopt(values) ** 2, vectors, None)
    unit = PRODUCT_ERROR["float64"] + p * DOUBLE.eps
    errors = Errors.of_products(vectors, columns.about_anchor(), unit)
    return judge("covariance", columns, request, HOST.adopt(values) ** 2, vectors, errors)


def _leaves_much_out(request: Request, n_columns: int) -> bool:
    """Tell whether the kept variances are likely to be far above the smallest."""
    if request.count is not None:
        return request.count <= n_columns / 3
    wanted = request.n_components
    return wanted == "kaiser" or (isinstance(wanted, float) and wanted <= 0.95)


def _float32_may_do(source: Source, request: Request) -> bool:
    """Guess whether float32 products will be resolved, to spare a pass that is not."""
    n, p = source.n_rows, source.n_columns
    few = request.count is not None and request.count <= _FEW_SHARE * p
    if p >= _PROBED_COLUMNS and _leaves_much_out(request, p):
        return True
    if n < _LONG_PASS * p or (few and (p > _CHEAP_REHEARSAL or n * p < _COSTLY_PASS)):
        return few
    sample = ArraySource(source.sample(_SAMPLE_ROWS_PER_COLUMN * p + 256))
    if sample.n_rows <= p:
        return few
    moments = product_moments(
        sample.replace(backend=source.backend, precision=source.precision), "float32"
    )
    return (
        moments.marginals.in_range("float32")
        and by_eigenpairs(moments, request, "float32").resolved
    )
