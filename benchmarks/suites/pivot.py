"""Pivot tables: the mean for each of 100 x 10 keys."""

import numpy as np

import semiaxis as sx
from benchmarks.harness import Workload, installed

_LEVELS = {"a": 100, "b": 10}
_TABLES = {
    "integers": (10_000_000, False),
    "text": (10_000_000, True),
    "small": (1_000, False),
}


def workloads(setting):
    """Yield integer keys, text keys and a small table."""
    for name, (n, text) in _TABLES.items():
        if setting.wants(name) and (not text or installed("polars")):
            yield mean_table(name, setting.rows(n, 1_000), text, setting)


def mean_table(name, n, text, setting):
    """Time our table with its totals, beside the peers' cells alone.

    On NumPy we read the frame that Polars does. Other backends get a mapping of their arrays.
    """
    rng = np.random.default_rng(0)
    data = {key: rng.integers(count, size=n) for key, count in _LEVELS.items()}
    data["x"] = rng.random(n)
    cells = data["a"] * _LEVELS["b"] + data["b"]
    counts = np.bincount(cells)
    expected = np.sort(np.bincount(cells, data["x"])[counts > 0] / counts[counts > 0])
    ours, peers = {key: setting.place.adopt(line) for key, line in data.items()}, {}

    if installed("polars"):
        import polars as pl

        frame = pl.DataFrame(data)
        if text:
            frame = frame.with_columns(pl.format("level {}", key).alias(key) for key in _LEVELS)
            ours |= {key: frame[key] for key in _LEVELS}
        ours = frame if setting.backend == "numpy" else ours
        peers["Polars group_by"] = lambda: frame.group_by("a", "b").agg(pl.mean("x"))["x"]
    if installed("pandas"):
        import pandas as pd

        table = pd.DataFrame(data)
        if text:
            table = table.assign(**{key: "level " + table[key].astype(str) for key in _LEVELS})
        peers["pandas groupby"] = lambda: table.groupby(["a", "b"])["x"].mean()
        peers["pandas pivot_table"] = lambda: table.pivot_table("x", index="a", columns="b")

    def error(result):
        found = np.asarray(result)[:-1, :-1] if isinstance(result, sx.Table) else np.asarray(result)
        return np.abs(np.sort(found[~np.isnan(found)]) - expected).max()

    return Workload(
        name,
        lambda: sx.pivot_table(ours, "x", index="a", columns="b"),
        peers,
        error,
        detail=f"{n:,} rows",
    )
