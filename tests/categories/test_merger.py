"""Merged levels against brute force, planted groups and pure noise."""

import pickle
from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn.pipeline import make_pipeline

import semiaxis as sx
from semiaxis._categories.grouping import best_runs
from semiaxis._categories.outcomes import ClassOutcome, NumberOutcome
from tests.frames_of_levels import KINDS, as_kind
from tests.reference import FIGURES, assert_figure, columns

BOSTON = columns("boston")
SHOPS = {"town": ["a", "b", "c", None] * 3, "size": list(range(12))}
SALES = [1.5, 30, 2, 33] * 3


def groups_of(x, y, n_groups=None, **options):
    return sx.CategoryMerger(n_groups, columns="x", **options).fit({"x": x}, y).groups_["x"]


def squares_within(groups, y):
    return sum(((y[groups == g] - y[groups == g].mean()) ** 2).sum() for g in np.unique(groups))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("n_groups", [1, 2, 3])
def test_grouping_equals_brute_force(lib, rng, binary, n_groups):
    x = np.repeat(np.arange(6), rng.integers(1, 15, 6))
    y = (rng.normal(size=6)[x] + rng.normal(size=len(x))).astype("float32")
    y = y > 0 if binary else y
    merger = sx.CategoryMerger(n_groups, columns="x").fit({"x": lib.put(x)}, lib.put(y))
    found = lib.get(merger.transform({"x": lib.put(x)})["x"])
    choices = product(range(n_groups), repeat=5)
    best = min(squares_within(np.array([0, *choice])[x], y.astype(float)) for choice in choices)
    assert squares_within(found, y.astype(float)) == pytest.approx(best, rel=1e-12)
    assert set(found) == set(range(n_groups))


@pytest.mark.parametrize("size", [1, 2, 7, 16, 33, 70])
def test_halving_search_equals_the_plain_recurrence(rng, size):
    values, weights = np.sort(rng.normal(size=size).round(1)), rng.integers(1, 30, size)

    def cost(start, stop):
        v, w = values[start:stop], weights[start:stop]
        return w @ (v - w @ v / w.sum()) ** 2

    costs = np.full((size + 1, size + 1), np.inf)
    for start, stop in zip(*np.triu_indices(size + 1, 1), strict=True):
        costs[start, stop] = cost(start, stop)
    least = costs[0]
    for count in range(1, size + 1):
        starts = best_runs(values, weights, count)
        found = costs[starts, [*starts[1:], size]].sum()
        assert found == pytest.approx(least[-1], abs=1e-10)
        least = (least[:, None] + costs).min(axis=0)


def test_boston_zoning(lib, width):
    X, dear = {"ZN": lib.put(BOSTON["ZN"], width)}, lib.put(BOSTON["MEDV"] > 30)
    merger = sx.CategoryMerger(2, columns="ZN").fit(X, dear)
    figure, table = FIGURES["boston_zn_catmedv"]["counts"], merger.summary()
    levels = list(map(float, figure["rows"]))
    found = [[table[z, "count"], round(table[z, "count"] * table[z, "share_True"])] for z in levels]
    assert_figure(found, "boston_zn_catmedv", "counts")

    n, hits = np.array(figure["value"]).T
    splits = [hits / n > cut for cut in np.unique(hits / n)[:-1]]
    high = max(splits, key=lambda s: sum(hits[t].sum() ** 2 / n[t].sum() for t in (s, ~s)))
    assert merger.groups_["ZN"][1] == np.array(levels)[high].tolist()
    assert table[100, "group_share_True"] == pytest.approx(hits[high].sum() / n[high].sum())
    assert merger.set_params(n_groups=None).fit(X, dear).groups_["ZN"][1] == (
        np.array(levels)[high].tolist()
    )


@pytest.mark.parametrize("outcome", ["number", "binary", "classes"])
def test_planted_groups_are_found(lib, rng, small_blocks, outcome):
    x = rng.integers(12, size=4000)
    y = {
        "number": (x % 3 + rng.normal(size=len(x))).astype("float32"),
        "binary": rng.random(len(x)) < np.array([0.1, 0.5, 0.9])[x % 3],
        "classes": np.where(rng.random(len(x)) < 0.5, x % 3, rng.integers(3, size=len(x))),
    }[outcome]
    planted = [list(range(first, 12, 3)) for first in range(3)]
    for n_groups in (None, 3):
        # At the default alpha, one sample in twenty would rightly split a planted group.
        found = groups_of(lib.put(x), lib.put(y), n_groups, alpha=1e-4)
        assert (sorted(found) if outcome == "classes" else found) == planted


