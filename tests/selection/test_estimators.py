"""The selectors as scikit-learn estimators, and their errors."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import semiaxis as sx
from tests.selection.oracle import PLANTED, chosen, planted

SELECTORS = [sx.CorrelationFilter(0.4), sx.SubsetSelector(), sx.TreeSelector()]


@parametrize_with_checks(
    [
        sx.CorrelationFilter(),
        sx.SubsetSelector(),
        sx.SubsetSelector("logistic", max_features=2),
        sx.SubsetSelector(Ridge(), cv=2, n_features_to_select=1),
        sx.TreeSelector(cv=2),
    ],
    expected_failed_checks=lambda estimator: (
        {"check_supervised_y_2d": "y may be one column, without a warning"}
        if is_classifier(estimator)
        else {}
    ),
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", SELECTORS, ids=str)
def test_transform_keeps_the_type_and_can_be_undone(lib, rng, selector):
    X, y = planted(rng)
    selector = pickle.loads(pickle.dumps(clone(selector).fit(X, y)))
    assert 0 < len(chosen(selector)) < 8
    for dtype in ("int16", "float32"):
        kept = selector.transform(lib.put(X, dtype))
        np.testing.assert_array_equal(
            lib.get(kept), X.astype(dtype)[:, chosen(selector)], strict=True
        )
    restored = lib.get(selector.inverse_transform(kept))
    np.testing.assert_array_equal(restored, X.astype("float32") * selector.support_, strict=True)


def test_gradients_pass_through_transform(lib, torch, rng):
    X, y = planted(rng)
    tensor = lib.put(X).requires_grad_()
    selector = sx.SubsetSelector()
    selector.fit_transform(tensor, lib.put(y).requires_grad_()).sum().backward()
    assert lib.get(tensor.grad)[0].tolist() == selector.support_.tolist()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("selector", SELECTORS, ids=str)
def test_a_frame_stays_a_frame(rng, selector, library):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    X, y = planted(rng)
    cells = dict(zip("abcdefgh", X.T, strict=True))
    expected = ["abcdefgh"[j] for j in chosen(clone(selector).fit(X, y))]
    selector = clone(selector).fit(make(cells), make({"y": y})["y"])
    assert selector.transform(make(cells)).equals(make({name: cells[name] for name in expected}))
    assert list(selector.transform(cells)) == list(selector.get_feature_names_out()) == expected
    assert selector.summary().to_pandas().shape[1] == 3
    for output in ("pandas", "polars"):
        kept = selector.set_output(transform=output).transform(make(cells))
        assert (type(kept).__module__.partition(".")[0], list(kept.columns)) == (output, expected)
        np.testing.assert_array_equal(kept.to_numpy(), X[:, chosen(selector)])
    with pytest.raises(ValueError, match="another order"):
        selector.transform(make(dict(reversed(cells.items()))))
    with pytest.raises(ValueError, match="another order"):
        selector.inverse_transform(make({name: cells[name] for name in expected[::-1]}))
    assert sx.SubsetSelector(max_features=0).fit_transform(make(cells), y).shape == (300, 0)


def test_set_output_makes_a_frame_from_any_device(lib, rng):
    pytest.importorskip("pandas")
    X, y = planted(rng)
    selector = sx.SubsetSelector().set_output(transform="pandas")
    kept = selector.fit_transform(lib.put(X, "float32"), y)
    np.testing.assert_array_equal(kept, X[:, PLANTED].astype("float32"))


@pytest.mark.parametrize("selector", SELECTORS, ids=str)
def test_sparse_and_stored_input(rng, selector):
    X, y = planted(rng)
    expected = clone(selector).fit_transform(X, y)
    kept = clone(selector).fit_transform(sparse.coo_array(X), y)
    np.testing.assert_array_equal(kept.toarray(), expected)
    stored = pytest.importorskip("zarr").array(X, chunks=(70, 8))
    np.testing.assert_array_equal(clone(selector).fit_transform(stored, y), expected)


def test_in_a_grid_search(rng):
    X, y = planted(rng)
    pipeline = make_pipeline(sx.SubsetSelector(), LinearRegression())
    search = GridSearchCV(pipeline, {"subsetselector__n_features_to_select": [1, 2, 3]}, cv=3)
    assert chosen(search.fit(X, y).best_estimator_[0]) == PLANTED


def test_the_summary_has_a_row_for_each_size(rng):
    X, y = planted(rng)
    selector = sx.SubsetSelector().fit(dict(zip("abcdefgh", X.T, strict=True)), y)
    table = selector.summary()
    assert table.index == tuple(range(9))
    assert table[3, :].tolist() == [selector.score_, True, "b, e, g"]
    assert table[:, "chosen"].sum() == 1


def test_a_failed_fit_keeps_the_earlier_one_and_a_new_one_keeps_nothing(rng):
    X, y = planted(rng, binary=True)
    selector = sx.SubsetSelector("logistic").fit(X, y)
    with pytest.raises(ValueError, match="constant"):
        selector.fit(X[:, :2], np.ones(300))
    assert (chosen(selector), selector.n_features_in_) == (PLANTED, 8)
    assert not hasattr(selector.set_params(model="linear").fit(X, y), "classes_")


@pytest.mark.parametrize(
    "selector",
    [*(sx.SubsetSelector(model) for model in ("linear", "logistic", Ridge())), sx.TreeSelector()],
    ids=str,
)
def test_bad_targets(lib, rng, selector):
    X = lib.put(rng.standard_normal((30, 3)), "float32")
    gap = np.where(np.arange(30) == 4, np.nan, np.arange(30) % 2)
    for y, message in [
        (lib.put(np.full(30, 0.1), "float32"), "y is constant"),
        (lib.put(gap, "float32"), "y has a missing .* in row 4"),
        (["a", "b", None] * 10, "y has a missing .* in row 2"),
        (["a", "b", np.nan] * 10, "y has a missing .* in row 2"),
        (np.arange(29), "each of the 30 rows"),
        (np.ones((30, 2)), r"shape \(30, 2\)"),
        (None, "requires y"),
    ]:
        with pytest.raises(ValueError, match=message):
            selector.fit(X, y)


@pytest.mark.parametrize("model", ["linear", "logistic"])
@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_missing_cells_are_named(lib, rng, model, criterion):
    X, y = planted(rng, binary=True)
    X[17, 5] = np.nan
    selector = sx.SubsetSelector(model, criterion=criterion, max_features=3)
    for rows in (X, np.c_[X[:20], rng.random((20, 20))]):
        with pytest.raises(ValueError, match=r"missing values \(NaN\) in column 5"):
            selector.fit(lib.put(rows, "float32"), y[: len(rows)])


@pytest.mark.parametrize(
    ("options", "shape", "message"),
    [
        ({}, (20, 30), "30 columns but only 20 rows"),
        ({"model": "logistic"}, (20, 19), "19 columns but only 20 rows"),
        ({"search": "backward", "max_features": 2}, (20, 30), "starts from all 30 columns"),
        ({"criterion": "cp", "max_features": 2}, (20, 30), "criterion='cp'"),
        ({"n_features_to_select": 25}, (20, 30), "No subset of 25"),
        ({"search": "exhaustive"}, (200, 51), "limited to 50 variables"),
        ({"search": "exhaustive", "criterion": "cv"}, (200, 17), "65,536 subsets"),
        ({"search": "exhaustive", "model": "logistic"}, (200, 25), "limited to 24 variables"),
        ({"search": "exhaustive", "model": Ridge()}, (200, 13), "4,096 subsets"),
        ({"search": "best"}, (30, 3), "search='best'"),
        ({"model": "probit"}, (30, 3), "model='probit'"),
        ({"model": Ridge}, (30, 3), "instance"),
        ({"model": "logistic", "criterion": "cp"}, (30, 3), "criterion='cp'"),
        ({"model": Ridge(), "criterion": "aic"}, (30, 3), "use scoring"),
        ({"scoring": "r2"}, (30, 3), "is for an estimator"),
        ({"target_score": "high"}, (30, 3), "target_score='high'"),
        ({"n_features_to_select": 4}, (30, 3), "only 3"),
        ({"n_features_to_select": 0.5}, (30, 3), "whole number"),
        ({"n_features_to_select": 1, "keep": [0, 1]}, (30, 3), "in keep, so pass at least 2"),
        ({"n_features_to_select": 1, "max_features": 2}, (30, 3), "not both"),
        ({"keep": ["age"]}, (30, 3), "keep has 'age'"),
        ({"keep": [True, False, False]}, (30, 3), "keep has True"),
        ({"feature_groups": [0, 1]}, (30, 3), "list of columns"),
        ({"feature_groups": [[0, 1], [1, 2]]}, (30, 3), "column 1 twice"),
        ({"feature_groups": {"g": [0, 3]}}, (30, 3), "feature_groups has 3"),
        ({"criterion": "cv", "cv": 1}, (30, 3), "cv=1"),
        ({"criterion": "cv", "cv": LeaveOneOut()}, (300, 3), "200 splits"),
    ],
)
def test_refusals(rng, options, shape, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sx.SubsetSelector(**options).fit(rng.standard_normal(shape), np.arange(shape[0]) % 2)


def test_other_refusals(rng):
    X, y = planted(rng, binary=True)
    batches = [(X, y), (X[:, 1:], y)]
    for call, message in [
        (lambda: sx.SubsetSelector(keep=[0, 8]).fit(np.c_[X, X[:, 0]], y), "keep has column 8"),
        (lambda: sx.SubsetSelector().fit(X, y.astype(str)), "y must hold numbers"),
        (lambda: sx.SubsetSelector("logistic").fit(X, np.arange(300) % 3), "needs 2 classes"),
        (lambda: sx.SubsetSelector("logistic").fit(iter(batches)), "X is an iterator"),
        (lambda: sx.SubsetSelector().fit(batches), "Batch 1 of X has 7 columns"),
        (lambda: sx.SubsetSelector().fit([X, X], y), r"batches of \(X, y\)"),
        (lambda: sx.SubsetSelector().fit_transform(iter(batches)), "reads X twice"),
        (lambda: sx.SubsetSelector().fit(X, y, groups=y), "groups would have no effect"),
        (lambda: sx.SubsetSelector(criterion="cv").fit([(X, y)], groups=y), "not in batches"),
        (lambda: sx.SubsetSelector(Ridge()).fit(batches), "not batches"),
        (lambda: sx.TreeSelector().fit(batches), "not batches"),
        (lambda: sx.TreeSelector(task="classes").fit(X, y), "task='classes'"),
        (lambda: sx.CorrelationFilter(90).fit(X), "threshold=90"),
        (lambda: sx.CorrelationFilter().fit({"a": ["x", "y"], "b": [1, 2]}), "column 'a'"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()


@pytest.mark.parametrize("selector", [sx.CorrelationFilter, sx.SubsetSelector, sx.TreeSelector])
def test_numbered_columns_must_keep_their_order(rng, selector):
    X = pytest.importorskip("pandas").DataFrame(rng.standard_normal((50, 3)))
    fitted = selector().fit(X, X[0] + 0.1 * rng.standard_normal(50))
    with pytest.raises(ValueError, match="another order"):
        fitted.transform(X[[2, 1, 0]])


def test_a_mapping_of_arrays_becomes_a_frame(lib, rng):
    values = rng.standard_normal((2, 50))
    X = {"a": lib.put(values[0]), "b": lib.put(values[1])}
    frame = sx.CorrelationFilter().set_output(transform="pandas").fit_transform(X)
    np.testing.assert_allclose(frame.to_numpy(), values.T, rtol=1e-6)


def test_a_sparse_dictionary_is_not_a_mapping_of_columns(rng):
    X = rng.standard_normal((30, 3))[:, [0, 0, 2]]
    kept = sx.CorrelationFilter().fit_transform(sparse.dok_array(X))
    np.testing.assert_array_equal(kept.toarray(), X[:, 1:])


@pytest.mark.parametrize("n", [4, 50])
def test_a_column_too_small_to_square_is_not_taken_for_a_constant(rng, n):
    X = rng.standard_normal((n, 5))
    with pytest.raises(ValueError, match="too small to square in column 1"):
        sx.SubsetSelector(max_features=1).fit(X * [1, 1e-200, 1, 1, 1], X[:, 1])


def test_the_logistic_model_is_scored_as_a_classifier(rng):
    X = rng.standard_normal((300, 3))
    y, split = 3 * X[:, 0] + rng.logistic(size=300) > 0, [(np.arange(200), np.arange(200, 300))]
    selector = sx.SubsetSelector("logistic", n_features_to_select=1)
    [area] = cross_val_score(selector, X, y, cv=split, scoring="roc_auc")
    x, y = X[200:, 0], y[200:]
    assert area == pytest.approx(np.mean(x[y][:, None] > x[~y]))
