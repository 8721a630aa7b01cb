"""What the figures of distributions need from each column, found where the data lives."""

from dataclasses import dataclass

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._backend.groups import group_rows
from semiaxis._backend.lines import line_kernels
from semiaxis._data.block import Block
from semiaxis._data.source import Source

_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True)
class Range:
    """The least and greatest value of each column, or NaN, and whether all are whole numbers."""

    low: Array
    high: Array
    whole: Array


def read_range(source: Source, floor: Array = -_LARGEST, ceiling: Array = _LARGEST) -> Range:
    """Find the range of the finite values, or of those between a floor and a ceiling."""
    backend, xp, kernels = source.backend, source.backend.xp, line_kernels(source.backend)
    floor, ceiling = (
        backend.adopt(np.full(source.n_columns, x)[:, None]) for x in (floor, ceiling)
    )

    def least(block: Block) -> Array:
        if not block.values.shape[0]:
            return backend.ones((3, block.values.shape[1])) * np.inf
        lines = kernels.lines(block.dense())
        lines = xp.where((lines >= floor) & (lines <= ceiling), lines, np.nan)
        low, high = kernels.extremes(lines)
        return xp.stack([low, -high, kernels.extremes(xp.floor(lines) - lines)[0]])

    found = HOST.adopt(source.reduce(least, xp.minimum))
    low, high, fraction = np.where(np.isfinite(found), found, np.nan)
    return Range(low, -high, fraction == 0)


def read_histograms(source: Source, start: Array, width: Array, bins: int) -> Array:
    """Count each column's finite values, none below `start`, in equal bins: shape (p, bins)."""
    backend, xp, size = source.backend, source.backend.xp, source.n_columns * bins
    start, width = backend.adopt(start), backend.adopt(width)
    offsets, last = backend.adopt(np.arange(0.0, size, bins)), backend.ones(1) * (bins - 1)

    def count(block: Block) -> tuple[Array]:
        places = (block.dense() - start) / width
        codes = xp.floor(xp.minimum(places, last)) + offsets
        codes = xp.where(xp.isfinite(places), codes, float(size))
        return (group_rows(backend, xp.reshape(backend.cast(codes, "int64"), (-1,)), size).counts,)

    return HOST.adopt(source.total(count, at_least=bins)[0]).reshape(-1, bins)
