"""Standing in for scikit-learn's PCA."""

import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import semiaxis as sx
from tests.pca.oracle import falling, planted


@parametrize_with_checks([sx.PCA(), sx.PCA(scale=True, whiten=True), sx.PCA(svd_solver="full")])
def test_estimator_checks(estimator, check):
    if "sample_weight_equivalence" in check.func.__name__:
        # Its data has null directions, which are not unique.
        estimator = sx.PCA(**estimator.get_params() | {"n_components": 2})
    check(estimator)


def test_every_argument_and_public_name_is_there(rng):
    theirs = decomposition.PCA(2).fit(X := rng.standard_normal((20, 4)))
    ours = sx.PCA(**theirs.get_params()).fit(X)
    assert [name for name in dir(theirs) if name[0] != "_" and not hasattr(ours, name)] == []
    for name, parameter in inspect.signature(decomposition.PCA).parameters.items():
        assert inspect.signature(sx.PCA).parameters[name].default == parameter.default


@pytest.mark.parametrize("k", [None, 0, 3, 0.8, "mle"])
@pytest.mark.parametrize("shape", [(200, 12), (12, 30)])
def test_agreement_with_the_full_solver(lib, width, rng, k, shape):
    if shape[0] < shape[1] and k in (None, "mle"):
        pytest.skip("the last direction is not unique, and mle needs tall data")
    X = planted(*shape, [9, 7, 5, 3, *np.linspace(0.5, 0.3, 7 + (shape[0] > 12))], rng, 3)
    X, new = X.astype(width), rng.standard_normal((5, shape[1])).astype(width) + 3
    theirs = decomposition.PCA(k, svd_solver="full").fit(X.astype(float))
    ours = sx.PCA(k).fit(lib.put(X))

    def check(found, expected):
        tolerance = 1e-4 if width == "float32" else 1e-9
        np.testing.assert_allclose(lib.get(found), expected, tolerance, tolerance)

    for name in ("n_components_", "n_samples_", "n_features_in_", "noise_variance_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), rel=1e-5)
    for name in ("components_", "explained_variance_", "explained_variance_ratio_", "mean_"):
        check(getattr(ours, name), getattr(theirs, name))
    check(ours.singular_values_, theirs.singular_values_)
    check(ours.transform(lib.put(new)), scores := theirs.transform(new))
    check(ours.get_covariance(), theirs.get_covariance())
    check(ours.get_precision(), theirs.get_precision())
    check(ours.score_samples(lib.put(new)), theirs.score_samples(new))
    assert ours.score(lib.put(new)) == pytest.approx(theirs.score(new), rel=1e-5)
    if k != 0:
        check(ours.inverse_transform(lib.put(scores, width)), theirs.inverse_transform(scores))


@pytest.mark.parametrize("seed", range(12))
def test_mle_picks_the_same_rank(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(30, 300), rng.integers(3, 25)
    X = rng.standard_normal((n, p)) * np.r_[rng.uniform(1, 3, p // 2), np.ones(p - p // 2)]
    assert sx.PCA("mle").fit(X).n_components_ == decomposition.PCA("mle").fit(X).n_components_


@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "arpack", "randomized"])
def test_whitened_scores_agree_for_each_solver_name(rng, solver):
    X = falling(200, 80, rng)
    expected = decomposition.PCA(3, whiten=True, svd_solver="full").fit_transform(X)
    found = sx.PCA(3, whiten=True, svd_solver=solver).fit_transform(X.tolist())
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_whitening_does_not_change_the_density(rng):
    X = falling(60, 6, rng)
    assert sx.PCA(2, whiten=True).fit(X).score(X) == sx.PCA(2).fit(X).score(X)


def test_in_a_grid_search_over_frames():
    X, y = load_wine(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(sx.PCA(scale=True), LogisticRegression())
    search = GridSearchCV(pipeline.set_output(transform="pandas"), {"pca__n_components": [1, 5]})
    search.fit(X.set_axis(X.index + 100), y)
    assert search.best_params_ == {"pca__n_components": 5}
    scores = search.best_estimator_[0].transform(X[3:5])
    assert isinstance(scores, pd.DataFrame)
    assert (list(scores.index), list(scores.columns[:2])) == ([3, 4], ["pca0", "pca1"])
    assert list(search.best_estimator_[0].feature_names_in_) == list(X.columns)
