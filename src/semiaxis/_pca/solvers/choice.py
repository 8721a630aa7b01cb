"""Which solvers to try, in which order, and running them until one resolves the variances."""

from collections.abc import Iterator
from contextlib import nullcontext

from semiaxis._data.source import Source
from semiaxis._pca.request import Request
from semiaxis._pca.solvers import coarse, covariance, dual, krylov, lanczos, svd
from semiaxis._pca.spectrum import Spectrum
from semiaxis._stats.moments import exact_moments, product_pass

SOLVER_NAMES = {
    "auto": "auto",
    "covariance_eigh": "covariance",
    "dual": "dual",
    "krylov": "krylov",
    "arpack": "krylov",
    "randomized": "krylov",
    "coarse": "coarse",
    "full": "svd",
}
"""The solver that each value of `svd_solver` starts from."""

_SOLVERS = {"coarse": coarse, "covariance": covariance, "dual": dual, "krylov": krylov, "svd": svd}

# Costs are in multiplications at the speed of a large matrix product.
_EIGENSOLVER_COST = 1.0
"""Times the cube of the size, for the leading eigenpairs."""
_THIN_PRODUCT_COST = 3.0
"""For each cell and vector: two products, at two thirds of the speed."""
_SPARSE_THIN_COST = 24.0
_SPARSE_GRAM_COST = 300.0
_BASIS_COST = 6000.0
"""For each column and vector, to keep the Krylov basis orthogonal."""

_COARSE_SIZE = 512
_COARSE_SHARE = 1 / 8
_COARSE_WORK = 2e10

_ONE_THREAD_COLUMNS = 500
"""Up to this width, the steps between long passes gain little from threads."""

_MOST_KRYLOV_VECTORS = 20_000
_WAY_OUT = "Ask for a small number of components, as in n_components=50."


def solve(source: Source, request: Request) -> Spectrum:
    """Run the planned solvers until one of them resolves the kept variances."""
    if not source.by_columns:
        if request.solver not in ("auto", "covariance", "svd"):
            raise ValueError(
                f"The {request.solver} solver makes several passes, but batches are read once. "
                "Use svd_solver='auto', or pass one array."
            )
        return _in_one_pass(source, request)
    total_weight = source.n_rows if source.weights is None else float(source.weights.sum())
    request.require_possible(source.n_rows, total_weight, source.n_columns)
    names = plan(source, request)
    if source.in_parts and names[0] == "covariance":
        return _in_one_pass(source, request)
    # A BLAS thread that one small step wakes spins for a tenth of a second, against the next pass.
    p = source.n_columns
    narrow = p <= _ONE_THREAD_COLUMNS and names[0] == "covariance"
    with source.cores(**product_pass(p)) if narrow else nullcontext():
        for spectrum in _attempts(source, request, names):
            if spectrum.resolved:
                break
    return spectrum


def plan(source: Source, request: Request) -> list[str]:
    """Name ever finer solvers to try, from the shape, type and device alone."""
    n, p, count = source.n_rows, source.n_columns, request.count
    direct = request.solver if request.solver in ("covariance", "dual") else _direct(source)
    if request.solver == "svd":
        return ["svd"]
    if count is None or not lanczos.suits(min(n, p), count):
        return [direct, "svd"]

    iterate = request.solver == "krylov"
    half = coarse.half_backend(source)
    rough = (
        half is not None and source.precision.width == "float32" and source.backend.exact_float32
    )
    if request.solver == "auto":
        short = min(n, p)
        large = short >= _COARSE_SIZE and n * p * short >= _COARSE_WORK
        pays = half is not None and half.fast_half and not (source.sparse or source.in_parts)
        rough = rough and pays and large and count <= _COARSE_SHARE * short
        # Matrix units make products so cheap that iterating wins only on a far larger side.
        iterate = _krylov_budget(source) >= (8 if rough else 1) * _expected_vectors(source, count)
    else:
        rough = rough and request.solver == "coarse"
    return [*(["krylov"] if iterate else ["coarse"] if rough else []), direct, "svd"]


def _direct(source: Source) -> str:
    return "covariance" if source.n_rows >= source.n_columns else "dual"


def _expected_vectors(source: Source, count: int) -> float:
    """Guess how many vectors Lanczos needs on a usual spectrum. A tighter promise takes more."""
    return (130 + 1.6 * count) * (1.3 if source.precision.width == "float64" else 1.0)


def _krylov_budget(source: Source) -> float:
    """Count the Krylov vectors that cost as much as the direct solver."""
    n, p, share = source.n_rows, source.n_columns, source.stored_share
    short = min(n, p)
    products, vector = n * p * short / 2, _THIN_PRODUCT_COST * n * p
    if source.compressed() is not source:
        vector = _SPARSE_THIN_COST * share * n * p
        if n >= p:
            products *= 2 * min(_SPARSE_GRAM_COST * share**2, 1)
    else:
        vector *= source.pass_cost
    vector += _BASIS_COST * krylov.vector_length(source)
    return (products + _EIGENSOLVER_COST * short**3) / vector


def _attempts(source: Source, request: Request, names: list[str]) -> Iterator[Spectrum]:
    backend = source.backend
    needs = {name: _SOLVERS[name].memory(source, request) for name in names}
    for name in names:
        if name in ("krylov", "coarse") and not backend.has_room(needs[name]):
            continue
        job = f"The {name} solver, on {source.n_rows:,} rows and {source.n_columns:,} columns,"
        backend.require_room(needs[name], job, _WAY_OUT)
        if name != "krylov":
            yield from _SOLVERS[name].attempts(source, request)
            continue
        patient = request.solver == "krylov" or not backend.has_room(needs[names[1]])
        yield from krylov.attempts(
            source, request, _MOST_KRYLOV_VECTORS if patient else _krylov_budget(source)
        )


def _in_one_pass(source: Source, request: Request) -> Spectrum:
    moments = exact_moments(source)
    request.require_possible(moments.marginals.n_rows, moments.count, source.n_columns)
    return covariance.solve_moments(moments, request)
