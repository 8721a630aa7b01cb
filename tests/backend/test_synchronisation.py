"""Reading a value back stalls a GPU, so the number of such reads must not grow with the blocks."""

import numpy as np
import pytest

import semiaxis as sx
from semiaxis._backend import backend_of
from tests.pca.oracle import planted
from tests.stats.oracle import with_holes

STALLS = {"__bool__", "__float__", "__int__", "item", "tolist", "numpy", "cpu", "nonzero"}


def weighted_fit(X, **options):
    weights = {"variable_weights": np.ones(X.shape[1]), "scale": True}
    return sx.PCA(2, **weights, **options).fit(X, sample_weight=np.ones(X.shape[0]))


JOBS = {
    "covariance": lambda X: weighted_fit(X, svd_solver="covariance_eigh"),
    "dual": lambda X: weighted_fit(X.T, svd_solver="dual"),
    "krylov": lambda X: weighted_fit(X, svd_solver="krylov"),
    "coarse": lambda X: weighted_fit(X, svd_solver="coarse"),
    "coarse, wide": lambda X: weighted_fit(X.T, svd_solver="coarse"),
    "svd": lambda X: weighted_fit(X, svd_solver="full"),
    "transform": lambda X: sx.PCA(2).fit_transform(X),
    "moments": sx.Moments.of,
}
SUMMARIES = {
    "describe": sx.describe,
    "pairwise": sx.cov,
    "drop": lambda X: sx.cov(X, missing="drop"),
    "spearman": lambda X: sx.corr(X, method="spearman"),
}


@pytest.mark.parametrize("job", JOBS)
def test_fits(lib, torch, rng, job, monkeypatch):
    X = lib.put(planted(8000, 50, np.r_[100, 50, np.ones(48)], rng, 5), "float32")
    assert_stalls_do_not_grow(JOBS[job], X, 2**14, torch, monkeypatch)


@pytest.mark.parametrize("job", SUMMARIES)
def test_summaries(lib, torch, rng, job, monkeypatch):
    shape = (100, 100) if job == "describe" else (2000, 8)
    X = lib.put(with_holes(rng.normal(size=shape), 0.01, rng))
    assert_stalls_do_not_grow(SUMMARIES[job], X, 2**12, torch, monkeypatch)


def assert_stalls_do_not_grow(job, X, small_block, torch, monkeypatch):
    backend, calls = backend_of(X), []
    if backend.worker is not backend:
        pytest.skip("CPU tensors are worked on through NumPy")

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            calls.append(function.__name__)
            return function(*arguments, **(options or {}))

    upload = backend._import
    monkeypatch.setattr(backend, "_import", lambda *given: calls.append("cpu") or upload(*given))

    def count(block_bytes):
        monkeypatch.setattr(backend, "block_size", lambda: block_bytes)
        calls.clear()
        with Watch():
            job(X)
        return len(calls), sum(name in STALLS for name in calls)

    (few_calls, few_stalls), (many_calls, many_stalls) = count(2**20), count(small_block)
    assert many_calls > few_calls + 100
    assert 0 < many_stalls <= few_stalls
