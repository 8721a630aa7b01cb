"""Data frames and mappings as sources."""

import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import semiaxis as sx
from semiaxis._data import frame
from semiaxis._data.frame import as_column, as_frame
from semiaxis._data.inputs import as_source

HOLE = [1, np.nan, 0]


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def pl():
    return pytest.importorskip("polars")


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


@pytest.fixture(params=["pandas", "polars", "pyarrow", "mapping"])
def make(request):
    """Build a table of one library from a mapping of arrays."""
    if request.param == "mapping":
        return dict
    module = pytest.importorskip(request.param)
    return module.table if request.param == "pyarrow" else module.DataFrame


def read(data):
    return np.concat(as_source(data).collect(lambda block: block.dense()))


def assert_columns(data, numeric, other):
    """Check that the first columns read as 1, missing, 0, and the rest have one missing cell."""
    columns = list(as_frame(data).columns.values())
    assert [column.is_numeric for column in columns] == [True] * numeric + [False] * other
    for column in columns[:numeric]:
        assert_array_equal(column.numbers(), HOLE)
        assert_array_equal(column.numbers(slice(1, 3)), HOLE[1:])
        assert_array_equal(column.numbers(np.array([0, 2])), [1, 0])
        assert column.numbers().dtype.kind == "f"
    assert [column.count_missing() for column in columns[numeric:]] == [1] * other


@pytest.mark.usefixtures("small_blocks")
def test_blocks_of_rows_and_of_columns(make, rng, monkeypatch):
    monkeypatch.setattr(frame, "_SERIES_BLOCK_ROWS", 64)
    arrays = {"a": rng.normal(size=900), "b": rng.integers(0, 9, 900), "c": rng.random(900) < 0.5}
    data, X = make(arrays), np.column_stack(list(arrays.values()))
    source = as_source(data)
    assert (source.names, source.n_rows) == (("a", "b", "c"), 900)
    for axis, by in enumerate(["rows", "columns"]):
        blocks = source.collect(lambda block: block.dense(), by=by)
        assert len(blocks) > 1
        assert_array_equal(np.concat(blocks, axis=axis), X)
    assert_array_equal(source.sample(9), X[::100])
    assert_allclose(sx.PCA().fit_transform(data), sx.PCA().fit_transform(X), atol=1e-12)


def test_the_widest_column_sets_the_result_type(make):
    narrow = {"a": np.ones(2, "float32"), "b": np.ones(2, "float32")}
    assert as_source(make(narrow)).precision.width == "float32"
    mixed = make({**narrow, "c": np.array([2**24 + 1, 0], "int32")})
    assert read(mixed)[0, 2] == 2**24 + 1


def test_a_frame_is_not_copied_whole(make, rng):
    arrays = {f"x{j}": rng.integers(0, 9, 400_000, "int32") for j in range(16)}
    data = make({**arrays, "y": rng.random(400_000)})
    sx.cov(make({"a": np.arange(3), "b": np.ones(3)}))
    tracemalloc.start()
    as_source(data).total(lambda block: (block.dense().sum(),))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 17 * 400_000 / 3


def test_text_is_refused_by_name(make):
    with pytest.raises(TypeError, match=r"in column 'town'.*DummyEncoder"):
        sx.PCA().fit(make({"a": [1.0, 2.0], "town": ["1", "2"]}))


def test_columns_on_a_device(lib, width, rng):
    X = rng.normal(size=(30, 3)).astype(width)
    pca = sx.PCA().fit(dict(zip("abc", map(lib.put, X.T), strict=True)))
    assert pca.feature_names_in_.tolist() == ["a", "b", "c"]
    assert_allclose(lib.get(pca.explained_variance_), sx.PCA().fit(X).explained_variance_, 1e-5)


