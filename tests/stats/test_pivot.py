"""Pivot tables against published ones, pandas, and the inputs on which other tools go wrong."""

import numpy as np
import pytest

import semiaxis as sx
from semiaxis._backend import backend_of
from semiaxis._stats.grouped import STATISTICS
from tests.frames_of_levels import KINDS, as_kind
from tests.reference import FIGURES, assert_figure, columns

BOSTON = columns("boston")


def put(lib, data, dtype=None):
    return {name: lib.put(cells, dtype) for name, cells in data.items()}


def random_table(rng, n=700):
    def holed(cells):
        return [None if hole else c for c, hole in zip(cells, rng.random(n) < 0.1, strict=True)]

    return {
        "text": holed(rng.choice(["b", "a", "é", ""], n).tolist()),
        "whole": holed(rng.integers(-2, 3, n).tolist()),
        "flag": (rng.random(n) < 0.3).tolist(),
        "real": rng.choice([0.5, 1.25, 1e9], n).tolist(),
        "x": holed(rng.normal(size=n).round(1).tolist()),
        "y": rng.integers(100, size=n).tolist(),
    }


def assert_equals_pandas(table, data, value, index, across, statistic):
    """Group the rows afresh for the cells and for each margin."""
    pd = pytest.importorskip("pandas")
    keys = {name: ["(missing)" if c is None else c for c in data[name]] for name in index + across}
    values = pd.Series(data[value], dtype=float)

    def labels(names):
        parts = [keys[name] for name in names]
        return pd.Series(parts[0] if len(parts) == 1 else list(zip(*parts, strict=True)))

    total = pd.Series(["total"] * len(values))
    expected = np.full(table.shape, 0 if statistic in ("count", "percent") else np.nan, float)
    for down in (labels(index), total):
        for top in (labels(across), total):
            cells = pd.Series(list(zip(down, top, strict=True)))
            groups = values.groupby(cells, sort=False)
            found = groups.sum(min_count=1) if statistic == "sum" else None
            found = 100 * groups.count() / values.count() if statistic == "percent" else found
            for (row, column), cell in (groups.agg(statistic) if found is None else found).items():
                expected[table.index.index(row), table.columns.index(column)] = cell
    assert table.shape == (labels(index).nunique() + 1, labels(across).nunique() + 1)
    np.testing.assert_allclose(np.asarray(table), expected, rtol=1e-12, atol=1e-12)


def test_boston_by_river(lib, width):
    data = put(lib, BOSTON, width)
    table = sx.pivot_table(data, "MEDV", index="CHAS", aggfunc=["count", "mean"])
    assert (table.index, table.columns) == ((0, 1, "total"), ("count", "mean"))
    for figure, found in zip(table.columns, lib.get(table.values).T, strict=True):
        assert_figure(found, "boston_pivot_chas", figure)


@pytest.mark.parametrize("bins", [1, range(3, 10)])
@pytest.mark.parametrize("statistic", ["mean", "count"])
def test_boston_by_rooms_and_river(lib, width, bins, statistic):
    options = {"index": "RM", "columns": "CHAS", "bins": {"RM": bins}, "aggfunc": statistic}
    table = sx.pivot_table(put(lib, BOSTON, width), "MEDV", **options)
    figure = FIGURES["boston_pivot_rm_chas"][statistic]
    assert list(table.index) == figure["rows"]
    assert list(map(str, table.columns)) == figure["columns"]
    assert_figure(lib.get(table.values), "boston_pivot_rm_chas", statistic)
    assert (np.isnan(np.asarray(table)) == np.isnan(np.array(figure["value"], float))).all()


def test_boston_by_zone(lib, width):
    data = {"ZN": lib.put(BOSTON["ZN"], width), "dear": lib.put(BOSTON["MEDV"] > 30)}
    table = sx.pivot_table(data, "dear", index="ZN", aggfunc=["count", "sum"], margins=False)
    assert list(map(str, table.index)) == FIGURES["boston_zn_catmedv"]["counts"]["rows"]
    assert_figure(lib.get(table.values), "boston_zn_catmedv", "counts")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("statistic", STATISTICS)
