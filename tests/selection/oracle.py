"""Seeded problems, and answers to them from statsmodels, scikit-learn and brute force."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

SEARCHES = ["forward", "backward", "stepwise", "exhaustive", "genetic"]
PLANTED = [1, 4, 6]


def planted(rng, n=300, p=8, *, binary=False, correlation=0.4):
    """Make correlated columns, and a target that depends on those in `PLANTED`."""
    X = rng.standard_normal((n, p)) + (correlation / (1 - correlation)) ** 0.5 * rng.normal(
        size=(n, 1)
    )
    signal = X[:, PLANTED] @ [1.5, -2, 1]
    if binary:
        return X, (signal + rng.logistic(size=n) > 0).astype(int)
    return X, 3 + signal + rng.standard_normal(n)


def chosen(selector):
    return selector.get_support(indices=True).tolist()


def statsmodels_fit(X, y, columns, *, binary=False):
    api = pytest.importorskip("statsmodels.api")
    design = np.column_stack([np.ones(len(y)), X[:, list(columns)]])
    if binary:
        return api.Logit(y, design).fit(disp=False, tol=1e-12)
    return api.OLS(y, design).fit(method="qr")


def linear_score(X, y, columns, criterion="bic", cv=5):
    """Score one subset from the rows themselves, counting the rank of its columns."""
    n = len(y)
    if criterion == "cv":
        rows = X[:, list(columns)] if len(columns) else np.zeros((n, 1))
        scoring = "neg_mean_squared_error"
        return -cross_val_score(LinearRegression(), rows, y, cv=cv, scoring=scoring).mean()
    error, rank = _least_squares(X[:, list(columns)], y)
    if criterion == "adjusted_r2":
        return 1 - error / (n - rank) / np.var(y, ddof=1)
    if criterion == "cp":
        full_error, full_rank = _least_squares(X, y)
        return error / (full_error / (n - full_rank)) - n + 2 * rank
    return n * (np.log(2 * np.pi * error / n) + 1) + rank * (2 if criterion == "aic" else np.log(n))


def brute_force(score, groups, *, keep=(), best=min, X=None):
    """Find the best score of each size. With X, a group that adds no rank spoils its subset."""
    scores = {}
    for size in range(len(groups) + 1):
        found = [
            score(_flat(subset))
            for subset in combinations(groups, size)
            if set(keep) <= set(_flat(subset)) and (X is None or _all_count(X, subset))
        ]
        if found:
            scores[size] = best(found)
    return scores


def singles(p):
    return [[j] for j in range(p)]


def _flat(groups):
    return [j for group in groups for j in group]


def _all_count(X, subset):
    def rank(groups):
        return np.linalg.matrix_rank(np.column_stack([np.ones(len(X)), X[:, _flat(groups)]]))

    return all(rank([g for g in subset if g is not group]) < rank(subset) for group in subset)


def _least_squares(X, y):
    design = np.column_stack([np.ones(len(y)), X])
    slopes, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-11)
    return np.sum((y - design @ slopes) ** 2), rank
