"""The command, as whole processes: `--help`, `pca` on a CSV file of 500 MB, and the others."""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.harness import Workload, installed

ROWS, COLUMNS, COMPONENTS = 1_000_000, 52, 10
_CHUNK_ROWS = 100_000

SCRIPT = f"""
import sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

frame = pd.read_csv(sys.argv[1], engine=sys.argv[2]).select_dtypes("number").dropna()
pca = PCA({COMPONENTS}).fit(StandardScaler().fit_transform(frame))
print(pca.explained_variance_ratio_.tolist())
"""


READ = {
    "pandas": "import sys, pandas as pd; X = pd.read_csv(sys.argv[1], index_col=0)",
    "polars": "import sys, polars as pl; X = pl.read_csv(sys.argv[1]).drop('name')",
}
OTHERS = {
    "describe": ([], {"pandas": "print(X.describe())", "polars": "print(X.describe())"}),
    "corr": ([], {"pandas": "print(X.corr())", "polars": "print(X.corr())"}),
    "pivot": (
        ["--by", "column_0", "--bins", "column_0=1", "-c", "column_1"],
        {
            "pandas": "print(X.column_1.groupby(X.column_0 // 1).mean())",
            "polars": "print(X.group_by(pl.col('column_0') // 1).agg(pl.mean('column_1')))",
        },
    ),
    "select": (
        ["--target", "column_0"],
        {"pandas": "import abess; y = X.pop('column_0'); abess.LinearRegression().fit(X, y)"},
    ),
    "report": (["-o", "report.html"], {}),
}
"""For each command, its options, and the script that would do its job in each library."""
OTHER_ROWS = 200, 20_000, 200_000


def workloads(setting):
    """Yield `--help` beside a bare Python, and each command beside scripts that do its job."""
    if setting.wants("help"):
        yield Workload(
            "help",
            lambda: _run("-m", "semiaxis", "--help"),
            {},
            yardsticks={"python -c pass": lambda: _run("-c", "pass")},
        )
    if setting.wants("csv"):
        with tempfile.TemporaryDirectory() as folder:
            yield _pca(Path(folder) / "table.csv", setting)
    for n in sorted({setting.rows(n) for n in OTHER_ROWS}):
        with tempfile.TemporaryDirectory() as folder:
            _write_table(path := Path(folder) / "table.csv", n)
            yield from (_other(name, path, n) for name in OTHERS if setting.wants(name))


def _other(name, path, n):
    options, scripts = OTHERS[name]
    peers = {
        library: partial(_run, "-c", f"{READ[library]}; {script}", path)
        for library, script in scripts.items()
    }
    ours = partial(_run, "-m", "semiaxis", name, path, *options, cwd=path.parent)
    return Workload(name, ours, peers, detail=f"{n:,} x {COLUMNS}")


def _pca(path, setting):
    expected = _write_table(path, setting.rows(ROWS))
    device = [] if setting.device == "cpu" else ["--device", setting.device]
    command = ["-m", "semiaxis", "pca", path, "-k", str(COMPONENTS), "--format", "json", *device]
    peers = {"pandas + scikit-learn": ["-c", SCRIPT, path, "c"]} if installed("pandas") else {}
    if peers and installed("pyarrow"):
        peers["the same, pyarrow engine"] = ["-c", SCRIPT, path, "pyarrow"]
    peaks = [
        f"{name} {_peak_bytes(*call) / 1e6:.0f} MB"
        for name, call in {"semiaxis": command, **peers}.items()
    ]
    return Workload(
        "csv",
        lambda: [row[1] for row in json.loads(_run(*command))["summary"]["data"]],
        {name: lambda call=call: json.loads(_run(*call)) for name, call in peers.items()},
        lambda shares: np.abs(np.array(shares) / expected - 1).max(),
        detail=f"{path.stat().st_size / 1e6:.0f} MB (peak memory: {'; '.join(peaks)})",
    )


def _write_table(path, n):
    """Write labelled rows of six decimals, and return the leading shares of their variance."""
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((COLUMNS, COLUMNS)) / np.arange(1, COLUMNS + 1)[:, None] ** 0.5
    sums, products = np.zeros(COLUMNS), np.zeros((COLUMNS, COLUMNS))
    with path.open("wb") as file:
        for start in range(0, n, _CHUNK_ROWS):
            X = (rng.standard_normal((min(_CHUNK_ROWS, n - start), COLUMNS)) @ mixing).round(6)
            sums, products = sums + X.sum(axis=0), products + X.T @ X
            names = pl.format("row{}", pl.int_range(pl.len()) + start).alias("name")
            frame = pl.DataFrame(X, orient="row").select(names, pl.all())
            frame.write_csv(file, include_header=start == 0, float_precision=6)
    scatter = products - np.outer(sums, sums) / n
    deviations = np.sqrt(np.diag(scatter))
    variances = np.linalg.eigvalsh(scatter / np.outer(deviations, deviations))[::-1]
    return variances[:COMPONENTS] / COLUMNS


def _run(*arguments, cwd=None):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, check=True, cwd=cwd).stdout


def _peak_bytes(*arguments):
    """Watch one run's resident memory. The harness sees only that of its own process."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    peak = 0
    with psutil.Popen([sys.executable, *arguments], **quiet) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.002)
    return peak
