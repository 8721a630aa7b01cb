"""What the estimator offers beyond scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest

import semiaxis as sx
from tests.pca.oracle import TOLERANCE, assert_promise, centred, exact, falling


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("solver", ["covariance_eigh", "dual", "krylov", "full"])
@pytest.mark.parametrize("shape", [(200, 70), (70, 200)])
@pytest.mark.parametrize("scale", [False, True])
def test_a_weight_counts_repeats_of_a_row(lib, width, rng, solver, shape, scale):
    X, repeats = falling(*shape, rng, offset=20).astype(width), rng.integers(0, 4, shape[0])
    X[np.flatnonzero(repeats == 0)[0]] = 1e6
    pca = sx.PCA(4, scale=scale, svd_solver=solver).fit(lib.put(X), sample_weight=lib.put(repeats))
    assert_promise(pca, np.repeat(X, repeats, axis=0), lib.get)
    assert pca.n_samples_ == shape[0]


@pytest.mark.parametrize("solver", ["covariance_eigh", "dual", "krylov", "full"])
def test_variable_weights_multiply_the_scaled_columns(lib, width, rng, solver):
    X, weights = falling(150, 60, rng).astype(width), rng.uniform(0.5, 2, 60)
    pca = sx.PCA(3, scale=True, variable_weights=weights, svd_solver=solver).fit(lib.put(X))
    variances, components = exact(weighted := centred(X, True) * weights)
    np.testing.assert_allclose(lib.get(pca.explained_variance_), variances[:3], TOLERANCE[width])
    scores = lib.get(pca.transform(lib.put(X)))
    np.testing.assert_allclose(scores, weighted @ components[:3].T, atol=5e-3)


def test_variable_weights_by_name(rng):
    frame = pd.DataFrame(rng.standard_normal((40, 3)), columns=list("abc"))
    pca = sx.PCA(variable_weights={"b": 3}).fit(frame)
    np.testing.assert_allclose(pca.explained_variance_, exact(frame * [1, 3, 1])[0])


def test_scaled_results_are_in_the_units_of_the_data(lib, width, rng):
    X = (falling(60, 4, rng) * [1, 10, 100, 1000]).astype(width)
    pca = sx.PCA(scale=True).fit(lib.put(X))
    assert lib.get(pca.explained_variance_).sum() == pytest.approx(4)
    np.testing.assert_allclose(lib.get(pca.mean_), X.mean(axis=0, dtype=float), rtol=1e-6)
    np.testing.assert_allclose(lib.get(pca.scale_), X.std(axis=0, ddof=1, dtype=float), rtol=1e-6)
    np.testing.assert_allclose(lib.get(pca.get_covariance()), np.cov(X.T), rtol=1e-4)
    from scipy.stats import multivariate_normal

    density = multivariate_normal(X.mean(axis=0, dtype=float), np.cov(X.T))
    np.testing.assert_allclose(lib.get(pca.score_samples(lib.put(X))), density.logpdf(X), 1e-5)


@pytest.mark.parametrize("scale", [False, True])
def test_whitening_twice_and_inverting_gives_the_input(lib, width, rng, scale):
    X = falling(80, 6, rng, offset=5).astype(width)
    pca = sx.PCA(whiten=True, scale=scale, variable_weights=np.arange(1, 7)).fit(lib.put(X))
    first, second = (pca.transform(lib.put(X)) for _ in range(2))
    np.testing.assert_array_equal(lib.get(first), lib.get(second))
    np.testing.assert_allclose(np.cov(lib.get(first).T), np.eye(6), atol=1e-5)
    np.testing.assert_allclose(lib.get(pca.inverse_transform(second)), X, atol=1e-4)


def test_truncate_equals_a_fit_with_fewer_components(lib, width, rng):
    X = lib.put(falling(80, 10, rng), width)
    whole, fewer = sx.PCA().fit(X), sx.PCA(3).fit(X)
    cut = whole.truncate(3)
    assert (whole.n_components_, cut.n_components, cut.n_components_) == (10, 3, 3)
    assert cut.noise_variance_ == pytest.approx(fewer.noise_variance_, rel=1e-5)
    np.testing.assert_allclose(lib.get(cut.transform(X)), lib.get(fewer.transform(X)), atol=1e-5)


@pytest.mark.parametrize("offset", [0, 1e5])
def test_projection_is_all_of_transform(lib, width, rng, offset):
    if offset and not lib.has_float64:
        pytest.skip("a single float32 centre cannot hold this mean")
    X = falling(80, 10, rng, offset).astype(width)
    pca = sx.PCA(3, scale=True, whiten=True).fit(lib.put(X))
    center, matrix = map(lib.get, pca.projection())
    np.testing.assert_allclose((X - center) @ matrix, lib.get(pca.transform(lib.put(X))), atol=1e-4)


def test_a_model_moves_between_backends(lib, width, rng):
    X = falling(80, 10, rng, offset=1e3).astype(width)
    on_host = sx.PCA(3).fit(X)
    expected = on_host.transform(X)
    np.testing.assert_allclose(lib.get(on_host.transform(lib.put(X))), expected, atol=1e-5)
    moved = on_host.to(
        f"cuda:{lib.device.id}" if lib.name == "cupy" else lib.device, library=lib.xp
    )
    np.testing.assert_array_equal(lib.get(moved.components_), on_host.components_)
    np.testing.assert_allclose(moved.transform(X), expected, atol=1e-5)
    assert isinstance(moved.to("cpu", library="numpy").mean_, np.ndarray)


def test_scores_take_the_width_of_their_input(lib, rng):
    X = falling(80, 10, rng, offset=1e3)
    for fitted, given in (("float32", "float64"), ("float64", "float32")):
        pca = sx.PCA(3).fit(lib.put(X, fitted))
        scores = lib.get(pca.transform(lib.put(X, given)))
        assert scores.dtype == given
        np.testing.assert_allclose(scores, centred(X) @ exact(X)[1][:3].T, atol=1e-3)


def test_a_second_fit_is_as_a_fresh_one(lib, width, rng):
    first, second = falling(50, 12, rng), lib.put(falling(50, 5, rng), width)
    used = sx.PCA(0.8).fit(pd.DataFrame(first).add_prefix("x")).fit(second)
    assert used.n_components == 0.8
    assert not hasattr(used, "feature_names_in_")
    fresh = sx.PCA(0.8).fit(second)
    np.testing.assert_array_equal(lib.get(used.components_), lib.get(fresh.components_))


def test_pickling_keeps_the_model(lib, width, rng):
    if lib.name.startswith("strict"):
        pytest.skip("its devices do not pickle")
    X = lib.put(falling(50, 5, rng), width)
    pca = sx.PCA(2).fit(X)
    copy = pickle.loads(pickle.dumps(pca))
    np.testing.assert_array_equal(lib.get(copy.transform(X)), lib.get(pca.transform(X)))


def test_very_wide_data_needs_no_covariance(rng):
    X = rng.standard_normal((20, 200_000), "float32")
    pca = sx.PCA().fit(X)
    assert pca.solver_ == "dual"
    assert_promise(pca, X)


def test_kaiser_keeps_the_variances_above_the_average(lib, width, rng):
    X = falling(100, 12, rng).astype(width)
    variances = exact(X)[0]
    assert sx.PCA("kaiser").fit(lib.put(X)).n_components_ == np.sum(variances > variances.mean())
