"""Awkward inputs that come up in ordinary use."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import semiaxis as sx


@pytest.fixture
def X(rng):
    return rng.standard_normal((60, 6)) * np.arange(1, 7) + 5


@pytest.mark.parametrize("idle", [slice(0, 20), slice(20, 30), slice(3, 60)], ids=str)
def test_batches_of_weight_zero_change_nothing(lib, X, idle):
    weights = np.ones(60)
    weights[idle] = 0
    X, pca = lib.put(X), sx.PCA()
    for start in range(0, 60, 3):
        pca.partial_fit(X[start : start + 3, :], sample_weight=weights[start : start + 3])
    whole = sx.PCA().fit(X, sample_weight=weights)
    assert (pca.n_samples_, pca.n_components_) == (60, 6)
    np.testing.assert_allclose(
        lib.get(pca.explained_variance_), lib.get(whole.explained_variance_), rtol=1e-8
    )


def test_dask_counts_the_rows_of_chunks_without_weight(X):
    lazy = pytest.importorskip("dask.array").from_array(X, chunks=(4, 6))
    pca = sx.PCA(5).fit(lazy, sample_weight=np.arange(60) < 4)
    assert (pca.n_samples_, pca.n_components_) == (60, 5)
    np.testing.assert_allclose(pca.explained_variance_[:4], sx.PCA().fit(X[:4]).explained_variance_)


@pytest.mark.parametrize(("weight", "reason"), [(1, "at least 2 rows"), (0, "zero for every row")])
def test_too_few_rows_so_far_count_as_not_fitted(X, weight, reason):
    pca = sx.PCA(2).partial_fit(X[:1], sample_weight=[weight])
    assert not hasattr(pca, "components_")
    assert "PCA" in pca._repr_html_()
    with pytest.raises(NotFittedError, match=reason):
        _ = pca.components_


def test_out_may_lie_beside_the_rows_but_not_among_them(lib, X):
    if lib.name.startswith("strict"):
        pytest.skip("the standard does not show addresses")
    both = lib.xp.asarray(lib.put(np.c_[X, X[:, :2]]), copy=True)
    rows, pca = both[:, :6], sx.PCA(2).fit(X)
    with pytest.raises(ValueError, match="out shares memory with X"):
        pca.transform(rows, out=both[:, 5:7])
    pca.transform(rows, out=both[:, 6:])
    np.testing.assert_allclose(lib.get(both), np.c_[X, pca.transform(X)], atol=1e-12)


def test_dask_scores_go_into_any_library_and_must_fit_its_type(lib, X):
    lazy, pca = pytest.importorskip("dask.array").from_array(X, chunks=(25, 6)), sx.PCA(2).fit(X)
    out = lib.xp.zeros((60, 2), dtype=lib.xp.float32, device=lib.device)
    np.testing.assert_allclose(lib.get(pca.transform(lazy, out=out)), pca.transform(X), atol=1e-5)
    with pytest.raises(ValueError, match="overflows float16"):
        pca.transform(lazy * 1e6, out=np.empty((60, 2), "float16"))


@pytest.mark.parametrize("frames", ["pandas", "polars"])
@pytest.mark.parametrize("kind", [sx.PCA, sx.PrincipalCurve])
def test_set_output_brings_scores_to_the_host(lib, X, kind, frames):
    library, rows = pytest.importorskip(frames), lib.put(X, "float32")
    frame = kind(2).set_output(transform=frames).fit_transform(rows)
    assert isinstance(frame, library.DataFrame)
    np.testing.assert_allclose(frame.to_numpy(), lib.get(kind(2).fit_transform(rows)), atol=1e-5)


def test_mistakes_are_named(X):
    pd = pytest.importorskip("pandas")
    pca, halves = sx.PCA(2).fit(pd.DataFrame(X)), np.split(X, 2)
    mistakes = {
        "another order": lambda: pca.transform(pd.DataFrame(X).iloc[:, ::-1]),
        "out is read-only": lambda: pca.transform(X, out=np.broadcast_to(0.0, (60, 2))),
        "not a DataFrame": lambda: pca.transform(X, out=pd.DataFrame(X[:, :2])),
        "out= needs all rows": lambda: pca.transform(halves, out=np.empty((60, 2))),
        "is one ndarray": lambda: pca.transform_batches(X),
        "sample_weight needs all rows": lambda: pca.fit(halves, sample_weight=np.ones(60)),
        "Open the file first": lambda: pca.fit("rows.npy"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises((ValueError, TypeError), match=message):
            mistake()


def test_an_unknown_device_for_tensors(lib, torch, X):
    with pytest.raises(ValueError, match="device='gpu' is not known"):
        sx.PCA(device="gpu").fit(lib.put(X))


def test_assigned_attributes_reach_transform(X):
    X = (X + 1e4).astype("float32")
    pca = sx.PCA(2, whiten=True).fit(X)
    pca.explained_variance_, pca.mean_ = np.float32([4, 9]), X[0]
    expected = (X - X[0]) @ pca.components_.T / [2, 3]
    np.testing.assert_allclose(pca.transform(X), expected, atol=1e-5)


def test_batches_are_made_under_the_callers_autocast(lib, torch, X):
    rows, types = lib.put(X, "float32"), []

    def embeddings():
        for batch in rows.split(20):
            types.append((batch @ rows.T).dtype)
            yield batch

    with torch.autocast(rows.device.type, torch.float16):
        pca = sx.PCA(2).fit(embeddings())
    assert types == [torch.float16] * 3
    expected = sx.PCA(2).fit(X).explained_variance_
    np.testing.assert_allclose(lib.get(pca.explained_variance_), expected, rtol=1e-4)
