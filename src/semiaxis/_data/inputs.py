"""Turning whatever a user passes into a source, or into a clear error."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, backend_of, find_backend, is_array, share_memory
from semiaxis._backend.precision import type_name
from semiaxis._data.frame import (
    FrameSource,
    as_frame,
    column_names,
    frame_library,
    is_frame,
    is_instance,
    is_real,
    require_unique,
)
from semiaxis._data.sliced import ArraySource, StoredSource
from semiaxis._data.source import Source

_SMALL_FRAME_CELLS = 2**18
"""No more than a block, which is quicker to copy than to read column by column."""


@contextmanager
def open_source(data: Any, **options: Any) -> Iterator[Source]:
    """Call `as_source`, and make its backend active while it is used."""
    source = as_source(data, **options)
    with source.backend.active():
        yield source


def as_source(
    data: Any,
    *,
    sample_weight: Any = None,
    device: Any = None,
    argument: str = "X",
    differentiable: bool = False,
    partial: bool = False,
) -> Source:
    """View a matrix of numbers as a source, without copying it.

    Parameters
    ----------
    data
        An array, list, data frame, mapping, sparse matrix, array on disk, Dask array or batches.
    sample_weight
        How many times each row counts.
    device
        Where the work is done, if not where the data lives.
    argument
        What error messages call `data`.
    differentiable
        Keep the record of gradients. Kernels must then do without float64 if the device has none.
    partial
        The rows are some of many, so all their weights may be zero.
    """
    source = _choose_source(data, argument).replace(argument=argument)
    if source.n_columns == 0:
        raise ValueError(
            f"{argument} has 0 feature(s) (shape=({source.n_rows}, 0)) while a minimum of 1 is "
            "required. Pass at least one column."
        )
    if device is not None:
        source.backend = find_backend(device, like=source.home).worker
    if isinstance(source, ArraySource) and not isinstance(source.array, np.ndarray):
        home = source.home
        if differentiable and home.tracks_gradient(source.array):
            source.backend = home
        else:
            view = home.host_view if source.backend is HOST else home.detach
            source.array = view(source.array)
    if sample_weight is not None:
        if not source.by_columns and source.in_parts:
            raise ValueError(
                f"sample_weight needs all rows of {argument} at once, not batches. "
                "Pass each batch with its weights to partial_fit or Moments.of."
            )
        source.weights = as_weights(
            sample_weight, source.n_rows, "sample_weight", "row", partial=partial
        )
    return source


def as_weights(
    weights: Any, length: int, argument: str, line: str, *, partial: bool = False
) -> Array:
    """Check one weight for each row or column, and return them on the host in float64."""
    values = _as_numbers(HOST.adopt(weights) if is_array(weights) else weights, argument)
    values = np.full(length, values) if values.ndim == 0 else values
    if values.shape != (length,):
        raise ValueError(
            f"{argument} must have one number for each {line}, in shape ({length},), "
            f"but has shape {values.shape}."
        )
    values = values.astype(np.float64, copy=False)
    if (bad := np.flatnonzero(~np.isfinite(values) | (values < 0))).size:
        raise ValueError(
            f"{argument} must be finite and not negative, but is {values[bad[0]]} "
            f"for {line} {bad[0]}."
        )
    if length and not (partial or values.any()):
        raise ValueError(f"{argument} is zero for every {line}. At least one must be positive.")
    return values


def require_output(out: Any, source: Source, n_columns: int) -> None:
    """Refuse an array that cannot receive `n_columns` results for each row of a source."""
    if not source.by_columns:
        raise ValueError("out= needs all rows of X at once, not batches. Use transform_batches.")
    shape = source.n_rows, n_columns
    if tuple(getattr(out, "shape", ())) != shape:
        raise ValueError(
            f"out must be an array of shape {shape}, not {getattr(out, 'shape', out)!r}."
        )
    if not hasattr(out, "dtype"):
        raise TypeError(f"out must be an array, not a {type(out).__name__}. Use set_output.")
    if "float" not in type_name(out.dtype):
        raise TypeError(f"out must have a floating type, but has {out.dtype}.")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("out is read-only. Open a memory map with the mode 'r+' or 'w+'.")
    if isinstance(source, ArraySource) and is_array(out) and share_memory(out, source.array):
        raise ValueError(
            "out shares memory with X, so scores could replace rows that are still to be read. "
            "Pass an array of its own."
        )


def require_batches(batches: Any) -> None:
    """Refuse one table where an iterable of them is expected."""
    if _is_table(batches):
        raise TypeError(
            f"batches must be an iterable of arrays, but is one {type(batches).__name__}. "
            "Pass it to transform, with out= if the scores belong on disk."
        )


def _choose_source(data: Any, argument: str) -> Source:
    if type(data) is np.ndarray:
        return ArraySource(_as_matrix(data, argument))
    if isinstance(data, Source):
        return data
    if is_frame(data):
        return _frame_source(data)
    if is_instance(data, "dask.array", "Array"):
        from semiaxis._data.dask import DaskSource

        return DaskSource(_check_matrix(data, argument))
    if _is_sparse(data):
        from semiaxis._data.sparse import SparseSource

        return SparseSource(_check_matrix(data, argument))
    if _is_stored(data):
        return StoredSource(_check_matrix(data, argument))
    if _is_batches(data):
        from semiaxis._data.batches import BatchSource

        return BatchSource(data, as_source)
    if isinstance(data, str | os.PathLike):
        raise TypeError(
            f"{argument} must hold numbers, but is the path or text {os.fspath(data)!r:.80}. "
            "Open the file first, as with numpy.load(path, mmap_mode='r')."
        )
    return ArraySource(_as_matrix(data, argument))


def _is_sparse(data: object) -> bool:
    return hasattr(data, "tocsr") or "sparse" in str(getattr(data, "layout", ""))


def _is_stored(data: Any) -> bool:
    if is_array(data):
        return isinstance(data, np.ma.MaskedArray)
    sliceable = hasattr(data, "__getitem__") and len(getattr(data, "shape", ())) == 2
    return sliceable and isinstance(getattr(data, "dtype", None), np.dtype)


def _is_batches(data: Any) -> bool:
    if isinstance(data, list | tuple):
        from semiaxis._data.batches import rows_of

        return len(data) > 0 and _is_table(rows_of(data[0]))
    whole = is_array(data) or hasattr(data, "__array__") or isinstance(data, str | bytes)
    return isinstance(data, Iterable) and not whole


def _is_table(data: Any) -> bool:
    return len(getattr(data, "shape", ())) == 2 or is_frame(data)


def _frame_source(data: Any) -> Source:
    if not _comes_as_one_array(data):
        return FrameSource(as_frame(data))
    require_unique(names := column_names(data))
    return ArraySource(data.to_numpy(), names)


def _comes_as_one_array(data: Any) -> bool:
    """Tell whether a frame is of one plain type, and is small or already wraps one array."""
    if (library := frame_library(data)) is None:
        return False
    (n, p), in_pandas = data.shape, library == "pandas"
    if n * p <= _SMALL_FRAME_CELLS:
        plain = ("float32", "float64") if in_pandas else ("Float32", "Float64")
        types = set(data.dtypes.values if in_pandas else data.dtypes)
        return len(types) == 1 and str(types.pop()) in plain
    if not in_pandas:
        return False
    head = data[:1]
    cells = head.to_numpy()  # A wrapped array gives the same memory each time.
    return is_real(cells.dtype) and np.may_share_memory(cells, head.to_numpy())


def _as_matrix(data: Any, argument: str) -> Array:
    if isinstance(data, np.ndarray) or not is_array(data):
        data = _as_numbers(data, argument)
    return _check_matrix(data, argument)


def _as_numbers(data: Any, argument: str) -> Array:
    """Make a real NumPy array of a list, or of an array of Python numbers."""
    if isinstance(data, list | tuple) and data and is_array(data[0]):
        data = [backend_of(row).to_numpy(row) if is_array(row) else row for row in data]
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{argument} must have rows of one length: {error}") from None
    if array.dtype == object:
        if text := next((cell for cell in array.flat if isinstance(cell, str | bytes)), None):
            raise TypeError(f"{argument} must hold numbers, but has the text {text!r}.")
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{argument} must hold numbers: {error}") from None
    _require_real(array.dtype, argument)
    return array


def _check_matrix(data: Any, argument: str) -> Any:
    _require_real(data.dtype, argument)
    if len(data.shape) != 2:
        raise ValueError(
            f"{argument} must be a 2D array, but has shape {tuple(data.shape)}. "
            "Reshape your data: (-1, 1) for one column, or (1, -1) for one row."
        )
    return data


def _require_real(dtype: object, argument: str) -> None:
    if is_real(dtype):
        return
    if type_name(dtype).startswith("complex"):
        raise ValueError(
            f"Complex data not supported: {argument} has type {dtype}. "
            "Pass the real and imaginary parts as separate columns."
        )
    raise TypeError(
        f"{argument} must hold numbers, but has type {dtype}. "
        "Convert text to numbers, or encode categories with DummyEncoder."
    )
