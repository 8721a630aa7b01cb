"""Iterative imputation recovers planted structure."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import semiaxis as sx


def planted(rng, shape, rank, noise, share=0.2):
    signal = rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1])) + 5
    X = signal + noise * rng.standard_normal(shape)
    return np.where(rng.random(shape) < share, np.nan, X), signal


def miss(found, X, signal):
    return np.sqrt(np.mean((found - signal)[np.isnan(X)] ** 2))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(300, 40), (40, 120)])
def test_a_low_rank_matrix_is_recovered_far_better_than_by_means(lib, width, rng, shape, scale):
    X, signal = planted(rng, shape, 3, 0.05)
    pca = sx.PCA(3, scale=scale, missing="iterative")
    scores = pca.fit_transform(lib.put(X, width))
    found = lib.get(pca.inverse_transform(scores))
    assert miss(found, X, signal) < miss(np.nanmean(X, axis=0), X, signal) / 40
    variances = lib.get(scores).var(axis=0, ddof=1)
    np.testing.assert_allclose(variances, lib.get(pca.explained_variance_), rtol=1e-3)


@pytest.mark.parametrize("k", [3, 4, 8, 30, None, 0.999, "kaiser", "mle"])
def test_without_noise_spare_components_do_no_harm(rng, width, k):
    X, signal = planted(rng, (300, 30), 3, 0)
    pca = sx.PCA(k, missing="iterative").fit(X.astype(width))
    assert miss(pca.inverse_transform(pca.transform(X)), X, signal) < 2e-3


def test_a_column_in_large_units_does_not_set_the_rank(rng):
    (X, signal), units = planted(rng, (300, 30), 3, 0.01), np.r_[30, np.ones(29)]
    pca = sx.PCA(missing="iterative").fit(X * units)
    found = pca.inverse_transform(pca.transform(X * units)) / units
    assert miss(found, X, signal) < miss(np.nanmean(X, axis=0), X, signal) / 10


@pytest.mark.parametrize("noise", [0.1, 1.0])
def test_the_error_is_no_worse_than_that_of_statsmodels(rng, noise):
    theirs = pytest.importorskip("statsmodels.multivariate.pca").PCA
    X, signal = planted(rng, (400, 20), 3, noise)
    pca = sx.PCA(3, missing="iterative").fit(X)
    expected = theirs(X, 3, standardize=False, missing="fill-em").projection
    assert miss(pca.inverse_transform(pca.transform(X)), X, signal) <= miss(expected, X, signal)


def test_rows_with_fewer_cells_than_components_get_the_shortest_scores_that_fit(rng):
    X, _ = planted(rng, (300, 12), 4, 0.01)
    X[:2], X[1, 0] = np.nan, 7.0
    pca = sx.PCA(4, missing="iterative").fit(X)
    shortest = (7 - pca.mean_[0]) ** 2 / pca.get_covariance()[0, 0]
    np.testing.assert_allclose(pca.t_squared(X[:2]), [0, shortest], atol=1e-3)


def test_complete_new_rows_raise_few_false_alarms(rng):
    X, signal = planted(rng, (6000, 40), 3, 0.3)
    pca = sx.PCA(3, missing="iterative").fit(X[:2000])
    new = signal[2000:] + 0.3 * rng.standard_normal((4000, 40))
    assert pca.outliers(new, 0.05).mean() == pytest.approx(0.05, abs=0.015)


def test_a_fit_that_is_still_moving_says_so(rng, monkeypatch):
    monkeypatch.setattr("semiaxis._pca.iterative._MOST_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="still moving"):
        sx.PCA(3, missing="iterative").fit(planted(rng, (50, 10), 3, 0.1)[0])
