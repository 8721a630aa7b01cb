"""Bad input gets a clear error, and nothing is lost."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import semiaxis as sx
from semiaxis._backend import Backend
from tests.pca.oracle import falling


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("solver", ["covariance_eigh", "dual", "krylov", "coarse", "full"])
@pytest.mark.parametrize(("cell", "word"), [(np.nan, "missing values"), (np.inf, "infinity")])
@pytest.mark.parametrize("shape", [(200, 60), (60, 200)])
def test_a_cell_that_is_not_finite_is_named(lib, width, rng, solver, cell, word, shape):
    X = falling(*shape, rng)
    pca = sx.PCA(2, svd_solver=solver).fit(lib.put(X, width))
    before = lib.get(pca.components_)
    X[51, 7] = cell
    for method in (pca.fit, pca.transform, pca.score_samples):
        with pytest.raises(ValueError, match=f"{word}.* in column 7"):
            method(lib.put(X, width))
    np.testing.assert_array_equal(lib.get(pca.components_), before)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones((3, 2), complex), ValueError, "Complex data"),
        ([["a", "b"], ["c", "d"]], TypeError, "must hold numbers"),
        (np.array([[1, "2"], [3, 4]], object), TypeError, "the text '2'"),
        (pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), TypeError, "column 'b'"),
        (pd.DataFrame([[1, 2], [3, 5]], columns=["a", "a"]), ValueError, "repeats the name 'a'"),
        (np.ones((0, 3)), ValueError, "at least 2 rows"),
        (np.ones((3, 0)), ValueError, "at least one column"),
        (np.ones((1, 3)), ValueError, "at least 2 rows"),
        (np.ones(3), ValueError, "2D array"),
        (np.ones((2, 2, 2)), ValueError, "2D array"),
        ([], ValueError, "2D array"),
        ([[1, 2], [3]], ValueError, "rows of one length"),
        ("data.csv", TypeError, "must hold numbers"),
        ([[1e200, 0], [-1e200, 1]], ValueError, "too large to square in column 0"),
        (np.float32([[1e30, 0], [-1e30, 1]]), ValueError, "beyond float32"),
        ([[1e-200, 0], [3e-200, 0]], ValueError, "too small to square"),
    ],
)
def test_bad_data(X, error, message):
    with pytest.raises(error, match=message):
        sx.PCA().fit(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 4}, "n_components=4 must be between"),
        ({"n_components": -1}, "n_components=-1 is not valid"),
        ({"n_components": 1.0}, "n_components=1.0 is not valid"),
        ({"n_components": True}, "n_components=True is not valid"),
        ({"svd_solver": "fast"}, "svd_solver='fast' is not valid"),
        ({"scale": "yes"}, "scale='yes' is not valid"),
        ({"random_state": -1}, "random_state=-1 is not valid"),
        ({"variable_weights": [1, 2]}, "one number for each column"),
        ({"variable_weights": {"z": 2}}, "names column 'z'"),
        ({"device": "cuda:99"}, "device='cuda:99'"),
        ({"device": "abacus"}, "device='abacus'"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sx.PCA(**options).fit(rng.standard_normal((5, 3)))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -1], "is -1.0 for row 2"),
        ([1, np.nan, 1], "is nan for row 1"),
        ([1, 1], "one number for each row"),
        ([0, 0, 0], "zero for every row"),
        ([0.5, 0.25, 0.25], r"w \* len\(w\) / w.sum\(\)"),
    ],
)
def test_bad_weights(rng, weights, message):
    with pytest.raises(ValueError, match=message):
        sx.PCA().fit(rng.standard_normal((3, 2)), sample_weight=weights)


def test_new_rows_must_have_the_fitted_columns(rng):
    frame = pd.DataFrame(rng.standard_normal((9, 3)), columns=list("abc"))
    pca = sx.PCA(2).fit(frame)
    with pytest.raises(ValueError, match=r"another order\. Pass columns 'a', 'b', 'c'"):
        pca.transform(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match="lacks column 'c' and has unexpected column 'd'"):
        pca.transform(frame.rename(columns={"c": "d"}))
    with pytest.raises(ValueError, match="has 2 features"):
        pca.transform(np.ones((1, 2)))
    with pytest.raises(ValueError, match="each of the 2 components"):
        pca.inverse_transform(np.ones((1, 3)))
    with pytest.raises(ValueError, match="from 1 to 2"):
        pca.truncate(3)


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        sx.PCA().transform([[1.0]])
    assert not hasattr(sx.PCA(), "components_")


def test_a_job_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(Backend, "free_memory", lambda self: 10**9)
    huge = np.broadcast_to(np.float32(1), (200_000, 100_000))
    with pytest.raises(ValueError, match=r"needs [\d,.]+ GB.*small number of components"):
        sx.PCA().fit(huge)
