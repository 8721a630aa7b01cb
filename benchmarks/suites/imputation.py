"""PCA of rows with missing cells."""

import numpy as np

import semiaxis as sx
from benchmarks.harness import Workload, installed

SHAPE = (20_000, 100, 5)
NOISE = 0.3
MISSING_SHARE = 0.2


def workloads(setting):
    """Yield iterative imputation of a planted low-rank matrix, in float64."""
    if not setting.wants("iterative"):
        return
    (n, p, k), rng = SHAPE, np.random.default_rng(0)
    n = setting.rows(n)
    planted = rng.standard_normal((n, k)) @ rng.standard_normal((k, p)) + rng.standard_normal(p)
    gaps = rng.random((n, p)) < MISSING_SHARE
    host = np.where(gaps, np.nan, planted + NOISE * rng.standard_normal((n, p)))
    X = setting.place.adopt(host)

    def ours():
        pca = sx.PCA(k, missing="iterative")
        return pca.inverse_transform(pca.fit_transform(X))

    def error(found):
        """Measure how much further from the planted cells this is than the nearest contender."""
        return max(miss(found) / least - 1, 0.0)

    def miss(found):
        found = found if isinstance(found, np.ndarray) else setting.place.to_numpy(found)
        return np.linalg.norm((found - planted)[gaps])

    peers = {}
    if installed("statsmodels"):
        from statsmodels.multivariate.pca import PCA

        def fill_em(method):
            options = {"standardize": False, "missing": "fill-em", "method": method}
            return lambda: PCA(host, k, **options).projection

        peers = {"statsmodels fill-em": fill_em("svd"), "statsmodels fill-em, eig": fill_em("eig")}
    least = min(miss(call()) for call in (ours, *list(peers.values())[-1:]))
    yield Workload("iterative", ours, peers, error, detail=f"{n:,} x {p}, {k}")
