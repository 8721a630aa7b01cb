"""Reading y: one number or class for each row, on the host."""

from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, is_array
from semiaxis._data.frame import as_column, is_real

NO_TARGET = (
    "This selector requires y to be passed, but the target y is None. "
    "Call fit(X, y), or pass batches of (X, y)."
)


def as_target(y: Any, n_rows: int, argument: str = "y") -> Array:
    """Check that no target is missing, and give a NumPy array of numbers or else of objects."""
    if y is None:
        raise ValueError(NO_TARGET)
    values = _on_host(y.compute() if hasattr(y, "dask") else y)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{argument} must have one value for each of the {n_rows:,} rows of X, "
            f"but has shape {values.shape}."
        )
    values = values.reshape(n_rows)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {argument} has type {values.dtype}.")
    if not is_real(values.dtype):
        values = as_column(values.tolist(), argument).cells
    if is_real(values.dtype):
        bad = ~np.isfinite(values)
    else:
        bad = np.array([not isinstance(cell, str) for cell in values], dtype=bool)
    if bad.any():
        fix = "Each must be a finite number, or each a string. Fill it, or leave out the row."
        row = bad.argmax()
        raise ValueError(
            f"{argument} has a missing or unusable value, {values[row]}, in row {row}. {fix}"
        )
    return values


def as_numbers(target: Array, way_out: str) -> Array:
    """Refuse a target of text."""
    if not is_real(target.dtype):
        raise TypeError(f"y must hold numbers, but has the text {target[0]!r}. {way_out}")
    return target


def require_rows(n_rows: float, least: int) -> None:
    """Refuse too few rows to compare any two models."""
    if n_rows < least:
        raise ValueError(f"X has {n_rows:g} sample(s), but selecting needs at least {least} rows.")


def require_variation(constant: object) -> None:
    """Refuse a target that no column could explain."""
    if constant:
        raise ValueError("y is constant, or has one class, so no column can explain it. Check y.")


def _on_host(y: Any) -> Array:
    if isinstance(y, np.ma.MaskedArray):
        y = y.tolist()
    if is_array(y):
        return np.asarray(HOST.adopt(y))
    values = np.asarray(y)
    # NumPy would spell out a NaN among strings.
    return np.asarray(y, dtype=object) if values.dtype.kind == "U" else values
