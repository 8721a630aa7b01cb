"""Ill-conditioned data: blockwise QR, merged, then the SVD of the triangle."""

from collections.abc import Iterator
from dataclasses import replace

from semiaxis._backend import HOST, Array, backend_of
from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.solvers import dual
from semiaxis._pca.solvers.covariance import by_factor
from semiaxis._pca.solvers.operators import Dual
from semiaxis._pca.spectrum import Spectrum, judge
from semiaxis._stats.moments import factored_moments


def memory(source: Source, request: Request) -> int:
    """Count the bytes of a block, its triangle, the SVD's work and the components."""
    short, long = sorted((source.n_rows, source.n_columns))
    block = min(8 * short, long) * short
    return 8 * (3 * block + 7 * short**2 + 3 * (request.count or short) * source.n_columns)


def attempts(source: Source, request: Request) -> Iterator[Spectrum]:
    """Factor along the longer side, in float64."""
    if source.n_rows >= source.n_columns:
        moments = factored_moments(source)
        yield replace(by_factor(moments, request), moments=moments)
        return
    operator, backend = Dual(source, request, "float64"), source.backend
    operator.marginals.require_finite(source)
    rows_of = operator.prepared(backend)
    triangle = source.reduce(
        lambda block: block.backend.triangle(rows_of(block).T), _merge, **operator.square_options()
    )
    values, vectors = backend.svd(operator.centred(triangle) / (operator.count - 1) ** 0.5)
    found = dual.components(operator, HOST.adopt(values) ** 2, vectors)
    yield judge("svd", operator.columns, request, *found, None)


def _merge(first: Array, second: Array) -> Array:
    backend = backend_of(first)
    return backend.triangle(backend.xp.concat([first, second]))