NOISE = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tail": lambda rng, n: rng.lognormal(sigma=2, size=n),
    "two humps": lambda rng, n: rng.integers(2, size=n) + rng.normal(size=n) / 100,
    "rare event": lambda rng, n: rng.random(n) < 0.02,
    "classes": lambda rng, n: rng.choice(3, n, p=[0.9, 0.08, 0.02]),
}


@pytest.mark.parametrize("noise", NOISE)
def test_rare_levels_do_not_earn_a_group_by_chance(rng, noise):
    x = np.repeat(np.arange(20), [200, 100, 30, 10, 5, 5, 3, 3, 3, 2, 2, 2, 2, *[1] * 7])
    alarms = sum(len(groups_of(x, NOISE[noise](rng, len(x)))) > 1 for _ in range(60))
    assert alarms <= 3


@pytest.mark.parametrize("noise", NOISE)
def test_a_level_for_each_row_is_one_group(rng, noise):
    assert len(groups_of(np.arange(300), NOISE[noise](rng, 300))) == 1


def test_makers_of_cereals_differ_in_rating():
    cereals = columns("cereals")
    groups = groups_of(cereals["mfr"], cereals["rating"])
    assert "G" in groups[0]
    assert groups[-1] == ["A", "N"]


GRADED = {
    "number": lambda rng, slope: slope + rng.normal(size=len(slope)),
    "binary": lambda rng, slope: rng.random(len(slope)) < 0.25 + 0.5 * slope,
    "classes": lambda rng, slope: np.where(
        rng.random(len(slope)) < 0.1 + 0.5 * slope, 2, rng.integers(2, size=len(slope))
    ),
}


@pytest.mark.parametrize("outcome", GRADED)
def test_small_steps_do_not_chain_unlike_ends(rng, outcome):
    x = np.repeat(np.arange(40), 30)
    for _ in range(5):
        y = GRADED[outcome](rng, x / 39)
        merged = sx.CategoryMerger(columns="x").fit_transform({"x": x}, y)["x"]
        assert merged[x < 10].mean() < merged[x >= 30].mean()


@pytest.mark.parametrize("outcome", GRADED)
def test_no_effect_is_split_at_most_alpha_of_the_time(rng, outcome):
    x = np.repeat(np.arange(7), [22, 8, 9, 8, 23, 1, 6])
    alarms = sum(len(groups_of(x, GRADED[outcome](rng, 0 * x + 0.5))) > 1 for _ in range(200))
    assert alarms <= 10


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_set_output(kind, output):
    library = pytest.importorskip(output)
    merger = sx.CategoryMerger(2).set_output(transform=output)
    merged = merger.fit_transform(as_kind(SHOPS, kind), SALES)
    assert isinstance(merged, library.DataFrame)
    assert list(merged["town"]) == ["a|c", "b|(missing)"] * 6
    assert list(merged["size"]) == SHOPS["size"]


def test_one_wild_row_hides_no_real_difference(rng):
    x = np.r_[np.repeat(np.arange(4), 100), 4]
    y = np.r_[rng.normal(size=400) + 2 * (x[:400] > 1), 40]
    assert groups_of(x, y) == [[0, 1], [2, 3, 4]]


def test_small_level_with_real_evidence_keeps_its_group(rng):
    x = np.repeat(np.arange(30), [50] * 29 + [10])
    assert groups_of(x, rng.normal(size=len(x)) + 5 * (x == 29))[1] == [29]
    assert groups_of(x, (rng.random(len(x)) < 0.05) | (x == 29))[1] == [29]


@np.errstate(invalid="ignore")
def test_bounds_are_just_above_the_exact_p_values():
    outcome = ClassOutcome(np.empty(0), [0, 1], np.array([0.5, 0.5]))
    bound = np.exp(outcome.log_p(np.array([1, 12, 2, 10.0]), np.array([1, 90, 60, 30.0])))
    exact = 2 * stats.fisher_exact([[2, 10], [60, 30]], alternative="less").pvalue
    assert exact <= bound <= 1.01 * exact

    a, b = np.array([9.0, 10, 11, 12, 9, 10]), np.arange(200.0) % 3
    spread = np.r_[a, b].var(ddof=1) * (1 / 6 + 1 / 200)
    exact = 2 * stats.t.sf((a.mean() - b.mean()) / np.sqrt(spread), 5)
    tallies = (np.array([1, *((x**power).sum() for power in range(5))]) for x in (a, b))
    assert exact <= np.exp(NumberOutcome(np.empty(0), 0.0).log_p(*tallies)) <= 1.01 * exact


def test_offset_and_constant_outcomes(rng):
    x = rng.integers(6, size=900)
    y = x % 2 + rng.normal(size=900)
    assert groups_of(x, y + 1e12) == groups_of(x, y) == [[0, 2, 4], [1, 3, 5]]
    for task in ("auto", "regression"):
        assert len(groups_of(x, np.full(900, 77.7), task=task)) == 1


