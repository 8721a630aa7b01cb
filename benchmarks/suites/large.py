"""Files, batches, sparse matrices and Dask arrays."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA, IncrementalPCA

import semiaxis as sx
from benchmarks.data import factor_data, reference_variances, variance_error
from benchmarks.harness import Workload, installed


def workloads(setting):
    """Yield a workload for each kind of source."""
    for name, build in {
        "file": file,
        "batches": batches,
        "sparse": sparse_matrix,
        "dask": dask,
    }.items():
        if setting.wants(name):
            yield from build(setting)


def file(setting):
    """Fit 8 GB through a memory map, beside a tenth and half of the rows."""
    piece = factor_data(setting.rows(100_000, 1_000), 500, setting)
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "rows")).open("wb") as stream:
            for _ in range(40):
                piece.tofile(stream)
        X, n = np.memmap(path, piece.dtype, "r").reshape(-1, 500), len(piece)
        expected = reference_variances(piece, setting, 20) * (n - 1) * 40 / (40 * n - 1)
        sx.PCA(20).fit(X)  # The first reading also maps the pages.
        yield Workload(
            "file",
            lambda: sx.PCA(20).fit(X).explained_variance_,
            {},
            variance_error(expected),
            {
                "a tenth of the rows": lambda: sx.PCA(20).fit(X[: 4 * n]),
                "half of the rows": lambda: sx.PCA(20).fit(X[: 20 * n]),
            },
            f"{X.nbytes / 1e9:.1f} GB",
        )


def batches(setting):
    """Call `partial_fit` on batches of 5p rows, which is IncrementalPCA's own default size."""
    X = factor_data(setting.rows(200_000, 2_560), 256, setting)
    parts = np.array_split(X, len(X) // 1280)

    def feed(model):
        for part in parts:
            model.partial_fit(part)
        return model.explained_variance_

    yield Workload(
        "batches",
        lambda: feed(sx.PCA(20)),
        {"IncrementalPCA": lambda: feed(IncrementalPCA(20))},
        variance_error(reference_variances(X, setting, 20)),
        {"semiaxis, fit on an iterator": lambda: sx.PCA(20).fit(iter(parts))},
        f"{len(X):,} x 256, 20",
    )


def sparse_matrix(setting):
    """Fit counts at 2 % density, whose rows fall into 100 groups of unequal size."""
    rng, n, p = np.random.default_rng(0), setting.rows(100_000, 2_000), setting.rows(5_000, 400)
    groups = rng.choice(100, n, p=(sizes := 1 / np.arange(1, 101)) / sizes.sum())
    favourites, per_row = rng.integers(0, p, (100, p // 25)), p // 48
    typical = favourites[groups[:, None], rng.integers(0, p // 25, (n, per_row))]
    columns = np.where(rng.random((n, per_row)) < 0.3, typical, rng.integers(0, p, (n, per_row)))
    cells = rng.gamma(2, 1, n * per_row).astype(setting.dtype)
    places = np.repeat(np.arange(n, dtype=np.int32), per_row), columns.ravel().astype(np.int32)
    X = sparse.csr_array((cells, places), shape=(n, p))

    def peer(solver, data=X):
        return lambda: PCA(50, svd_solver=solver).fit(data).explained_variance_

    yield Workload(
        "sparse",
        lambda: sx.PCA(50).fit(X).explained_variance_,
        {f"scikit-learn {solver}": peer(solver) for solver in ("arpack", "covariance_eigh")},
        variance_error(peer("arpack", X.astype(np.float64))()),
        detail=f"{n:,} x {p:,}, {X.nnz / n / p:.1%} stored, 50",
    )


def dask(setting):
    """Fit a Dask array that is held in memory, on the threaded scheduler."""
    if not installed("dask"):
        return
    import dask.array as da

    X = factor_data(setting.rows(1_000_000, 8_000), 128, setting)
    lazy = da.from_array(X, (len(X) // 16, -1), name=False)

    def svd():
        return da.linalg.svd(lazy - lazy.mean(axis=0))[1].compute() ** 2 / (len(X) - 1)

    def dask_ml(solver):
        from dask_ml.decomposition import PCA

        return PCA(16, svd_solver=solver).fit(lazy).explained_variance_

    peers = {
        f"dask-ml {s}": lambda s=s: dask_ml(s) for s in ("auto", "full") if installed("dask_ml")
    }
    yield Workload(
        "dask",
        lambda: sx.PCA(16).fit(lazy).explained_variance_,
        {**peers, "dask.array.linalg.svd": svd},
        variance_error(reference_variances(X, setting, 16)),
        detail=f"{len(X):,} x 128, 16",
    )
