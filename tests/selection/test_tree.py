"""The tree selector, and its pruning against scikit-learn's."""

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import semiaxis as sx
from semiaxis._selection.pruning import held_out_losses
from tests.selection.oracle import chosen


def steps(rng, n=400):
    X = rng.standard_normal((n, 6))
    return X, 3 * (X[:, 1] > 0) + 2 * (X[:, 4] > 0.5) + 0.5 * rng.standard_normal(n)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_binary_signal_beats_continuous_noise(lib, width, rng, task):
    X = np.c_[rng.standard_normal(1000), rng.integers(2, size=1000)].astype(width)
    y = np.where(rng.random(1000) < 0.25, 1 - X[:, 1], X[:, 1])
    assert DecisionTreeClassifier(random_state=0).fit(X, y).feature_importances_[0] > 0.7
    selector = sx.TreeSelector(task=task).fit(lib.put(X), lib.put(y))
    assert lib.get(selector.feature_importances_).tolist() == [0, 1]
    np.testing.assert_array_equal(lib.get(selector.transform(lib.put(X))), X[:, 1:])


@pytest.mark.parametrize("seed", range(8))
def test_planted_columns_are_kept_and_noise_is_not(seed):
    rng = np.random.default_rng(seed)
    X, y = steps(rng)
    assert chosen(sx.TreeSelector().fit(X, y)) == [1, 4]
    nothing = sx.TreeSelector().fit(X, rng.integers(2, size=400))
    assert (chosen(nothing), nothing.n_leaves_, nothing.feature_importances_.sum()) == ([], 1, 0)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_pruning_equals_scikit_learn(rng, kind):
    X, y = steps(rng)
    classes = kind is DecisionTreeClassifier
    y = np.digitize(y, [1, 3.5]) if classes else y
    selector = sx.TreeSelector().fit(X, y)
    theirs = kind(ccp_alpha=selector.ccp_alpha_, random_state=0).fit(rankdata(X, axis=0), y)
    np.testing.assert_allclose(selector.feature_importances_, theirs.feature_importances_)
    assert selector.n_leaves_ == theirs.get_n_leaves()

    alphas, grown = np.geomspace(3, 1e-4, 9), kind(random_state=0).fit(X[:300], y[:300])
    found = held_out_losses(grown, X[300:], y[300:], alphas)
    for alpha, sums in zip(alphas, found.T, strict=True):
        pruned = clone(grown).set_params(ccp_alpha=alpha).fit(X[:300], y[:300])
        if classes:
            losses = ((pruned.predict_proba(X[300:]) - np.eye(3)[y[300:]]) ** 2).sum(axis=1)
        else:
            losses = (pruned.predict(X[300:]) - y[300:]) ** 2
        np.testing.assert_allclose(sums, [losses.sum(), (losses**2).sum()])


def test_offsets_scales_and_missing_cells(rng):
    X, y = steps(rng)
    X[:, 1], X[:, 4] = X[:, 1] + 1e10, X[:, 4] * 1e-12
    X[rng.random(X.shape) < 0.03] = np.nan
    assert chosen(sx.TreeSelector().fit(X, 1e-9 * y + 1)) == [1, 4]


def test_a_rare_class_that_never_becomes_the_majority(rng):
    X = np.c_[rng.standard_normal(3000), rng.random(3000) < 0.2]
    assert chosen(sx.TreeSelector().fit(X, rng.random(3000) < 0.01 + 0.4 * X[:, 1])) == [1]


def test_the_task_follows_the_target(rng):
    X, y = steps(rng)
    codes = np.digitize(y, [1, 3.5])
    text, amounts = np.array(["low", "mid", "top"])[codes], np.round(10 * y)
    tasks = [sx.TreeSelector().fit(X, t).task_ for t in (text, codes, y > 1, y, amounts)]
    assert tasks == 3 * ["classification"] + 2 * ["regression"]
    assert sx.TreeSelector().fit(X, (y > 1) + 0.5).task_ == "classification"
    assert sx.TreeSelector(task="regression").fit(X, codes).task_ == "regression"


def test_more_columns_than_rows(rng):
    X = rng.standard_normal((40, 200))
    assert chosen(sx.TreeSelector().fit(X, X[:, 77] > 0)) == [77]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_units_of_y_do_not_matter(rng, unit):
    X = rng.random((300, 3))
    y = (X[:, 1] > 0.5) + 0.1 * rng.standard_normal(300)
    selector = sx.TreeSelector(task="regression").fit(X, unit * y)
    assert selector.support_.tolist() == [False, True, False]


def test_a_frame_of_one_category_holds_classes(rng):
    X = rng.random((300, 2))
    y = pytest.importorskip("pandas").DataFrame({"y": (12 * X[:, 0]).astype(int)}, dtype="category")
    assert sx.TreeSelector().fit(X, y).task_ == "classification"


def test_no_jobs_are_refused(rng):
    with pytest.raises(ValueError, match="n_jobs"):
        sx.TreeSelector(n_jobs=0).fit(rng.random((30, 2)), rng.random(30))
