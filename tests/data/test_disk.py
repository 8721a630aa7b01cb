"""Arrays on disk."""

import threading

import numpy as np
import pytest

import semiaxis as sx
from semiaxis._data.schedule import read_ahead
from semiaxis._data.sliced import StoredSource
from tests.pca.oracle import assert_promise, centred, exact, falling


@pytest.fixture(params=["memmap", "h5py", "zarr"])
def store(request, tmp_path, monkeypatch, small_blocks):
    """Make the function that puts an array on disk."""
    monkeypatch.setattr(StoredSource, "_READ_BYTES", 4096)
    if request.param == "h5py":
        with pytest.importorskip("h5py").File(tmp_path / "data.h5", "w") as file:
            yield lambda name, X: file.create_dataset(name, data=X, chunks=True)
    elif request.param == "zarr":
        zarr = pytest.importorskip("zarr")
        yield lambda name, X: zarr.create_array(tmp_path / name, data=X, chunks=(230, 200))
    else:

        def mapped(name, X):
            np.save(tmp_path / name, X)
            return np.load(tmp_path / f"{name}.npy", mmap_mode="r" if name == "X" else "r+")

        yield mapped


@pytest.mark.parametrize("dtype", ["float16", "float32", ">f8", "int16"])
@pytest.mark.parametrize("shape", [(700, 12), (12, 700)], ids=["tall", "wide"])
def test_fit_and_transform_into_a_narrower_file(store, rng, dtype, shape):
    X = (20 * falling(*shape, rng) + np.linspace(0, 9, shape[0])[:, None]).astype(dtype)
    stored, out = store("X", X), store("scores", np.zeros((len(X), 3), "float32"))
    pca = sx.PCA(3).fit(stored)
    assert_promise(pca, X)
    assert pca.transform(stored, out=out) is out
    np.testing.assert_allclose(out[:], centred(X) @ exact(X)[1][:3].T, atol=1e-2)


def test_out_is_filled_on_any_backend(lib, width, rng):
    X = falling(50, 6, rng).astype(width)
    out = lib.xp.zeros((50, 2), dtype=lib.xp.float32, device=lib.device)
    assert sx.PCA(2).fit(lib.put(X)).transform(lib.put(X), out=out) is out
    np.testing.assert_allclose(lib.get(out), centred(X) @ exact(X)[1][:2].T, atol=1e-4)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros((9, 3)), r"shape \(9, 2\)"),
        (np.zeros((9, 2), int), "floating type"),
        (np.zeros((9, 2), "float16"), "overflows float16"),
    ],
)
def test_an_unfit_out_is_refused(rng, out, message):
    X = 1e6 * falling(9, 4, rng)
    with pytest.raises((TypeError, ValueError), match=message):
        sx.PCA(2).fit(X).transform(X, out=out)


def test_masked_cells_are_missing():
    with pytest.raises(ValueError, match=r"missing values .* column 1"):
        sx.PCA().fit(np.ma.masked_equal([[1, 2], [3, -99], [4, 0]], -99))


def test_the_next_read_starts_before_the_work_is_done():
    started = [threading.Event() for _ in range(3)]
    with read_ahead(started[key].set() or key for key in range(3)) as keys:
        assert [started[min(key + 1, 2)].wait(30) for key in keys] == [True] * 3
