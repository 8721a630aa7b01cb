"""Any scikit-learn estimator as the model."""

import joblib
import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeRegressor

import semiaxis as sx
from tests.selection.oracle import SEARCHES, brute_force, chosen, singles


class Counting(LinearRegression):
    seen = None

    def fit(self, X, y):
        Counting.seen.append(X.tobytes())
        return super().fit(X, y)


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setattr(Counting, "seen", [])
    return Counting()


def test_a_support_vector_machine_finds_a_ring(lib, rng):
    X = rng.standard_normal((150, 4)).astype("float32")
    y = (np.hypot(X[:, 0], X[:, 2]) > 1.2).astype("int32")
    selector = sx.SubsetSelector(SVC(), cv=3, scoring="balanced_accuracy", max_features=2)
    kept = lib.get(selector.fit_transform(lib.put(X), lib.put(y)))
    np.testing.assert_array_equal(kept, X[:, [0, 2]])
    expected = cross_val_score(SVC(), kept, y, cv=3, scoring="balanced_accuracy").mean()
    assert selector.score_ == pytest.approx(expected)
    assert selector.scores_[0] == 0.5
    assert not hasattr(selector, "predict")


@pytest.mark.parametrize("search", SEARCHES)
def test_each_search_scores_a_subset_once(rng, counting, search):
    X = rng.standard_normal((60, 4))
    y = X[:, 1] - X[:, 3] + 0.1 * rng.standard_normal(60)
    selector = sx.SubsetSelector(counting, search=search, cv=2, n_features_to_select=2).fit(X, y)
    assert chosen(selector) == [1, 3]
    assert len(set(Counting.seen)) == len(Counting.seen)


def test_exhaustive_equals_brute_force(rng):
    X, y = rng.standard_normal((40, 4)), rng.standard_normal(40)

    def score(columns):
        model = LinearRegression() if columns else DummyRegressor()
        return cross_val_score(model, X[:, columns], y, cv=2).mean()

    selector = sx.SubsetSelector(LinearRegression(), search="exhaustive", cv=2).fit(X, y)
    assert selector.scores_ == pytest.approx(brute_force(score, singles(4), best=max))


@pytest.mark.parametrize("search", ["forward", "stepwise", "exhaustive"])
def test_it_stops_at_a_score_that_is_good_enough(rng, counting, search):
    X = rng.standard_normal((60, 8))
    y = X[:, 5] + 0.1 * X.sum(axis=1)
    selector = sx.SubsetSelector(counting, search=search, cv=2, target_score=0.8).fit(X, y)
    assert chosen(selector) == [5]
    assert len(Counting.seen) == 2 * 8


def test_jobs_and_an_unseeded_model_give_one_answer(rng):
    X, y = rng.standard_normal((40, 3)), rng.standard_normal(40)
    model = ExtraTreeRegressor()
    alone = sx.SubsetSelector(model, cv=2).fit(X, y)
    with joblib.parallel_config("threading"):
        together = sx.SubsetSelector(model, cv=2, n_jobs=2).fit(X, y)
    assert alone.scores_ == together.scores_
    assert model.random_state is None


def test_the_model_sees_a_frame_with_its_categories_and_gaps(rng):
    pd = pytest.importorskip("pandas")
    kind = rng.choice(["a", "b"], 120)
    X = pd.DataFrame({"gappy": rng.choice([1, 2, np.nan], 120), "kind": pd.Categorical(kind)})
    model = HistGradientBoostingRegressor(max_iter=3, learning_rate=1)
    selector = sx.SubsetSelector(model, cv=2, n_features_to_select=1)
    pd.testing.assert_frame_equal(selector.fit_transform(X, (kind == "a") * 1.5), X[["kind"]])


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_the_empty_subset_is_never_judged_by_another_measure(rng, wrap):
    X = rng.standard_normal((60, 2))
    y, scoring = 100 * X[:, 1] + 10 * rng.standard_normal(60), "neg_mean_squared_error"
    model = wrap(GridSearchCV(LinearRegression(), {}, scoring=scoring, cv=2))
    expected = {1: cross_val_score(model, X[:, 1:], y, cv=2).mean()}
    selector = sx.SubsetSelector(model, cv=2, max_features=1)
    assert selector.fit(X, y).scores_ == pytest.approx(expected)
    expected[0] = cross_val_score(DummyRegressor(), X, y, cv=2, scoring=scoring).mean()
    assert selector.set_params(scoring=scoring).fit(X, y).scores_ == pytest.approx(expected)
