"""The count, range, mean and deviation of each column, with missing cells skipped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from semiaxis._backend import HOST, Array, backend_of
from semiaxis._backend.lines import LineKernels
from semiaxis._stats.marginals import MOST_CANCELLATION, Mean

_SAFE_SIZE = 1e120
"""Values beyond this, or all below its inverse, are rescaled by `_UNIT` before they are squared."""
_UNIT = 2.0**600


@dataclass(frozen=True)
class Profile:
    """One value for each column. A column with no cells has mean 0 and range (inf, -inf)."""

    n_rows: int
    count: Array
    low: Array
    high: Array
    mean: Mean
    deviation: Array
    """The root of the mean squared deviation."""

    @classmethod
    def of(cls, lines: Array, kernels: LineKernels) -> "Profile":
        """Summarise the lines of one block."""
        xp, n_rows = kernels.xp, lines.shape[1]
        low, high = kernels.extremes(lines)
        unit = _unit(xp.maximum(-low, high), kernels)
        if kernels.may_hold(unit != 1):
            lines = lines / unit[:, None]
        sums, count, missing = kernels.sums(lines), xp.full_like(low, n_rows), None
        if kernels.may_hold(xp.isnan(sums)):
            missing = xp.isnan(lines)
            lines = kernels.filled(lines, missing, 0.0)
            sums, count = kernels.sums(lines), count - kernels.counts(missing)
        divisor = count + kernels.backend.cast(count == 0)
        anchor = xp.where(low == high, low / unit, sums / divisor)
        remainder = xp.zeros_like(anchor)
        variance = kernels.dots(lines, lines) / divisor - anchor * anchor
        if kernels.may_hold(~(anchor * anchor <= MOST_CANCELLATION * variance)):
            shifted = lines - anchor[:, None]
            if missing is not None:
                shifted = kernels.filled(shifted, missing, 0.0)
            remainder = kernels.sums(shifted) / divisor
            variance = xp.abs(kernels.dots(shifted, shifted) / divisor - remainder * remainder)
        mean = Mean(anchor * unit, remainder * unit)
        return cls(n_rows, count, low, high, mean, xp.sqrt(variance) * unit)

    @classmethod
    def of_zeros(cls, count: Array) -> "Profile":
        """Summarise so many zeros in each column."""
        xp = backend_of(count).xp
        zero = xp.zeros_like(count)
        low = xp.where(count > 0, zero, zero + math.inf)
        return cls(0, count, low, 0 - low, Mean(zero, zero), zero)

    @classmethod
    def side_by_side(cls, parts: Sequence["Profile"]) -> "Profile":
        """Join the profiles of different columns of the same rows, on the host."""
        xp = backend_of(parts[0].count).xp
        joined = xp.concat([part._stacked() for part in parts], axis=1)
        return parts[0]._holding(HOST.adopt(joined))

    def take(self, columns: Array) -> "Profile":
        """Choose or reorder the columns, on the host."""
        return self._holding(self._stacked()[:, columns])

    def __add__(self, other: "Profile") -> "Profile":
        backend = backend_of(self.count)
        xp = backend.xp
        with backend.active():
            pool = Pool(self.count, other.count)
            mean, gap = pool.means(self.mean, other.mean)
            first, second = xp.sqrt(pool.first_share), xp.sqrt(pool.second_share)
            within = xp.hypot(self.deviation * first, other.deviation * second)
            deviation = xp.hypot(within, gap * first * second)
            low, high = xp.minimum(self.low, other.low), xp.maximum(self.high, other.high)
        return Profile(self.n_rows + other.n_rows, pool.count, low, high, mean, deviation)

    def _stacked(self) -> Array:
        mean = self.mean
        fields = self.count, self.low, self.high, mean.anchor, mean.remainder, self.deviation
        return backend_of(self.count).xp.stack(fields)

    def _holding(self, stacked: Array) -> "Profile":
        count, low, high, anchor, remainder, deviation = stacked
        return Profile(self.n_rows, count, low, high, Mean(anchor, remainder), deviation)


class Pool:
    """Two sets of rows, whose counts differ from one column or pair to the next and may be 0."""

    def __init__(self, first: Array, second: Array) -> None:
        self._backend = backend_of(first)
        self.count = first + second
        divisor = self.count + self._backend.cast(self.count == 0)
        self.first_share, self.second_share = first / divisor, second / divisor

    def means(self, first: Mean, second: Mean) -> tuple[Mean, Array]:
        """Find the mean of both sets, about the larger one's anchor, and the gap between them."""
        larger = self.first_share >= self.second_share
        anchor = self._backend.xp.where(larger, first.anchor, second.anchor)
        a, b = ((mean.anchor - anchor) + mean.remainder for mean in (first, second))
        return Mean(anchor, a * self.first_share + b * self.second_share), b - a


def _unit(size: Array, kernels: LineKernels) -> Array:
    """Choose for each line the power of two that keeps its squares within the range of float64."""
    unit = kernels.filled(kernels.xp.ones_like(size), size > _SAFE_SIZE, _UNIT)
    return kernels.filled(unit, (size > 0) & (size < 1 / _SAFE_SIZE), 1 / _UNIT)
