"""PCA of arrays on a GPU. scikit-learn takes part if SCIPY_ARRAY_API=1 is set."""

import os

import sklearn
from sklearn.decomposition import PCA

import semiaxis as sx
from benchmarks.data import factor_data, reference_variances, variance_error
from benchmarks.harness import Workload, installed
from benchmarks.suites.pca import scaled

FITS = {
    "narrow": (20_000_000, 64, 64),
    "embeddings": (4_000_000, 768, 64),
    "cells": (500_000, 4_096, 64),
    "square": (50_000, 30_000, 64),
    "wide": (5_000, 1_000_000, 64),
    "upload": (4_000_000, 768, 64),
}
_MOST_FOR_EIGH = 8_192
_MOST_FOR_SVD = 768


def workloads(setting):
    """Yield five resident workloads, and one that starts in host memory."""
    for name, shape in FITS.items():
        if setting.wants(name):
            yield fit(name, *scaled(*shape, setting), setting)


def fit(name, n, p, k, setting):
    """Time `fit`. Where the data starts on the host, each peer's time includes its upload."""
    X, place = factor_data(n, p, setting), setting.place
    error, device = variance_error(reference_variances(X, setting, k)), None
    if name == "upload":
        X, device = place.to_numpy(X), setting.device

    def resident():
        return place.xp.asarray(X, device=place.device)

    return Workload(
        name,
        lambda: sx.PCA(k, device=device).fit(X).explained_variance_,
        {title: lambda peer=peer: peer(resident(), k) for title, peer in peers(p, setting).items()},
        error,
        detail=f"{n:,} x {p:,}, {k}",
    )


def peers(p, setting):
    """Collect the functions of (X, k) that can do this width in reasonable time and memory."""
    found = {}
    if os.environ.get("SCIPY_ARRAY_API") == "1":
        limits = {"covariance_eigh": _MOST_FOR_EIGH, "randomized": p, "full": _MOST_FOR_SVD}
        for solver in (solver for solver, most in limits.items() if p <= most):
            found[f"scikit-learn {solver}"] = lambda X, k, solver=solver: _sklearn(X, k, solver)
    if setting.backend == "torch":
        import torch

        found["torch.pca_lowrank"] = lambda X, k: torch.pca_lowrank(X, q=k)[1] ** 2 / (len(X) - 1)
        if p <= _MOST_FOR_EIGH:
            found["torch.cov, eigh"] = lambda X, k: torch.linalg.eigh(torch.cov(X.T))[0].flip(0)[:k]
    if setting.backend == "cupy" and installed("cuml") and p <= _MOST_FOR_EIGH:
        import cuml

        found["cuML"] = lambda X, k: cuml.PCA(n_components=k).fit(X).explained_variance_
    return found


def _sklearn(X, k, solver):
    with sklearn.config_context(array_api_dispatch=True):
        pca = PCA(k, svd_solver=solver, power_iteration_normalizer="QR")
        return pca.fit(X).explained_variance_
