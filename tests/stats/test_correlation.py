"""Covariance and correlation, with and without missing cells."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import semiaxis as sx
from semiaxis._backend import HOST, backend_of, lines
from semiaxis._data.sliced import ArraySource
from semiaxis._stats import pairwise
from tests.reference import FIGURES, SEVEN_POINTS, assert_figure, columns, matrix
from tests.stats.oracle import (
    Rereadable,
    awkward,
    correlations,
    covariances,
    random_frame,
    with_holes,
)

METHODS = ["pearson", "spearman"]
TOLERANCE = {"float32": 1e-6, "float64": 1e-10}


@pytest.fixture(params=["small", "large"])
def route(request, monkeypatch):
    """Treat small inputs as they are, and as large ones."""
    if request.param == "large":
        request.getfixturevalue("small_blocks")
        for constant in ("_NARROW_WORK", "_PEEK_WORK"):
            monkeypatch.setattr(pairwise, constant, 0)
        monkeypatch.setattr(lines, "_SPARSE_LEAST_WORK", 0)
        monkeypatch.setattr(lines, "_SPARSE_MISSING_SHARE", 1)


def related(n, p, rng):
    return rng.normal(size=(n, p)) @ rng.normal(size=(p, p))


def assert_covariances(found, X, correction=1, tolerance=1e-10):
    """Compare each pair on the scale of its own deviations."""
    expected = covariances(X, correction)
    with np.errstate(all="ignore"):
        scale = np.nan_to_num(np.abs(expected / correlations(X)), nan=0)
    assert_array_equal(np.isnan(found), np.isnan(expected))
    assert not (np.abs(found - expected) > tolerance * scale).any()


@pytest.mark.parametrize("table", ["boston_correlation_4", "boston_correlation_6"])
def test_boston(lib, width, table):
    names, data = FIGURES[table]["correlation"]["rows"], columns("boston")
    found = sx.corr({name: lib.put(data[name], width) for name in names})
    assert found.index == found.columns == tuple(names)
    assert_figure(lib.get(found.values), table, "correlation")


def test_published_covariances(lib):
    assert_figure(lib.get(sx.cov(lib.put(matrix("heads")))), "heads_pca", "covariance")
    points = lib.put(SEVEN_POINTS, "float64")
    assert_figure(lib.get(sx.cov(points, correction=0)), "toy_pca", "covariance")
    assert_figure(lib.get(sx.corr(points)), "toy_pca", "correlation")


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("holes", [0, 0.05, 0.9])
def test_pearson_under_a_large_offset(lib, width, rng, holes):
    offset = {"float32": 1e4, "float64": 1e12}[width]
    X = with_holes(related(200, 5, rng) + offset, holes, rng).astype(width)
    found = lib.get(sx.corr(lib.put(X)))
    assert found.dtype == width
    assert_array_equal(found, found.T)
    assert_allclose(found, correlations(X), rtol=0, atol=TOLERANCE[width])
    for correction in (0, 1):
        found = lib.get(sx.cov(lib.put(X), correction=correction))
        assert_covariances(found, X, correction, TOLERANCE[width])


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("method", METHODS)
def test_ties_constants_and_empty_columns(lib, width, rng, method):
    X = awkward(150, rng).astype(width)
    found = lib.get(sx.corr(lib.put(X), method=method))
    assert_allclose(found, correlations(X, method), rtol=0, atol=TOLERANCE[width])


@pytest.mark.usefixtures("route")
def test_missingness_that_follows_a_large_shift(lib, width, rng):
    X = related(300, 4, rng)
    X[100:, :2] += {"float32": 1e5, "float64": 1e11}[width]
    X[100:, 2] = X[:100, 3] = np.nan
    X = X.astype(width)
    assert_covariances(lib.get(sx.cov(lib.put(X))), X, 1, TOLERANCE[width])
    assert_allclose(lib.get(sx.corr(lib.put(X))), correlations(X), rtol=0, atol=TOLERANCE[width])


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("n", [3, 7, 50, 333])
def test_a_constant_column_has_no_correlation(lib, width, rng, n):
    x = rng.normal(size=n)
    X = np.column_stack([x, 3 * x, -x / 7, np.full(n, 0.1)]).astype(width)
    for missing in ("pairwise", "drop"):
        for data in (X, np.vstack([X, [np.nan, np.nan, np.nan, 0.7]]).astype(width)):
            found = lib.get(sx.corr(lib.put(data), missing=missing))
            assert np.isnan(found[3, :3]).all()
            assert_array_equal(found.diagonal()[:3], 1)
            assert np.abs(found[:3, :3]).max() <= 1
            assert_allclose(np.abs(found[:3, :3]), 1, atol=TOLERANCE[width])


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("missing", "holes"), [("raise", 0), ("pairwise", 0.2), ("drop", 0.2)])
def test_weights_count_repeats(lib, rng, method, missing, holes):
    X = with_holes(related(90, 4, rng).round() + 1e6, holes, rng)
    repeats = rng.integers(0, 4, 90)
    repeated = np.repeat(X, repeats, axis=0)
    if missing == "drop":
        repeated = repeated[~np.isnan(repeated).any(axis=1)]
    options = {"missing": missing, "sample_weight": lib.put(repeats)}
    found = lib.get(sx.corr(lib.put(X), method=method, **options))
    assert_allclose(found, correlations(repeated, method), rtol=0, atol=1e-10)
    assert_covariances(lib.get(sx.cov(lib.put(X), **options)), repeated)


def test_fractional_weights_agree_with_numpy(rng):
    X, weights = related(40, 3, rng), rng.random(40)
    found = sx.cov(X, correction=0, sample_weight=weights)
    assert_allclose(found, np.cov(X.T, aweights=weights, ddof=0))


@pytest.mark.usefixtures("route")
def test_spearman_ranks_whole_columns_and_takes_infinity(lib, rng):
    X = np.arange(700.0)[:, None] + 100 * rng.normal(size=(700, 3))
    expected = correlations(X, "spearman")
    X[X[:, 0].argmax(), 0] = np.inf
    assert_allclose(lib.get(sx.corr(lib.put(X), method="spearman")), expected, atol=1e-12)
    X[5, 0] = np.nan
    found = lib.get(sx.corr(lib.put(X), method="spearman"))
    assert_allclose(found, correlations(X, "spearman"), atol=1e-12)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_pandas(library, seed):
    pytest.importorskip("pandas")
    module = pytest.importorskip(library)
    frame, numbers = random_frame(np.random.default_rng(seed))
    convert = {"pandas": "DataFrame", "polars": "from_pandas", "pyarrow": "table"}[library]
    data = getattr(module, convert)(frame)
    table = sx.cov(data)
    assert (table.columns, table.notes) == (tuple(numbers), ("Not numeric: 'text', 'kind'",))
    assert_allclose(table.values, numbers.cov(), atol=1e-12)
    for method in METHODS:
        assert_allclose(sx.corr(data, method=method).values, numbers.corr(method), atol=1e-12)
        found = sx.corr(data, method=method, missing="drop").values
        assert_allclose(found, numbers.dropna().corr(method), atol=1e-12)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("missing", ["pairwise", "drop"])
@pytest.mark.parametrize("kind", ["iterator", "sparse", "masked", "dask"])
def test_every_source(rng, kind, missing):
    X = awkward(200, rng)[:, :7]
    X[:60], X[:, 4] = np.nan_to_num(X[:60]), X[:, 4] + 1e9
    X[62:90, 0] = np.nan
    kept = X[~np.isnan(X).any(axis=1)] if missing == "drop" else X

    def data():
        if kind == "dask":
            return pytest.importorskip("dask.array").from_array(X, ((0, 60, 1, 29, 110), (3, 4)))
        if kind == "iterator":
            return iter(np.split(X, [0, 60, 61, 62, 90]))
        return sparse.csr_array(X) if kind == "sparse" else np.ma.masked_invalid(X)

    assert_covariances(sx.cov(data(), missing=missing), kept)
    for method in METHODS[: 1 if kind == "iterator" else 2]:
        found = sx.corr(data(), method=method, missing=missing)
        assert_allclose(found, correlations(kept, method), rtol=0, atol=1e-10)


def test_a_pair_that_is_constant_across_batches(lib, rng):
    batch = np.array([[0.1, 0], [7.3, np.nan], [0.9, np.nan]])
    batches = [batch * [[1], [scale], [1]] + [0, scale] for scale in rng.random(6)]
    assert np.isnan(lib.get(sx.corr([lib.put(batch) for batch in batches]))[0, 1])


@pytest.mark.usefixtures("route")
def test_complete_sparse_data(rng):
    X = sparse.random_array((300, 8), density=0.1, rng=rng)
    assert_covariances(sx.cov(X), X.toarray())


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_missing_cell_that_the_sample_does_not_show(width, rng, convert):
    X = (related(1280, 3, rng) + 9).astype(width)
    X[1, 1] = np.nan
    assert_covariances(sx.cov(convert(X)), X, 1, TOLERANCE[width])


@pytest.mark.parametrize("holes", [0, 0.02])
def test_one_pass_is_enough(rng, monkeypatch, holes):
    X, passes = with_holes(related(3000, 40, rng) + 5, holes, rng), []
    reduce = ArraySource.reduce
    monkeypatch.setattr(ArraySource, "reduce", lambda *a, **k: passes.append(1) or reduce(*a, **k))
    assert_allclose(sx.corr(X)[:6, :6], correlations(X[:, :6]), rtol=0, atol=1e-12)
    assert len(passes) == 1


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("method", METHODS)
def test_the_work_can_be_done_on_another_device(lib, rng, monkeypatch, method):
    backend, used = backend_of(lib.put([0.0])), set()
    monkeypatch.setattr("semiaxis._data.inputs.find_backend", lambda *a, **k: backend)
    read = pairwise._read_part
    monkeypatch.setattr(pairwise, "_read_part", lambda s, m: used.add(s.backend) or read(s, m))
    X = with_holes(related(100, 3, rng), 0.1, rng)
    found = sx.corr(X, method=method, device="cuda")
    assert type(found) is np.ndarray
    assert used == {backend.worker}
    assert_allclose(found, correlations(X, method), rtol=0, atol=1e-12)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_float32_whose_squares_leave_its_range(lib, rng, scale):
    X = (related(100, 3, rng) * scale).astype("float32")
    assert_allclose(lib.get(sx.corr(lib.put(X))), correlations(X), atol=1e-6)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("missing", ["pairwise", "drop", "raise"])
@pytest.mark.parametrize(
    ("factor", "message"), [(np.inf, "infinity"), (1e200, "too large"), (1e-170, "too small")]
)
def test_values_out_of_range_are_named(lib, rng, missing, factor, message):
    data = {"a": lib.put(rng.normal(size=50)), "b": lib.put(rng.normal(size=50) * factor)}
    with pytest.raises(ValueError, match=f"{message}.* in column 'b'"):
        sx.corr(data, missing=missing)


def test_overflow_between_batches_or_in_the_result():
    with pytest.raises(ValueError, match="too large to square, in column 0"):
        sx.corr([np.array([[1e200, 1]]), np.array([[-1e200, 2]])])
    with pytest.raises(ValueError, match="overflow float32"):
        sx.cov(np.array([[1e25], [-1e25]], "float32"))


@pytest.mark.parametrize("method", METHODS)
def test_missing_cells_can_be_refused(lib, method):
    data = {"a": lib.put([1, 2, 3], "float32"), "b": lib.put([1, np.nan, 3], "float32")}
    with pytest.raises(ValueError, match=r"missing values \(NaN\) in column 'b'.*'pairwise'"):
        sx.corr(data, method=method, missing="raise")
    with pytest.raises(ValueError, match="leaves none"):
        sx.corr(lib.put([[1, np.nan], [np.nan, 2]], "float32"), method=method, missing="drop")


def test_spearman_refuses_batches():
    batches = iter([first := np.eye(3)])
    with pytest.raises(ValueError, match="ranks whole columns, but X is an iterator"):
        sx.corr(batches, method="spearman")
    assert next(batches) is first
    with pytest.raises(ValueError, match="ranks whole columns, but X is in batches"):
        sx.corr(Rereadable([first]), method="spearman")


def test_jobs_too_large_are_refused(monkeypatch):
    monkeypatch.setattr(HOST, "free_memory", lambda: 10**9)
    with pytest.raises(MemoryError, match=r"100,000 x 100,000 matrix .* needs 240\.0 GB"):
        sx.corr(np.broadcast_to(1.0, (2, 100_000)))
    with pytest.raises(MemoryError, match="Ranking 100,000,000 x 9 cells needs"):
        sx.corr(np.broadcast_to(1.0, (100_000_000, 9)), method="spearman")
    with pytest.raises(MemoryError, match="Comparing 4,000 columns pair by pair needs"):
        sx.corr(np.broadcast_to(np.nan, (2, 4_000)))


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        ("corr", {"method": "kendall"}, ValueError, "'kendall' is not valid.*'spearman'"),
        ("corr", {"missing": None}, ValueError, "missing=None is not valid"),
        ("corr", {"sample_weight": [0.5, 0.25, 0.25]}, ValueError, "sum to at least 2, not 1"),
        ("corr", {"sample_weight": [1, 1]}, ValueError, "one number for each row"),
        ("cov", {"correction": 3}, ValueError, "below the number of rows, 3"),
        ("cov", {"correction": -1}, ValueError, "not negative"),
        ("cov", {"correction": "1"}, TypeError, "correction must be a number"),
        ("cov", {"device": "abacus"}, ValueError, "abacus"),
    ],
)
def test_bad_options(function, options, error, message):
    with pytest.raises(error, match=message):
        getattr(sx, function)(np.eye(3), **options)


def test_no_rows_or_no_numbers():
    with pytest.raises(ValueError, match="0 samples"):
        sx.cov(np.empty((0, 2)))
    with pytest.raises(TypeError, match="column 'town'"):
        sx.corr({"town": ["Ely", "Rye"]})
