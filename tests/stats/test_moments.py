"""Moments, and adding them."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import semiaxis as sx
from tests.pca.oracle import assert_promise, centred, falling


@pytest.mark.usefixtures("small_blocks")
def test_parts_add_up_to_the_whole_under_a_large_offset(lib, width, rng):
    X = falling(500, 6, rng, offset=1e4 if width == "float32" else 1e8).astype(width)
    parts = [sx.Moments.of(lib.put(part)) for part in np.split(X, [1, 4, 300])]
    whole, tolerance = sum(parts), 1e-10 if lib.has_float64 else 1e-6
    assert (whole.count, parts[0].count) == (500, 1)
    np.testing.assert_allclose(lib.get(whole.mean), X.mean(axis=0, dtype=float), rtol=tolerance)
    np.testing.assert_allclose(lib.get(whole.covariance()), np.cov(centred(X).T), atol=tolerance)


def test_weights_count_repeats(lib, width, rng):
    X, repeats = falling(50, 4, rng).astype(width), rng.integers(0, 4, 50)
    moments = sx.Moments.of(lib.put(X), sample_weight=repeats)
    expected = np.cov(X.T, fweights=repeats, ddof=0)
    np.testing.assert_allclose(lib.get(moments.covariance(correction=0)), expected, atol=1e-6)


def test_moments_from_other_processes_feed_pca(rng):
    X = falling(300, 8, rng, offset=1e6)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        moments = sum(pool.map(sx.Moments.of, np.split(X, 3)))
    assert_promise(sx.PCA.from_moments(moments, n_components=3, scale=True), X)


def test_a_pickle_holds_no_rows(rng):
    X = rng.standard_normal((5, 8))
    X[:, :2] = 1
    kept = pickle.loads(pickle.dumps(sx.Moments.of(X))).rows
    assert np.abs(kept[:, None] - centred(X)).max(axis=2).min() > 1e-3


def test_unlike_moments_cannot_be_added():
    named = sx.Moments.of({"a": [1, 2], "b": [3, 5]})
    with pytest.raises(ValueError, match="of 2 and of 1 columns"):
        named + sx.Moments.of([[1], [2]])
    with pytest.raises(ValueError, match="another order"):
        named + sx.Moments.of({"b": [1, 2], "a": [3, 5]})


@pytest.mark.parametrize("n", [20_001, 300_000])
def test_an_outlier_in_the_first_row_costs_no_digits(rng, n):
    X = rng.standard_normal((n, 2))
    X[0] = 1e6, -1e6
    deviations = X.astype(np.longdouble) - X.mean(axis=0, dtype=np.longdouble)
    np.testing.assert_allclose(sx.Moments.of(X).products, deviations.T @ deviations, rtol=2e-14)
