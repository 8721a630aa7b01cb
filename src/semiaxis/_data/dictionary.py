"""Dictionary encoding: text, dates and categories as codes, by each library's own hash table."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._data.frame import Column, is_missing
from semiaxis._data.rows import Rows

Encoded = tuple[Sequence[Hashable], Array]
"""Labels, and each cell's position among them. A missing cell has -1 or a missing label."""

_BLOCK_ROWS = 2**18
"""Each block has its own dictionary, so that threads can share the hashing."""

_GUESS_ROWS = 2**11
"""Polars needs the labels before it encodes. This many rows usually show them all."""


def encode(column: Column, name: Hashable) -> Encoded:
    """Encode a column on the host. Labels are in their natural order, and None comes last."""
    cells = column.cells if column.in_array else column.cells.to_native()
    library = "numpy" if column.in_array else type(cells).__module__.partition(".")[0]
    encode_block = {"numpy": _numpy, "polars": _polars, "pyarrow": _arrow}.get(library, _pandas)
    sliceable, rows = getattr(cells, "iloc", cells), Rows(len(cells), HOST)
    try:
        blocks = rows.collect(lambda cut: encode_block(sliceable[cut]), at_least=_BLOCK_ROWS)
        present = {label for labels, _ in blocks for label in labels if not is_missing(label)}
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"The cells of column {name!r} cannot be levels ({error}). "
            "Each argument must be a string, a number or a date."
        ) from None
    declared = _declared_order(cells)
    ordered = [label for label in declared if label in present] if declared else _sorted(present)
    position = {label: i for i, label in enumerate(ordered)}
    codes, start = np.empty(len(cells), np.min_scalar_type(len(ordered))), 0
    for labels, local in blocks:
        lookup = [position.get(label, len(ordered)) for label in (*labels, None)]
        codes[start : start + len(local)] = np.array(lookup, codes.dtype).take(local)
        start += len(local)
    return [*ordered, None], codes


def _numpy(cells: Array) -> Encoded:
    if cells.dtype.kind in "mM":  # As a list, the finer units would turn into integers.
        labels, codes = np.unique(cells, return_inverse=True)
        return list(labels), codes
    position: dict[Hashable, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(position.__getitem__, cells.tolist()), np.int32, len(cells))
    return list(position), codes


def _pandas(cells: Any) -> Encoded:
    codes, labels = cells.array.factorize()
    return list(labels.tolist()), codes.astype(np.int32)


def _arrow(cells: Any) -> Encoded:
    encoded = cells.dictionary_encode().combine_chunks()
    return encoded.dictionary.to_pylist(), encoded.indices.cast("int32").fill_null(-1).to_numpy()


def _polars(cells: Any) -> Encoded:
    import polars as pl

    if cells.dtype in (pl.Object, pl.Null) or cells.dtype.is_nested():
        return _numpy(np.fromiter(cells, object, len(cells)))
    if cells.dtype == pl.String:
        for seen in (cells.head(_GUESS_ROWS), cells):
            labels = seen.unique().drop_nulls()
            codes = cells.cast(pl.Enum(labels), strict=False).to_physical()
            if codes.null_count() == cells.null_count():
                break
    else:
        labels = cells.unique().drop_nulls()
        positions = np.arange(len(labels), dtype=np.uint32)
        codes = cells.to_physical().replace_strict(labels.to_physical(), positions, default=None)
    return labels.to_list(), codes.cast(pl.Int32).fill_null(-1).to_numpy()


def _declared_order(cells: Any) -> list[Hashable]:
    """List the categories of a pandas categorical, a Polars enum or an ordered Arrow dictionary."""
    if getattr(getattr(cells, "type", None), "ordered", False):
        return cells.combine_chunks().dictionary.to_pylist()
    categories: Any = getattr(getattr(cells, "dtype", None), "categories", None)
    return categories.to_list() if hasattr(categories, "to_list") else []


def _sorted(labels: set[Any]) -> list[Hashable]:
    try:
        return sorted(labels)
    except TypeError:  # Such as numbers among text.
        return sorted(labels, key=lambda label: (type(label).__name__, str(label)))
