"""Batches give the result of one fit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semiaxis as sx
from semiaxis._pca import fitted
from tests.pca.oracle import assert_promise, centred, exact, falling, planted


def fed(pca, batches):
    for batch in batches:
        pca.partial_fit(batch)
    return pca


@given(cuts=st.lists(st.integers(0, 90), max_size=8).map(sorted), drift=st.sampled_from([0, 50]))
def test_any_batching(lib, width, cuts, drift):
    X = falling(90, 7, np.random.default_rng(0), offset=1e4 if width == "float32" else 1e8)
    X = (X + drift * np.linspace(0, 1, 90)[:, None]).astype(width)
    batches = [lib.put(part) for part in np.split(X, cuts)]
    assert_promise(sx.PCA(4).fit(iter(batches)), X, lib.get)
    assert_promise(fed(sx.PCA(4), [b for b in batches if b.shape[0]]), X, lib.get)


@pytest.mark.parametrize("rows", [1, 7, 100])
@pytest.mark.parametrize("shape", [(300, 10), (30, 50)], ids=["tall", "wide"])
def test_one_pass_holds_down_to_the_floor(lib, width, rng, rows, shape):
    X = planted(*shape, np.logspace(0, -8.5 if width == "float32" else -11.5, 10), rng).astype(
        width
    )
    batches = (lib.put(X[start : start + rows]) for start in range(0, len(X), rows))
    assert_promise(sx.PCA(10).fit(batches), X, lib.get)


def test_weighted_batches(rng):
    X, repeats = falling(60, 5, rng), rng.integers(1, 4, 60)
    pca = sx.PCA(scale=True)
    for rows in np.split(np.arange(60), [2, 27]):
        pca.partial_fit(X[rows], sample_weight=repeats[rows])
    assert_promise(pca, np.repeat(X, repeats, axis=0))


def test_a_data_loader(lib, torch, rng):
    X = falling(100, 6, rng).astype("float32")
    dataset = torch.utils.data.TensorDataset(lib.put(X), torch.arange(100))
    loader = torch.utils.data.DataLoader(dataset, batch_size=32)
    pca = sx.PCA(2).fit(loader)
    assert_promise(pca, X, lib.get)
    expected = centred(X) @ exact(X)[1][:2].T
    scores = np.vstack([lib.get(part) for part in pca.transform_batches(loader)])
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    np.testing.assert_allclose(lib.get(pca.transform(loader)), expected, atol=1e-4)


def test_frames_keep_their_names_and_a_list_of_vectors_is_rows(rng):
    X = falling(40, 3, rng)
    pca = sx.PCA().fit([pd.DataFrame(part, columns=list("abc")) for part in np.split(X, 4)])
    assert_promise(pca, X)
    assert list(pca.feature_names_in_) == list("abc")
    assert_promise(sx.PCA().fit(list(X)), X)


def test_batches_of_mixed_types_lose_nothing(rng):
    whole, fractional = rng.integers(0, 9, (20, 3)), rng.standard_normal((20, 3))
    assert_promise(sx.PCA().fit([whole, fractional]), np.vstack([whole, fractional]))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.full((2, 4), np.nan), "has missing values"),
        (np.ones((2, 5)), "has 5 (columns|features)"),
    ],
)
def test_a_bad_batch_is_named_and_changes_nothing(lib, width, rng, bad, message):
    X = falling(40, 4, rng).astype(width)
    first, second, bad = lib.put(X[:25]), lib.put(X[25:]), lib.put(bad, width)
    pca = sx.PCA(2).partial_fit(first)
    with pytest.raises(ValueError, match=f"Batch 1 of X {message}"):
        pca.fit([second, bad])
    with pytest.raises(ValueError, match=f"X {message}"):
        pca.partial_fit(bad)
    assert_promise(pca.partial_fit(second), X, lib.get)


def test_a_second_pass_is_refused_before_reading(rng):
    batches = iter([falling(9, 3, rng)] * 2)
    with pytest.raises(ValueError, match="reads X more than once"):
        sx.PCA().fit_transform(batches)
    assert len(list(batches)) == 2
    with pytest.raises(ValueError, match="may have been used up"):
        sx.PCA().fit(batches)


def test_the_first_reader_solves_for_all_threads(rng, monkeypatch):
    solves, solve = [], fitted.solve_moments
    monkeypatch.setattr(fitted, "solve_moments", lambda *given: solves.append(1) or solve(*given))
    pca = fed(sx.PCA(3), np.split(falling(400, 150, rng), 4))
    assert not solves
    with ThreadPoolExecutor(4) as pool:
        assert len({id(found) for found in pool.map(lambda _: pca.components_, range(8))}) == 1
    assert len(solves) == 1


def test_rows_can_be_added_only_to_a_model_that_kept_moments(rng):
    X = falling(80, 6, rng)
    assert_promise(sx.PCA(2).fit(X[:50]).partial_fit(X[50:]), X)
    with pytest.raises(ValueError, match="kept no moments"):
        sx.PCA(2).fit(X.T).partial_fit(X.T)
