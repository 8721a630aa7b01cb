"""Data with a known spectrum, and the float64 SVD that the accuracy promise refers to."""

import numpy as np

TOLERANCE = {"float32": 1e-4, "float64": 1e-8}
FLOOR = {"float32": 1e-9, "float64": 1e-12}


def planted(n, p, variances, rng, offset=0.0):
    """Make rows whose sample covariance has exactly these eigenvalues."""
    k = len(variances)
    left = np.linalg.qr(np.column_stack([np.ones(n), rng.standard_normal((n, k))]))[0][:, 1:]
    right = np.linalg.qr(rng.standard_normal((p, k)))[0]
    return (left * np.sqrt(np.multiply(variances, n - 1))) @ right.T + offset


def falling(n, p, rng, offset=1.0):
    """Make full-rank rows whose variances fall as 1/i."""
    return planted(n, p, 10 / np.arange(1, min(n - 1, p) + 1), rng, offset)


def centred(X, scale=False):
    X = np.asarray(X, dtype=np.float64)
    X = X - X[0]
    X = X - X.mean(axis=0)
    return X / X.std(axis=0, ddof=1) if scale else X


def exact(X, scale=False):
    """Compute the variances and the components."""
    _, values, components = np.linalg.svd(centred(X, scale), full_matrices=False)
    largest = components[np.arange(len(values)), np.abs(components).argmax(axis=1)]
    return values**2 / (len(X) - 1), components * np.sign(largest)[:, None]


def assert_promise(pca, X, get=np.asarray):
    """Check a model of the stored values X: its variances, and that each is its component's."""
    found, components = get(pca.explained_variance_), get(pca.components_).astype(np.float64)
    width = found.dtype.name
    assert width == ("float32" if X.dtype in (np.float16, np.float32) else "float64")
    every = exact(X, pca.scale)[0]
    expected = every[: len(found)]
    promised = expected > FLOOR[width] * every[0]
    np.testing.assert_allclose(found[promised], expected[promised], rtol=TOLERANCE[width])
    assert (found[~promised] <= 2 * FLOOR[width] * every[0]).all()
    shares = get(pca.explained_variance_ratio_)[promised]
    np.testing.assert_allclose(shares, expected[promised] / every.sum(), rtol=TOLERANCE[width])
    np.testing.assert_allclose(components @ components.T, np.eye(len(found)), atol=TOLERANCE[width])
    along = centred(X, pca.scale) @ components[promised].T
    np.testing.assert_allclose(along.var(axis=0, ddof=1), expected[promised], rtol=1e-3)
