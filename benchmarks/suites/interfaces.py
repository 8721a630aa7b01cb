"""`fit_transform` through each interface, on random shapes of three sizes."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import semiaxis as sx
from benchmarks.data import random_problem, reference_variances, variance_error
from benchmarks.harness import Workload, installed

CELLS = {"small": 2e4, "usual": 1e7, "large": 1e8}


def _pandas(X):
    import pandas as pd

    return pd.concat({f"x{j}": pd.Series(column) for j, column in enumerate(X.T)}, axis=1)


def _polars(X):
    import polars as pl

    return pl.DataFrame({f"x{j}": column.copy() for j, column in enumerate(X.T)})


def _torch(X):
    import torch

    return torch.from_numpy(X)


INTERFACES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "torch": _torch,
    "pandas": _pandas,
    "polars": _polars,
    "pipeline": np.ascontiguousarray,
}


def workloads(setting):
    """Yield each interface at each size. `--only` takes interfaces or sizes."""
    for size, cells in CELLS.items():
        for number, name in enumerate(INTERFACES):
            present = name not in ("torch", "pandas", "polars") or installed(name)
            if present and (setting.wants(name) or setting.wants(size)):
                rng = np.random.default_rng([setting.seed, number, int(cells)])
                yield compare(name, *random_problem(rng, setting, cells, tall=True), setting)


def compare(name, X, k, detail, setting):
    """Time one interface beside scikit-learn's default and its quickest exact solver."""
    data = INTERFACES[name](X)

    def run(pca):
        def variances():
            (make_pipeline(pca) if name == "pipeline" else pca).fit_transform(data)
            return pca.explained_variance_

        return variances

    peers = {f"scikit-learn {s}": run(PCA(k, svd_solver=s)) for s in ("auto", "covariance_eigh")}
    error = variance_error(reference_variances(X, setting, k))
    return Workload(name, run(sx.PCA(k)), peers, error, detail=detail)
