"""The input, and every global setting, are left as they were found."""

import contextlib
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import semiaxis as sx
from tests.pca.oracle import assert_promise, centred, exact, falling


@pytest.mark.parametrize("solver", ["covariance_eigh", "dual", "krylov", "coarse", "full"])
@pytest.mark.parametrize("offset", [0, 50])
def test_the_input_is_not_written_to(lib, width, rng, solver, offset):
    values = falling(100, 60, rng, offset).astype(width)
    X = lib.put(values)
    pca = sx.PCA(2, svd_solver=solver, scale=True, copy=False)
    scores = pca.fit_transform(X, sample_weight=np.arange(100))
    kept = lib.get(scores).copy()
    pca.inverse_transform(scores)
    np.testing.assert_array_equal(lib.get(X), values)
    np.testing.assert_array_equal(lib.get(scores), kept)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["float16", "float32", "uint8"])
def test_the_input_is_not_copied_whole(rng, dtype, order):
    X = rng.integers(0, 200, (1_000_000, 64), "uint8").astype(dtype, order=order)
    sx.PCA(2).fit(X[:100])
    with threadpool_limits(2):
        tracemalloc.start()
        sx.PCA(2).fit(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.usefixtures("small_blocks")
def test_thread_limits_survive_errors_and_concurrent_fits(rng):
    good = falling(3000, 20, rng)
    bad = np.vstack([good, np.full(20, np.nan)])

    def fit(X):
        with contextlib.suppress(ValueError):
            return sx.PCA(3).fit(X).components_

    with threadpool_limits(2):
        expected, before = fit(good), threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(fit, [good, bad] * 8))
        assert threadpool_info() == before
    for result in results[::2]:
        np.testing.assert_array_equal(result, expected)


def test_random_generators_are_not_advanced(rng):
    X, own = falling(100, 80, rng), np.random.RandomState(1)
    sx.PCA(2, svd_solver="krylov", random_state=own).fit(X)
    assert own.rand() == np.random.RandomState(1).rand()


@pytest.mark.usefixtures("small_blocks")
def test_lowered_torch_precision_is_ignored_and_kept(lib, torch, rng):
    X = falling(600, 64, rng).astype("float32")
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(lib.device.type):
            pca = sx.PCA(4).fit(lib.put(X))
            scores = lib.get(pca.transform(lib.put(X)))
            assert torch.is_autocast_enabled(lib.device.type)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_promise(pca, X, lib.get)
    np.testing.assert_allclose(scores, centred(X) @ exact(X)[1][:4].T, atol=1e-4)


@pytest.mark.usefixtures("small_blocks")
def test_fit_detaches_and_transform_is_differentiable(lib, torch, width, rng):
    X = lib.put(falling(300, 8, rng, offset=9), width).requires_grad_()
    pca = sx.PCA(2).fit(X)
    assert not pca.components_.requires_grad
    pca.inverse_transform(pca.transform(X)).sum().backward()
    components = lib.get(pca.components_)
    expected = np.tile((components.T @ components).sum(axis=1), (300, 1))
    np.testing.assert_allclose(lib.get(X.grad), expected, atol=1e-5)


def test_importing_loads_no_library_and_numpy_loads_no_other_backend():
    program = (
        "import sys, semiaxis; print(*sorted({'numpy', 'sklearn'} & set(sys.modules)), end='|');"
        "semiaxis.PCA().fit([[1, 2], [3, 5]]);"
        "print(*sorted({'torch', 'cupy', 'dask', 'matplotlib'} & set(sys.modules)))"
    )
    source = sx.__path__[0] + "/.."
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=source)
    assert result.stdout.strip() == b"|"
