"""The two distances, and false alarms by simulation."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import semiaxis as sx
from tests.pca.oracle import centred, exact, falling, planted

SPECTRA = {
    "flat": np.r_[40, 20, np.ones(18)],
    "falling": np.r_[40, 20, 1 / np.arange(1, 19)],
    "one large left out": np.r_[40, 20, 5, np.full(17, 0.3)],
    "nothing left out": np.r_[3.0, 1.0],
}


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("scale", [False, True])
def test_the_distances_match_an_svd(lib, width, rng, scale):
    X = falling(200, 7, rng, offset=1e3).astype(width)
    pca, (variances, components) = sx.PCA(3, scale=scale).fit(lib.put(X)), exact(X, scale)
    squares = (centred(X, scale) @ components.T) ** 2
    along, across = (squares / variances)[:, :3].sum(axis=1), squares[:, 3:].sum(axis=1)
    np.testing.assert_allclose(lib.get(pca.t_squared(lib.put(X))), along, rtol=1e-4)
    np.testing.assert_allclose(lib.get(pca.squared_residuals(lib.put(X))), across, rtol=1e-4)
    limits = pca.control_limits(0.3)
    expected = (along > limits.t_squared) | (across > limits.squared_residual)
    np.testing.assert_array_equal(lib.get(pca.outliers(lib.put(X), 0.3)), expected, strict=True)


def test_with_every_component_t_squared_is_the_mahalanobis_distance(rng):
    X, new = falling(50, 4, rng), rng.standard_normal((9, 4))
    expected = cdist(new, [X.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(X.T)))[:, 0] ** 2
    np.testing.assert_allclose((pca := sx.PCA().fit(X)).t_squared(new), expected)
    assert not pca.squared_residuals(new).any()


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize(("n", "fits"), [(30, 200), (1000, 20)])
def test_false_alarms_come_at_the_stated_rate(rng, spectrum, n, fits):
    deviations, rates = np.sqrt(SPECTRA[spectrum]), []
    for _ in range(fits):
        X, new = np.split(rng.standard_normal((n + 1000, len(deviations))) * deviations, [n])
        pca = sx.PCA(2).fit(X)
        rates.append([pca.outliers(new, 0.05).mean(), pca.outliers(X, 0.05, training=True).mean()])
    new, training = np.mean(rates, axis=0)
    assert new == pytest.approx(0.05, rel=0.1 if n == 1000 else 0.25)
    assert training == pytest.approx(0.05, rel=0.1) if n == 1000 else 0.02 < training < 0.055


def test_false_alarms_on_wide_data(rng):
    deviations, rates = np.sqrt(np.r_[400, 200, np.ones(148)]), []
    for _ in range(40):
        X, new = np.split(rng.standard_normal((360, 150)) * deviations, [60])
        rates.append(sx.PCA(2).fit(X).outliers(new, 0.05).mean())
    assert np.mean(rates) == pytest.approx(0.05, rel=0.25)


def test_limits_without_the_whole_spectrum(lib, width, rng):
    X = lib.put(falling(400, 210, rng), width)
    expected = sx.PCA().fit(X).truncate(12).control_limits()
    assert sx.PCA(12).partial_fit(X).control_limits() == pytest.approx(expected, rel=1e-4)
    cautious = sx.PCA(12, svd_solver="krylov").fit(X).control_limits().squared_residual
    assert expected.squared_residual * (1 - 1e-4) <= cautious < 1.5 * expected.squared_residual


@pytest.mark.parametrize("third", [1, 60])
def test_limits_without_the_whole_spectrum_after_a_steep_fall(lib, width, rng, third):
    X = lib.put(rng.standard_normal((600, 210)) * np.sqrt([900, 500, third, *[1] * 207]), width)
    whole, few = sx.PCA().fit(X), sx.PCA(2, svd_solver="krylov").fit(X)
    assert few.control_limits() == pytest.approx(whole.truncate(2).control_limits(), rel=0.15)
    expected = whole.truncate(1).control_limits()
    assert few.truncate(1).control_limits() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("k", [2, None])
def test_a_row_that_breaks_an_exact_relation_is_flagged(lib, width, rng, k):
    X = rng.uniform(9, 11, (200, 2))
    X = np.c_[X, X.sum(axis=1)].astype(width)
    pca = sx.PCA(k).fit(lib.put(X))
    X[7, 2] += 0.01
    assert np.flatnonzero(lib.get(pca.outliers(lib.put(X)))).tolist() == [7]


def test_bad_input(rng):
    pca = sx.PCA(2).fit(X := falling(20, 6, rng))
    with pytest.raises(ValueError, match="alpha=5 is not valid"):
        pca.outliers(X, 5)
    with pytest.raises(ValueError, match="need at least 8 rows, but the model has 5"):
        sx.PCA().fit(X[:5]).outliers(X)
    X[3, 4] = np.nan
    for method in (pca.t_squared, pca.squared_residuals, pca.outliers):
        with pytest.raises(ValueError, match=r"missing values \(NaN\) in column 4"):
            method(X)


@pytest.mark.parametrize("unit", [1e-17, 1.0, 1e17])
def test_distances_in_any_units(lib, rng, unit):
    X = (unit * planted(200, 6, [9, 4, 1e-6, 1e-6, 1e-6, 1e-6], rng)).astype("float32")
    variances, components = exact(X)
    scores, pca = centred(X) @ components.T, sx.PCA(2).fit(lib.put(X))
    along, across = scores[:, :2] ** 2 @ (1 / variances[:2]), np.sum(scores[:, 2:] ** 2, axis=1)
    np.testing.assert_allclose(lib.get(pca.t_squared(lib.put(X))), along, rtol=1e-4)
    distances = lib.get(sx.orthogonal_fit(lib.put(X), 2).distances)
    np.testing.assert_allclose(distances, across**0.5, rtol=1e-2)
    noise = variances[2:].mean()
    volume = np.log(2 * np.pi * np.r_[variances[:2], [noise] * 4]).sum()
    found = lib.get(pca.score_samples(lib.put(X)))
    np.testing.assert_allclose(found, -(along + across / noise + volume) / 2, atol=0.02)


def test_a_fill_value_is_an_outlier(lib, rng):
    X = rng.standard_normal((200, 4)).astype("float32")
    pca = sx.PCA(2).fit(lib.put(X))
    rows = np.array([[0, 0, 0, 0], [0, 9.97e36, 0, 0]], "float32")
    assert lib.get(pca.outliers(lib.put(rows))).tolist() == [False, True]


@pytest.mark.parametrize("k", [8, 10])
def test_residuals_beside_far_larger_columns(lib, rng, k):
    X = (rng.standard_normal((500, 12)) * np.geomspace(1e4, 1e-3, 12)).astype("float32")
    variances, components = exact(X)
    squares, pca = (centred(X) @ components.T) ** 2, sx.PCA(k).fit(lib.put(X))
    along, across = squares[:, :k] @ (1 / variances[:k]), squares[:, k:].sum(axis=1)
    found = lib.get(pca.squared_residuals(lib.put(X)))
    np.testing.assert_allclose(found, across, atol=1e-4 * across.mean())
    noise = variances[k:].mean()
    volume = np.log(2 * np.pi * np.r_[variances[:k], [noise] * (12 - k)]).sum()
    found = lib.get(pca.score_samples(lib.put(X)))
    np.testing.assert_allclose(found, -(along + across / noise + volume) / 2, atol=1e-3)


def test_a_far_row_has_a_likelihood_though_its_residual_has_no_square(lib, rng):
    X = (1e4 * rng.standard_normal((200, 4))).astype("float32")
    pca, row = sx.PCA(2).fit(lib.put(X)), np.array([[0, 1e21, 0, 0]], "float32")
    expected = -1e42 * float(lib.get(pca.get_precision())[1, 1]) / 2
    np.testing.assert_allclose(lib.get(pca.score_samples(lib.put(row))), [expected], rtol=1e-4)


def test_t_squared_without_components(lib, rng):
    pca = sx.PCA(0).fit(lib.put(rng.standard_normal((20, 2))))
    assert lib.get(pca.t_squared(lib.put([[1.0, 2.0]]))).tolist() == [0]
    with pytest.raises(ValueError, match="missing values"):
        pca.t_squared(lib.put([[1.0, np.nan]]))
