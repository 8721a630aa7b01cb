"""Wide data: the n x n products over blocks of columns, then one pass for the components."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from semiaxis._backend import Array, backend_of
from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.solvers.lanczos import orthonormalise
from semiaxis._pca.solvers.operators import Dual
from semiaxis._pca.solvers.symmetric import eigensolver_error, leading_eigenpairs
from semiaxis._pca.solvers.widths import readable, widths
from semiaxis._pca.spectrum import PRODUCT_ERROR, Errors, Spectrum, judge

_WEAK_SHARE = 1e-6
"""Below this share of the largest variance, components are made orthogonal again."""
_OVERLAP = 1e-10


def memory(source: Source, request: Request) -> int:
    """Count the bytes of the products, the eigensolver's work and the components."""
    n, p = source.n_rows, source.n_columns
    return 8 * (4 * n * n + 3 * (request.count or min(n, p)) * p)


def attempts(source: Source, request: Request) -> Iterator[Spectrum]:
    """Multiply in float32 where that is likely to do, and then in float64."""
    n = source.n_rows
    for width in widths(source, n):
        if width == "float32" and (request.count is None or request.count > n / 4):
            continue
        dual = Dual(source, request, width)
        if not readable(dual.marginals, source, width):
            continue
        matrix, diagonal = dual.matrix()
        if not np.isfinite(float(source.backend.xp.sum(diagonal))):
            continue
        variances, vectors = leading_eigenpairs(matrix, request, dual.columns)
        errors = Errors.of_products(vectors, diagonal, PRODUCT_ERROR[width])
        errors = errors.plus(eigensolver_error(variances))
        errors = replace(errors, each=_without_centring(source, errors.each))
        yield judge("dual", dual.columns, request, *components(dual, variances, vectors), errors)


def components(dual: Dual, variances: Array, vectors: Array) -> tuple[Array, Array]:
    """Turn eigenpairs of the dual into variances, and the components that the request keeps."""
    source, request = dual.source, dual.request
    variances = _without_centring(source, np.maximum(variances, 0.0))
    k = max(request.kept(variances, dual.columns.total, dual.count, source.n_columns), 1)
    return variances, _orthonormal(dual.components(vectors[:k, :]), variances[:k], request.seed)


def _without_centring(source: Source, values: Array) -> Array:
    """Zero the last values, since centring takes one dimension from the rows that count."""
    rows = source.n_rows if source.weights is None else int(np.count_nonzero(source.weights))
    return np.where(np.arange(len(values)) < rows - 1, values, 0.0)[: source.n_columns]


def _orthonormal(components: Array, variances: Array, seed: int) -> Array:
    """Give rows length 1. Weak ones carry rounding from the strong, and null ones are made up."""
    backend = backend_of(components)
    xp, k = backend.xp, len(variances)
    strong = int(np.sum(variances > _WEAK_SHARE * variances[0]))
    real = int(np.sum(variances > 1e-26 * variances[0]))
    found = components[:real, :]
    components[:real, :] /= xp.sqrt(xp.vecdot(found, found) + float(np.finfo(float).tiny))[:, None]
    if strong < real:
        weak, above = components[strong:real, :], components[:strong, :]
        weak = xp.linalg.qr((weak - (weak @ above.T) @ above).T)[0].T
        if xp.max(abs(weak @ above.T)) < _OVERLAP:
            components[strong:real, :] = weak
        else:  # Some were only rounding, inside the span of the others.
            components[:real, :] = xp.linalg.qr(components[:real, :].T)[0].T
    if real < k:
        rng = np.random.default_rng(seed)
        components[real:, :] = orthonormalise(
            0 * components[real:, :], components[:real, :], backend, rng
        )
    return components
