"""Workbooks, Parquet, NumPy files and standard input."""

import datetime
import decimal
import gzip
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from semiaxis._cli.reading.workbook import MOST_UNPACKED_BYTES
from tests.cli.test_text_files import CLEAN, load

ROWS = [["town", "a", "b"], ["Ely", 1.5, 20], ["Rye", 4, 10], ["Wem", 2.25, 70]]
NUMBERS = {"a": [1.5, 4, 2.25], "b": [20, 10, 70]}


def test_a_workbook_keeps_every_digit(workbook):
    cells = [1e-12, 0.1234567890123456, 1.234, 123456789.125]
    assert load(workbook([["a"], *([cell] for cell in cells)])) == {"a": cells}


def test_a_workbook_with_a_cover_a_title_and_a_total(command, workbook):
    sheet = [[], [None, "Towns"], [], *([None, *row] for row in ROWS), [], [None, "Sum", 7.75, 100]]
    path = workbook([["Read me"]], sheet, [["c", "d"], [5, 6]])
    assert load(path) == NUMBERS
    notices = command("describe", path).err
    assert "Read sheet 'Sheet2', and not sheets 'Sheet1', 'Sheet3'" in notices
    assert "Left out row 9 (totals" in notices
    assert load(path, sheet="sheet3") == {"c": [5], "d": [6]}


def test_numbers_typed_as_text_beside_stored_ones(command, workbook):
    rows = [["a", "b"], [1.234, "n/a"], ["2,5", "1.234"], ["0,75", 3]]
    assert load(workbook(rows)) == {"a": [1.234, 2.5, 0.75], "b": [None, 1234, 3]}
    assert "Read the comma as the decimal mark" in command("describe", workbook(rows)).err


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("=#DIV/0!", "Row 4, column 'a': '#DIV/0!' is not a number"),
        ("=#REF!", "Row 4, column 'a': '#REF!' is not a number"),
        (True, "Row 4, column 'a': 'true' is not a number"),
        ("1,234", "Row 4, column 'a': '1,234' could be"),
    ],
)
def test_a_stray_cell_in_a_workbook(command, workbook, cell, words):
    assert words in command.error("describe", workbook([[], *ROWS[:2], ["Rye", cell, 10], ROWS[3]]))


def test_a_workbook_that_unpacks_too_far_is_refused_unread(command, workbook):
    with zipfile.ZipFile(path := workbook(ROWS), "a") as archive:
        archive.writestr("xl/padding.xml", "")
        archive.getinfo("xl/padding.xml").file_size = MOST_UNPACKED_BYTES
    assert "the limit is 500 MB. Save the sheet as CSV" in command.error("describe", path)


def test_a_far_cell_is_refused_and_a_far_format_is_not(command, tmp_path):
    for name, far in (("cell.xlsx", 1), ("format.xlsx", None)):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            for i, row in enumerate(ROWS):
                sheet.write_row(i, 0, row)
            sheet.write("XFD1048576", far, book.add_format({"bold": True}))
    assert "spans 17,179,869,184 cells" in command.error("describe", "cell.xlsx")
    assert load(tmp_path / "format.xlsx") == NUMBERS


def test_parquet_columns_of_every_type(command, tmp_path):
    columns = {
        "whole": pl.Series([5, None, 3], dtype=pl.UInt8),
        "narrow": pl.Series([0.5, float("nan"), 2], dtype=pl.Float32),
        "money": [decimal.Decimal("1.25"), decimal.Decimal("2.50"), None],
        "typed": ["1,5", "n/a", "3"],
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
        "span": [datetime.timedelta(days) for days in (1, 2, 3)],
        "kind": pl.Series(["x", "y", "x"], dtype=pl.Categorical),
        "flag": [True, False, True],
        "list": [[1], [2], [3]],
        "none": [None] * 3,
        "*": [8, 1, 2],
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "data[1].parquet")
    assert load(path) == {
        "whole": [5, None, 3],
        "narrow": [0.5, None, 2],
        "money": [1.25, 2.5, None],
        "typed": [1.5, None, 3],
        "*_": [8, 1, 2],
    }
    notices = command("describe", path).err
    for words in ("'list': lists", "day, span, kind and flag (text)", "none (empty)"):
        assert words in notices


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("suffix", ["csv", "parquet", "npy"])
def test_streamed_pca_and_scores_equal_those_of_the_whole(command, tmp_path, rng, suffix):
    X = rng.standard_normal((700, 4)) @ rng.standard_normal((4, 4)) + np.arange(700)[:, None] / 99
    frame, path = pl.DataFrame(X), tmp_path / f"data.{suffix}"
    np.save(path, X) if suffix == "npy" else getattr(frame, f"write_{suffix}")(path)
    result = command.json("pca", path, "-k", "2", "--scores", "scores.csv", "--save", "model")
    U, S, _ = np.linalg.svd((X - X.mean(0)) / X.std(0, ddof=1), full_matrices=False)
    np.testing.assert_allclose(result.cells("summary")[:, 0], S[:2] ** 2 / 699, rtol=1e-10)
    scores = pl.read_csv("scores.csv")
    assert scores["row"].to_list() == list(range(1, 701))
    np.testing.assert_allclose(abs(scores.drop("row").to_numpy()), abs(U * S)[:, :2], atol=1e-9)
    again = pl.read_csv(command("transform", "model", path).out.encode())
    np.testing.assert_allclose(again.to_numpy(), scores.to_numpy(), atol=1e-12)


@pytest.mark.parametrize("dtype", [">f8", "f2", "u1", "?"])
def test_arrays_of_any_real_type(tmp_path, dtype):
    np.save(path := tmp_path / "data.npy", np.array([[1, 0], [0, 0], [1, 1]], dtype))
    assert load(path) == {"x1": [1, 0, 1], "x2": [0, 0, 1]}


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([[{}]]), "holds Python objects"),
        (np.ones((2, 2, 2)), "shape (2, 2, 2)"),
        (np.array([[1, 2], [3, np.inf]]), "Row 2, column 'x2': 'inf'"),
    ],
)
def test_an_unfit_array(command, array, words):
    np.save("data.npy", array)
    assert words in command.error("describe", "data.npy")


def test_damaged_and_packed_files(command, write, workbook, tmp_path):
    pl.DataFrame(NUMBERS).write_parquet(parquet := tmp_path / "data.parquet")
    assert "Parquet file cannot be read" in command.error(
        "pca", write(parquet.read_bytes()[:-9], "a")
    )
    assert "not a workbook" in command.error("pca", write(workbook(ROWS).read_bytes()[:-99], "b"))
    assert "compressed" in command.error("pca", write(gzip.compress(CLEAN.encode())))


def test_standard_input_takes_any_format_and_can_be_read_twice(command, write, workbook, tmp_path):
    for path in (write(CLEAN), workbook(ROWS)):
        piped = command("pca", "-", "--scores", "scores.csv", stdin=path)
        assert piped.out == command("pca", path).out
        assert (tmp_path / "scores.csv").read_text().splitlines()[1].startswith("Ely,")
