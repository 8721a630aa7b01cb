"""The count, range, mean and deviation of each column, with missing cells skipped."""

from dataclasses import dataclass

from semiaxis._backend import HOST, Array, backend_of
from semiaxis._backend.lines import LineKernels
from semiaxis._stats.marginals import Mean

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
        shifted = lines - anchor[:, None]
        if missing is not None:
            shifted = kernels.filled(shifted, missing, 0.0)
        remainder = kernels.sums(shifted) / divisor
        variance = xp.abs(kernels.dots(shifted, shifted) / divisor - remainder * remainder)
        mean = Mean(anchor * unit, remainder * unit)
        return cls(n_rows, count, low, high, mean, xp.sqrt(variance) * unit)

    @classmethod
    def side_by_side(cls, parts: list["Profile"]) -> "Profile":
        """Join the profiles of different columns of the same rows, on the host."""
        fields = zip(
            *(
                (p.count, p.low, p.high, p.mean.anchor, p.mean.remainder, p.deviation)
                for p in parts
            ),
            strict=True,
        )
        xp = backend_of(parts[0].count).xp
        count, low, high, anchor, remainder, deviation = (HOST.adopt(xp.concat(x)) for x in fields)
        return cls(parts[0].n_rows, count, low, high, Mean(anchor, remainder), deviation)

    def __add__(self, other: "Profile") -> "Profile":
        xp = backend_of(self.count).xp
        pool = Pool(self.count, other.count)
        mean, gap = pool.means(self.mean, other.mean)
        first, second = xp.sqrt(pool.first_share), xp.sqrt(pool.second_share)
        within = xp.hypot(self.deviation * first, other.deviation * second)
        return Profile(
            self.n_rows + other.n_rows,
            pool.count,
            xp.minimum(self.low, other.low),
            xp.maximum(self.high, other.high),
            mean,
            xp.hypot(within, gap * first * second),
        )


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
