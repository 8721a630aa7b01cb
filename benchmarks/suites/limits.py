"""The smallest call and the memory of a large one."""

from sklearn.decomposition import PCA

import semiaxis as sx
from benchmarks.data import factor_data, reference_variances, variance_error
from benchmarks.harness import Workload
from benchmarks.suites import pca


def workloads(setting):
    """Yield `transform` of one row, and `fit` of 2 GB."""
    if setting.wants("row"):
        yield pca.transform("row", 5_000, 256, 20, setting, rows=1)
    if setting.wants("memory"):
        X = factor_data(setting.rows(1_000_000, 2_000), 500, setting)
        yield Workload(
            "memory",
            lambda: sx.PCA(20).fit(X).explained_variance_,
            {"scikit-learn": lambda: PCA(20).fit(X).explained_variance_},
            variance_error(reference_variances(X, setting, 20)),
            detail=f"{X.nbytes / 1e9:.1f} GB",
        )
