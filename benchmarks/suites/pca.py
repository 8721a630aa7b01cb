"""PCA of arrays in memory, on the CPU."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import semiaxis as sx
from benchmarks.data import factor_data, reference_variances, variance_error
from benchmarks.harness import Workload, installed

FITS = {
    "small": (1_000, 20, 5),
    "narrow": (2_000_000, 16, 4),
    "tall": (1_000_000, 128, 16),
    "embeddings": (200_000, 768, 64),
    "cells": (50_000, 2_000, 50),
    "square": (8_000, 6_000, 50),
    "wide": (1_000, 100_000, 20),
    "share": (10_000, 2_000, 0.9),
}
SERVING = (200_000, 256, 20)


def workloads(setting):
    """Yield the ten workloads."""
    for name, shape in FITS.items():
        if setting.wants(name):
            yield fit(name, *scaled(*shape, setting), setting)
    if setting.wants("standardised"):
        yield standardised(*scaled(*SERVING, setting), setting)
    if setting.wants("transform"):
        yield transform("transform", *scaled(*SERVING, setting), setting)


def scaled(n, p, k, setting):
    """Shrink or grow both sides of a shape, keeping room for the components."""
    n, p = (max(int(side * setting.size**0.5), min(side, 150)) for side in (n, p))
    return n, p, k if k < 1 else min(k, min(n, p) // 4)


def fit(name, n, p, k, setting):
    """Time `fit`, beside each peer that can do this shape."""
    X = factor_data(n, p, setting, "float64" if name == "small" else None)
    host = setting.place.to_numpy(X)
    yardsticks = {"bare X.T @ X": lambda: host.T @ host} if name in ("tall", "embeddings") else {}
    if X is not host:
        yardsticks["semiaxis on NumPy"] = lambda: sx.PCA(k).fit(host)
    return Workload(
        name,
        lambda: sx.PCA(k).fit(X).explained_variance_,
        peers(host, k),
        variance_error(reference_variances(X, setting, k if k >= 1 else p)),
        yardsticks,
        f"{n:,} x {p:,}, {k}",
    )


def peers(X, k):
    """Collect the peers for a NumPy array, scikit-learn's default first."""
    n, p = X.shape

    def variances(kind, **options):
        return lambda: kind(k, **options).fit(X).explained_variance_

    found = {"scikit-learn": variances(PCA)}
    if p <= 3000 and (p > 1000 or n < 10 * p):
        found["scikit-learn covariance_eigh"] = variances(PCA, svd_solver="covariance_eigh")
    if k >= 1 and (p > 1000 or n < 10 * p):
        found["scikit-learn arpack"] = variances(PCA, svd_solver="arpack")
    if installed("sklearnex") and p <= 3000:
        from sklearnex.decomposition import PCA as IntelPCA

        found["scikit-learn-intelex"] = variances(IntelPCA)
    if k >= 1 and installed("faiss") and min(n, p) <= 3000:
        found["faiss"] = lambda: by_faiss(X, k)
    if k >= 1 and installed("torch"):
        import torch

        found["torch.pca_lowrank"] = lambda: (
            torch.pca_lowrank(torch.from_numpy(X), q=k)[1] ** 2 / (n - 1)
        )
    if k >= 1 and installed("fbpca"):
        import fbpca

        found["fbpca"] = lambda: fbpca.pca(X, k)[1] ** 2 / (n - 1)
    return found


def by_faiss(X, k, apply=False):
    """Find the variances with faiss. With `apply`, also score the rows."""
    import faiss

    n, p = X.shape
    matrix = faiss.PCAMatrix(p, k)
    matrix.max_points_per_d = n  # Otherwise it fits on a sample.
    matrix.train(X)
    if apply:
        matrix.apply(X)
    return faiss.vector_to_array(matrix.eigenvalues)[:k].astype(float) / (n - 1)


def standardised(n, p, k, setting):
    """Time PCA of the correlation matrix."""
    X = factor_data(n, p, setting)
    host = setting.place.to_numpy(X)

    def pipeline():
        return (
            make_pipeline(StandardScaler(), PCA(k)).fit(host)[-1].explained_variance_ * (n - 1) / n
        )

    return Workload(
        "standardised",
        lambda: sx.PCA(k, scale=True).fit(X).explained_variance_,
        {"scikit-learn": pipeline},
        variance_error(reference_variances(X, setting, k, scale=True)),
        detail=f"{n:,} x {p:,}, {k}",
    )


def transform(name, n, p, k, setting, rows=None):
    """Time `transform` of the first `rows` rows. The error is relative to the largest score."""
    X = factor_data(n, p, setting)
    host = setting.place.to_numpy(X)
    ours, theirs = sx.PCA(k).fit(X), PCA(k).fit(host)
    exact = PCA(k, svd_solver="covariance_eigh").fit(host - host[0].astype(float))
    X, host, expected = (
        X[:rows],
        host[:rows],
        exact.transform(host[:rows][:1000] - host[0].astype(float)),
    )
    return Workload(
        name,
        lambda: ours.transform(X),
        {"scikit-learn": lambda: theirs.transform(host)},
        lambda scores: np.abs(np.asarray(scores[:1000]) - expected).max() / np.abs(expected).max(),
        detail=f"{len(X):,} x {p:,}, {k}",
    )
