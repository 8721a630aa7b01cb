"""The linear model's criteria and coefficients, on every kind of input."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import semiaxis as sx
from tests.reference import columns
from tests.selection.oracle import PLANTED, SEARCHES, chosen, linear_score, planted, statsmodels_fit


def test_criteria_and_coefficients_equal_statsmodels(lib, width, rng, small_blocks):
    X, y = (a.astype(width) for a in planted(rng))
    exact = X.astype(float), y.astype(float)
    for criterion, name in {"bic": "bic", "aic": "aic", "adjusted_r2": "rsquared_adj"}.items():
        selector = sx.SubsetSelector(criterion=criterion).fit(lib.put(X), lib.put(y))
        assert list(selector.scores_) == list(range(9))
        for size, subset in selector.subsets_.items():
            expected = getattr(statsmodels_fit(*exact, subset), name)
            assert selector.scores_[size] == pytest.approx(expected, rel=1e-10, abs=1e-12)
    fit, coef = statsmodels_fit(*exact, chosen(selector)), lib.get(selector.coef_)
    tolerance = 1e-6 if width == "float32" else 1e-10
    assert coef.dtype == width
    assert not coef[~selector.support_].any()
    np.testing.assert_allclose(
        [selector.intercept_, *coef[selector.support_]], fit.params, tolerance
    )
    predictions = lib.get(selector.predict(lib.put(X)))
    assert predictions.dtype == width
    np.testing.assert_allclose(predictions, fit.fittedvalues, tolerance, tolerance)


@pytest.mark.parametrize("search", SEARCHES)
def test_badly_scaled_and_nearly_collinear_columns(rng, search):
    tame = rng.standard_normal((200, 8))
    X = tame.copy()
    X[:, 1::2] = X[:, ::2] + 1e-6 * tame[:, 1::2]
    y = tame[:, :6] @ [1, 2, 3, -2, 1, 2] + rng.standard_normal(200)
    scales = 2.0 ** np.array([-40, 30, 0, 5, 60, -20, 10, 0])
    selector = sx.SubsetSelector(search=search, criterion="aic").fit(X * scales, y)
    for size, subset in selector.subsets_.items():
        assert selector.scores_[size] == pytest.approx(statsmodels_fit(X, y, subset).aic, rel=1e-9)
    assert set(chosen(selector)) >= set(range(6))
    expected = statsmodels_fit(X, y, chosen(selector)).params[1:]
    np.testing.assert_allclose((selector.coef_ * scales)[selector.support_], expected, 1e-6)


def test_large_offsets_change_nothing(lib, width, rng, small_blocks):
    X, y = planted(rng)
    offset = 1e4 if width == "float32" else 1e10
    X, y = (X + offset).astype(width), y + 1e12
    selector = sx.SubsetSelector().fit(lib.put(X), y)
    fit = statsmodels_fit(X.astype(float) - offset, y - 1e12, PLANTED)
    assert chosen(selector) == PLANTED
    assert selector.score_ == pytest.approx(fit.bic, rel=1e-10)
    np.testing.assert_allclose(lib.get(selector.coef_)[PLANTED], fit.params[1:], 1e-6)


@pytest.mark.parametrize("search", ["stepwise", "backward", "genetic"])
@pytest.mark.parametrize("criterion", ["cp", "cv"])
def test_cp_and_cv_equal_refitting(lib, rng, criterion, search):
    X, y = (a.astype("float32").astype(float) for a in planted(rng, 103, 7))
    selector = sx.SubsetSelector(search=search, criterion=criterion, n_generations=2)
    selector.fit(lib.put(X, "float32"), y)
    for size in (0, 2, 3, 7) if search != "genetic" else [selector.size_]:
        expected = linear_score(X, y, selector.subsets_[size], criterion)
        assert selector.scores_[size] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "cv",
    [KFold(4, shuffle=True, random_state=1), ShuffleSplit(3, random_state=1), TimeSeriesSplit(3)],
)
def test_any_splitter(rng, cv):
    X, y = planted(rng, 90)
    selector = sx.SubsetSelector(criterion="cv", cv=cv).fit(X, y)
    assert selector.score_ == pytest.approx(linear_score(X, y, chosen(selector), "cv", cv))


def test_rows_in_groups(rng):
    X, y = planted(rng, 90)
    groups = rng.integers(9, size=90)
    selector = sx.SubsetSelector(criterion="cv", cv=GroupKFold(3)).fit(X, y, groups=groups)
    splits = list(GroupKFold(3).split(X, y, groups))
    assert selector.score_ == pytest.approx(linear_score(X, y, chosen(selector), "cv", splits))


@pytest.mark.parametrize("search", SEARCHES)
def test_a_dummy_that_one_fold_never_sees(rng, search):
    X, y = planted(rng, 60, 7)
    X[:, 0] = np.arange(60) < 3
    selector = sx.SubsetSelector(search=search, criterion="cv", keep=[0]).fit(X, y)
    for size, subset in selector.subsets_.items():
        assert selector.scores_[size] == pytest.approx(linear_score(X, y, subset, "cv"))


@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_batches_are_read_once(lib, width, rng, criterion):
    X, y = (a.astype(width) for a in planted(rng, 120))
    cuts = [2, 2, 3, 60, 71]
    pairs = zip(np.split(X, cuts), np.split(y, cuts), strict=True)
    selector = sx.SubsetSelector(criterion=criterion)
    selector.fit((lib.put(x), lib.put(t)) for x, t in pairs)
    dealt = [(np.arange(120) % 5 != k, np.arange(120) % 5 == k) for k in range(5)]
    whole = sx.SubsetSelector(criterion=criterion, cv=dealt).fit(X, y)
    assert selector.subsets_ == whole.subsets_
    assert selector.scores_ == pytest.approx(whole.scores_, rel=1e-10)
    np.testing.assert_allclose(lib.get(selector.coef_), whole.coef_, 1e-6)


@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_dask_chunks_are_read_once(rng, criterion):
    da = pytest.importorskip("dask.array")
    X, y = planted(rng)
    reads = []

    def read(chunk):
        reads.append(1)
        return chunk

    lazy = da.from_array(X, chunks=(60, 5)).map_blocks(read, meta=X[:0, :0])
    selector = sx.SubsetSelector(criterion=criterion).fit(lazy, da.from_array(y, chunks=77))
    kept, predictions = selector.transform(lazy), selector.predict(lazy)
    assert len(reads) == lazy.npartitions
    whole = sx.SubsetSelector(criterion=criterion).fit(X, y)
    assert selector.scores_ == pytest.approx(whole.scores_, rel=1e-10)
    np.testing.assert_array_equal(kept.compute(), whole.transform(X))
    np.testing.assert_allclose(predictions.compute(), whole.predict(X))


@pytest.mark.parametrize("duplicate", [False, True])
@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_sparse_equals_dense(rng, small_blocks, criterion, duplicate):
    X = rng.standard_normal((400, 8)) * (rng.random((400, 8)) < 0.2)
    X[:, 0] = X[:, 1] if duplicate else X[:, 0] + 50
    y = X[:, 3] + 100 + 0.1 * rng.standard_normal(400)
    found = sx.SubsetSelector(criterion=criterion).fit(sparse.csc_array(X), y)
    dense = sx.SubsetSelector(criterion=criterion).fit(X, y)
    assert found.scores_ == pytest.approx(dense.scores_, rel=1e-9)
    np.testing.assert_allclose(found.predict(sparse.csr_array(X)), dense.predict(X))


def test_x_is_not_copied_whole(rng):
    X, y = planted(rng, 100_000, 30)
    X += 100
    sx.SubsetSelector().fit(X[:100], y[:100])
    tracemalloc.start()
    sx.SubsetSelector().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_boston_drops_the_two_columns_that_t_tests_would():
    table = columns("boston")
    y = table.pop("MEDV")
    X = {name: x for name, x in table.items() if name != "B"}
    selector = sx.SubsetSelector(search="exhaustive").fit(X, y)
    p_values = statsmodels_fit(np.column_stack(list(X.values())), y, range(len(X))).pvalues[1:]
    assert selector.support_.tolist() == (p_values < 0.05).tolist()
    assert set(X) - set(selector.get_feature_names_out()) == {"INDUS", "AGE"}


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("criterion", ["bic", "aic", "cp", "adjusted_r2", "cv"])
def test_an_exact_fit_takes_no_more_than_it_needs(rng, width, search, criterion):
    X = rng.standard_normal((50, 7)).astype(width)
    y = (X[:, PLANTED].astype(float) @ [1, 2, 3] + 5).astype(width)
    selector = sx.SubsetSelector(search=search, criterion=criterion).fit(X, y)
    assert chosen(selector) == PLANTED
    assert np.isfinite(selector.score_)


@pytest.mark.parametrize("search", ["forward", "stepwise", "exhaustive", "genetic"])
@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_more_columns_than_rows(lib, rng, search, criterion):
    X = rng.standard_normal((40, 60)).astype("float32")
    y = X[:, [7, 50]] @ [3, -2] + 0.1 * rng.standard_normal(40)
    selector = sx.SubsetSelector(search=search, criterion=criterion, n_features_to_select=2)
    selector.set_params(n_generations=2).fit(lib.put(X), y)
    assert chosen(selector) == [7, 50]
    assert selector.score_ == pytest.approx(linear_score(X.astype(float), y, [7, 50], criterion))


@pytest.mark.parametrize("search", ["stepwise", "genetic"])
def test_very_wide_data_needs_no_matrix_of_products(rng, search):
    X = rng.standard_normal((30, 100_000))
    selector = sx.SubsetSelector(search=search, n_features_to_select=1, population_size=2)
    selector.set_params(n_generations=1).fit(X, X[:, 777] + 0.01 * X[:, 0])
    assert chosen(selector) == [777]


@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_sizes_stop_before_the_rows_run_out(rng, criterion):
    X, y = rng.standard_normal((10, 30)), rng.standard_normal(10)
    selector = sx.SubsetSelector(criterion=criterion, max_features=20).fit(X, y)
    assert max(selector.scores_) == 8
