"""Coarse, then exact: half-precision products find a subspace, and float32 vouches for it."""

from collections.abc import Iterator

import numpy as np

from semiaxis._backend import HOST, SINGLE, Array, Backend
from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.solvers import krylov
from semiaxis._pca.solvers.lanczos import SPARE, orthonormalise
from semiaxis._pca.solvers.operators import Covariance, Dual
from semiaxis._pca.solvers.symmetric import largest_eigenpairs
from semiaxis._pca.spectrum import Spectrum

_PROBES = 8
_EXACT_PASSES = 3

_RESIDUAL = 1e-3
"""The residual allowed, relative to each variance. The error in a variance goes as its square."""


def half_backend(source: Source) -> Backend | None:
    """Find where this source's products could be made in half precision."""
    return next((backend for backend in (source.backend, source.home) if backend.half), None)


def memory(source: Source, request: Request) -> int:
    """Count the bytes of the rough products and of the components."""
    short = min(source.n_rows, source.n_columns)
    return 8 * (4 * short**2 + 3 * (request.count or 0) * source.n_columns)


def attempts(source: Source, request: Request) -> Iterator[Spectrum]:
    """Yield an answer only if the exact passes show that no component was missed."""
    backend, count = half_backend(source), max(request.count or 0, 1)
    assert backend is not None
    side = Covariance if source.n_rows >= source.n_columns else Dual
    operator = side(source, request, "float32")
    if not operator.marginals.in_range("float32"):
        return
    with backend.active():
        rough = operator.rough(backend)
    xp = source.backend.xp
    if xp.all(xp.isfinite(rough)) and (found := _refine(operator, rough, count, request.seed)):
        yield krylov.conclude("coarse", operator, *found)


def _refine(
    operator: Covariance | Dual, rough: Array, count: int, seed: int
) -> tuple[Array, Array] | None:
    """Improve the leading eigenpairs of `rough` by Rayleigh-Ritz steps on the exact operator."""
    backend, size = operator.source.backend, count + SPARE
    xp, rng = backend.xp, np.random.default_rng(seed)
    rough_values, rough_vectors = largest_eigenpairs(rough, size + 1, SINGLE, seed)
    basis = rough_vectors[:size, :]

    def outside(rows: Array) -> Array:
        return rows - (rows @ basis.T) @ basis

    # A small residual cannot show that a direction is missing. Random probes measure how far the
    # rough matrix is off outside the subspace, and so bound the largest variance left there.
    probes = outside(backend.adopt(rng.standard_normal((_PROBES, operator.size))))
    both = operator.apply(xp.concat([basis, probes]))
    image, stray = both[:size, :], outside(both[size:, :] - probes @ rough)
    ceiling = rough_values[size] + 2 * float(xp.sum(stray * stray) / _PROBES) ** 0.5
    if not np.isfinite(ceiling):
        return None

    for passes in range(1, _EXACT_PASSES + 1):
        projected = HOST.adopt(basis @ image.T)
        values, mixing = HOST.eigh((projected + projected.T) / 2)
        values, mixing = values[:count], backend.adopt(mixing[:count])
        if not values[-1] > ceiling:
            break
        vectors = mixing @ basis
        residuals = mixing @ image - backend.adopt(values)[:, None] * vectors
        lengths = np.sqrt(HOST.adopt(xp.vecdot(residuals, residuals)))
        errors = lengths**2 / (values - ceiling)
        if (lengths <= _RESIDUAL * values).all() and (
            errors <= SINGLE.tolerance / 10 * values
        ).all():
            return values, vectors
        if passes < _EXACT_PASSES:
            more = orthonormalise(residuals / float(values[0]), basis, backend, rng)
            basis, image = xp.concat([basis, more]), xp.concat([image, operator.apply(more)])
    return None
