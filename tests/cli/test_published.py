"""The published tables, through the command, from CSV and from Excel."""

import csv
import io

import numpy as np
import pytest

from tests import reference
from tests.reference import CEREAL_FILL, FIGURES, assert_figure


@pytest.fixture(params=["csv", "xlsx"])
def saved(request, write, workbook):
    def save(name, fill=None):
        if request.param == "csv" and not fill:
            return reference.FOLDER / f"{name}.csv"
        columns = reference.columns(name)
        columns |= {c: np.nan_to_num(columns[c], nan=value) for c, value in (fill or {}).items()}
        rows = [list(columns), *zip(*(cells.tolist() for cells in columns.values()), strict=True)]
        if request.param == "xlsx":
            return workbook(rows)
        csv.writer(text := io.StringIO()).writerows(rows)
        return write(text.getvalue())

    return save


def check_pca(result, name):
    variance, share, cumulative = result.cells("summary")[:, :3].T
    assert_figure(variance, name, "variance")
    assert_figure(100 * share, name, "variance_percent")
    assert_figure(100 * cumulative, name, "cumulative_percent")
    assert_figure(result.cells("loadings", FIGURES[name]["weights"]["rows"]), name, "weights")


def test_boston_summary(command, saved):
    result = command.json("describe", saved("boston"))
    statistics = result.cells(columns=["mean", "median", "min", "max", "std"])
    assert_figure(statistics, "boston_summary", "statistics")
    assert_figure(result.cells(columns=["count", "missing"]), "boston_summary", "counts")


@pytest.mark.parametrize("name", ["boston_correlation_4", "boston_correlation_6"])
def test_boston_correlations(command, saved, name):
    columns = ",".join(FIGURES[name]["correlation"]["columns"]).lower()
    assert_figure(command.json("corr", saved("boston"), "-c", columns).cells(), name, "correlation")


@pytest.mark.parametrize(("figure", "options"), [("count", []), ("mean", ["-c", "MEDV"])])
def test_boston_pivots(command, saved, figure, options):
    path = saved("boston")
    one_way = command.json("pivot", path, "--by", "CHAS", *options)
    assert list(one_way.table()) == ["0", "1", "total"]
    assert_figure(one_way.cells()[:, 0], "boston_pivot_chas", figure)
    keys = ["--by", "RM", "--across", "CHAS", "--bins", "rm=1"]
    assert_figure(
        command.json("pivot", path, *keys, *options).cells(), "boston_pivot_rm_chas", figure
    )


def test_two_cereal_variables_and_their_scores(command, saved, tmp_path):
    options = ["-c", "calories,rating", "--no-scale", "--scores", "scores.csv"]
    result = command.json("pca", saved("cereals"), *options)
    check_pca(result, "cereals_pca_2")
    assert_figure(result.cells("summary", columns=["p_value"])[:, 0], "cereals_pca_2", "p_value")
    header, *rows = csv.reader((tmp_path / "scores.csv").read_text().splitlines())
    assert header == ["name", "PC1", "PC2"]
    assert [row[0] for row in rows] == reference.columns("cereals")["name"].tolist()
    assert_figure([row[1:] for row in rows], "cereals_pca_2", "scores")


@pytest.mark.parametrize(("kind", "option"), [("raw", "--no-scale"), ("standardized", "--scale")])
def test_cereals_and_wine(command, saved, kind, option):
    check_pca(command.json("pca", saved("cereals", CEREAL_FILL), option), f"cereals_pca_{kind}")
    check_pca(command.json("pca", saved("wine_lecture"), option, "-x", "class"), f"wine_pca_{kind}")


def test_the_example_standardises_drops_incomplete_rows_and_says_so(command):
    result = command.json("pca", "--example", "cereals")
    assert_figure(result.cells("summary")[:, 0], "cereals_pca_complete_rows", "variance")
    for words in (
        "1993 ASA Statistical Graphics Exposition",
        "Used 74 rows and 13 columns: calories, protein",
        "Left out 3 rows with missing cells, in carbo, sugars and potass.",
        "Left out name, mfr and type (text).",
        "Standardised the columns.",
    ):
        assert words in result.err
