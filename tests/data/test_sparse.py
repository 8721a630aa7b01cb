"""Sparse matrices are centred and scaled without being made dense."""

import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse

import semiaxis as sx
from tests.pca.oracle import assert_promise, centred, exact


def mostly_zero(n, p, rng, width):
    X = (rng.random((n, p)) < 0.04) * rng.gamma(2, 1 + 30 / np.arange(1, p + 1), (n, p))
    X[:, 3] = 1000 + 5 * rng.standard_normal(n)  # A full column, far from zero.
    return X.astype(width)


def compress(lib, X):
    if lib.is_torch:
        with warnings.catch_warnings(action="ignore"):  # CSR tensors are in beta.
            return lib.put(X).to_sparse_csr()
    if lib.name == "cupy":
        return pytest.importorskip("cupyx.scipy.sparse").csr_matrix(lib.put(X))
    if lib.name != "numpy":
        pytest.skip("this library has no sparse type")
    return sparse.csr_array(X)


@pytest.mark.parametrize("solver", ["auto", "covariance_eigh", "dual", "krylov", "full"])
@pytest.mark.parametrize("shape", [(500, 80), (200, 300)], ids=["tall", "wide"])
@pytest.mark.parametrize("scale", [False, True], ids=["raw", "scaled"])
def test_agreement_with_dense(lib, width, rng, solver, shape, scale):
    X = mostly_zero(*shape, rng, width)
    pca = sx.PCA(4, scale=scale, svd_solver=solver).fit(compress(lib, X))
    assert_promise(pca, X, lib.get)
    expected = centred(X, scale) @ lib.get(pca.components_).T
    np.testing.assert_allclose(lib.get(pca.transform(compress(lib, X))), expected, atol=1e-3)


@pytest.mark.parametrize("solver", ["covariance_eigh", "krylov"])
@pytest.mark.parametrize("kind", [sparse.csc_matrix, sparse.coo_array, sparse.lil_array])
def test_other_formats_with_weights_over_many_blocks(rng, kind, solver, monkeypatch):
    monkeypatch.setattr("semiaxis._data.sparse.SparseSource._block_bytes", lambda self: 2**14)
    X, repeats = mostly_zero(900, 70, rng, "int32"), rng.integers(0, 3, 900)
    pca = sx.PCA(3, svd_solver=solver).fit(kind(X), sample_weight=repeats)
    assert_promise(pca, np.repeat(X, repeats, axis=0))


def test_repeated_entries_add_up_and_stay_as_they_were():
    X = sparse.csr_array(([1.0, 2, 5, 1], [0, 0, 1, 0], [0, 2, 3, 4]), shape=(3, 2))
    assert_promise(sx.PCA().fit(X), np.array([[3.0, 0], [0, 5], [1, 0]]))
    assert X.data.tolist() == [1, 2, 5, 1]


def test_sparse_batches(rng):
    X = mostly_zero(300, 40, rng, "float64")
    pca = sx.PCA(3).fit(sparse.csr_array(part) for part in np.split(X, [5, 200]))
    np.testing.assert_allclose(pca.explained_variance_, exact(X)[0][:3], rtol=1e-8)


def test_a_matrix_that_would_take_8_gb_is_never_dense(rng):
    X = sparse.random_array((100_000, 10_000), density=2e-4, rng=rng, format="csr")
    X = X @ sparse.diags_array(1 / np.arange(1, 10_001))
    tracemalloc.start()
    scores = sx.PCA(3).fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert scores.shape == (100_000, 3)


@pytest.mark.parametrize("n", [2_000, 200_000])
def test_float32_indicators_whose_terms_are_all_equal(rng, n, monkeypatch):
    monkeypatch.setattr("semiaxis._pca.solvers.widths._SMALL_WORK", 0)
    levels = np.minimum(rng.geometric(0.45, n), 60) - 1
    X = sparse.csr_array((np.full(n, 0.7, "float32"), (np.arange(n), levels)), shape=(n, 60))
    assert_promise(sx.PCA(3, svd_solver="krylov").fit(X), X.toarray())
