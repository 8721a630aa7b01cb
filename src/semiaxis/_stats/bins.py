"""Keys that put numbers into bins, by edges or by width."""

import math
from collections.abc import Hashable
from fractions import Fraction
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, is_array
from semiaxis._data.frame import Column
from semiaxis._data.rows import Reader, Rows
from semiaxis._stats.keys import Key, as_written, extremes, factorise, rank, stored_type

MOST_BINS = 100_000


def make_key(rows: Rows, column: Column, name: Hashable, bins: Any = None) -> Key:
    """Make a key of a column's distinct cells, or of the bins that they fall in.

    Bins are ``[a, b)``, and the last includes its end. Values outside get a bin on each side.
    """
    if bins is None:
        return factorise(rows, column, name)
    if not column.is_numeric:
        raise TypeError(f"Column {name!r} does not hold numbers, so leave it out of bins.")
    backend, read, stored = rows.backend, rows.reader(column), stored_type(column)
    by_width = isinstance(bins, Real)
    edges = _width_edges(rows, read, bins, name, stored) if by_width else _given_edges(bins, name)
    limits = _as_stored(edges, stored)
    closed = backend.adopt(limits[:-1])

    def codes(cut: slice) -> Array:
        values = read(cut)
        inside = rank(rows, closed, values, side="right")
        placed = backend.xp.where(values > float(limits[-1]), len(edges), inside)
        return backend.xp.where(backend.xp.isnan(values), len(edges) + 1, placed)

    return Key.listed(rows, [*_labels(edges), None], codes)


def _given_edges(bins: Any, name: Hashable) -> list[float]:
    try:
        edges = np.asarray(HOST.adopt(bins) if is_array(bins) else bins, dtype=np.float64)
    except (TypeError, ValueError):
        edges = np.empty(0)
    if edges.ndim != 1 or len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
        raise ValueError(
            f"The bins of {name!r} must be a width, or two or more rising edges, not {bins!r}."
        )
    return edges.tolist()


def _width_edges(rows: Rows, read: Reader, width: Any, name: Hashable, stored: str) -> list[float]:
    """Cover the finite values with multiples of the width as it was typed, so 3 x 0.1 is 0.3."""
    if isinstance(width, bool) or not 0 < width < math.inf:
        raise ValueError(f"The bins of {name!r} must have a positive width, not {width!r}.")
    xp, step = rows.backend.xp, Fraction(str(width))

    def finite(cut: slice) -> tuple[Array, Array]:
        values = read(cut)
        kept = xp.isfinite(values)
        return xp.where(kept, values, math.inf), xp.where(kept, values, -math.inf)

    low, high = extremes(rows, finite)
    low, high = as_written((low, high), stored) if low <= high else (0, 0)
    first = math.floor(Fraction(str(low)) / step)
    count = max(math.ceil(Fraction(str(high)) / step) - first, 1)
    if count > MOST_BINS:
        raise ValueError(
            f"A width of {width!r} cuts {name!r}, which runs from {low} to {high}, into {count:,} "
            f"bins, and the limit is {MOST_BINS:,}. Use a larger width, or give the edges."
        )
    return [float(multiple * step) for multiple in range(first, first + count + 1)]


def _as_stored(edges: list[float], stored: str) -> Array:
    """Move edges to where the column's type keeps them: in float32, 0.7 is just under 0.7."""
    exact = np.array(edges)
    if stored not in ("float32", "float16"):
        return exact
    rounded = exact.astype(stored).astype(np.float64)
    return np.where(np.array(as_written(rounded.tolist(), stored)) == exact, rounded, exact)


def _labels(edges: list[float]) -> list[str]:
    ends = list(map(str, as_written(edges)))
    dash = " to " if any("-" in end for end in ends) else "-"
    return [f"< {ends[0]}", *(f"{a}{dash}{b}" for a, b in pairwise(ends)), f"> {ends[-1]}"]
