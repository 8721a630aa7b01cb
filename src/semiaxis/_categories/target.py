"""Reading `y` as numbers or as classes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from semiaxis._backend import Array, is_array
from semiaxis._categories.outcomes import ClassOutcome, NumberOutcome, Outcome
from semiaxis._data.frame import Column, as_column, as_frame, is_frame
from semiaxis._data.rows import Reader, Rows
from semiaxis._data.task import MOST_CODES, guess_task
from semiaxis._stats.keys import Key, extremes, factorise

MOST_CLASSES = 50


def as_target(y: Any, n_rows: int) -> Column:
    """View y as one column with a cell for each row."""
    if y is None:
        raise ValueError("CategoryMerger requires y to be passed, but the target y is None.")
    if is_frame(y) and len(columns := as_frame(y).columns) == 1:
        [column] = columns.values()
    else:
        column = as_column(y[:, 0] if is_array(y) and y.shape[1:] == (1,) else y, "y")
    if column.cells.shape[0] != n_rows:
        raise ValueError(f"y has {column.cells.shape[0]:,} rows, but X has {n_rows:,}.")
    return column


def tallier(rows: Rows, y: Column, task: str) -> Callable[[Key], Outcome]:
    """Settle the task, and make the function that tallies y by the levels of a key."""
    if y.is_numeric:
        read = rows.reader(y)
        _require_finite(rows, read)
        if task == "regression" or (task == "auto" and _has_many_values(rows, read)):
            return partial(NumberOutcome.of, read=read)
    elif task == "regression":
        raise TypeError("task='regression' needs numbers, but y has text, dates or categories.")
    classes = factorise(rows, y, "y").observed()
    if task == "auto" and y.is_numeric and guess_task(classes.levels()) == "regression":
        return partial(NumberOutcome.of, read=read)
    if classes.size > MOST_CLASSES:
        raise ValueError(
            f"y has {classes.size:,} classes, and the limit is {MOST_CLASSES}. "
            "If it holds amounts, pass them as numbers with task='regression'."
        )
    if None in classes.levels():
        raise ValueError("y has missing values. Leave out those rows.")
    return partial(ClassOutcome.of, classes=classes)


def _require_finite(rows: Rows, read: Reader) -> None:
    xp = rows.backend.xp

    def filled(cut: slice) -> tuple[Array, Array]:
        values = read(cut)
        return xp.where(xp.isnan(values), -np.inf, values), values

    if not all(map(math.isfinite, extremes(rows, filled))):
        raise ValueError("y has missing values (NaN) or infinity. Leave out those rows.")


def _has_many_values(rows: Rows, read: Reader) -> bool:
    """Look at the first rows, which for most amounts spares sorting all of them."""
    head = read(slice(0, min(rows.count, 100 * MOST_CODES)))
    return rows.backend.xp.unique_values(head).shape[0] > MOST_CODES
