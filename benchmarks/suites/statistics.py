"""Summaries and correlations of float64 tables."""

import numpy as np

import semiaxis as sx
from benchmarks.data import INTERFACES, cell_error, factor_data, named_columns
from benchmarks.harness import Workload, installed

STATISTICS = ("mean", "median", "min", "max", "std")
SMALL = (1_000, 20)
_CHECKED_COLUMNS = 8


def workloads(setting):
    """Yield `describe` of a frame and of an array, `corr` of three kinds, and both when small."""
    summarised, correlated = (setting.rows(1_000_000), 50), (setting.rows(200_000), 200)
    builders = {
        "describe-frame": (describe_frame, summarised, {}),
        "describe-array": (describe_array, summarised, {}),
        "describe-small": (describe_frame, SMALL, {"libraries": ["pandas", "polars"]}),
        "corr": (corr_array, correlated, {}),
        "corr-missing": (corr_frame, correlated, {"holes": 0.02}),
        "corr-small": (corr_frame, SMALL, {}),
        "spearman": (corr_frame, (correlated[0], 50), {"method": "spearman"}),
    }
    for name, (build, (n, p), options) in builders.items():
        if setting.wants(name):
            X = factor_data(n, p, setting, "float64")
            yield Workload(name, *build(X, setting, **options), detail=f"{n:,} x {p:,}")


def describe_array(X, setting):
    """Time the summary of an array in C order."""
    host = setting.place.to_numpy(X)
    peers = {"NumPy": lambda: numpy_summary(host)}
    return lambda: _summary(X), peers, cell_error(numpy_summary(host[:, :_CHECKED_COLUMNS]))


def describe_frame(X, setting, libraries=("polars", "pandas")):
    """Time the summary of the first library's frame. Each peer is given its own kind."""
    host = setting.place.to_numpy(X)
    frames = {name: INTERFACES[name](host) for name in libraries if installed(name)}
    summaries = {"polars": polars_summary, "pandas": pandas_summary}
    peers = {name: lambda name=name: summaries[name](frames[name]) for name in frames}
    ours = (
        next(iter(frames.values())) if frames and X is host else named_columns(X, setting.place.xp)
    )
    return lambda: _summary(ours), peers, cell_error(numpy_summary(host[:, :_CHECKED_COLUMNS]))


def corr_array(X, setting):
    """Time Pearson's correlation of complete data, with the default options."""
    host = setting.place.to_numpy(X)
    peers = {"numpy.corrcoef": lambda: np.corrcoef(host, rowvar=False)}
    error = cell_error(np.corrcoef(host[:, :_CHECKED_COLUMNS], rowvar=False))
    return lambda: sx.corr(X), peers, error, {"bare X.T @ X": lambda: host.T @ host}


def corr_frame(X, setting, holes=0.0, method="pearson"):
    """Time the correlation of a pandas frame in which a share of the cells is missing."""
    host = setting.place.to_numpy(X).copy()
    host[np.random.default_rng(1).random(host.shape) < holes] = np.nan
    ours = setting.place.adopt(host)
    if not installed("pandas"):
        return lambda: sx.corr(ours, method=method), {}
    frame = INTERFACES["pandas"](host).copy()
    ours = frame if ours is host else ours
    error = cell_error(frame.iloc[:, :_CHECKED_COLUMNS].corr(method).to_numpy())
    return lambda: sx.corr(ours, method=method), {"pandas": lambda: frame.corr(method)}, error


def _summary(data):
    return sx.describe(data).values[:, : len(STATISTICS)]


def numpy_summary(X):
    """Summarise an array with NumPy."""
    places = X.mean(axis=0), np.median(X, axis=0), X.min(axis=0), X.max(axis=0)
    return np.column_stack([*places, X.std(axis=0, ddof=1)])


def pandas_summary(frame):
    """Summarise a frame with pandas."""
    return np.column_stack([getattr(frame, name)() for name in STATISTICS])


def polars_summary(frame):
    """Summarise a frame with Polars, in one query."""
    import polars as pl

    wanted = (getattr(pl.all(), name)().name.suffix(f" {name}") for name in STATISTICS)
    return np.reshape(frame.select(*wanted).row(0), (len(STATISTICS), -1)).T
