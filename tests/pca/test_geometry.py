"""Ellipses and orthogonal fits."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import semiaxis as sx
from tests.pca.oracle import falling
from tests.reference import assert_figure, matrix

HEADS = matrix("heads")


def radii(ellipse, rows, get=np.asarray):
    """Measure rows in units of the ellipse, whose edge is at 1."""
    along = (rows - get(ellipse.center)) @ get(ellipse.directions).T
    return np.linalg.norm(along / get(ellipse.semi_axes), axis=1)


def test_the_heads(lib, width):
    pca = sx.PCA().fit(lib.put(HEADS, width))
    ellipse = pca.ellipse(n_std=1)
    assert_figure([100 * pca.summary()["PC1", "share"]], "heads_pca", "variance_percent")
    assert_figure(lib.get(ellipse.semi_axes), "heads_pca", "semi_axes")
    assert_figure(lib.get(ellipse.center), "heads_pca", "mean")
    assert_figure(lib.get(ellipse.directions).T, "heads_pca", "weights")
    assert [round(100 * pca.ellipse(n_std=n).coverage) for n in (1, 2, 3)] == [39, 86, 99]
    np.testing.assert_allclose(radii(ellipse, lib.get(ellipse.outline(9)), lib.get), 1, rtol=1e-5)


@pytest.mark.parametrize("size", [{"n_std": 1}, {"n_std": 2}, {"n_std": 3}, {"coverage": 0.9}])
@pytest.mark.parametrize(("p", "components"), [(2, (0, 1)), (3, (0, 1, 2)), (4, (3, 1)), (2, [1])])
def test_an_ellipse_covers_what_it_says(rng, size, p, components):
    X, new = np.split(rng.standard_normal((60_000, p)) @ rng.standard_normal((p, p)) + 7, 2)
    ellipse = sx.PCA().fit(X).ellipse(components=components, **size)
    assert np.mean(radii(ellipse, new) <= 1) == pytest.approx(ellipse.coverage, abs=0.01)
    assert all(getattr(ellipse, name) == value for name, value in size.items())


def test_scaling_leaves_the_ellipse_in_the_units_of_the_data(lib, width):
    plain, scaled = (sx.PCA(scale=s).fit(lib.put(HEADS, width)).ellipse() for s in (False, True))
    for name in ("center", "directions", "semi_axes"):
        found, expected = lib.get(getattr(scaled, name)), lib.get(getattr(plain, name))
        np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_std": 1, "coverage": 0.5}, "Pass one"),
        ({"n_std": -1}, "n_std=-1 is not valid"),
        ({"coverage": 95}, "coverage=95 is not valid"),
        ({"components": (0, 2)}, "among the model's 2"),
        ({"components": (1, 1)}, "different positions"),
    ],
)
def test_a_bad_ellipse_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sx.PCA().fit(HEADS).ellipse(**options)


def test_the_orthogonal_line_through_the_heads(lib):
    line = sx.orthogonal_fit(lib.put(HEADS))
    normal = lib.get(line.normal)
    assert_figure([-normal[0] / normal[1], np.polyfit(*HEADS.T, 1)[0]], "heads_pca", "slopes")
    assert_figure(np.sum(lib.get(line.distances) ** 2), "heads_pca", "orthogonal_residual_ss")
    assert_figure([100 * line.explained_share], "heads_pca", "variance_percent")


def nearest_graph(X, dim, repeats):
    """Search the graphs over the first columns for the least cost, and give its distances too."""
    p = X.shape[1]

    def offsets(guess):
        heights, slopes = guess[: p - dim], guess[p - dim :].reshape(dim, p - dim)
        basis, rows = np.c_[np.eye(dim), slopes].T, X - np.r_[np.zeros(dim), heights]
        return rows - (basis @ np.linalg.lstsq(basis, rows.T)[0]).T

    best = least_squares(
        lambda guess: (offsets(guess) * np.sqrt(repeats)[:, None]).ravel(),
        np.linalg.lstsq(np.c_[np.ones(len(X)), X[:, :dim]], X[:, dim:])[0].ravel(),
        ftol=1e-14,
        xtol=1e-14,
    )
    return 2 * best.cost, np.linalg.norm(offsets(best.x), axis=1).tolist()


@pytest.mark.parametrize(("p", "dim"), [(2, 1), (3, 1), (3, 2), (5, 4)])
def test_an_orthogonal_fit_agrees_with_direct_minimisation(lib, width, rng, p, dim):
    X, repeats = falling(40, p, rng, offset=3).astype(width), rng.integers(1, 4, 40)

    # A search cannot cross a vertical flat, so each column has its turn at the front.
    cost, expected = min(nearest_graph(np.roll(X, j, axis=1), dim, repeats) for j in range(p))
    fit = sx.orthogonal_fit(lib.put(X), dim, sample_weight=repeats)
    np.testing.assert_allclose(lib.get(fit.distances), expected, atol=1e-4)
    across = (X - lib.get(fit.center)) @ lib.get(fit.normals).T
    np.testing.assert_allclose(np.linalg.norm(across, axis=1), expected, atol=1e-4)
    total = np.trace(np.cov(X.T, fweights=repeats)) * (repeats.sum() - 1)
    assert fit.explained_share == pytest.approx(1 - cost / total)


def test_a_bad_orthogonal_fit_is_refused(rng):
    X = falling(9, 3, rng)
    for data, dim, message in [(X, 3, "dim=3 must"), (X[:2], 2, "3 rows"), (iter([X]), 1, "once")]:
        with pytest.raises(ValueError, match=message):
            sx.orthogonal_fit(data, dim)
    with pytest.raises(ValueError, match="has 2 normals"):
        _ = sx.orthogonal_fit(X).normal
