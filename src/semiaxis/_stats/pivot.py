"""Pivot tables."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, TooLargeError
from semiaxis._data.arguments import as_list
from semiaxis._data.frame import Frame
from semiaxis._data.labels import list_labels
from semiaxis._data.rows import Reader, Rows, as_mixed_frame
from semiaxis._data.table import Table, label_text
from semiaxis._stats.bins import make_key
from semiaxis._stats.grouped import STATISTICS, Grouped, medians
from semiaxis._stats.keys import Key, factorise, free_label, name_missing

MOST_CELLS = 10_000_000

_MOST_DENSE_CELLS = 2**15
"""Up to this many, totalling cells that no row uses is cheaper than a pass to find them."""

_COUNTING = ("count", "percent")
_ROWS = object()
"""Stands in for the name of a value column when the rows themselves are counted."""


def pivot_table(
    data: Any,
    values: Any = None,
    *,
    index: Any,
    columns: Any = None,
    aggfunc: str | Sequence[str] = "mean",
    bins: Mapping[Any, Any] | None = None,
    margins: bool = True,
) -> Table:
    """Summarise values for each combination of keys, on the device where the data lives.

    Parameters
    ----------
    data : data frame, mapping of name to array, or array of shape (n, p)
        The columns of a bare array are named by their positions.
    values : name or list of names, optional
        What to summarise. Missing cells are skipped. By default "count" and "percent" count
        the rows, and the other statistics take each numeric column that is not a key.
    index, columns : name or list of names
        The keys down the side and along the top. A missing key is a group of its own.
    aggfunc : str or list of str
        "count", "percent" (of the whole count), "sum", "mean", "median", "min", "max" or "std".
    bins : mapping of key to a width or to rising edges, optional
        Bins are ``[a, b)``, and the last includes its end. Values outside get their own groups.
    margins : bool
        Add a row and a column named "total", computed from the rows.

    Returns
    -------
    Table
        The levels that occur, in order. A cell with no value has a count of 0, and is otherwise
        NaN. Several keys, values or statistics make tuples of the labels.

    Examples
    --------
    >>> homes = {"rooms": [3.5, 4, 4.5, 4.9], "river": [0, 0, 1, 1], "price": [10, 20, 30, 40]}
    >>> pivot_table(homes, "price", index="rooms", columns="river", bins={"rooms": 1})
    rooms   0   1  total
    3-4    10         10
    4-5    20  35     30
    total  15  35     25
    The mean of price, with river across.
    """
    frame = as_mixed_frame(data, "data")
    down, across = as_list(index, frame.columns), as_list(columns, frame.columns)
    statistics = _as_statistics(aggfunc)
    bins = _checked_bins(bins, down, across)
    measured, left_out = _choose_values(frame, values, [*down, *across], statistics)
    used = frame.select(name for name in (*down, *across, *measured) if name is not _ROWS)
    if not frame.n_rows:
        raise ValueError("data has no rows, so there is nothing to summarise.")
    rows = Rows.of(used.columns.values(), frame.n_rows)
    with rows.backend.active():
        keys = [
            [_labelled(make_key(rows, used.columns[name], name, bins.get(name))) for name in names]
            for names in (down, across)
        ]
        grid = _Grid.of(rows, keys, len(measured) * len(statistics), margins)
        panels: dict[tuple[Any, str], Array] = {}
        for name in measured:
            read = _value_reader(rows, used, name)
            filled, found = grid.summarise(read, statistics)
            panels |= {(name, statistic): x for statistic, x in zip(statistics, found, strict=True)}
        notes = [_caption(measured, statistics, across), *left_out]
        return grid.table(panels, filled, ", ".join(map(label_text, down)), notes)


@dataclass(frozen=True)
class _Grid:
    """The two axes, each with tuples as levels, and whether each ends in a total."""

    axes: tuple[Key, Key]
    totalled: tuple[bool, bool]

    @classmethod
    def of(cls, rows: Rows, keys: list[list[Key]], n_panels: int, margins: bool) -> "_Grid":
        cross: Callable[[Key, Key], Key] = Key.cross
        if math.prod(key.size for axis in keys for key in axis) * n_panels > _MOST_DENSE_CELLS:
            keys, cross = [[key.observed() for key in axis] for axis in keys], Key.cross_observed
        down, across = (reduce(cross, axis) if axis else Key.constant(rows) for axis in keys)
        if (cells := down.size * across.size * n_panels) > MOST_CELLS:
            raise TooLargeError(
                f"The table would have {down.size:,} rows and {across.size * n_panels:,} columns, "
                f"or {cells:,} cells, and the limit is {MOST_CELLS:,}. Use bins, merge some "
                "levels, or move the keys to index, which lists only the combinations that occur."
            )
        return cls((down, across), (margins, margins and bool(keys[1])))

    def summarise(self, read: Reader | None, statistics: list[str]) -> tuple[Array, list[Array]]:
        """Count the rows in each cell, and compute a matrix for each statistic."""
        cells = Grouped.of(*self.axes, read, statistics)
        whole, grouped = cells.backend.xp.sum(cells.totals["count"]), cells
        for axis in np.flatnonzero(self.totalled).tolist():
            grouped = grouped.with_margin(axis)

        def compute(statistic: str) -> Array:
            if statistic == "percent":
                return 100 * grouped.statistic("count") / whole
            if statistic == "median" and read is not None:
                return self._medians(read)
            return grouped.statistic(statistic)

        return cells.totals["rows"], [compute(statistic) for statistic in statistics]

    def table(
        self, panels: dict[tuple[Any, str], Array], filled: Array, title: str, notes: list[str]
    ) -> Table:
        """Set the panels side by side, without the rows and columns that no row of data is in."""
        rows = self.axes[0].rows
        xp = rows.backend.xp
        (down, index), (across, levels) = (self._shown(filled, axis) for axis in (0, 1))
        kept = [xp.take(xp.take(x, down, axis=0), across, axis=1) for x in panels.values()]
        heads = _headings(list(panels), keyed=levels != [()])
        labels = [_plain(head + level) for head in heads for level in levels]
        is_count = np.repeat([statistic == "count" for _, statistic in panels], len(levels))
        return Table(
            xp.concat(kept, axis=1),
            map(_plain, index),
            labels,
            counts=[labels[j] for j in np.flatnonzero(is_count)],
            index_name=title,
            notes=notes,
            home=rows.home,
        )

    def _shown(self, filled: Array, axis: int) -> tuple[Array, list[tuple[Any, ...]]]:
        key = self.axes[axis]
        backend = key.rows.backend
        used = np.flatnonzero(HOST.adopt(backend.xp.sum(filled, axis=1 - axis)))
        levels = key.decode(used)
        if self.totalled[axis]:
            used = np.append(used, key.size)
            levels.append((free_label("total", {level[0] for level in levels}),))
        return backend.adopt(used), levels

    def _medians(self, read: Reader) -> Array:
        """Go back to the rows for each margin, since medians do not merge."""
        rows = self.axes[0].rows
        downs, acrosses = (
            [key, Key.constant(rows)] if totalled else [key]
            for key, totalled in zip(self.axes, self.totalled, strict=True)
        )
        concat = rows.backend.xp.concat
        return concat([concat([medians(d, a, read) for a in acrosses], axis=1) for d in downs])


def _as_statistics(aggfunc: Any) -> list[str]:
    wanted = as_list(aggfunc)
    if not wanted or any(not isinstance(s, str) or s not in STATISTICS for s in wanted):
        raise ValueError(f"aggfunc must be one or more of {STATISTICS}, not {aggfunc!r}.")
    return list(dict.fromkeys(map(str, wanted)))


def _checked_bins(bins: Any, down: list[Hashable], across: list[Hashable]) -> Mapping[Any, Any]:
    if not down:
        raise ValueError("index must name at least one column.")
    if bins is None:
        return {}
    if not isinstance(bins, Mapping):
        raise TypeError(
            f"bins must map a key to its width or edges, as in {{{down[0]!r}: 10}}, not {bins!r}."
        )
    if stray := [name for name in bins if name not in (*down, *across)]:
        raise ValueError(f"bins has {list_labels('column', stray)}, not in index or columns.")
    return bins


def _choose_values(
    frame: Frame, values: Any, keys: list[Hashable], statistics: list[str]
) -> tuple[list[Any], list[str]]:
    """List the columns to summarise, and a note on any that were left out."""
    named = as_list(values, frame.columns)
    if set(statistics) <= set(_COUNTING):
        return list(dict.fromkeys(named)) or [_ROWS], []
    chosen = frame.select(named or [name for name in frame.columns if name not in keys]).columns
    numeric = [name for name, column in chosen.items() if column.is_numeric]
    other = [name for name, column in chosen.items() if not column.is_numeric]
    if named and other:
        raise TypeError(
            f"values has text, dates or categories in {list_labels('column', other)}, "
            "which can only be counted. Pass aggfunc='count'."
        )
    if not numeric:
        raise ValueError("data has no numeric column but its keys. Pass aggfunc='count'.")
    return numeric, [f"Not numeric: {list_labels('column', other)}."] if other else []


def _value_reader(rows: Rows, frame: Frame, name: Hashable) -> Reader | None:
    if name is _ROWS:
        return None
    column = frame.columns[name]
    if column.is_numeric:
        return rows.reader(column)
    key = factorise(rows, column, name)
    return key.lookup(np.array([np.nan if level is None else 0.0 for level in key.levels()]))


def _labelled(key: Key) -> Key:
    return key.relabelled(lambda levels: [(level,) for level in name_missing(levels)])


def _plain(parts: tuple[Any, ...]) -> Hashable:
    return parts[0] if len(parts) == 1 else parts


def _headings(panels: list[tuple[Any, str]], keyed: bool) -> list[tuple[Any, ...]]:
    """Name each panel by what sets it apart from the others."""
    varying = [part for part in (0, 1) if len({panel[part] for panel in panels}) > 1]
    if not varying and not keyed:
        varying = [1 if panels[0][0] is _ROWS else 0]
    return [tuple(panel[part] for part in varying) for panel in panels]


def _caption(measured: list[Any], statistics: list[str], across: list[Hashable]) -> str:
    def listed(names: Sequence[Any]) -> str:
        *first, last = map(label_text, names)
        return f"{', '.join(first)} and {last}" if first else last

    subject = "each column" if len(measured) > 1 else listed(measured)
    where = f", with {listed(across)} across" if across else ""
    return f"The {listed(statistics)} of {'rows' if measured[0] is _ROWS else subject}{where}."
