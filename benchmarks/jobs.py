"""A job for each public name, beside what a user of the same interface would otherwise call."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, TargetEncoder
from sklearn.tree import DecisionTreeRegressor

import semiaxis as sx
from benchmarks.data import INTERFACES, as_numbers, cell_error, variance_error
from benchmarks.harness import installed
from benchmarks.suites import pca as pca_suite
from benchmarks.suites import statistics

_CHECKED = 200
"""The rows of a result that are compared with the reference."""
_SHARES = [0.1, 0.5, 0.9]


@dataclass
class Case:
    """A random table, seen through one interface. A job returns ours, the peers and the error."""

    X: np.ndarray
    k: int
    interface: str

    def through(self, X):
        """Put an array behind the interface."""
        return INTERFACES[self.interface](X)

    def step(self, estimator):
        """Put an estimator behind the interface."""
        return make_pipeline(estimator) if self.interface == "pipeline" else estimator

    def choose(self, **peers):
        """Keep the peer for arrays, and that of the interface's own library."""
        return {name: peers[name] for name in ("numpy", self.interface) if name in peers}

    @cached_property
    def data(self):
        """The table behind the interface."""
        return self.through(self.X)

    @cached_property
    def exact(self):
        """A float64 reference model."""
        return PCA(self.k, svd_solver="covariance_eigh").fit(self.X.astype(float))

    @cached_property
    def head(self):
        """The checked rows, in float64."""
        return self.X[:_CHECKED].astype(float)

    @cached_property
    def models(self):
        """Our fitted model, and scikit-learn's."""
        return sx.PCA(self.k).fit(self.data), PCA(self.k, svd_solver="covariance_eigh").fit(
            self.data
        )

    @cached_property
    def target(self):
        """A noisy sum of the first columns."""
        noise = np.random.default_rng(0).standard_normal(len(self.X))
        return self.X[:, :4] @ (1 / self.X[:, :4].std(axis=0, dtype=float)) + noise

    def levels(self, *counts):
        """Draw a column of whole numbers for each count of levels."""
        return np.random.default_rng(0).integers(counts, size=(self.X.size // 8, len(counts)))


def fit_transform(case):
    """Fit, and score the same rows."""

    def run(pca):
        return lambda: (case.step(pca).fit_transform(case.data), pca.explained_variance_)[1]

    solvers = "auto", "covariance_eigh"
    peers = {f"scikit-learn {s}": run(PCA(case.k, svd_solver=s)) for s in solvers}
    if installed("sklearnex"):
        from sklearnex.decomposition import PCA as IntelPCA

        peers["scikit-learn-intelex"] = run(IntelPCA(case.k))
    if installed("faiss"):
        peers["faiss"] = lambda: pca_suite.by_faiss(np.asarray(case.data), case.k, apply=True)
    return run(sx.PCA(case.k)), peers, variance_error(case.exact.explained_variance_)


def partial_fit(case):
    """Fit in ten batches."""
    batches = [case.through(rows) for rows in np.array_split(case.X, 10)]

    def run(kind):
        def variances():
            pca = kind(case.k)
            return [pca.partial_fit(batch) for batch in batches][-1].explained_variance_

        return variances

    peers = {"IncrementalPCA": run(IncrementalPCA)}
    return run(sx.PCA), peers, variance_error(case.exact.explained_variance_)


def transform(case):
    """Score rows."""
    ours, theirs = map(case.step, case.models)
    peers = {"scikit-learn": lambda: theirs.transform(case.data)}
    return lambda: ours.transform(case.data), peers, cell_error(case.exact.transform(case.head))


def inverse_transform(case):
    """Map scores back to rows."""
    ours, theirs = map(case.step, case.models)
    scores = case.exact.transform(case.X).astype(case.X.dtype)
    given, expected = case.through(scores), case.exact.inverse_transform(scores[:_CHECKED])
    peers = {"scikit-learn": lambda: theirs.inverse_transform(given)}
    return lambda: ours.inverse_transform(given), peers, cell_error(expected)


def score_samples(case):
    """Find the likelihood of each row."""
    ours, theirs = map(case.step, case.models)
    peers = {"scikit-learn": lambda: theirs.score_samples(np.asarray(case.data))}
    error = cell_error(case.exact.score_samples(case.head))
    return lambda: ours.score_samples(case.data), peers, error


def t_squared(case):
    """Measure rows along the components."""
    ours, theirs = case.models

    def by_hand(pca, rows):
        return np.square(pca.transform(rows)) @ (1 / pca.explained_variance_)

    peers = {"scikit-learn": lambda: by_hand(theirs, case.data)}
    return lambda: ours.t_squared(case.data), peers, cell_error(by_hand(case.exact, case.head))


def squared_residuals(case):
    """Measure rows across the components, as `outliers` also does."""
    ours, theirs = case.models
    peers = {"scikit-learn": lambda: _residuals(theirs, case.data)}
    error = cell_error(_residuals(case.exact, case.head))
    return lambda: ours.squared_residuals(case.data), peers, error


def orthogonal_fit(case):
    """Fit a flat, and measure each row's distance from it."""
    pca = PCA(case.k, svd_solver="covariance_eigh")
    peers = {"scikit-learn": lambda: _residuals(pca.fit(case.data), case.data) ** 0.5}
    error = cell_error(_residuals(case.exact, case.head) ** 0.5)
    return lambda: sx.orthogonal_fit(case.data, case.k).distances, peers, error


def principal_curve(case):
    """Fit a curve to three columns. It has no peer in Python."""
    data = case.through(case.X[:, :3])
    return lambda: case.step(sx.PrincipalCurve()).fit(data), {}


def moments(case):
    """Read the moments, which are in float64."""
    peers = {"numpy": lambda: np.cov(np.asarray(case.data).T)}
    return lambda: sx.Moments.of(case.data).covariance(), peers, cell_error(np.cov(case.X.T))


def cov(case):
    """Find the covariances."""
    data = case.data
    peers = case.choose(
        numpy=lambda: np.cov(np.asarray(data).T),
        pandas=lambda: data.cov(),
        torch=lambda: data.T.cov(),
    )
    return lambda: sx.cov(data), peers, cell_error(np.cov(case.X.T))


def corr(case):
    """Find Pearson's correlations."""
    data = case.data
    peers = case.choose(
        numpy=lambda: np.corrcoef(np.asarray(data).T),
        polars=lambda: data.corr(),
        torch=lambda: data.T.corrcoef(),
    )
    return lambda: sx.corr(data), peers, cell_error(np.corrcoef(case.X.T))


def spearman(case):
    """Find Spearman's correlations."""
    data = case.data
    peers = case.choose(
        numpy=lambda: np.corrcoef(stats.rankdata(np.asarray(data), axis=0).T),
        polars=lambda: data.select(data[name].rank() for name in data.columns).corr(),
    )
    error = cell_error(stats.spearmanr(case.X[:, :4])[0])
    return lambda: sx.corr(data, method="spearman"), peers, error


def describe(case):
    """Summarise each column."""
    data = case.data
    peers = case.choose(
        numpy=lambda: statistics.numpy_summary(np.asarray(data)),
        pandas=lambda: statistics.pandas_summary(data),
        polars=lambda: statistics.polars_summary(data),
    )
    error = cell_error(statistics.numpy_summary(case.X[:, :4].astype(float)))
    return lambda: sx.describe(data), peers, error


def quantile(case):
    """Find three quantiles of each column."""
    data = case.data
    peers = case.choose(
        numpy=lambda: np.quantile(np.asarray(data), _SHARES, axis=0),
        pandas=lambda: data.quantile(_SHARES),
        polars=lambda: np.vstack([data.quantile(share, "linear").row(0) for share in _SHARES]),
    )
    error = cell_error(np.quantile(case.X[:, :4], _SHARES, axis=0))
    return lambda: sx.quantile(data, _SHARES), peers, error


def frequencies(case):
    """Count 100 levels."""
    levels = case.levels(100)
    table = case.through(levels)
    x = table["x0"] if hasattr(table, "columns") else table[:, 0]
    peers = case.choose(
        numpy=lambda: np.unique(np.asarray(x), return_counts=True)[1],
        pandas=lambda: x.value_counts().sort_index(),
        polars=lambda: x.value_counts().sort("x0")["count"],
        torch=lambda: x.unique(return_counts=True)[1],
    )
    error = cell_error(np.unique(levels, return_counts=True)[1])
    return lambda: sx.frequencies(x).values[:, 0], peers, error


def dummies(case):
    """Encode two categories."""
    levels = case.levels(4, 12)
    data, columns = case.through(levels), ["x0", "x1"] if case.interface in _FRAMES else [0, 1]
    theirs = OneHotEncoder(drop="first", sparse_output=False)
    peers = {"OneHotEncoder": lambda: case.step(theirs).fit_transform(data)}
    if case.interface == "pandas":
        import pandas as pd

        peers["pandas"] = lambda: pd.get_dummies(
            data, columns=columns, drop_first=True, dtype=float
        )
    error = cell_error(theirs.fit(levels).transform(levels[:_CHECKED]))
    return lambda: case.step(sx.DummyEncoder(columns=columns)).fit_transform(data), peers, error


def merger(case):
    """Merge 50 levels by their targets. `TargetEncoder` finds the same means, and stops there."""
    levels = case.levels(50)
    y = levels[:, 0] % 3 + np.random.default_rng(1).standard_normal(len(levels))
    data, columns = case.through(levels), ["x0"] if case.interface in _FRAMES else [0]
    peers = {"TargetEncoder": lambda: case.step(TargetEncoder()).fit(data, y).transform(data)}
    return lambda: case.step(sx.CategoryMerger(3, columns=columns)).fit_transform(data, y), peers


def correlation_filter(case):
    """Drop each column that is close to an earlier one."""

    def by_hand():
        X = np.asarray(case.data)
        return X[:, ~np.triu(np.abs(np.corrcoef(X.T)) > 0.9, 1).any(axis=0)]

    return lambda: case.step(sx.CorrelationFilter()).fit_transform(case.data), {"numpy": by_hand}


def subset(case):
    """Find four columns that predict a target."""
    ours, y, peers = sx.SubsetSelector(search="forward", n_features_to_select=4), case.target, {}
    if installed("abess"):
        from abess import LinearRegression

        peers["abess"] = lambda: case.step(LinearRegression(support_size=4)).fit(case.data, y)
    return lambda: case.step(ours).fit(case.data, y), peers


def tree(case):
    """Select by a tree on few rows. The peer grows one tree, and does not choose its size."""
    rows = len(case.X) // 20 + 50
    data, y = case.through(case.X[:rows]), case.target[:rows]
    theirs = SelectFromModel(DecisionTreeRegressor())
    return (
        lambda: case.step(sx.TreeSelector()).fit(data, y),
        {},
        None,
        {"one tree": lambda: theirs.fit(data, y)},
    )


def _residuals(pca, rows):
    left = as_numbers(rows) - pca.inverse_transform(pca.transform(rows))
    return np.einsum("ij,ij->i", left, left)


_FRAMES = ("pandas", "polars")
STEPS = [
    fit_transform,
    transform,
    inverse_transform,
    score_samples,
    principal_curve,
    dummies,
    merger,
    correlation_filter,
    subset,
    tree,
]
"""The jobs that a pipeline can do."""
JOBS = [
    *STEPS,
    partial_fit,
    t_squared,
    squared_residuals,
    orthogonal_fit,
    moments,
    cov,
    corr,
    spearman,
    describe,
    quantile,
    frequencies,
]
