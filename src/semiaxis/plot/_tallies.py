"""What the figures of distributions need from each column, found where the data lives."""

from dataclasses import dataclass

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._backend.groups import group_rows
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
    backend, xp = source.backend, source.backend.xp
    floor, ceiling = (backend.adopt(np.full(source.n_columns, x)) for x in (floor, ceiling))

    def least(block: Block) -> Array:
        x = block.dense()
        if not x.shape[0]:
            return backend.ones((3, x.shape[1])) * np.inf
        inside = (x >= floor) & (x <= ceiling)
        parts = x, -x, xp.floor(x) - x
        return xp.stack([xp.min(xp.where(inside, part, np.inf), axis=0) for part in parts])

    found = HOST.adopt(source.reduce(least, xp.minimum))
    low, high, fraction = np.where(np.isfinite(found), found, np.nan)
    return Range(low, -high, fraction == 0)


def read_histograms(source: Source, start: Array, width: Array, bins: int) -> Array:
    """Count each column's finite values in equal bins, giving shape (p, bins)."""
    backend, xp, size = source.backend, source.backend.xp, source.n_columns * bins
    start, width = backend.adopt(start), backend.adopt(width)
    offsets = backend.adopt(np.arange(0.0, size, bins))

    def count(block: Block) -> tuple[Array]:
        places = (block.dense() - start) / width
        codes = xp.where(xp.isfinite(places), xp.clip(places, 0.0, bins - 1.0), np.nan)
        codes = xp.where(xp.isnan(codes), float(size), xp.floor(codes) + offsets)
        return (group_rows(backend, xp.reshape(backend.cast(codes, "int64"), (-1,)), size).counts,)

    return HOST.adopt(source.total(count, at_least=bins)[0]).reshape(-1, bins)
