"""Selecting variables, in float64."""

import numpy as np
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression

import semiaxis as sx
from benchmarks.harness import Workload, installed

N_PLANTED = 8
EXACT = {"exact-planted": 0.5, "exact-noise": 0.0, "exact-correlated": 0.9, "exact-equal": 0.0}
"""The correlation of neighbouring columns, for each exhaustive search."""


def workloads(setting):
    """Yield the forward searches, and then the exhaustive ones."""
    if setting.wants("linear"):
        yield forward("linear", setting.rows(20_000, 1_000), 40, setting)
    if setting.wants("logistic"):
        yield forward("logistic", setting.rows(20_000, 1_000), 30, setting)
    for name, correlation in EXACT.items():
        if setting.wants(name):
            yield exact(name, setting.rows(1_000), 30, correlation, setting)


def columns(p, setting):
    """Shrink a number of columns for a trial run."""
    return max(int(p * min(setting.size, 1) ** 0.5), N_PLANTED + 2)


def problem(n, p, correlation):
    """Make columns whose correlation falls with distance, a signal, and the columns behind it."""
    rng = np.random.default_rng(0)
    distances = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    X = rng.standard_normal((n, p)) @ np.linalg.cholesky(correlation**distances).T + 1
    planted = np.sort(rng.choice(p, N_PLANTED, replace=False))
    signal = (X[:, planted] - 1) @ (
        rng.uniform(0.5, 1.5, N_PLANTED) * rng.choice([-1, 1], N_PLANTED)
    )
    return X, signal, planted, rng


def forward(model, n, p, setting):
    """Time the search for the planted number of columns. The error is the share that it missed."""
    X, signal, planted, rng = problem(n, p := columns(p, setting), 0.5)
    if model == "linear":
        y, estimator, scoring = signal + rng.standard_normal(n), LinearRegression(), None
    else:
        y = (signal + rng.logistic(size=n) > 0).astype(float)
        estimator, scoring = LogisticRegression(C=np.inf), "neg_log_loss"
    placed = setting.place.adopt(X), setting.place.adopt(y)
    ours = sx.SubsetSelector(model, search="forward", n_features_to_select=N_PLANTED)
    free = sx.SubsetSelector(model, search="forward")
    theirs = SequentialFeatureSelector(estimator, n_features_to_select=N_PLANTED, scoring=scoring)
    peers = {"SequentialFeatureSelector": lambda: theirs.fit(X, y).support_}
    if installed("abess"):
        import abess

        kind = getattr(abess, type(estimator).__name__)
        peers["abess, choosing the size"] = lambda: kind().fit(X, y).coef_ != 0
        peers["abess, given the size"] = lambda: kind(support_size=N_PLANTED).fit(X, y).coef_ != 0
    return Workload(
        model,
        lambda: ours.fit(*placed).support_,
        peers,
        lambda support: 1 - support[planted].mean(),
        {"semiaxis, choosing the size": lambda: free.fit(*placed)},
        f"{n:,} x {p}, {N_PLANTED}",
    )


def exact(name, n, p, correlation, setting):
    """Time the best subset of every size. The error is how far a stepwise search beats it."""
    X, signal, _, rng = problem(n, p := columns(p, setting), correlation)
    effects = {"exact-planted": signal, "exact-equal": X.sum(axis=1)}.get(name, 0)
    y = effects + rng.standard_normal(n)
    X, y = setting.place.adopt(X), setting.place.adopt(y)
    greedy = sx.SubsetSelector().fit(X, y).scores_
    return Workload(
        name,
        lambda: sx.SubsetSelector(search="exhaustive").fit(X, y).scores_,
        {},
        lambda scores: max(scores[size] / score - 1 for size, score in greedy.items()),
        detail=f"{n:,} x {p}",
    )
