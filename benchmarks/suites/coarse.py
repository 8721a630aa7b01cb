"""The coarse-then-exact route beside the plain one. It needs ``--backend torch`` or a GPU."""

import semiaxis as sx
from benchmarks.data import factor_data, reference_variances, variance_error
from benchmarks.harness import Workload
from benchmarks.suites.pca import FITS, scaled


def workloads(setting):
    """Yield the workloads whose products are most of their work."""
    for name in ("embeddings", "cells", "wide"):
        if setting.wants(name):
            yield compare(name, *scaled(*FITS[name], setting), setting)


def compare(name, n, p, k, setting):
    """Time both routes, and say which solver gave the answer."""
    X = factor_data(n, p, setting)
    coarse = sx.PCA(k, svd_solver="coarse")
    plain = sx.PCA(k, svd_solver="covariance_eigh" if n >= p else "dual")
    return Workload(
        name,
        lambda: coarse.fit(X).explained_variance_,
        {"plain route": lambda: plain.fit(X).explained_variance_},
        variance_error(reference_variances(X, setting, k)),
        detail=f"{n:,} x {p:,}, {k}, answered by {coarse.fit(X).solver_}",
    )
