"""Statistics of the values in each cell of a two-way table, and of its margins."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from semiaxis._backend import Array, Backend
from semiaxis._backend.groups import group_rows
from semiaxis._data.rows import Reader
from semiaxis._stats.keys import Key

STATISTICS = ("count", "percent", "sum", "mean", "median", "min", "max", "std")

_MEDIAN_ROW_BYTES = 48
"""Codes, values and their orders, each of 8 bytes."""

_TOTALS_NEEDED = {"sum": "sum", "mean": "sum", "std": "sum", "min": "min", "max": "max"}


@dataclass(frozen=True)
class Grouped:
    """Totals for each cell, as float64 matrices, which merge into totals for rows and columns.

    "rows" counts the rows, and "count" those with a value. "sum", "min" and "max" are present if
    they were wanted. For "std", "shift" and "squares" add up the deviations from "anchor", which
    is the mean as first rounded, and their squares.
    """

    backend: Backend
    totals: dict[str, Array]

    @classmethod
    def of(cls, down: Key, across: Key, read: Reader | None, wanted: Collection[str]) -> "Grouped":
        """Total the values that `read` gives, skipping NaN. Without it, count the rows."""
        key, backend = down.cross(across), down.rows.backend
        xp, needed = backend.xp, {_TOTALS_NEEDED[s] for s in wanted if s in _TOTALS_NEEDED}

        def first_pass(cut: slice) -> dict[str, Array]:
            groups = group_rows(backend, key.codes(cut), key.size)
            if read is None:
                return {"rows": groups.counts, "count": groups.counts}
            values = read(cut)
            filled = groups.without(xp.isnan(values))
            found = {name: getattr(filled, name)(values) for name in needed}
            return {"rows": groups.counts, "count": filled.counts, **found}

        totals = {name: backend.cast(x) for name, x in _fold(key, first_pass).items()}
        if read is not None and "std" in wanted:
            totals |= _deviations(key, read, _anchor(backend, totals))
        shape = (down.size, across.size)
        return cls(backend, {name: xp.reshape(x, shape) for name, x in totals.items()})

    def with_margin(self, axis: int) -> "Grouped":
        """Append the totals over an axis. They are of the very rows that the cells have."""
        xp, cells = self.backend.xp, self.totals

        def collapse(name: str, x: Array) -> Array:
            return getattr(xp, name if name in ("min", "max") else "sum")(
                x, axis=axis, keepdims=True
            )

        margin = {name: collapse(name, x) for name, x in cells.items()}
        if "anchor" in cells:
            margin["anchor"] = _anchor(self.backend, margin)
            gap = xp.where(cells["count"] > 0, cells["anchor"] - margin["anchor"], 0.0)
            shift = cells["shift"] + cells["count"] * gap
            margin["shift"] = collapse("sum", shift)
            margin["squares"] += collapse("sum", gap * (cells["shift"] + shift))
        joined = {name: xp.concat([x, margin[name]], axis=axis) for name, x in cells.items()}
        return Grouped(self.backend, joined)

    def statistic(self, name: str) -> Array:
        """Compute the count, sum, mean, min, max or std. An empty cell has only a count."""
        xp, totals, count = self.backend.xp, self.totals, self.totals["count"]
        if name == "count":
            return count
        if name == "std":
            return xp.where(count > 1, xp.sqrt(self.scatter() / (count - 1)), np.nan)
        if name != "mean":
            return xp.where(count > 0, totals[name], np.nan)
        mean = totals["sum"] / count
        if "shift" in totals:
            return xp.where(xp.isfinite(mean), mean + totals["shift"] / count, mean)
        return mean

    def scatter(self) -> Array:
        """Sum the squared deviations from each cell's mean (Chan, Golub and LeVeque, 1983)."""
        xp, totals = self.backend.xp, self.totals
        scatter = totals["squares"] - totals["shift"] * (totals["shift"] / totals["count"])
        return xp.where(scatter < 0, 0.0, scatter)


def medians(down: Key, across: Key, read: Reader) -> Array:
    """Find the median of each cell, which takes all its values at once."""
    key, backend, everything = down.cross(across), down.rows.backend, slice(0, down.rows.count)
    size = _MEDIAN_ROW_BYTES * key.rows.count
    backend.require_room(size, f"The median of {key.rows.count:,} rows", "Ask for the mean.")
    values = read(everything)
    groups = group_rows(backend, key.codes(everything), key.size)
    found = groups.without(backend.xp.isnan(values)).median(values)
    return backend.xp.reshape(found, (down.size, across.size))


def _fold(key: Key, kernel: Callable[[slice], dict[str, Array]]) -> dict[str, Array]:
    xp = key.rows.backend.xp
    joins: dict[str, Any] = {"min": xp.minimum, "max": xp.maximum}

    def merge(first: dict[str, Array], second: dict[str, Array]) -> dict[str, Array]:
        return {name: joins.get(name, xp.add)(x, second[name]) for name, x in first.items()}

    return key.rows.fold(kernel, merge, at_least=key.size)


def _anchor(backend: Backend, totals: dict[str, Array]) -> Array:
    return backend.xp.where(totals["count"] > 0, totals["sum"] / totals["count"], 0.0)


def _deviations(key: Key, read: Reader, anchor: Array) -> dict[str, Array]:
    backend = key.rows.backend

    def second_pass(cut: slice) -> dict[str, Array]:
        codes, values = key.codes(cut), read(cut)
        groups = group_rows(backend, codes, key.size).without(backend.xp.isnan(values))
        gaps = values - backend.xp.take(anchor, codes)
        return {"shift": groups.sum(gaps), "squares": groups.sum(gaps * gaps)}

    return {"anchor": anchor, **_fold(key, second_pass)}