def test_frames_agree_with_pandas(rng, small_blocks, kind, statistic):
    data, index, across = random_table(rng), ["text", "whole"], ["flag", "real"]
    table = sx.pivot_table(as_kind(data, kind), "x", index=index, columns=across, aggfunc=statistic)
    assert_equals_pandas(table, data, "x", index, across, statistic)
    assert table.index[:2] == (("", -2), ("", -1))
    assert table.index[-2:] == (("(missing)", "(missing)"), "total")
    assert table.columns[0][0] is False


@pytest.mark.parametrize("statistic", STATISTICS)
def test_device_columns_with_text_keys_agree_with_pandas(lib, rng, small_blocks, statistic):
    data = random_table(rng)
    placed = data | {name: lib.put(data[name], "float64") for name in ("whole", "x")}
    table = sx.pivot_table(placed, "x", index="whole", columns="text", aggfunc=statistic)
    assert lib.get(table.values).dtype == np.float64
    assert_equals_pandas(table, data, "x", ["whole"], ["text"], statistic)


def test_sparse_combinations_of_wide_keys(lib, rng, small_blocks):
    data = {name: rng.choice(rng.integers(-(2**62), 2**62, 40), 300) for name in "abc"}
    data |= {"d": rng.choice([0, 900], 300), "x": rng.integers(9, size=300)}
    table = sx.pivot_table(put(lib, data), "x", index=["a", "b", "c"], columns="d", aggfunc="sum")
    data = {name: cells.tolist() for name, cells in data.items()}
    assert_equals_pandas(table, data, "x", ["a", "b", "c"], ["d"], "sum")
    assert list(table.index[:-1]) == sorted(table.index[:-1])


def test_totals_come_from_the_same_rows_as_the_cells(lib, width):
    data = put(lib, {"key": [0, 0, 1], "a": [1, 2, 6], "b": [np.nan, 10, 40]}, width)
    table = sx.pivot_table(data, ["a", "b"], index="key")
    np.testing.assert_array_equal(lib.get(table.values), [[1.5, 10], [6, 40], [3, 25]])


def test_missing_key_is_a_group_and_a_cell_without_values_stays_empty(lib, width):
    data = put(lib, {"key": [np.nan, 1, np.nan, 2], "x": [1, 2, 4, np.nan]}, width)
    table = sx.pivot_table(data, "x", index="key", aggfunc=["sum", "count", "min", "median"])
    assert table.index == (1, 2, "(missing)", "total")
    expected = [[2, 1, 2, 2], [np.nan, 0, np.nan, np.nan], [5, 2, 1, 2.5], [7, 3, 1, 2]]
    np.testing.assert_array_equal(lib.get(table.values), expected)


def test_levels_named_like_our_own_labels_keep_their_rows():
    table = sx.pivot_table({"k": ["total", "(missing)", None, None]}, index="k", aggfunc="count")
    assert table.index == ("(missing)", "total", "((missing))", "(total)")
    assert table[:, "count"].tolist() == [1, 1, 2, 4]


def test_huge_table_is_refused_with_its_size(lib):
    data = put(lib, {"a": np.arange(70_000), "b": np.arange(70_000)[::-1]}, "int32")
    with pytest.raises(ValueError, match=r"70,000 rows and 70,000 columns, or 4,900,000,000"):
        sx.pivot_table(data, index="a", columns="b", aggfunc="count")
    table = sx.pivot_table(data, index=["a", "b"], aggfunc="count")
    assert table.shape == (70_001, 1)
    assert table.index[69_999] == (69_999, 0)


@pytest.mark.parametrize(("dtype", "n"), [("float32", 1_000_000), ("float64", 5_000)])
def test_constant_has_its_mean_and_no_spread(lib, dtype, n):
    n = n if lib.name == "numpy" else n // 20
    data = {"key": lib.put(np.arange(n) % 3), "x": lib.put(np.full(n, 77.7), dtype)}
    table = np.asarray(sx.pivot_table(data, "x", index="key", aggfunc=["mean", "std"]))
    np.testing.assert_allclose(table[:, 0], np.array(77.7, dtype), rtol=1e-15)
    assert (table[:, 1] == 0).all()


