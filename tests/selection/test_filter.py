"""The correlation filter."""

import numpy as np
import pytest
from scipy.stats import spearmanr

import semiaxis as sx
from tests.selection.oracle import chosen


@pytest.mark.parametrize("threshold", [0, 0.5, 0.8, 0.9, 1])
def test_a_chain_with_one_link_negated(lib, width, rng, small_blocks, threshold):
    X = np.cumsum(rng.standard_normal((300, 12)), axis=1)[:, rng.permutation(12)].astype(width)
    X[:, 3] *= -1
    r = np.corrcoef(X.T.astype(float))
    selector = sx.CorrelationFilter(threshold).fit(lib.put(X))
    kept, table = chosen(selector), selector.summary()
    assert np.abs(np.triu(r[np.ix_(kept, kept)], 1)).max() <= threshold
    assert sorted([*kept, *selector.dropped_]) == list(range(12))
    for dropped, survivor in selector.dropped_.items():
        assert survivor in kept
        assert abs(r[dropped, survivor]) == np.abs(r[dropped, kept]).max() > threshold
        assert (table[dropped, "kept"], table[dropped, "replaced_by"]) == (False, survivor)
        assert table[dropped, "correlation"] == pytest.approx(r[dropped, survivor], abs=1e-5)
    np.testing.assert_array_equal(lib.get(selector.transform(lib.put(X))), X[:, kept])


def test_missing_cells_and_constants(lib, rng):
    X = rng.standard_normal((100, 5)).astype("float32")
    X[:, 2], X[:, 3], X[:, 4] = -X[:, 0], 0.1, np.nan
    X[:30, 0] = X[70:, 2] = np.nan
    selector = sx.CorrelationFilter().fit(lib.put(X))
    assert selector.dropped_ == {2: 0}
    np.testing.assert_array_equal(lib.get(selector.transform(lib.put(X))), X[:, [0, 1, 3, 4]])


def test_ranks_see_a_curve(rng):
    x = rng.standard_normal(200)
    X = np.c_[x, np.exp(4 * x)]
    assert sx.CorrelationFilter().fit(X).dropped_ == {}
    table = sx.CorrelationFilter(method="spearman").fit(X).summary()
    assert table[1, "correlation"] == pytest.approx(spearmanr(X).statistic)


def test_keep_goes_first(rng):
    a, b = rng.standard_normal((2, 50))
    X = {"a": a, "b": b, "twice": 2 * a}
    assert sx.CorrelationFilter(keep="twice").fit(X).dropped_ == {"a": "twice"}
    with pytest.raises(ValueError, match="keep has 'a' and 'twice'"):
        sx.CorrelationFilter(keep=["a", "twice"]).fit(X)


def test_an_iterator_of_batches_and_wide_data(rng):
    X = rng.standard_normal((30, 40))
    X[:, 39] = X[:, 5]
    selector = sx.CorrelationFilter().fit(iter(np.split(X, 3)))
    assert selector.dropped_ == {39: 5}
    np.testing.assert_array_equal(selector.transform(iter(np.split(X, 3))), X[:, :39])
