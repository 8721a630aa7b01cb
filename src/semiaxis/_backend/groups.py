"""Counts, sums, extremes and medians of rows that share a code."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from semiaxis._backend.base import Array, Backend
from semiaxis._backend.host import HOST

_ROWS_WORTH_PARTITION = 200
"""With this many rows in a group on average, a loop that partitions each beats one sort of all."""


def group_rows(backend: Backend, codes: Array, size: int) -> "Groups":
    """Group rows by their int64 codes, which lie in ``range(size)``."""
    return (HostGroups if backend is HOST else Groups)(backend, codes, size)


class Groups:
    """The portable form, which sorts the codes and reads nothing back from the device.

    A GPU's own `bincount` and scatter add floats in a different order on each run, and stall when
    the groups are few. A difference of cumulative sums lets one large group spoil all later ones.
    """

    def __init__(self, backend: Backend, codes: Array, size: int) -> None:
        self.backend = backend
        self.codes = codes
        self.size = size

    def without(self, flags: Array) -> Self:
        """Leave out the flagged rows, by moving them past the last group."""
        codes = self.backend.xp.where(flags, self.size, self.codes)
        return type(self)(self.backend, codes, self.size)

    @cached_property
    def counts(self) -> Array:
        """The number of rows in each group."""
        return self._edges[1:] - self._edges[:-1]

    def sum(self, values: Array) -> Array:
        """Add up the float64 values of each group."""
        return self._reduce(values, self.backend.xp.add, 0.0)

    def min(self, values: Array) -> Array:
        """Find each group's least value, which is infinity if it has none."""
        return self._reduce(values, self.backend.xp.minimum, np.inf)

    def max(self, values: Array) -> Array:
        """Find each group's greatest value, which is minus infinity if it has none."""
        return self._reduce(values, self.backend.xp.maximum, -np.inf)

    def median(self, values: Array) -> Array:
        """Find each group's median, which is NaN if it has no value."""
        xp = self.backend.xp
        by_value = xp.argsort(values)
        by_both = xp.take(by_value, xp.argsort(xp.take(self.codes, by_value), stable=True))
        ordered, stops = xp.take(values, by_both), xp.cumulative_sum(self.counts)
        lower = self._pick(ordered, stops - 1 - self.counts // 2, np.nan)
        upper = self._pick(ordered, stops - (self.counts + 1) // 2, np.nan)
        return lower / 2 + upper / 2

    @cached_property
    def _order(self) -> Array:
        return self.backend.xp.argsort(self.codes, stable=True)

    @cached_property
    def _sorted_codes(self) -> Array:
        return self.backend.xp.take(self.codes, self._order)

    @cached_property
    def _edges(self) -> Array:
        xp = self.backend.xp
        codes = xp.arange(self.size + 1, dtype=xp.int64, device=self.backend.device)
        return xp.searchsorted(self._sorted_codes, codes)

    def _reduce(self, values: Array, join: Callable[[Array, Array], Array], empty: float) -> Array:
        """Scan each group in doubling steps (Hillis and Steele, 1986), and keep its last row."""
        xp, codes = self.backend.xp, self._sorted_codes
        running, step = xp.take(values, self._order), 1
        while step < codes.shape[0]:
            joined = join(running[step:], running[:-step])
            running[step:] = xp.where(codes[step:] == codes[:-step], joined, running[step:])
            step *= 2
        return self._pick(running, self._edges[1:] - 1, empty)

    def _pick(self, ordered: Array, positions: Array, empty: float) -> Array:
        xp, filled = self.backend.xp, self.counts > 0
        return xp.where(filled, xp.take(ordered, xp.where(filled, positions, 0)), empty)


class HostGroups(Groups):
    """NumPy, whose `bincount` adds in row order and needs no sort."""

    def without(self, flags: Array) -> Self:
        return super().without(flags) if flags.any() else self

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=self.size)[: self.size]

    def sum(self, values: Array) -> Array:
        return np.bincount(self.codes, values, minlength=self.size)[: self.size]

    def median(self, values: Array) -> Array:
        if len(values) < _ROWS_WORTH_PARTITION * self.size:
            return super().median(values)
        # NumPy sorts codes of one or two bytes by radix.
        order = np.argsort(self.codes.astype(np.min_scalar_type(self.size)), kind="stable")
        parts = np.split(values[order], np.cumsum(self.counts))[: self.size]
        return np.array([_middle(part) if len(part) else np.nan for part in parts])

    def _reduce(self, values: Array, join: Array, empty: float) -> Array:
        result = np.full(self.size + 1, empty)
        join.at(result, self.codes, values)
        return result[: self.size]


def _middle(values: Array) -> float:
    """Find the median of values that may be reordered."""
    half = len(values) // 2
    values.partition(half)
    return values[half] if len(values) % 2 else values[:half].max() / 2 + values[half] / 2
