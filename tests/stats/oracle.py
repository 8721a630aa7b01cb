"""Slow, plain statistics to compare with, and the inputs that several test files share."""

import numpy as np
from scipy.stats import rankdata


def awkward(n, rng):
    """Draw columns with holes, ties, drift, a period, one value, and one or no present cell."""
    X = np.column_stack(
        [
            rng.normal(size=n),
            rng.lognormal(size=n) * 100,
            rng.integers(0, 2, n),
            rng.integers(-3, 4, n),
            np.linspace(50, -50, n),
            np.arange(n) % 16 + rng.random(n),
            np.full(n, 0.1),
            np.where(np.arange(n) == n // 3, 7.0, np.nan),
            np.full(n, np.nan),
        ]
    )
    X[:, [1, 3]] = with_holes(X[:, [1, 3]], 0.3, rng)
    return X


def with_holes(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def column_quantiles(X, q):
    columns = [column[~np.isnan(column)] for column in X.T.astype(float)]
    return np.array(
        [np.quantile(c, q) if c.size else np.full(np.shape(q), np.nan) for c in columns]
    ).T


def summary(X):
    """Give the columns of `describe`."""
    rows = []
    for column in X.T.astype(float):
        x = column[~np.isnan(column)]
        places = (
            [x[0] + np.mean(x - x[0]), np.median(x), x.min(), x.max()] if x.size else [np.nan] * 4
        )
        variance = np.var(x - x[0], ddof=1) if x.size > 1 else np.nan
        rows.append([*places, variance**0.5, variance, variance, x.size, column.size - x.size])
    table = np.array(rows)
    table[:, 6] /= np.nansum(table[:, 5]) or 1
    return table


def pair_by_pair(X, statistic):
    """Apply a statistic to the centred values of each pair of columns, over their shared rows."""
    X = X.astype(float)
    result = np.full((X.shape[1],) * 2, np.nan)
    for i, j in np.ndindex(result.shape):
        shared = X[:, [i, j]][~np.isnan(X[:, [i, j]]).any(axis=1)]
        if len(shared):
            result[i, j] = statistic(shared)
    return result


def covariances(X, correction=1):
    def statistic(pair):
        a, b = _centred(pair).T
        return a @ b / (len(a) - correction) if len(a) > correction else np.nan

    return pair_by_pair(X, statistic)


def correlations(X, method="pearson"):
    def statistic(pair):
        a, b = _centred(rankdata(pair, axis=0) if method == "spearman" else pair).T
        return a @ b / np.sqrt(a @ a) / np.sqrt(b @ b) if a.any() and b.any() else np.nan

    return pair_by_pair(X, statistic)


def _centred(pair):
    shifted = pair - pair[0]
    return shifted - shifted.mean(axis=0)


class Rereadable:
    """Batches that count how often they are read."""

    def __init__(self, batches):
        self.batches, self.passes = batches, 0

    def __iter__(self):
        self.passes += 1
        return iter(self.batches)


def random_frame(rng, n=120):
    """Draw a pandas frame of mixed types with holes and ties, and its numbers as floats."""
    import pandas as pd

    def holes(values, dtype):
        return pd.Series(values, dtype=dtype).mask(rng.random(n) < rng.uniform(0, 0.4))

    frame = pd.DataFrame(
        {
            "real": holes(rng.normal(size=n), "float64"),
            "text": holes(rng.choice(list("abc"), n), "string"),
            "rounded": holes(rng.normal(size=n).round(1), "Float64"),
            "nullable": holes(rng.integers(0, 5, n), "Int32"),
            "whole": rng.integers(0, 250, n).astype("uint8"),
            "kind": pd.Categorical(rng.choice(list("xy"), n)),
            "flag": rng.random(n) < 0.3,
            "maybe": holes(rng.random(n) < 0.6, "boolean"),
        }
    )
    return frame, frame.drop(columns=["text", "kind"]).astype(float)
