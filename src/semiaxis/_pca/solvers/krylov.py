"""A few components of a large or sparse matrix: block Lanczos on an implicit operator."""

from collections.abc import Iterator

from semiaxis._backend import DOUBLE, SINGLE, Array
from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.solvers import dual, lanczos
from semiaxis._pca.solvers.operators import Covariance, Dual
from semiaxis._pca.solvers.widths import readable, widths
from semiaxis._pca.spectrum import PRODUCT_ERROR, Errors, Spectrum, judge


def side(source: Source) -> type[Covariance | Dual]:
    """Choose the operator with the shorter vectors, unless columns are costly to read."""
    wide = source.n_columns > 2 * source.n_rows
    return Dual if wide and not (source.sparse or source.in_parts) else Covariance


def vector_length(source: Source) -> int:
    """Count the entries in a vector of the basis."""
    return source.n_rows if side(source) is Dual else source.n_columns


def memory(source: Source, request: Request) -> int:
    """Count the bytes of the basis and the components."""
    count = request.count or 1
    return lanczos.memory(vector_length(source), count) + 3 * 8 * count * source.n_columns


def attempts(source: Source, request: Request, budget: float) -> Iterator[Spectrum]:
    """Iterate until the residuals are small, giving up after `budget` vectors."""
    backend, count = source.backend, max(request.count or 0, 1)
    for width in widths(source, count, thin=True):
        operator = side(source)(source, request, width)
        if not readable(operator.marginals, source, width):
            continue
        tolerance = source.precision.tolerance
        problem = lanczos.Eigenproblem(
            operator.apply, backend, operator.size, count, tolerance, budget, request.seed
        )
        with operator.passes(lanczos.BLOCK):
            if (found := lanczos.lanczos(problem)) is None:
                return
            spectrum = conclude("krylov", operator, *found)
        yield spectrum


def conclude(
    solver: str, operator: Covariance | Dual, variances: Array, vectors: Array
) -> Spectrum:
    """Judge eigenpairs that came from thin products."""
    request, columns, width = operator.request, operator.columns, operator.width
    if isinstance(operator, Dual):
        variances, vectors = dual.components(operator, variances, vectors)
    errors = Errors.of_products(vectors, columns.about_anchor(), PRODUCT_ERROR[width])
    # Every product also rounds in proportion to the largest variance.
    noise = (SINGLE.eps / 4 if width == "float32" else 4 * DOUBLE.eps) * float(variances[0])
    return judge(solver, columns, request, variances, vectors, errors.plus(noise))
