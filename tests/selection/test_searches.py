"""Each search, against brute force and on the inputs that trip other tools."""

import numpy as np
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression

import semiaxis as sx
from semiaxis._selection.scores import drops
from semiaxis._selection.scores.linear import LinearScore
from semiaxis._selection.searches import branching
from tests.selection.oracle import (
    PLANTED,
    SEARCHES,
    brute_force,
    chosen,
    linear_score,
    planted,
    singles,
)


def tangled(seed, n=40, p=9):
    """Make columns so correlated that greedy searches often miss."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    X += rng.standard_normal((n, p)) * (0.2, 1, 30)[seed % 3]
    return X, X @ rng.standard_normal(p) * (seed % 2) + rng.standard_normal(n)


def with_dummies(rng, n=120):
    """Make three numbers, and three categories with all their dummies. Two share a level."""
    first, third = rng.integers(4, size=n), rng.integers(3, size=n)
    second = np.where(first == 0, 0, rng.integers(1, 3, size=n))
    numbers = rng.standard_normal((n, 3))
    X = np.column_stack([numbers, np.eye(4)[first], np.eye(3)[second], np.eye(3)[third]])
    y = numbers[:, 1] + 2 * first + 1.5 * (second == 1) + 0.5 * rng.standard_normal(n)
    return X, y, [[3, 4, 5, 6], [7, 8, 9], [10, 11, 12]]


@pytest.mark.parametrize("model", ["linear", "logistic"])
@pytest.mark.parametrize("search", SEARCHES)
def test_a_planted_subset_is_recovered(lib, rng, search, model):
    X, y = planted(rng, 400, 7, binary=model == "logistic")
    selector = sx.SubsetSelector(model, search=search, n_generations=3)
    assert chosen(selector.fit(lib.put(X, "float32"), lib.put(y, "float32"))) == PLANTED


@pytest.mark.parametrize("seed", range(12))
def test_exhaustive_equals_brute_force(seed, monkeypatch):
    X, y = tangled(seed)
    criterion = ["bic", "aic", "cp", "adjusted_r2"][seed % 4]
    keep, best = [2] * (seed > 7), max if criterion == "adjusted_r2" else min
    expected = brute_force(
        lambda c: linear_score(X, y, c, criterion), singles(9), keep=keep, best=best
    )
    selector = sx.SubsetSelector(search="exhaustive", criterion=criterion, keep=keep)
    assert selector.fit(X, y).scores_ == pytest.approx(expected, rel=1e-9)
    assert selector.size_ == best(expected, key=expected.get)
    # The bounds must find the answer themselves, without the greedy head start.
    monkeypatch.setattr(branching, "stepwise", lambda record: None)
    monkeypatch.setattr(branching, "backward", lambda record: None)
    monkeypatch.setattr(branching, "NODES_AT_ONCE", 3)
    for few in (0, 4, 14):
        monkeypatch.setattr(drops, "FEW_FREE", few)
        assert selector.fit(X, y).scores_ == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_bounds_lose_nothing_to_enumeration(seed, monkeypatch):
    X, y = tangled(seed, 60, 13)
    X[:, 12], X[:, 3], X[:, 5] = X[:, 0], X[:, 1] - X[:, 2], 7
    options = {"search": "exhaustive", "feature_groups": [[6, 7, 8], [9, 10]][: seed % 3]}
    monkeypatch.setattr(branching, "stepwise", lambda record: None)
    monkeypatch.setattr(branching, "backward", lambda record: None)
    bounded = sx.SubsetSelector(**options).fit(X, y)
    monkeypatch.setattr(LinearScore, "bounds", lambda self: None)
    assert bounded.scores_ == pytest.approx(
        sx.SubsetSelector(**options).fit(X, y).scores_, rel=1e-9
    )


def test_exhaustive_cv_equals_brute_force():
    X, y = tangled(1, p=5)
    expected = brute_force(lambda c: linear_score(X, y, c, "cv", 3), singles(5))
    selector = sx.SubsetSelector(search="exhaustive", criterion="cv", cv=3).fit(X, y)
    assert selector.scores_ == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("kind", ["noise", "correlated", "planted", "duplicates"])
def test_thirty_columns_take_few_branches(rng, kind, monkeypatch):
    X, y = planted(rng, 1000, 30, correlation=0.9 if kind == "correlated" else 0)
    y = y if kind in ("planted", "duplicates") else rng.standard_normal(1000)
    X = np.c_[X[:, :27], X[:, PLANTED]] if kind == "duplicates" else X
    monkeypatch.setattr(branching, "MOST_NODES", 15_000)
    exact = sx.SubsetSelector(search="exhaustive").fit(X, y).scores_
    greedy = sx.SubsetSelector(search="forward").fit(X, y).scores_
    assert list(exact) == list(range(np.linalg.matrix_rank(X) + 1))
    assert all(exact[size] <= greedy[size] + 1e-7 for size in exact)


def test_equal_effects_defeat_bounds_but_not_the_search(rng, monkeypatch):
    X, noise = (
        rng.standard_normal((1000, 22)) + 3 * rng.normal(size=(1000, 1)),
        rng.normal(size=1000),
    )
    monkeypatch.setattr(branching, "MOST_NODES", 2_000)
    selector = sx.SubsetSelector(search="exhaustive").fit(X, X.sum(axis=1) + noise)
    assert selector.size_ == 22


def test_a_search_that_bounds_cannot_shorten_is_given_up(rng, monkeypatch):
    monkeypatch.setattr(branching, "MOST_NODES", 5)
    X = rng.standard_normal((200, 22))
    with pytest.raises(ValueError, match="gave up after 5 branches"):
        sx.SubsetSelector(search="exhaustive").fit(X, X.sum(axis=1))


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_greedy_searches_equal_scikit_learn(direction):
    X, y = tangled(1, p=6)
    theirs = SequentialFeatureSelector(
        LinearRegression(),
        n_features_to_select=3,
        direction=direction,
        scoring="neg_mean_squared_error",
    )
    ours = sx.SubsetSelector(search=direction, criterion="cv", n_features_to_select=3)
    assert chosen(ours.fit(X, y)) == chosen(theirs.fit(X, y))


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_many_columns_end_the_search_once_no_larger_subset_could_win(rng, monkeypatch, model):
    X, y = planted(rng, 500, 16, binary=model == "logistic")
    selector = sx.SubsetSelector(model, search="forward")
    every = selector.fit(X, y).scores_
    monkeypatch.setattr("semiaxis._selection.searches.greedy.MOST_FOR_EVERY_SIZE", 10)
    some = selector.fit(X, y).scores_
    assert len(some) < len(every) == 17
    assert some == {size: every[size] for size in some}
    assert selector.score_ == min(every.values())


def test_stepwise_undoes_an_early_choice(rng):
    X = rng.standard_normal((200, 4))
    X[:, 0] = X[:, 1] + X[:, 2] + 0.5 * X[:, 0]
    y = X[:, 1] + X[:, 2] + 0.1 * rng.standard_normal(200)
    assert chosen(sx.SubsetSelector(search="forward").fit(X, y)) == [0, 1, 2]
    assert chosen(sx.SubsetSelector().fit(X, y)) == [1, 2]


@pytest.mark.parametrize("seed", range(6))
def test_no_single_change_improves_on_stepwise(seed):
    X, y = tangled(seed, p=12)
    selector = sx.SubsetSelector().fit(X, y)
    changed = [sorted(set(chosen(selector)) ^ {j}) for j in range(12)]
    assert selector.score_ < min(linear_score(X, y, subset) for subset in changed)


@pytest.mark.parametrize("search", SEARCHES)
def test_the_full_and_empty_models_compete(lib, rng, search):
    X, noise = rng.standard_normal((300, 5)).astype("float32"), rng.standard_normal(300)
    selector = sx.SubsetSelector(search=search)
    assert selector.fit(lib.put(X), X.sum(axis=1) + noise).support_.all()
    assert not selector.fit(lib.put(X), noise).support_.any()
    assert lib.get(selector.transform(lib.put(X))).shape == (300, 0)
    np.testing.assert_allclose(lib.get(selector.predict(lib.put(X))), noise.mean(), 1e-6)


@pytest.mark.parametrize("search", SEARCHES)
def test_aliased_columns_are_never_both_chosen(lib, width, rng, search):
    a, b = rng.standard_normal((2, 150))
    level = rng.integers(3, size=150)
    X = np.column_stack([a + 1000, 1 - 3 * a, b, a + b, np.full(150, 0.1), np.eye(3)[level]])
    y = a - 2 * b + level**2 + 0.1 * rng.standard_normal(150)
    selector = sx.SubsetSelector(search=search, n_generations=3).fit(lib.put(X, width), y)
    assert selector.size_ == 4
    for subset in selector.subsets_.values():
        assert (
            np.linalg.matrix_rank(np.c_[np.ones(150), X[:, list(subset)]], 1e-6) == len(subset) + 1
        )


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_groups_move_together_and_count_their_rank(rng, search, criterion):
    X, y, groups = with_dummies(rng)
    selector = sx.SubsetSelector(search=search, criterion=criterion, feature_groups=groups).fit(
        X, y
    )
    for size, subset in selector.subsets_.items():
        assert all(len(set(group) & set(subset)) in (0, len(group)) for group in groups)
        assert selector.scores_[size] == pytest.approx(linear_score(X, y, subset, criterion))
    assert set(chosen(selector)) >= {1, *groups[0], *groups[1]}
    rows = selector.transform(X)
    np.testing.assert_allclose(selector.predict(X), LinearRegression().fit(rows, y).predict(rows))


def test_exhaustive_groups_equal_brute_force(rng):
    X, y, groups = with_dummies(rng)
    X[:, 0] = X[:, 11]
    expected = brute_force(lambda c: linear_score(X, y, c), singles(3) + groups, X=X)
    selector = sx.SubsetSelector(search="exhaustive", feature_groups=groups).fit(X, y)
    assert selector.scores_ == pytest.approx(expected)


@pytest.mark.parametrize("search", SEARCHES)
def test_size_and_keep_by_name(rng, search):
    X, y, groups = with_dummies(rng)
    names = np.array(list("abcdefghijklm"))
    named = dict(
        zip(["first", "second", "third"], (names[g].tolist() for g in groups), strict=True)
    )
    selector = sx.SubsetSelector(
        search=search, n_features_to_select=3, keep=["third", "a"], feature_groups=named
    )
    selector.fit(dict(zip(names.tolist(), X.T, strict=True)), y)
    assert "".join(selector.get_feature_names_out()) == "adefgklm"
    assert all({"a", "k"} <= set(subset) for subset in selector.subsets_.values())


@pytest.mark.parametrize("search", SEARCHES)
def test_max_features_and_target_score(rng, search):
    X, y = planted(rng)
    best = sx.SubsetSelector(search="exhaustive", criterion="adjusted_r2").fit(X, y)
    selector = sx.SubsetSelector(search=search, criterion="adjusted_r2", max_features=2)
    assert tuple(chosen(selector.fit(X, y))) == best.subsets_[2]
    selector.set_params(max_features=None, target_score=best.scores_[3] - 1e-3).fit(X, y)
    assert chosen(selector) == PLANTED
    selector.set_params(target_score=0.999).fit(X, y)
    assert selector.score_ == pytest.approx(best.score_)
    assert "No subset reached target_score" in str(selector.summary())


def test_genetic_candidates_are_feasible_new_and_repeatable(lib, rng, monkeypatch):
    X = rng.standard_normal((150, 400)).astype("float32")
    y = X[:, [5, 123, 250, 399]].sum(axis=1) + 0.3 * rng.standard_normal(150)
    seen, evaluate = [], LinearScore.evaluate

    def spy(self, subsets):
        seen.extend(tuple(np.flatnonzero(subset)) for subset in subsets)
        return evaluate(self, subsets)

    monkeypatch.setattr(LinearScore, "evaluate", spy)
    selector = sx.SubsetSelector(search="genetic", max_features=4, keep=[5], n_generations=4)
    assert chosen(selector.fit(lib.put(X), y)) == [5, 123, 250, 399]
    assert all(len(subset) <= 4 and 5 in subset for subset in seen)
    assert len(set(seen)) == len(seen)
    first = seen.copy()
    for random_state, same in ((None, True), (1, False)):
        seen.clear()
        selector.set_params(random_state=random_state).fit(lib.put(X), y)
        assert (seen == first) == same


def test_breeding_escapes_where_single_changes_cannot(rng):
    X = rng.standard_normal((200, 16))
    y = X[:, 3].copy()
    X[:, 3], X[:, 8:] = X[:, 2] + 0.01 * y, y[:, None] + 3 * X[:, 8:]
    y += 0.1 * rng.standard_normal(200)
    assert chosen(sx.SubsetSelector(n_features_to_select=2).fit(X, y)) != [2, 3]
    assert chosen(sx.SubsetSelector(search="genetic", n_features_to_select=2).fit(X, y)) == [2, 3]
