"""Dask arrays, on threads and on a cluster."""

import os
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import semiaxis as sx
from semiaxis._backend import HOST
from semiaxis._data import progress, sliced
from tests.pca.oracle import assert_promise, centred, exact, falling

da = pytest.importorskip("dask.array")


def drifting(n, p, rng, width="float64"):
    return (falling(n, p, rng, offset=1e3) + np.linspace(0, 5, n)[:, None]).astype(width)


@pytest.mark.parametrize("solver", ["auto", "dual", "krylov", "full"])
@pytest.mark.parametrize("shape", [(200, 60), (60, 200)], ids=["tall", "wide"])
def test_ragged_and_empty_chunks(width, rng, solver, shape):
    X = drifting(*shape, rng, width)
    chunks = ((0, 1, 30, 0, shape[0] - 31), (25, shape[1] - 25))
    pca = sx.PCA(3, svd_solver=solver).fit(lazy := da.from_array(X, chunks))
    assert_promise(pca, X)
    scores = pca.transform(lazy)
    assert isinstance(scores, da.Array)
    np.testing.assert_allclose(scores.compute(), centred(X) @ exact(X)[1][:3].T, atol=1e-3)


@pytest.fixture
def rows_done(monkeypatch):
    """Collect what the progress bar is told."""
    amounts = []
    bar = SimpleNamespace(update=amounts.append, close=lambda: None)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(progress, "_open_bar", lambda _, done, unit: amounts.append(done) or bar)
    return amounts


def test_tall_data_is_read_once_and_transform_is_lazy(rng, rows_done):
    X, reads = drifting(400, 6, rng), []
    lazy = da.from_array(X, (20, 6)).map_blocks(lambda c: reads.append(1) or c, meta=X[:0])
    pca = sx.PCA(2).fit(lazy)
    pca.inverse_transform(pca.transform(lazy))
    assert (len(reads), sum(rows_done)) == (20, 400)
    assert_promise(pca, X)


def test_weights_unknown_sizes_and_out(rng):
    X, repeats = drifting(90, 5, rng), np.r_[np.zeros(30, int), rng.integers(0, 3, 60)]
    lazy = da.from_array(X, (30, 5))
    assert_promise(sx.PCA().fit(lazy, sample_weight=repeats), np.repeat(X, repeats, axis=0))
    pca = sx.PCA(2).fit(lazy[lazy[:, 0] > 1001])
    assert_promise(pca, X[X[:, 0] > 1001])
    np.testing.assert_allclose(pca.transform(lazy, out=np.zeros((90, 2))), pca.transform(X))
    assert pca.score(lazy) == pytest.approx(pca.score(X))


def test_chunks_on_a_gpu(lib, rng):
    if lib.name != "cupy":
        pytest.skip("Dask holds NumPy or CuPy chunks")
    X = drifting(200, 6, rng, "float32")
    assert_promise(sx.PCA(2).fit(da.from_array(lib.put(X), (50, 6), asarray=False)), X, lib.get)


def die_once(chunk, flag, block_id=None):
    if block_id == (11, 0) and not Path(flag).exists():
        Path(flag).touch()
        os._exit(1)
    return chunk


@pytest.mark.cluster
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # The killed worker's sockets.
def test_a_cluster_that_loses_a_worker(rng, tmp_path, rows_done):
    distributed = pytest.importorskip("distributed")
    X, flag = drifting(2000, 20, rng), tmp_path / "died"
    lazy = da.from_array(X, (100, 20))
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster, cluster.get_client():
        pca = sx.PCA(3).fit(lazy.map_blocks(die_once, str(flag), meta=X[:0]))
        assert flag.exists()
        assert sum(rows_done) == 2000
        assert_promise(pca, X)
        np.testing.assert_allclose(pca.transform(lazy).compute(), pca.transform(X), atol=1e-10)
        assert_promise(sx.PCA(3).fit(lazy.T), X.T)
        with pytest.raises(ValueError, match="missing values"):
            sx.PCA().fit(da.where(lazy > 1004, np.nan, lazy))


def test_a_chunk_starts_no_threads_of_its_own(rng, small_blocks, monkeypatch):
    X, folds = rng.standard_normal((4000, 8)), []
    fold = sliced.fold_on_threads
    monkeypatch.setattr(HOST, "cores", lambda: nullcontext(2))
    monkeypatch.setattr(sliced, "fold_on_threads", lambda *given: folds.append(1) or fold(*given))
    sx.Moments.of(da.from_array(X, chunks=(2000, 8)))
    assert not folds
    sx.Moments.of(X[:2000])
    assert folds
