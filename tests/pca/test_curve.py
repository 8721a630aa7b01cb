"""Principal curves."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import semiaxis as sx


def arc(rng, span=np.pi, n=400, noise=0.05):
    angles = rng.uniform(0, span, n)
    return np.c_[np.cos(angles), np.sin(angles)] + noise * rng.standard_normal((n, 2)), angles


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("span", [np.pi, 1.5 * np.pi])
def test_a_noisy_arc_is_recovered(lib, width, rng, span):
    X, angles = arc(rng, span)
    curve = sx.PrincipalCurve().fit(rows := lib.put(X + 1e4, width))
    assert np.abs(np.hypot(*(lib.get(curve.curve_) - 1e4).T) - 1).mean() < 0.025
    assert curve.length_ == pytest.approx(span, rel=0.1)
    positions = lib.get(curve.transform(rows))
    assert abs(np.corrcoef(positions[:, 0], angles)[0, 1]) > 0.995
    assert (positions.min(), positions.max()) == pytest.approx((0, curve.length_), abs=1e-2)
    distances = lib.get(curve.distances(rows))
    assert np.sqrt(np.mean(distances**2)) == pytest.approx(0.05, rel=0.2)
    nearest = lib.get(curve.inverse_transform(lib.put(positions)))
    np.testing.assert_allclose(
        np.linalg.norm(nearest - lib.get(rows), axis=1), distances, atol=2e-3
    )
    share = 1 - np.sum(distances**2) / np.sum((X - X.mean(axis=0)) ** 2)
    assert curve.explained_share_ == pytest.approx(share, abs=1e-4)


def test_the_nearest_point_is_that_of_a_search(rng):
    X, _ = arc(rng, noise=0.2)
    curve = sx.PrincipalCurve().fit(X)
    points = curve.inverse_transform(np.linspace(0, curve.length_, 5000)[:, None])
    searched = np.linalg.norm(X[:, None] - points, axis=2).min(axis=1)
    np.testing.assert_allclose(curve.distances(X), searched, atol=1e-3)


def test_two_degrees_of_freedom_give_the_first_component(rng):
    X, _ = arc(rng)
    positions = sx.PrincipalCurve(df=2).fit_transform(X)
    np.testing.assert_allclose(positions - positions.mean(), sx.PCA(1).fit_transform(X), atol=1e-6)


def test_weights_batches_and_dask_agree_with_repeated_rows(rng):
    (X, _), repeats = arc(rng, n=100), rng.integers(0, 3, 100)
    rows = np.repeat(X, repeats, axis=0)
    expected = sx.PrincipalCurve().fit(rows).transform(X)
    chunked = pytest.importorskip("dask.array").from_array(rows, (50, 2))
    for data, weights in [(X, repeats), (np.array_split(rows, 3), None), (chunked, None)]:
        curve = sx.PrincipalCurve().fit(data, sample_weight=weights)
        np.testing.assert_allclose(curve.transform(X), expected, atol=1e-6)


@pytest.mark.parametrize("X", [np.ones((5, 2)), [[0, 0], [3, 4]], [[1], [2], [6]]])
def test_rows_on_a_point_or_a_line(X):
    curve = sx.PrincipalCurve().fit(X)
    assert curve.length_ == pytest.approx(np.linalg.norm(np.ptp(X, axis=0)))
    np.testing.assert_allclose(curve.inverse_transform(curve.transform(X)), X, atol=1e-6)


def test_bad_input(rng):
    X, _ = arc(rng)
    with pytest.raises(ValueError, match="df=1 must"):
        sx.PrincipalCurve(1).fit(X)
    with pytest.raises(ValueError, match="can be read only once"):
        sx.PrincipalCurve().fit(iter([X]))
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        sx.PrincipalCurve(max_iter=1).fit(X)


@parametrize_with_checks([sx.PrincipalCurve()])
def test_estimator_checks(estimator, check):
    check(estimator)
