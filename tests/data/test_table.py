"""The labelled result."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from semiaxis import Table
from semiaxis._backend import backend_of


@pytest.fixture
def table():
    columns = {"mean": [1 / 3, np.nan, 1234567.8], "count": [123_456_789_012_345, 0, 2]}
    return Table.of(columns, ["a", 0, ("x", 1)], index_name="key", notes=["A note"])


def test_text(table):
    assert repr(table).splitlines() == [
        "key       mean            count",
        "a     0.333333  123456789012345",
        "0                             0",
        "x, 1   1234568                2",
        "A note",
    ]


def test_wide_characters_are_aligned():
    assert repr(Table.of({"n": [1, 2]}, ["東京", "e\u0301"])) == "      n\n東京  1\ne\u0301     2"


def test_cells_are_found_by_label_only(table):
    assert table["a", "mean"] == 1 / 3
    assert (table[0, "count"], type(table[0, "count"])) == (0, int)
    assert_array_equal(table[("x", 1), :], [1234567.8, 2])
    assert_array_equal(table[:, "count"], table.values[:, 1])
    with pytest.raises(KeyError, match=r"no column 1\. The table has columns 'mean', 'count'"):
        table["a", 1]
    with pytest.raises(KeyError, match="no row slice"):
        table[:2, "mean"]
    with pytest.raises(TypeError, match=r"table\[row_label, column_label\]"):
        table["mean"]


def test_values_stay_on_their_device(lib):
    table = Table(lib.put([[1.5, 2]], "float32"), ["a"], ["x", "n"], counts=["n"])
    assert (table["a", "x"], table["a", "n"]) == (1.5, 2)
    assert_array_equal(lib.get(table["a", :]), [1.5, 2])
    assert_array_equal(np.asarray(table), [[1.5, 2]])
    assert repr(table) == "     x  n\na  1.5  2"


def test_counts_are_exact_on_any_device(lib):
    home = backend_of(lib.put([0]))
    table = Table(np.array([[2.0**24 + 1]]), ["a"], ["n"], counts=["n"], home=home)
    assert table["a", "n"] == 2**24 + 1
    assert lib.get(table.values).shape == (1, 1)


def test_a_large_table_is_cut_short():
    table = Table(np.arange(3000.0).reshape(100, 30), range(100), range(30))
    lines = repr(table).splitlines()
    assert (len(lines), lines[-1]) == (43, "[100 rows, 30 columns]")
    assert lines[-2].split()[::4] == ["99", "2973", "...", "2996"]
    assert table._repr_html_().count("<tr>") == 42
    assert len(table.to_text().splitlines()) == table.to_html().count("<tr>") == 101


def test_labels_and_cells_stay_text():
    text = "<b>&\x1b[2J\n"
    table = Table.of({text: [text]}, [text], index_name=text, notes=[text])
    shown = r"<b>&\x1b[2J\n"
    assert repr(table).split() == [shown] * 5
    assert list(ElementTree.fromstring(table._repr_html_()).itertext()) == [shown] * 5


def test_columns_keep_their_types():
    table = Table.of({"kept": [True], "why": [None], "pair": [(1, 2)], "n": [np.int8(3)]}, ["a"])
    assert table.values.tolist() == [[True, None, (1, 2), 3]]
    assert repr(Table.of({"a": []}, [])) == "  a"


def test_to_pandas(table):
    pytest.importorskip("pandas")
    frame = table.to_pandas()
    assert (frame.index.name, tuple(frame.index)) == ("key", table.index)
    assert frame.dtypes.to_dict() == {"mean": "float64", "count": "int64"}
    assert_array_equal(frame, table.values)


def test_to_polars(table):
    pytest.importorskip("polars")
    frame = table.to_polars()
    assert frame.rows() == [
        ("a", 1 / 3, 123_456_789_012_345),
        ("0", None, 0),
        ("x, 1", 1234567.8, 2),
    ]
    alike = Table(np.ones((1, 3)), ["a"], [1, "1", "index"])
    assert alike.to_polars().columns == ["index_", "1", "1_", "index"]


def test_pickling(table):
    assert repr(pickle.loads(pickle.dumps(table))) == repr(table)


def test_labels_must_match_the_cells():
    with pytest.raises(ValueError, match=r"labels give shape \(1, 2\)"):
        Table(np.ones((2, 2)), ["a"], ["x", "y"])
    with pytest.raises(ValueError, match="Column 'x' has 1 cells for 2 rows"):
        Table.of({"x": [1]}, ["a", "b"])
