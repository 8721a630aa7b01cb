"""A few components of a large or sparse matrix: block Lanczos on the implicit covariance."""

from collections.abc import Iterator

from semiaxis._backend import DOUBLE, SINGLE
from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.solvers import lanczos
from semiaxis._pca.solvers.operators import Covariance
from semiaxis._pca.solvers.widths import readable, widths
from semiaxis._pca.spectrum import PRODUCT_ERROR, Errors, Spectrum, judge


def memory(source: Source, request: Request) -> int:
    """Count the bytes of the basis."""
    return lanczos.memory(source.n_columns, request.count or 1)


def attempts(source: Source, request: Request, budget: float) -> Iterator[Spectrum]:
    """Iterate until the residuals are small, giving up after `budget` vectors."""
    backend, count = source.backend, max(request.count or 0, 1)
    for width in widths(source, count):
        covariance = Covariance(source, request, width)
        if not readable(covariance.marginals, source, width):
            continue
        tolerance = source.precision.tolerance
        problem = lanczos.Eigenproblem(
            covariance.apply, backend, source.n_columns, count, tolerance, budget, request.seed
        )
        # Threads that BLAS wakes between passes would spin against those that run the blocks.
        with backend.cores():
            found = lanczos.lanczos(problem)
        if found is None:
            return
        variances, vectors = found
        # Every product also rounds in proportion to the largest variance.
        noise = (SINGLE.eps / 4 if width == "float32" else 4 * DOUBLE.eps) * float(variances[0])
        errors = Errors.of_products(vectors, covariance.diagonal, PRODUCT_ERROR[width]).plus(noise)
        yield judge("krylov", covariance.columns, request, variances, vectors, errors)