def test_task_settles_small_whole_numbers():
    x, y = [0, 0, 1, 1, 2, 2], [1, 3, 2, 2, 3, 3]
    assert groups_of(x, y, 2, task="regression") == [[0, 1], [2]]
    assert groups_of(x, y, 2, task="classification") == groups_of(x, y, 2) == [[1], [0, 2]]
    assert groups_of(x, y, 9) == [[1], [0], [2]]


@pytest.mark.parametrize("kind", KINDS)
def test_frames_come_back_as_frames_and_feed_the_encoder(kind):
    shops = as_kind(SHOPS, kind)
    merger = pickle.loads(pickle.dumps(sx.CategoryMerger(2).fit(shops, SALES)))
    assert merger.groups_ == {"town": [["a", "c"], ["b", None]]}
    merged = merger.transform(shops)
    assert type(merged) is type(shops)
    assert np.asarray(merged["town"]).tolist() == ["a|c", "b|(missing)"] * 6
    assert np.asarray(shops["town"])[0] == "a"
    steps = make_pipeline(sx.CategoryMerger(2), sx.DummyEncoder())
    assert steps.fit_transform(shops, SALES).T.tolist() == [[0, 1] * 6, SHOPS["size"]]
    assert steps.get_feature_names_out().tolist() == ["town_b|(missing)", "size"]


@pytest.mark.parametrize("kind", KINDS)
def test_unseen_text(kind):
    merger = sx.CategoryMerger(2, handle_unknown="missing").fit(SHOPS, SALES)
    merged = merger.transform(as_kind({"town": ["z", "a", "z"], "size": [1, 2, 3]}, kind))
    assert sx.frequencies(merged["town"]).index == ("a|c", "(missing)")


def test_matrix_and_unseen_numbers(lib, width):
    X = lib.put([[5, 0.5], [7, 1.5], [7, 2.5], [9, 3.5]], width)
    merger = sx.CategoryMerger(2, columns=0).fit(X, [9.5, 1, 2, 1.5])
    new = lib.put([[5, 4.5], [6, 5.5]], width)
    with pytest.raises(ValueError, match="Column 0 has the level 6"):
        merger.transform(new)
    for policy, fill in (("largest", 0), ("missing", np.nan)):
        found = lib.get(merger.set_params(handle_unknown=policy).transform(new))
        np.testing.assert_array_equal(found, np.array([[1, 4.5], [fill, 5.5]], width), strict=True)


def test_rows_with_text_come_back_as_objects():
    rows = [["a", 1], ["b", 2], ["c", 3]]
    found = sx.CategoryMerger(2).fit_transform(rows, [1.5, 9, 2])
    assert found.tolist() == [["a|c", 1], ["b", 2], ["a|c", 3]]


def test_summary_of_several_columns():
    table = sx.CategoryMerger(2, columns=["town", "size"]).fit(SHOPS, SALES).summary()
    assert table.columns == ("group", "count", "mean", "group_count", "group_mean")
    assert table[("town", "c"), :].tolist() == ["a|c", 3, 2, 6, 1.75]
    assert table[("size", 3), :].tolist() == [1, 1, 33, 6, 31.5]


@pytest.mark.parametrize(
    ("options", "y", "error", "message"),
    [
        ({"n_groups": 0}, SALES, ValueError, "n_groups"),
        ({"task": "cluster"}, SALES, ValueError, "task='cluster'"),
        ({"n_groups": True}, SALES, ValueError, "n_groups"),
        ({"alpha": 5}, SALES, ValueError, "alpha"),
        ({}, None, ValueError, "requires y"),
        ({}, SALES[1:], ValueError, "11 rows, but X has 12"),
        ({}, [np.nan, *SALES[1:]], ValueError, "missing values"),
        ({}, [np.inf, *SALES[1:]], ValueError, "infinity"),
        ({}, ["a", None] * 6, ValueError, "missing values"),
        ({"task": "regression"}, ["a", "b"] * 6, TypeError, "needs numbers"),
    ],
)
def test_bad_input(options, y, error, message):
    with pytest.raises(error, match=message):
        sx.CategoryMerger(**options).fit(SHOPS, y)


@pytest.mark.parametrize(
    ("n_levels", "n_classes", "n_groups", "message"),
    [
        (60_000, 2, None, "60,000 levels"),
        (2_000, 3, None, "limit for this outcome is 1,000"),
        (20_000, 2, 5_000, "into 5,000 groups"),
        (100, 60, None, "60 classes"),
    ],
)
def test_large_searches_are_refused(n_levels, n_classes, n_groups, message):
    x = np.arange(n_levels)
    with pytest.raises(ValueError, match=message):
        groups_of(x, x % n_classes, n_groups, task="classification")
