"""Quantiles are exact by every route and from every source."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import semiaxis as sx
from semiaxis._stats import bracketing, order
from tests.stats.oracle import Rereadable, awkward, column_quantiles, random_frame

SHARES = [0, 0.001, 0.25, 0.5, 0.9, 1]


@pytest.fixture
def bracketed(monkeypatch, small_blocks):
    """Bracket even short columns, in small blocks."""
    monkeypatch.setattr(order, "_SORTED_ROWS", 0)
    monkeypatch.setattr(bracketing, "_BLOCK_CELLS", 0)


@pytest.fixture(params=["sorted", "bracketed", "missed", "thinned"])
def route(request, monkeypatch, small_blocks):
    """Take each route: `missed` makes brackets too narrow, and `thinned` lets them keep little."""
    if request.param != "sorted":
        request.getfixturevalue("bracketed")
    if request.param == "missed":
        monkeypatch.setattr(bracketing, "_MARGIN", 0.01)
    if request.param == "thinned":
        monkeypatch.setattr(bracketing, "_MOST_KEPT", 0)
        monkeypatch.setattr(bracketing, "_LEAST_KEPT", 80)


@pytest.mark.usefixtures("route")
def test_equal_to_numpy(lib, width, rng):
    X = awkward(1500, rng).astype(width)
    found = lib.get(sx.quantile(lib.put(X), SHARES))
    assert_array_equal(found, column_quantiles(X, SHARES).astype(width), strict=True)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    "kind", ["fortran", "reversed", "mapping", "masked", "batches", "sparse", "hdf5", "dask"]
)
def test_every_source(rng, kind, tmp_path):
    X = awkward(3000, rng)
    if kind == "hdf5":
        with pytest.importorskip("h5py").File(tmp_path / "x.h5", "w") as file:
            found = sx.quantile(file.create_dataset("x", data=X), SHARES)
    elif kind == "dask":
        chunks = ((0, 1, 999, 0, 2000), (4, 5))
        found = sx.quantile(pytest.importorskip("dask.array").from_array(X, chunks), SHARES)
    else:
        data = {
            "fortran": np.asfortranarray(X),
            "reversed": X[::-1],
            "mapping": dict(enumerate(X.T)),
            "masked": np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
            "batches": np.split(X, [0, 1, 700, 700, 702]),
            "sparse": sparse.csr_array(X),
        }
        found = sx.quantile(data[kind], SHARES)
    assert_array_equal(np.asarray(found), column_quantiles(X, SHARES))


@pytest.mark.usefixtures("route")
@given(
    cells=st.lists(st.sampled_from([np.nan, -1.0, 0.0, 2.0]) | st.floats(-9, 9), min_size=1),
    q=st.floats(0, 1),
)
def test_any_column(cells, q):
    X = np.array(cells)[:, None]
    for data in (X, sparse.csc_array(X), list(X[:, None])):
        assert_array_equal(sx.quantile(data, q), column_quantiles(X, q))


def test_the_median_of_an_even_count_is_between_the_middle_values(lib):
    assert lib.get(sx.quantile(lib.put([10, 20, 40, 80], "float32"), 0.5)) == 30


def test_more_values_than_torch_allows_and_integers(lib):
    if lib.name.startswith("strict"):
        pytest.skip("slow, and no limit of its own")
    n = 2**24 + 1
    values = np.arange(n, dtype="int32")[::-1]
    assert lib.get(sx.quantile(lib.put(values), 0.75)) == 0.75 * (n - 1)


def test_shapes_follow_numpy(lib, rng):
    X = rng.normal(size=(9, 3)).astype("float32")
    for data in (X, X[:, 0], X[:, :1]):
        for q in (0.5, [0.5], (0.9, 0.1, 0.1), np.array([0, 1])):
            found, expected = lib.get(sx.quantile(lib.put(data), q)), np.quantile(data, q, axis=0)
            assert found.shape == expected.shape
            np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.usefixtures("route")
def test_infinity_and_the_largest_floats(lib):
    X = np.array([[-np.inf, -1e308], [1, 1e308], [np.inf, np.nan], [np.inf, np.nan]])
    found = lib.get(sx.quantile(lib.put(X), [0.1, 1 / 3, 0.5, 1]))
    assert_array_equal(found[:, 0], [-np.inf, 1, np.inf, np.inf])
    assert_array_equal(found[2:, 1], [0, 1e308])


def test_many_quantiles_of_long_columns(rng):
    X, shares = rng.normal(size=(40_000, 2)), np.linspace(0, 1, 21)
    for data in (X, np.split(X, 4)):
        assert_array_equal(sx.quantile(data, shares), np.quantile(X, shares, axis=0))


def test_agrees_with_pandas(rng):
    pytest.importorskip("pandas")
    frame, numbers = random_frame(rng)
    table = sx.quantile(frame, SHARES)
    assert (table.index, table.columns) == (tuple(SHARES), tuple(numbers))
    assert table.notes == ("Not numeric: 'text', 'kind'",)
    np.testing.assert_allclose(table.values, numbers.quantile(SHARES), rtol=1e-14)
    assert sx.quantile(frame["nullable"], 0.3) == frame["nullable"].quantile(0.3)


def test_drifting_batches_take_two_passes_in_little_memory(monkeypatch):
    monkeypatch.setattr(bracketing, "_MOST_KEPT", 2**16)
    batches = Rereadable(np.split(np.arange(2_000_000.0)[:, None], 100))
    sx.quantile([[1.0]], 0.5)
    tracemalloc.start()
    found = sx.quantile(batches, 0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found, batches.passes) == (999_999.5, 2)
    assert peak < 16e6 / 4


def test_an_iterator_is_refused_unread(rng):
    batches = iter([first := rng.normal(size=(5, 2))])
    for call in (lambda: sx.quantile(batches, 0.5), lambda: sx.describe(batches)):
        with pytest.raises(ValueError, match="more than one pass, but X is an iterator"):
            call()
    assert next(batches) is first


def test_batches_that_change_are_refused(rng):
    class Shrinking:
        n = 100

        def __iter__(self):
            self.n -= 1
            yield rng.normal(size=(self.n, 2))

    with pytest.raises(ValueError, match="other rows when it was read again"):
        sx.quantile(Shrinking(), 0.5)


@pytest.mark.parametrize(
    ("q", "error", "message"),
    [
        (50, ValueError, "q must be from 0 to 1, but has 50"),
        ([0.5, -0.1], ValueError, "has -0.1"),
        (np.nan, ValueError, "has nan"),
        ([], ValueError, "q is empty"),
        ("0.5", TypeError, "q must be a number"),
        ([[0.5]], TypeError, "q must be a number"),
        ([0.5, [0.5]], TypeError, "q must be a number"),
        (True, TypeError, "q must be a number"),
    ],
)
def test_bad_quantiles(q, error, message):
    with pytest.raises(error, match=message):
        sx.quantile([1, 2], q)
