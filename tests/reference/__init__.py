"""Published data sets and tables. README.md in this folder gives their credit."""

import csv
import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
FIGURES = json.loads((FOLDER / "figures.json").read_text())
CEREAL_FILL = {"carbo": 15, "sugars": 7, "potass": 99}
SEVEN_POINTS = [[-1, 0], [-1, -1], [0, 0], [0, 1], [0, -1], [1, 0], [1, 1]]


def columns(name):
    """Read a data set as a mapping of name to array, with NaN for missing numbers."""
    with (FOLDER / f"{name}.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    return dict(zip(header, map(_typed, zip(*rows, strict=True)), strict=True))


def matrix(name, wanted=None, fill=None):
    """Read the wanted columns, or all measurements, as one float64 array."""
    table = columns(name)
    wanted = wanted or [c for c, x in table.items() if x.dtype == float and c != "class"]
    fill = fill or {}
    return np.column_stack([np.nan_to_num(table[c], nan=fill.get(c, np.nan)) for c in wanted])


def assert_figure(found, table, figure):
    """Compare with a published figure. Cells that it leaves empty are not compared."""
    spec = FIGURES[table][figure]
    expected, found = np.array(spec["value"], dtype=float), np.asarray(found, dtype=float)
    if spec.get("leading"):
        found = found[tuple(slice(length) for length in expected.shape)]
    assert found.shape == expected.shape
    if spec.get("sign_free"):
        found = found * np.sign(np.nansum(found * expected, axis=0))
    wrong = ~(np.abs(found - expected) <= np.array(spec["atol"])) & ~np.isnan(expected)
    assert not wrong.any(), f"{table} {figure}: {found[wrong]} for {expected[wrong]}"


def _typed(cells):
    try:
        return np.array([float(cell) if cell not in ("", "NA") else np.nan for cell in cells])
    except ValueError:
        return np.array(cells)
