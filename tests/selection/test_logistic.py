"""The logistic model against statsmodels, and where its likelihood has no maximum."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

import semiaxis as sx
from semiaxis._selection.scores import newton
from semiaxis._selection.scores.newton import Likelihood
from tests.selection.oracle import (
    PLANTED,
    SEARCHES,
    brute_force,
    chosen,
    planted,
    singles,
    statsmodels_fit,
)


def test_criteria_and_coefficients_equal_statsmodels(lib, width, rng, small_blocks):
    X, y = planted(rng, 150, 7, binary=True)
    X, criterion = X.astype(width), "aic" if width == "float32" else "bic"
    selector = sx.SubsetSelector("logistic", search="forward", criterion=criterion, max_features=4)
    selector.fit(lib.put(X), lib.put(y, "uint16"))
    for size, subset in selector.subsets_.items():
        expected = getattr(statsmodels_fit(X, y, subset, binary=True), criterion)
        assert selector.scores_[size] == pytest.approx(expected, rel=1e-10)
    fit = statsmodels_fit(X, y, chosen(selector), binary=True)
    tolerance = 1e-6 if width == "float32" else 1e-9
    slopes = lib.get(selector.coef_)[selector.support_]
    np.testing.assert_allclose([selector.intercept_, *slopes], fit.params, tolerance)
    shares = lib.get(selector.predict_proba(lib.put(X)))
    np.testing.assert_allclose(shares, np.c_[1 - fit.predict(), fit.predict()], tolerance, 1e-12)
    np.testing.assert_array_equal(lib.get(selector.predict(lib.put(X))), fit.predict() > 0.5)
    assert not selector.separated_


@pytest.mark.parametrize("search", ["stepwise", "backward", "exhaustive"])
def test_badly_scaled_and_nearly_collinear_columns(rng, search):
    tame = rng.standard_normal((400, 4))
    y = (tame @ [1, 2, -1, 0] + rng.logistic(size=400) > 0).astype(int)
    X, scales = tame.copy(), 2.0 ** np.array([-40, 30, 0, 5])
    X[:, 1], X[:, 2] = X[:, 0] + 1e-6 * X[:, 1], X[:, 2] + 1e6
    selector = sx.SubsetSelector("logistic", search=search).fit(X * scales, y)
    fit = statsmodels_fit(tame, y, [0, 1, 2], binary=True)
    _, a, b, c = fit.params
    assert chosen(selector) == [0, 1, 2]
    assert selector.score_ == pytest.approx(fit.bic, rel=1e-9)
    np.testing.assert_allclose(selector.coef_ * scales, [a - 1e6 * b, 1e6 * b, c, 0], 1e-6)
    assert not selector.separated_


@pytest.mark.parametrize("seed", range(3))
def test_exhaustive_equals_brute_force(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((80, 6)) @ rng.standard_normal((6, 6))
    y = (0.3 * X.sum(axis=1) + rng.logistic(size=80) > 0).astype(int)
    for name in ("stepwise", "backward"):
        monkeypatch.setattr(f"semiaxis._selection.searches.branching.{name}", lambda record: None)
    expected = brute_force(lambda c: statsmodels_fit(X, y, c, binary=True).bic, singles(6))
    selector = sx.SubsetSelector("logistic", search="exhaustive").fit(X, y)
    assert selector.scores_ == pytest.approx(expected, rel=1e-9)


def test_cv_equals_scikit_learn(lib, rng):
    X, y = planted(rng, 300, 7, binary=True)
    X = X.astype("float32")
    selector = sx.SubsetSelector("logistic", criterion="cv", cv=3, max_features=3)
    selector.fit(lib.put(X), y)
    losses = []
    for train, test in StratifiedKFold(3).split(X, y):
        intercept, *slopes = statsmodels_fit(X[train], y[train], PLANTED, binary=True).params
        losses.append(log_loss(y[test], expit(intercept + X[test][:, PLANTED] @ slopes)))
    assert chosen(selector) == PLANTED
    assert selector.score_ == pytest.approx(np.mean(losses), rel=1e-6)


def test_cv_of_separated_classes_does_not_depend_on_the_search(rng):
    X = rng.standard_normal((120, 4))
    y = X[:, 0] + X[:, 1] > 0
    for search in SEARCHES:
        selector = sx.SubsetSelector("logistic", criterion="cv", search=search).fit(X, y)
        for size, subset in selector.subsets_.items():
            alone = sx.SubsetSelector("logistic", criterion="cv", keep=subset, max_features=size)
            assert selector.scores_[size] == pytest.approx(alone.fit(X, y).score_, 1e-4, 1e-9)


@pytest.mark.parametrize("search", SEARCHES)
def test_perfect_separation(lib, rng, search):
    X = rng.standard_normal((100, 4)).astype("float32")
    y = X[:, 1] + X[:, 3] > 0.3
    selector = sx.SubsetSelector("logistic", search=search).fit(lib.put(X), y)
    assert chosen(selector) == [1, 3]
    assert selector.separated_
    assert selector.score_ == pytest.approx(3 * np.log(100))
    assert np.isfinite(lib.get(selector.coef_)).all()
    np.testing.assert_array_equal(lib.get(selector.predict(lib.put(X))), y)
    assert "separate the classes" in str(selector.summary())


def test_a_level_with_one_class(rng):
    X, y = planted(rng, binary=True)
    X[:, 0] = np.arange(300) < 40
    y[:40] = 1
    selector = sx.SubsetSelector("logistic").fit(X, y)
    rest = statsmodels_fit(X[40:], y[40:], PLANTED, binary=True)
    assert chosen(selector) == [0, *PLANTED]
    assert selector.separated_
    assert selector.score_ == pytest.approx(-2 * rest.llf + 5 * np.log(300), rel=1e-8)
    np.testing.assert_allclose(selector.coef_[PLANTED], rest.params[1:], 1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_awkward_data_converges(seed):
    rng = np.random.default_rng(seed)
    n = [12, 30, 200][seed % 3]
    X = np.c_[rng.standard_cauchy((n, 3)) ** 3, rng.random((n, 2)) < 0.2, rng.normal(size=(n, 2))]
    y = X[:, 0] + X[:, 5] + (seed % 2) * rng.logistic(size=n) > 0.5
    selector = sx.SubsetSelector("logistic", search=SEARCHES[seed % 4]).fit(X, y)
    deviance = 2 * n * log_loss(y, selector.predict_proba(X))
    assert selector.score_ == pytest.approx(deviance + (selector.size_ + 1) * np.log(n), abs=1e-4)


@pytest.mark.parametrize("outlier", [1e4, 1e9, 1e12])
def test_one_huge_cell_does_not_hide_its_column(rng, outlier):
    X, y = planted(rng, binary=True)
    X[0, 1], y[0] = outlier, 1
    selector = sx.SubsetSelector("logistic").fit(X, y)
    rest = statsmodels_fit(X[1:], y[1:], PLANTED, binary=True)
    assert chosen(selector) == PLANTED
    assert selector.score_ == pytest.approx(-2 * rest.llf + 4 * np.log(300), rel=1e-9)
    np.testing.assert_allclose(selector.coef_[PLANTED], rest.params[1:], 1e-8)
    assert not selector.separated_


def test_warm_starts_keep_fits_short(rng, monkeypatch):
    X, y = planted(rng, 2000, 20, binary=True)
    fits, measure = [], Likelihood.measure

    def spy(self, positions, coefficients):
        fits.append(len(positions))
        return measure(self, positions, coefficients)

    monkeypatch.setattr(Likelihood, "measure", spy)
    sx.SubsetSelector("logistic", search="forward").fit(X, y)
    assert sum(fits) < 3.5 * 20 * 21 / 2


def test_text_classes_in_batches_with_groups(rng):
    X, y = planted(rng, binary=True)
    X = np.c_[X, np.eye(3)[rng.integers(3, size=300)], X[:, 1]]
    order = np.argsort(y)
    X, labels = X[order], np.array(["no", "yes"])[y[order]]
    options = {"feature_groups": [[8, 9, 10]], "keep": [8], "max_features": 5}
    batches = list(zip(np.split(X, 3), np.split(labels, 3), strict=True))
    selector = sx.SubsetSelector("logistic", **options).fit(batches)
    fit = statsmodels_fit(X, y[order], [*PLANTED, 8, 9], binary=True)
    assert chosen(selector) == [*PLANTED, 8, 9, 10]
    assert selector.score_ == pytest.approx(fit.bic)
    assert selector.predict(X).tolist() == np.where(fit.predict() > 0.5, "yes", "no").tolist()


def test_dask(rng):
    da = pytest.importorskip("dask.array")
    X, y = planted(rng, binary=True)
    lazy, selector = (
        da.from_array(X, chunks=(160, 8)),
        sx.SubsetSelector("logistic", max_features=1),
    )
    expected = selector.fit(X, y + 5).predict(X)
    np.testing.assert_array_equal(selector.fit(lazy, y + 5).predict(lazy).compute(), expected)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("search", ["stepwise", "backward"])
def test_a_race_stops_only_losers(seed, search, monkeypatch):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3 + seed, (1500, 10)) @ (np.eye(10) + 0.3 * rng.standard_normal((10, 10)))
    y = X[:, :4] @ rng.uniform(0, 0.3 * seed + 0.1, 4) + rng.logistic(size=1500) > seed / 2
    measure, models = Likelihood.measure, []
    monkeypatch.setattr(
        Likelihood, "measure", lambda *given: models.append(len(given[1])) or measure(*given)
    )
    raced = sx.SubsetSelector("logistic", search=search).fit(X, y)
    raced_models = sum(models)
    monkeypatch.setattr(Likelihood, "_floors", lambda *given: -np.inf)
    whole = sx.SubsetSelector("logistic", search=search).fit(X, y)
    assert raced.subsets_ == whole.subsets_
    assert raced.scores_ == pytest.approx(whole.scores_)
    assert raced_models < sum(models) - raced_models


def test_many_models_at_once_leave_blocks_long_enough_to_repay_their_results(rng, monkeypatch):
    X, y = planted(rng, 1000, 50, binary=True)
    terms, shapes = newton._terms, []

    def recorded(block, x, coefficients):
        if block.start == 0:
            shapes.append(x.shape)
        return terms(block, x, coefficients)

    monkeypatch.setattr(newton, "_terms", recorded)
    sx.SubsetSelector("logistic", search="backward", n_features_to_select=48).fit(X, y)
    assert min(rows / size for _, size, rows in shapes) >= 4
