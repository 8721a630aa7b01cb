"""The summary, the loadings and Kaiser's rule."""

import numpy as np
import pytest
from scipy import stats

import semiaxis as sx
from tests.pca.oracle import falling, planted
from tests.reference import FIGURES, assert_figure, columns, matrix

WINE = matrix("wine_lecture")


def test_the_cereal_tables_by_name(lib):
    cereals = columns("cereals")
    data = {name: lib.put(cereals[name]) for name in ("calories", "rating")}
    pca = sx.PCA().fit(data)
    summary, loadings = pca.summary(), pca.loadings()
    assert_figure(lib.get(summary[:, "variance"]), "cereals_pca_2", "variance")
    assert_figure(100 * lib.get(summary[:, "share"]), "cereals_pca_2", "variance_percent")
    cumulative = 100 * lib.get(summary[:, "cumulative_share"])
    assert_figure(cumulative, "cereals_pca_2", "cumulative_percent")
    assert_figure(lib.get(summary[:, "p_value"]), "cereals_pca_2", "p_value")
    assert_figure(stats.chi2.isf(summary["PC1", "p_value"], 2), "cereals_pca_2", "bartlett_chi2")
    assert (loadings.index, loadings.columns) == (("calories", "rating"), ("PC1", "PC2"))
    assert_figure(lib.get(loadings.values), "cereals_pca_2", "weights")
    scores = dict(zip(cereals["name"], lib.get(pca.transform(data)), strict=True))
    names = FIGURES["cereals_pca_2"]["scores"]["rows"]
    assert_figure([scores[name] for name in names], "cereals_pca_2", "scores")


def test_p_values_are_uniform_where_the_remaining_variances_are_equal(rng):
    def p_values():
        return (
            sx.PCA(2).fit(rng.standard_normal((150, 5)) * [6, 1, 1, 1, 1]).summary()[:, "p_value"]
        )

    first, second = np.transpose([p_values() for _ in range(300)])
    assert first.max() < 1e-20
    assert stats.kstest(second, "uniform").pvalue > 0.05


@pytest.mark.parametrize(
    ("shape", "options", "reason"),
    [
        ((50, 4), {"scale": True}, "standardised"),
        ((4, 9), {}, "more rows than columns"),
        ((200, 80), {"n_components": 2, "svd_solver": "krylov"}, "not every variance"),
        ((50, 4), {"variable_weights": [1, 1, 1, 0]}, "no variance"),
        ((50, 4), {"missing": "mean"}, "cells were filled"),
    ],
)
def test_p_values_are_empty_where_the_test_does_not_apply(rng, shape, options, reason):
    X = falling(*shape, rng)
    X[0, 0] = np.nan if "missing" in options else X[0, 0]
    summary = sx.PCA(**options).fit(X).summary()
    assert np.isnan(summary[:, "p_value"]).all()
    assert reason in summary.notes[-1]


@pytest.mark.parametrize("options", [{}, {"scale": True, "variable_weights": [1, 2, 3, 4, 5]}])
def test_correlations_and_contributions(lib, width, rng, options):
    X = np.c_[falling(60, 4, rng) * [1, 2, 3, 4], np.ones(60)].astype(width)
    pca = sx.PCA(3, **options).fit(lib.put(X))
    expected = np.corrcoef(X[:, :4].T, lib.get(pca.transform(lib.put(X))).T)[:4, 4:]
    found = lib.get(pca.loadings("correlations").values)
    np.testing.assert_allclose(found, np.r_[expected, np.full((1, 3), np.nan)], atol=1e-5)
    contributions = lib.get(pca.loadings("contributions").values)
    np.testing.assert_allclose(contributions, lib.get(pca.components_).T ** 2, atol=1e-6)


@pytest.mark.parametrize("k", [2, 3, 6])
@pytest.mark.parametrize("kind", ["weights", "correlations"])
@pytest.mark.parametrize("normalize", [False, True])
def test_varimax_agrees_with_statsmodels(lib, k, kind, normalize):
    rotate = pytest.importorskip("statsmodels.multivariate.factor_rotation").rotate_factors
    pca = sx.PCA(k, scale=True).fit(lib.put(WINE, "float32"))
    plain = lib.get(pca.loadings(kind).values).astype(float)
    lengths = np.linalg.norm(plain, axis=1, keepdims=True) if normalize else 1
    expected = rotate(plain / lengths, "varimax", tol=1e-7, max_tries=5000)[0] * lengths
    found = lib.get(pca.loadings(kind, "varimax", normalize=normalize).values)
    expected *= np.sign(expected[np.abs(expected).argmax(axis=0), range(k)])
    order = np.abs(expected[:, :, None] - found[:, None, :]).sum(axis=0).argmin(axis=0)
    np.testing.assert_allclose(found, expected[:, order], atol=1e-5)
    if kind == "correlations":
        assert (np.diff(np.sum(found**2, axis=0)) < 0).all()


def test_varimax_leaves_the_worst_rotation():
    weights = sx.PCA(scale=True).fit(WINE[:, :2]).loadings(rotation="varimax").values
    np.testing.assert_allclose(np.sort(weights.ravel()), [0, 0, 1, 1], atol=1e-12)


def test_a_table_does_not_share_the_models_arrays():
    pca = sx.PCA(2).fit(WINE)
    assert not np.shares_memory(pca.loadings().values, pca.components_)


@pytest.mark.parametrize("options", [{"kind": "sizes"}, {"rotation": "promax"}])
def test_an_unknown_word_is_refused(options):
    with pytest.raises(ValueError, match="Pass one of"):
        sx.PCA().fit(WINE).loadings(**options)


def test_kaiser_keeps_the_published_variances_above_one(lib, width):
    assert sx.PCA("kaiser", scale=True).fit(lib.put(WINE, width)).n_components_ == 3


def test_kaiser_keeps_one_of_equal_variances(rng):
    assert sx.PCA("kaiser").fit(planted(30, 4, [2, 2, 2, 2], rng)).n_components_ == 1