def test_spread_survives_a_large_offset(lib, rng, small_blocks):
    x = rng.integers(64, size=600) / 64
    keys = put(lib, {"a": rng.integers(3, size=600), "b": rng.integers(2, size=600)})
    near, far = (
        sx.pivot_table(keys | {"x": lib.put(x + offset)}, index="a", columns="b", aggfunc="std")
        for offset in (0, 1e13)
    )
    np.testing.assert_allclose(np.asarray(far), np.asarray(near), rtol=1e-12)


def test_infinity_stays_in_its_own_cell(lib, width):
    data = put(lib, {"key": [0, 0, 1, 1], "x": [np.inf, 1, 2, 4]}, width)
    table = sx.pivot_table(data, index="key", aggfunc=["mean", "std", "median"])
    expected = [[np.inf, np.nan, np.inf], [3, 2**0.5, 3], [np.inf, np.nan, 3]]
    np.testing.assert_allclose(lib.get(table.values), expected, rtol=1e-6)


def test_labels_of_several_values_and_statistics():
    data = {"k": ["a", "b"], "c": [1, 2], "x": [1, 2], "y": [3, 4], "note": ["p", None]}
    table = sx.pivot_table(data, index="k", columns="c", aggfunc=["count", "max"])
    assert table.columns[:4] == (*[("x", "count", c) for c in (1, 2, "total")], ("x", "max", 1))
    assert table["b", ("y", "max", 2)] == 4
    assert type(table["total", ("y", "count", "total")]) is int
    assert "'note'" in table.notes[-1]
    assert sx.pivot_table(data, "note", index="k", aggfunc="count")[:, "note"].tolist() == [1, 0, 1]
    assert sx.pivot_table(data, index="k", aggfunc="percent")["a", "percent"] == 50


def test_bare_array_is_named_by_position(lib, width):
    X = lib.put([[0, 9, 1], [1, 9, 2], [0, 9, 5]], width)
    assert lib.get(sx.pivot_table(X, 2, index=0).values)[:2, 0].tolist() == [3, 2]


def test_threads_give_the_same_table(rng, small_blocks, monkeypatch):
    from contextlib import nullcontext

    data = random_table(rng, 3000)
    monkeypatch.setattr("semiaxis._backend.host.borrow_cores", lambda: nullcontext(3))
    monkeypatch.setattr("semiaxis._data.dictionary._BLOCK_ROWS", 1)
    table = sx.pivot_table(data, "x", index="text", columns="whole", aggfunc="std")
    assert_equals_pandas(table, data, "x", ["text"], ["whole"], "std")


def test_reads_from_the_device_do_not_grow_with_the_blocks(lib, torch, rng, monkeypatch):
    data = put(lib, {"a": rng.integers(5, size=4000), "b": rng.random(4000), "x": rng.random(4000)})
    backend, reads = backend_of(data["x"]), []
    if backend.worker is not backend:
        pytest.skip("CPU tensors are worked on through NumPy")

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            reads.append(function.__name__ in {"__bool__", "__int__", "__float__", "item", "numpy"})
            return function(*arguments, **(options or {}))

    def count(block_bytes):
        monkeypatch.setattr(backend, "block_size", lambda: block_bytes)
        reads.clear()
        with Watch():
            sx.pivot_table(data, index="a", columns="b", bins={"b": 0.25}, aggfunc=STATISTICS)
        return sum(reads)

    assert 0 < count(2**13) == count(2**20)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"index": "nope"}, ValueError, "no column 'nope'"),
        ({"index": []}, ValueError, "index must name"),
        ({"values": "nope"}, ValueError, "no column 'nope'"),
        ({"values": "text"}, TypeError, "'text', which can only be counted"),
        ({"index": "x"}, ValueError, "no numeric column"),
        ({"aggfunc": "avg"}, ValueError, "not 'avg'"),
        ({"aggfunc": np.mean}, ValueError, "aggfunc must be"),
        ({"bins": 3}, TypeError, "bins must map"),
        ({"bins": {"x": 3}}, ValueError, "'x', not in index"),
        ({"bins": {"text": 3}}, TypeError, "'text' does not hold numbers"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        sx.pivot_table({"text": ["a", "b"], "x": [1, 2]}, **({"index": "text"} | options))


def test_no_rows():
    with pytest.raises(ValueError, match="no rows"):
        sx.pivot_table({"k": [], "x": []}, index="k")
