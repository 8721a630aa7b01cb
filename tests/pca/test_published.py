"""The textbook tables."""

import numpy as np
import pytest

import semiaxis as sx
from tests.reference import CEREAL_FILL, FIGURES, SEVEN_POINTS, assert_figure, matrix

CEREALS = matrix("cereals")
TABLES = {
    "cereals_pca_2": (matrix("cereals", ["calories", "rating"]), False),
    "cereals_pca_raw": (matrix("cereals", fill=CEREAL_FILL), False),
    "cereals_pca_standardized": (matrix("cereals", fill=CEREAL_FILL), True),
    "cereals_pca_complete_rows": (CEREALS[~np.isnan(CEREALS).any(axis=1)], True),
    "heads_pca": (matrix("heads"), False),
    "wine_pca_standardized": (matrix("wine_lecture"), True),
    "wine_pca_raw": (matrix("wine_lecture"), False),
}


@pytest.mark.parametrize("solver", ["auto", "dual", "full"])
@pytest.mark.parametrize("table", TABLES)
def test_table(lib, table, solver):
    X, scale = TABLES[table]
    pca = sx.PCA(scale=scale, svd_solver=solver).fit(lib.put(X))
    percent = 100 * lib.get(pca.explained_variance_ratio_)
    found = {
        "mean": lib.get(pca.mean_),
        "covariance": lib.get(pca.get_covariance()),
        "weights": lib.get(pca.components_).T,
        "weights_13": lib.get(pca.components_).T[:, 12:],
        "variance": lib.get(pca.explained_variance_),
        "variance_percent": percent,
        "cumulative_percent": np.cumsum(percent),
        "scores": lib.get(pca.transform(lib.put(X))),
    }
    for figure in {"variance"} | (found.keys() & FIGURES[table].keys()):
        assert_figure(found[figure], table, figure)


def test_seven_points(lib):
    X = lib.put(SEVEN_POINTS, "float64")
    pca = sx.PCA().fit(X)
    assert_figure(lib.get(pca.explained_variance_), "toy_pca", "variance_ddof1")
    assert_figure(lib.get(pca.singular_values_) ** 2, "toy_pca", "scatter_eigenvalues")
    assert_figure(lib.get(pca.get_covariance()) * 6 / 7, "toy_pca", "covariance")
    assert_figure(lib.get(pca.components_).T, "toy_pca", "weights")
    assert_figure(lib.get(pca.transform(X)), "toy_pca", "scores")
