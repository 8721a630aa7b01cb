"""The leading eigenpairs of a symmetric matrix that is in memory."""

from semiaxis._backend import DOUBLE, HOST, Array, Precision, backend_of
from semiaxis._backend.base import Count
from semiaxis._pca.request import Request
from semiaxis._pca.solvers.lanczos import Eigenproblem, lanczos
from semiaxis._pca.spectrum import Columns

_ALWAYS_WHOLE = 200
"""Below this size, finding every eigenpair costs no more than finding a few."""

_LANCZOS_SIZE = 700
_LANCZOS_SHARE = 1 / 25
_LANCZOS_BUDGET = 0.35


def leading_eigenpairs(matrix: Array, request: Request, columns: Columns) -> tuple[Array, Array]:
    """Find at least the eigenpairs that a request keeps."""
    marginals = columns.marginals

    def enough(variances: Array) -> int:
        return request.kept(variances, columns.total, marginals.count, columns.variances.shape[0])

    needs_all = request.n_components in (None, "mle")
    count = None if needs_all else enough if request.count is None else max(request.count, 1)
    return largest_eigenpairs(matrix, count, marginals.precision, request.seed)


def largest_eigenpairs(
    matrix: Array, count: Count, precision: Precision, seed: int
) -> tuple[Array, Array]:
    """Find at least `count` eigenvalues (on the host, falling), and their vectors as rows."""
    backend, size = backend_of(matrix), matrix.shape[0]
    count = None if size < _ALWAYS_WHOLE else count
    if isinstance(count, int) and size >= _LANCZOS_SIZE and count <= _LANCZOS_SHARE * size:
        tolerance, budget = precision.tolerance / 10, _LANCZOS_BUDGET * size
        problem = Eigenproblem(
            lambda rows: rows @ matrix, backend, size, count, tolerance, budget, seed
        )
        if found := lanczos(problem):
            return found
    values, vectors = backend.eigh(matrix, count)
    return HOST.adopt(values), vectors


def eigensolver_error(variances: Array) -> float:
    """Bound the absolute error that a float64 eigensolver leaves in every eigenvalue."""
    return 4 * DOUBLE.eps * max(float(variances[0]), 0.0)
