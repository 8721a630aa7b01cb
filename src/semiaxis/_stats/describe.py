"""The summary of each column that an analyst reads first."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, Backend
from semiaxis._data.frame import Frame, as_frame, is_frame
from semiaxis._data.source import Source
from semiaxis._data.table import Table
from semiaxis._stats.numeric import Numeric, as_table, is_vector, other_columns_note
from semiaxis._stats.order import read_quantiles
from semiaxis._stats.quantiles import as_shares, require_two_passes

_COUNTS = ("count", "missing")
_STATISTICS = ("mean", "median", "min", "max", "std", "variance", "variance_share", *_COUNTS)


def describe(X: Any, *, quantiles: Any = ()) -> Table:
    """Summarise each column, skipping and counting its missing cells.

    Parameters
    ----------
    X : array, data frame, sparse matrix, Dask array or batches, of shape (n, p) or (n,)
        Batches are read more than once, so they cannot come from an iterator.
    quantiles : sequence of floats
        Further quantiles, from 0 to 1. Their columns come last, with labels such as "25%".

    Returns
    -------
    Table
        A row for each column of `X`, in float64: mean, median, min, max, std and variance (both
        with n - 1), variance_share (of the sum of the variances), count and missing. A column that
        is not numeric has only the two counts, and is named under the table.

    Examples
    --------
    >>> describe({"price": [10, 20, 60], "rooms": [2, None, 4], "town": ["Ely", "Rye", None]})
           mean  median  min  max      std  variance  variance_share  count  missing
    price    30      20   10   60  26.4575       700        0.997151      3        0
    rooms     3       3    2    4  1.41421         2        0.002849      2        1
    town                                                                  2        1
    Not numeric: 'town'
    """
    further = {f"{100 * q:.12g}%": q for q in as_shares(quantiles, "quantiles").ravel().tolist()}
    labels = (*_STATISTICS, *further)
    require_two_passes(X)
    X = as_table(X) if is_vector(X) else X
    try:
        numeric = Numeric.of(X)
    except TypeError:
        if not is_frame(X):
            raise
        return _mixed_table(as_frame(X), np.empty((0, len(labels))), labels, HOST)
    source = numeric.source
    with source.backend.active():
        values = _statistics(source, list(further.values()))
    if numeric.mixed is not None:
        return _mixed_table(numeric.mixed, values, labels, source.home)
    return Table(values, source.labels, labels, counts=_COUNTS, home=source.home)


def _statistics(source: Source, further: list[float]) -> Array:
    profile, quantiles = read_quantiles(source, [0.5, *further])
    count = profile.count
    low, high = (np.where(count > 0, x, np.nan) for x in (profile.low, profile.high))
    finite = np.isfinite(low) & np.isfinite(high)
    mean = np.where(finite, profile.mean.value, low + high)
    std = np.where(finite & (count > 1), profile.deviation * np.sqrt(count / (count - 1)), np.nan)
    # Relative to the largest, so that a variance beyond float64 still has its share.
    relative = (std / np.fmax.reduce(std)) ** 2
    share = np.where(std == 0, 0.0, relative / np.nansum(relative))
    statistics = mean, quantiles[:, 0], low, high, std, std**2, share, count, profile.n_rows - count
    return np.column_stack([*statistics, quantiles[:, 1:]])


def _mixed_table(frame: Frame, numbers: Array, labels: Sequence[str], home: Backend) -> Table:
    """Give the columns that are not numeric their rows, among the others."""
    values, rows = np.full((len(frame.columns), len(labels)), np.nan), iter(numbers)
    counts = [labels.index(label) for label in _COUNTS]
    for row, column in zip(values, frame.columns.values(), strict=True):
        if column.is_numeric:
            row[:] = next(rows)
        else:
            missing = column.count_missing()
            row[counts] = frame.n_rows - missing, missing
    notes = other_columns_note(frame)
    return Table(values, frame.columns, labels, counts=_COUNTS, notes=notes, home=home)
