"""Counting the levels and bins of each type of column."""

import datetime as dt
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest

import semiaxis as sx
from tests.frames_of_levels import KINDS, as_kind
from tests.reference import columns

DAYS = [dt.date(2020, 1, 2), dt.date(1999, 5, 6)]


def counted(x, **options):
    table = sx.frequencies(x, **options)
    return [(label, table[label, "count"]) for label in table.index]


def test_boston_river(lib, width):
    table = sx.frequencies(lib.put(columns("boston")["CHAS"], width))
    np.testing.assert_allclose(lib.get(table.values), [[471, 93.083], [35, 6.917]], atol=5e-4)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_integers_over_their_whole_range(lib, rng, small_blocks, dtype):
    ends = np.iinfo(dtype)
    x = rng.choice(np.array([ends.min, ends.min + 1, 7, ends.max - 1, ends.max], dtype), 600)
    assert counted(lib.put(x)) == sorted(Counter(x.tolist()).items())


def test_floats_are_labelled_as_written(lib, width):
    x = lib.put([0.1, np.nan, -0.0, 0.0, np.inf, 3, 0.1, np.nan], width)
    assert counted(x) == [(0, 2), (0.1, 2), (3, 1), (np.inf, 1), ("(missing)", 2)]
    assert counted(x[1:2]) == [("(missing)", 1)]


def test_booleans(lib):
    assert str(counted(lib.put([True, False, True]))) == "[(False, 1), (True, 2)]"


def test_bin_edges(lib, width):
    x = lib.put([-np.inf, 0.5, 1, 1.5, 2, 3, 3.5, np.nan], width)
    expected = [("< 1", 2), ("1-2", 2), ("2-3", 2), ("> 3", 1), ("(missing)", 1)]
    assert counted(x, bins=[1, 2, 3]) == expected
    assert counted(x, bins=2) == [("< 0", 1), ("0-2", 3), ("2-4", 3), ("(missing)", 1)]


def test_decimal_edges_are_met_as_written(lib, width):
    found = counted(lib.put(np.arange(-30, 31) / 10, width), bins=0.1)
    assert [count for _, count in found] == [1] * 59 + [2]
    assert (found[0][0], found[37][0]) == ("-3 to -2.9", "0.7 to 0.8")


def test_bins_of_one_value_and_of_none(lib, width):
    assert counted(lib.put([4, 4], width), bins=2) == [("4-6", 2)]
    assert counted(lib.put([np.nan], width), bins=2) == [("(missing)", 1)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pair", [("b", "a"), (True, False), (7, -3), (2.5, 0.1), DAYS])
def test_series_with_missing_cells(kind, pair):
    high, low = pair
    x = as_kind({"x": [high, None, low, high, None, high]}, kind)["x"]
    assert counted(x) == [(low, 1), (high, 3), ("(missing)", 2)]
    assert counted(x, sort=True) == [(high, 3), ("(missing)", 2), (low, 1)]


@pytest.mark.parametrize("kind", KINDS)
def test_level_that_first_appears_late(kind, monkeypatch, small_blocks):
    monkeypatch.setattr("semiaxis._data.dictionary._GUESS_ROWS", 4)
    monkeypatch.setattr("semiaxis._data.dictionary._BLOCK_ROWS", 1)
    cells = [None] * 300 + ["z"] * 200 + [f"{i:03}" for i in range(300)]
    found = counted(as_kind({"x": cells}, kind)["x"])
    assert found == [*((cell, 1) for cell in cells[500:]), ("z", 200), ("(missing)", 300)]


def test_declared_order_is_kept_and_unused_levels_are_not():
    pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
    cells, order = ["high", None, "low", "high"], ["low", "mid", "high"]
    ordered = pd.Series(pd.Categorical(cells, order, ordered=True))
    for x in (ordered, pl.Series(cells, dtype=pl.Enum(order)), pa.array(ordered)):
        assert counted(x) == [("low", 1), ("high", 2), ("(missing)", 1)]
    for x in (pl.Series(cells, dtype=pl.Categorical), pa.array(cells).dictionary_encode()):
        assert counted(x) == [("high", 2), ("low", 1), ("(missing)", 1)]


def test_large_nullable_integers_stay_apart():
    pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
    cells = [2**60 + 1, None, 2**60]
    for x in (pd.Series(cells, dtype="Int64"), pl.Series(cells), pa.array(cells)):
        assert counted(x) == [(2**60, 1), (2**60 + 1, 1), ("(missing)", 1)]


def test_other_types_of_series():
    pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
    for make in (pl.Series, pa.array):
        assert counted(make([None, None])) == [("(missing)", 2)]
        assert counted(make([Decimal("0.1"), None])) == [(Decimal("0.1"), 1), ("(missing)", 1)]
    moment = dt.datetime(2020, 1, 2, 3)
    for make in (pd.Series, pl.Series, pa.array):
        assert counted(make([moment, None, moment])) == [(moment, 2), ("(missing)", 1)]
    assert counted(pd.Series([3, 1, 3], dtype="category")) == [(1, 1), (3, 2)]
    assert counted(pl.Series([1.5, float("nan"), None])) == [(1.5, 1), ("(missing)", 2)]
    assert counted(pa.array(["b", "a"], pa.string_view())) == [("a", 1), ("b", 1)]


def test_numpy_text_dates_and_mixtures():
    assert counted(np.array(["b", "a", "b"])) == [("a", 1), ("b", 2)]
    days = np.array(["2020-01-02", "NaT", "NaT"], "datetime64[ns]")
    assert counted(days) == [(days[0], 1), ("(missing)", 2)]
    assert counted(["a", 1, None, np.nan]) == [(1, 1), ("a", 1), ("(missing)", 2)]
    assert counted([]) == []


@pytest.mark.parametrize(
    ("x", "bins", "error", "message"),
    [
        ([1, 2], 0, ValueError, "positive width"),
        ([1, 2], np.nan, ValueError, "positive width"),
        ([1, 2], [2, 1], ValueError, "rising edges"),
        ([1, 2], "auto", ValueError, "rising edges"),
        ([0, 1e12], 1, ValueError, "1,000,000,000,000 bins"),
        ([[1, 2]], None, ValueError, "one-dimensional"),
        ({"a": [1]}, None, TypeError, "one column"),
        ([{}, "a"], None, TypeError, "cannot be levels"),
    ],
)
def test_bad_input(x, bins, error, message):
    with pytest.raises(error, match=message):
        sx.frequencies(x, bins=bins)


@pytest.mark.parametrize("large", [2**53, 2**70])
def test_long_identifiers_in_a_list_are_not_merged(large):
    table = sx.frequencies([large, large + 1, large + 1, None])
    assert (table[large, "count"], table[large + 1, "count"]) == (1, 2)