def test_pandas_types(pd):
    types = ["float32", "Float64", "Int8", "UInt64", "boolean", "object", "Sparse[float]"]
    types += ["int32[pyarrow]", "double[pyarrow]", "bool[pyarrow]"]
    cells = {
        t: pd.Series([True, None, False] if "bool" in t else [1, None, 0], dtype=t) for t in types
    }
    cells |= {
        "decimals": [Decimal(1), pd.NA, Decimal(0)],
        "text": ["1", None, "0"],
        "mixed": pd.Series([1, np.nan, "0"], dtype=object),
        "codes": pd.Categorical([1, None, 0]),
        "dates": pd.to_datetime(["2020-01-01", None, "2021-01-01"]),
        "bins": pd.cut([1, np.nan, 0], 2),
    }
    assert_columns(pd.DataFrame(cells).set_axis([7, 7, 0]), 11, 5)


def test_polars_and_arrow_types(pl, pa):
    types = [pl.Float32, pl.Int8, pl.UInt64, pl.Boolean, pl.Decimal(9, 2), pl.String]
    cells = {str(t): pl.Series([1, None, 0]).cast(t) for t in types}
    cells["codes"] = pl.Series(["a", None, "b"], dtype=pl.Categorical)
    cells["dates"] = [datetime.date(2020, 1, 1), None, datetime.date(2021, 1, 1)]
    data = pl.DataFrame(cells)
    chunked = pl.concat([data[:1], data[1:]], rechunk=False)
    for table in (data, chunked, chunked.to_arrow(), data.to_arrow().to_batches()[0]):
        assert_columns(table, 5, 3)
    assert_columns({"a": pa.array([1, None, 0]), "b": pl.Series([1, None, 0])}, 2, 0)
    assert read(pl.DataFrame({"a": [2**100]}, {"a": pl.Int128})) == 2.0**100


def test_list_and_array_types():
    mask = [False, True, False]
    cells = {
        "list": [1, None, 0],
        "flags": (True, np.nan, np.False_),
        "objects": np.array([1, None, 0.0]),
        "masked": np.ma.array([1, 5, 0], mask=mask),
        "text": ["1", None, 0],
        "masked text": np.ma.array(["a", "b", "c"], mask=mask),
        "dates": np.array(["2020", "NaT", "2021"], "datetime64[D]"),
    }
    assert_columns(cells, 4, 3)
    assert as_column([2**60 + 1], "whole").cells[0] == 2**60 + 1


def test_names_that_are_not_text(pd):
    data = pd.DataFrame({3: [1, 2], ("a", "b"): [2.0, 1.0]})
    assert sx.corr(data)[3, ("a", "b")] == pytest.approx(-1)


def test_repeated_names(pd, pa):
    alike, mixed = (pd.DataFrame([[1, x]], columns=["a", "a"]) for x in (1, 1.5))
    for data in (alike, mixed, pa.table([[1], [2]], names=["a", "a"])):
        with pytest.raises(ValueError, match="repeats the name 'a'"):
            as_source(data)


def test_lazy_columns_are_refused(pl):
    with pytest.raises(TypeError, match=r"lazy frame.*collect"):
        as_source(pl.LazyFrame({"a": [1]}))
    with pytest.raises(TypeError, match="Column 'a' is a Dask array"):
        as_source({"a": pytest.importorskip("dask.array").ones(3)})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2], "b": [1]}, r"one length, but have \[1, 2\]"),
        ({"a": np.eye(2)}, r"Column 'a' must be one-dimensional, not of shape \(2, 2\)"),
        ({"a": 3}, "Column 'a' must be one-dimensional"),
        ({}, "at least one column"),
    ],
)
def test_bad_mappings(data, message):
    with pytest.raises(ValueError, match=message):
        as_source(data)


def test_selecting_an_unknown_column():
    with pytest.raises(ValueError, match=r"no column 'c'\. It has columns 'a', 'b'"):
        as_frame({"a": [1], "b": [2]}).select(["b", "c"])


def test_a_column_name_is_not_taken_for_a_method(pd):
    frame = pd.DataFrame({"tocsr": [1.0, 2, 6], "layout": pd.arrays.SparseArray([0.0, 0, 3])})
    np.testing.assert_allclose(sx.PCA().fit(frame).mean_, [3, 1])
