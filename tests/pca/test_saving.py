"""Model files."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest

import semiaxis as sx
from tests.pca.oracle import assert_promise, falling
from tests.reference import FOLDER, assert_figure, columns

VERSION_1 = FOLDER.parent / "pca" / "cereals-version-1.pca"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pca"


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    """Copy the version 1 file to `path`, after `change` has edited its header and members."""
    with zipfile.ZipFile(VERSION_1) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(header := json.loads(members.pop("model.json")), members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in {"model.json": json.dumps(header), **members}.items():
            archive.writestr(name, data)


def npy(array, shape=None):
    stream, header = io.BytesIO(), np.lib.format.header_data_from_array_1_0(array)
    np.lib.format.write_array_header_1_0(stream, header | {"shape": shape or array.shape})
    return stream.getvalue() + (pickle.dumps(array) if array.dtype == object else array.tobytes())


@pytest.mark.parametrize("missing", ["drop", "mean", "iterative"])
def test_a_model_from_any_backend_opens_on_numpy(lib, width, rng, path, missing):
    X = falling(60, 4, rng, offset=1e4).astype(width)
    X[::7, 1] = np.nan
    data = {name: lib.put(column) for name, column in zip("abcd", X.T, strict=True)}
    options = {"scale": True, "whiten": True, "missing": missing, "variable_weights": {"b": 2.0}}
    (pca := sx.PCA(0.7, random_state=3, **options).fit(data)).save(path)
    loaded = sx.PCA.load(path)
    assert loaded.get_params() == pca.get_params()
    assert (list(loaded.feature_names_in_), loaded.n_missing_cells_) == (list("abcd"), 9)
    np.testing.assert_array_equal(loaded.components_, lib.get(pca.components_), strict=True)
    np.testing.assert_array_equal(loaded.transform(X), pca.transform(X))
    np.testing.assert_array_equal(lib.get(loaded.outliers(data)), pca.outliers(X))
    assert repr(loaded.summary()) == repr(pca.summary())


@pytest.mark.parametrize("first", [3, 40])
def test_partial_fit_goes_on_from_a_file(lib, width, rng, path, first):
    X = (falling(90, 5, rng, offset=1e3) * [1, 1e3, 1, 1e-1, 1]).astype(width)
    sx.PCA().partial_fit(lib.put(X[:first])).save(path)
    assert_promise(sx.PCA.load(path).partial_fit(lib.put(X[first:])), X)


def test_filled_means_go_on_from_a_file_only_on_request(rng, path):
    X = falling(90, 5, rng)
    X[::9, 2] = np.nan
    pca = sx.PCA(missing="mean").partial_fit(X[:40])
    pca.save(path)
    with pytest.raises(ValueError, match="with_gaps=True"):
        sx.PCA.load(path).partial_fit(X[40:])
    pca.save(path, with_gaps=True)
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    assert_promise(sx.PCA.load(path).partial_fit(X[40:]), filled)


@pytest.mark.parametrize("n", [5, 60])
@pytest.mark.parametrize("gap", [False, True])
def test_no_training_row_is_stored(rng, path, n, gap):
    X = np.c_[np.zeros(n), rng.standard_normal((n, 9))]
    X[2, 1] = np.nan if gap else X[2, 1]
    sx.PCA(2, missing="mean").partial_fit(X).save(path)
    rows = np.r_[X, X - np.nanmean(X, axis=0)][:, 2:]
    with np.load(path) as file:
        arrays = [np.atleast_2d(file[name]) for name in file if name != "model.json"]
    lines = np.concatenate([array[:, 2:10] for array in arrays if array.shape[1] >= 10])
    lengths = np.outer(np.linalg.norm(lines, axis=1), np.linalg.norm(rows, axis=1))
    assert (np.abs(lines @ rows.T) <= 0.999 * lengths).all()


def test_unusual_names_and_options_are_kept(rng, path):
    data = dict(zip([("a", 1), 7, "$\n"], falling(20, 3, rng).T, strict=True))
    options = {"variable_weights": {("a", 1): np.float32(2)}, "random_state": rng, "device": "cpu"}
    sx.PCA(np.int64(2), **options).fit(data).save(path)
    loaded = sx.PCA.load(str(path))
    assert loaded.loadings().index == tuple(data)
    assert (loaded.n_components, loaded.variable_weights, loaded.device) == (2, {("a", 1): 2}, None)


def test_a_version_1_file_still_opens():
    pca, cereals = sx.PCA.load(VERSION_1), columns("cereals")
    data = {name: cereals[name] for name in pca.feature_names_in_}
    assert_figure(pca.transform(data), "cereals_pca_2", "scores")
    assert_figure(pca.summary()[:, "p_value"], "cereals_pca_2", "p_value")
    assert_promise(pca.partial_fit(data), np.tile(np.transpose(list(data.values())), (2, 1)))


def test_a_cut_or_altered_file_never_gives_another_model(path):
    def fate(data):
        path.write_bytes(data)
        try:
            pca = sx.PCA.load(path)
        except ValueError as error:
            return "refused" if str(path) in str(error) else error
        return pickle.dumps(pca)

    whole = VERSION_1.read_bytes()
    assert {fate(whole[:size]) for size in range(0, len(whole), 97)} == {"refused"}
    places = range(0, len(whole), 5)
    altered = {fate(whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :]) for i in places}
    assert altered == {"refused", fate(whole)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=2), "version 2.*Upgrade"),
        (lambda header, _: header.update(format="other"), "not a semiaxis model"),
        (lambda header, _: header.update(names=["a"]), "names do not match"),
        (lambda header, _: header["model"].update(count=0), "out of range"),
        (lambda header, _: header["options"].update(whiten="no"), "damaged"),
        (lambda _, members: members.pop("mean.npy"), "damaged"),
        (lambda _, members: members.update({"mean.npy": npy(np.ones(3))}), "mean has the shape"),
        (lambda _, members: members.update({"mean.npy": npy(np.ones(2) * np.nan)}), "not finite"),
        (lambda _, members: members.update({"mean.npy": npy(np.ones(2), (10**12,))}), "the bytes"),
        (lambda _, members: members.update({"mean.npy": npy(np.ones(2, object))}), "has the type"),
    ],
)
def test_wrong_content_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        sx.PCA.load(path)


def test_a_file_that_would_grow_is_refused_unread(path, monkeypatch):
    rewrite(path, lambda _, members: members.update(big=bytes(10**6)), zipfile.ZIP_DEFLATED)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(ValueError, match="compressed members"):
        sx.PCA.load(path)


def test_a_foreign_file_is_refused(tmp_path):
    np.savez(arrays := tmp_path / "arrays.npz", mean=np.ones(2))
    (pickled := tmp_path / "model.pkl").write_bytes(pickle.dumps(sx.PCA()))
    for path in (arrays, pickled):
        with pytest.raises(ValueError, match="not a semiaxis model file"):
            sx.PCA.load(path)


def test_a_failed_save_leaves_the_earlier_file(rng, path, monkeypatch):
    def disk_full(*arguments, **options):
        raise OSError("No space left")

    path.write_bytes(b"earlier")
    monkeypatch.setattr(np.lib.format, "write_array", disk_full)
    with pytest.raises(OSError, match="No space"):
        sx.PCA().fit(falling(9, 3, rng)).save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]
