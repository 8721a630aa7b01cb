"""The summary table."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

import semiaxis as sx
from semiaxis._stats import bracketing, order
from tests.reference import FIGURES, assert_figure, columns
from tests.stats.oracle import awkward, correlations, random_frame, summary


@pytest.fixture(params=["sorted", "bracketed"])
def route(request, monkeypatch, small_blocks):
    if request.param == "bracketed":
        monkeypatch.setattr(order, "_SORTED_ROWS", 0)
        monkeypatch.setattr(bracketing, "_BLOCK_CELLS", 0)


def assert_summary(found, X):
    assert_allclose(np.asarray(found), summary(X), rtol=1e-12, atol=1e-13)


def test_boston(lib, width):
    names, data = FIGURES["boston_summary"]["statistics"]["rows"], columns("boston")
    table = sx.describe({name: lib.put(data[name], width) for name in names})
    assert table.index == tuple(names)
    assert table.columns[:5] == ("mean", "median", "min", "max", "std")
    values = lib.get(table.values)
    assert_figure(values[:, :5], "boston_summary", "statistics")
    assert_figure(values[:, 7:], "boston_summary", "counts")


def test_the_share_of_calories_in_the_cereals_variance():
    data = columns("cereals")
    table = sx.describe({name: data[name] for name in ("calories", "rating")})
    assert_figure(100 * table["calories", "variance_share"], "cereals_pca_2", "calories_percent")


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("offset", [0, 1e4, 1e12])
def test_holes_ties_and_offsets(lib, width, rng, offset):
    X = (awkward(1200, rng) + offset).astype(width)
    assert_summary(sx.describe(lib.put(X)), X)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", ["fortran", "batches", "sparse", "memmap", "dask"])
def test_every_source(rng, kind, tmp_path):
    X = awkward(1500, rng)
    X[:, 0] += 1e9
    if kind == "dask":
        data = pytest.importorskip("dask.array").from_array(X, ((0, 1, 499, 1000), (4, 5)))
    elif kind == "memmap":
        np.save(tmp_path / "x.npy", X)
        data = np.load(tmp_path / "x.npy", mmap_mode="r")
    else:
        batches = np.split(X, [0, 1, 3, 900])
        data = {"fortran": X.copy("F"), "batches": batches, "sparse": sparse.coo_array(X)}[kind]
    assert_summary(sx.describe(data), X)


@pytest.mark.cluster
def test_on_a_cluster(rng):
    distributed, da = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    X = awkward(40_000, rng)[:, :5]
    lazy = da.from_array(X, (4000, 5))
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster, cluster.get_client():
        assert_summary(sx.describe(lazy), X)
        for method in ("pearson", "spearman"):
            assert_allclose(sx.corr(lazy, method=method), correlations(X, method), atol=1e-12)


def test_sparse_columns_are_never_filled_in(rng):
    n, p = 10_000_000, 2000
    rows, values = rng.choice(n, 3 * p, replace=False), np.tile([-1, 2, 5], p)
    table = sx.describe(sparse.csc_array((values, (rows, np.arange(3 * p) // 3)), shape=(n, p)))
    variance = (30 - 36 / n) / (n - 1)
    assert_allclose(table[p - 1, :], [6 / n, 0, -1, 5, variance**0.5, variance, 1 / p, n, 0])
    assert_array_equal(sx.describe(sparse.csr_array((4, 1)))[0, :], [0] * 7 + [4, 0])


@pytest.mark.filterwarnings("ignore:Sparse")
def test_sparse_half_and_differentiable_tensors(lib, torch, rng):
    X = rng.integers(-1, 3, (40, 3)) * (rng.random((40, 3)) < 0.6)
    tensor = lib.put(X, "float32")
    for data in (tensor.to_sparse_csr(), tensor.bfloat16(), tensor.clone().requires_grad_()):
        assert_summary(lib.get(sx.describe(data).values), X)


def test_a_million_equal_float32_values(lib):
    table = sx.describe(lib.put(np.full((1_000_000, 1), 77.7), "float32"))
    assert (table[0, "mean"], table[0, "std"]) == (float(np.float32(77.7)), 0)
    assert table[0, "variance_share"] == 0


@pytest.mark.parametrize("dtype", ["uint8", "int64", "bool", "float16"])
def test_narrow_types_are_widened(lib, rng, dtype):
    if dtype == "float16" and lib.name.startswith("strict"):
        pytest.skip("the standard has no float16")
    X = (rng.integers(0, 2, (300, 2)) * 200).astype(dtype)
    assert_summary(sx.describe(lib.put(X)), X)


@pytest.mark.usefixtures("route")
def test_values_whose_squares_leave_float64(lib, rng):
    x, scales = rng.normal(size=(1100, 1)), np.array([1e-200, 1, 1e200])
    table = np.asarray(sx.describe(lib.put(x * scales)))
    assert_allclose(table[:, :5], summary(x)[:, :5] * scales[:, None], rtol=1e-12)
    assert_array_equal(table[:, 6], [0, 0, 1])


@pytest.mark.usefixtures("route")
def test_infinity_is_a_value(lib):
    X = np.tile([[1.0, 1, 1], [2, 2, 2], [3, 3, 3]], (400, 1))
    X[-1, :2], X[0, 1] = np.inf, -np.inf
    table = np.asarray(sx.describe(lib.put(X)))
    assert_array_equal(table[0], [np.inf, 2, 1, np.inf, np.nan, np.nan, np.nan, 1200, 0])
    assert_array_equal(table[1, :4], [np.nan, 2, -np.inf, np.inf])
    assert table[2, 6] == 1


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_pandas(library, seed):
    pytest.importorskip("pandas")
    module = pytest.importorskip(library)
    frame, numbers = random_frame(np.random.default_rng(seed))
    convert = {"pandas": "DataFrame", "polars": "from_pandas", "pyarrow": "table"}[library]
    found = sx.describe(getattr(module, convert)(frame), quantiles=[0.025, 0.75]).to_pandas()
    expected = numbers.describe([0.025, 0.5, 0.75]).T.rename(columns={"50%": "median"})
    assert_allclose(found.loc[expected.index, expected.columns], expected, rtol=1e-12)
    assert found["missing"].to_dict() == frame.isna().sum().to_dict()
    assert found["count"].to_dict() == frame.count().to_dict()


def test_other_columns_are_named_and_counted(lib):
    table = sx.describe({"town": ["Ely", None, "Rye"], "size": lib.put([1, 2, 6], "float32")})
    assert table.notes == ("Not numeric: 'town'",)
    assert_array_equal(lib.get(table.values)[:, [0, 7, 8]], [[np.nan, 2, 1], [3, 3, 0]])
    only_text = sx.describe({name: ["a"] for name in "abcdefghijkl"})
    assert only_text.notes[0].count("'") == 24
    assert only_text["l", "count"] == 1


def test_one_column_one_row_and_no_rows():
    assert sx.describe([1, None, 4])[0, "median"] == 2.5
    assert_array_equal(sx.describe([[3]])[0, :], [3, 3, 3, 3, np.nan, np.nan, np.nan, 1, 0])
    assert_array_equal(sx.describe(np.empty((0, 2)))[1, :], [np.nan] * 7 + [0, 0])


def test_bad_input():
    with pytest.raises(ValueError, match="quantiles must be from 0 to 1, but has 25"):
        sx.describe([1, 2], quantiles=[25])
    with pytest.raises(TypeError, match="X must hold numbers"):
        sx.describe(np.array([["a"]]))
    with pytest.raises(ValueError, match="Batch 1 of X has 3 columns"):
        sx.describe([np.ones((2, 2)), np.ones((2, 3))])


@pytest.mark.parametrize("layout", ["C", "F"])
def test_long_columns_on_threads_without_a_whole_copy(rng, layout):
    X = rng.random((150_000, 64)).copy(layout)
    X.flags.writeable = False
    sx.describe(X[:10])
    with threadpool_limits(2):
        tracemalloc.start()
        table = sx.describe(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert_allclose(table.values[::21, :6], summary(X[:, ::21])[:, :6], rtol=1e-12)
