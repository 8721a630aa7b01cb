"""What a group of levels has seen of the outcome, and whether two groups differ.

A group is a row of tallies that add up when groups merge: its levels, its rows, and then sums
that depend on the kind of outcome.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaln, chdtrc, gammaln

from semiaxis._backend import DOUBLE, HOST, Array
from semiaxis._data.rows import Reader
from semiaxis._stats.grouped import Grouped
from semiaxis._stats.keys import Key

LEVELS, ROWS, SUM, SQUARES, CUBES, FOURTHS = range(6)
_CLASSES = slice(2, None)
_WILD_KURTOSIS = 18
"""From this kurtosis on, a row adds only one degree of freedom. It is set by simulation."""


@dataclass(frozen=True)
class Outcome(ABC):
    """The tallies of each level of one column, on the host."""

    tallies: Array

    @property
    @abstractmethod
    def is_ordered(self) -> bool:
        """Whether levels lie along one line, so that the best groups are runs along it."""

    @abstractmethod
    def centres(self, groups: Array) -> Array:
        """Place each group at a point, so that squared distance measures unlikeness."""

    @abstractmethod
    def report(self, groups: Array) -> dict[Hashable, Array]:
        """Name the figures that describe each group."""

    @abstractmethod
    def log_p(self, a: Array, b: Array) -> Array:
        """Bound the logarithm of the p-value for two groups that were chosen in advance."""

    @abstractmethod
    def _measures(self, levels: Array) -> list[tuple[Array, float, float]]:
        """List each measured quantity: its mean by level, and its variance and kurtosis in all."""

    def vary(self, levels: Array, alpha: float) -> bool:
        """Test some levels all at once, which finds differences too spread out for `differ`.

        The levels have a part of `alpha` in proportion to their number.
        """
        tails = [_spread_p(levels[:, ROWS], *measure) for measure in self._measures(levels)]
        return min(tails) * len(tails) < alpha * len(levels) / len(self.tallies)

    def loss(self, a: Array, b: Array) -> Array:
        """Compute how much a merge adds to the sum of squares within groups (Ward, 1963)."""
        distance = ((self.centres(a) - self.centres(b)) ** 2).sum(axis=-1)
        return distance / (1 / a[..., ROWS] + 1 / b[..., ROWS])

    def differ(self, a: Array, b: Array, alpha: float) -> Array:
        """Test two groups, allowing for every other way to split their levels (Kass, 1980).

        The pair has a part of `alpha` in proportion to its levels. Each size of the smaller side
        has an equal part of that, so one level that stands out need only beat other single ones.
        """
        levels = a[..., LEVELS] + b[..., LEVELS]
        splits = _log_choose(levels, a[..., LEVELS]) - np.log(2) * (2 * a[..., LEVELS] == levels)
        allowed = alpha * levels / len(self.tallies) / (levels // 2)
        return self.log_p(a, b) + splits < np.log(allowed)

    def totals(self, groups: Array) -> Array:
        """Add up the tallies of the levels, given the group number of each."""
        totals = np.zeros((groups.max() + 1, self.tallies.shape[1]))
        np.add.at(totals, groups, self.tallies)
        return totals


@dataclass(frozen=True)
class NumberOutcome(Outcome):
    """Sums of the deviations from `centre`, and of their next three powers."""

    centre: float

    @classmethod
    def of(cls, key: Key, read: Reader) -> "NumberOutcome":
        """Tally a numeric outcome by level."""
        cells = Grouped.of(key, Key.constant(key.rows), read, ["std"])
        found = cells.statistic("count"), cells.statistic("mean"), cells.scatter()
        counts, means, scatter = (HOST.adopt(x)[:, 0] for x in found)
        centre = float(means[np.argmax(counts)])
        sums = counts * (means - centre)
        tallies = [np.ones_like(counts), counts, sums, scatter + sums * (means - centre)]
        for power in (3, 4):
            raised = Grouped.of(key, Key.constant(key.rows), _raised(read, centre, power), ["mean"])
            tallies.append(counts * HOST.adopt(raised.statistic("mean"))[:, 0])
        return cls(np.column_stack(tallies), centre)

    @property
    def is_ordered(self) -> bool:
        """Always true of means."""
        return True

    def centres(self, groups: Array) -> Array:
        """Place each group at its mean."""
        return (groups[..., SUM] / groups[..., ROWS])[..., None]

    def report(self, groups: Array) -> dict[Hashable, Array]:
        """Give the mean."""
        return {"mean": self.centre + self.centres(groups)[:, 0]}

    def log_p(self, a: Array, b: Array) -> Array:
        """Run Welch's test, in a form that a few wild rows cannot pass.

        Each row of the smaller group but one adds degrees of freedom, so one row is never
        evidence, and it adds fewer where the tails are heavy. No group's variance is taken to be
        less than that of both together, which is what chance would give.
        """
        both = self._variance(a + b)
        error = sum(np.fmax(self._variance(side), both) / side[..., ROWS] for side in (a, b))
        t2 = (self.centres(a) - self.centres(b))[..., 0] ** 2 / error
        n, m = a[..., ROWS], b[..., ROWS]
        worth = np.fmax(_WILD_KURTOSIS / self._kurtosis(a + b), 1)
        df = np.minimum((np.minimum(n, m) - 1) * worth, n + m - 2)
        # The tail is at most the density times (df + t^2) / (df t), whose logarithm never
        # underflows, as it must not when it is set against the number of splits.
        kernel = -(df - 1) / 2 * np.log1p(t2 / df) - betaln(df / 2, 0.5)
        return np.where((df > 0) & (t2 > 0), np.log(2) + kernel - np.log(df * t2) / 2, 0.0)

    def _measures(self, levels: Array) -> list[tuple[Array, float, float]]:
        total = levels.sum(axis=0)
        return [(self.centres(levels)[:, 0], self._variance(total), self._kurtosis(total))]

    def _kurtosis(self, groups: Array) -> Array:
        """Give 3 for normal rows. What is lost to rounding counts as a heavy tail."""
        mean, second, third, fourth = (groups[..., SUM:] / groups[..., ROWS, None]).T
        central = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
        return np.maximum((central + 64 * DOUBLE.eps * fourth) / self._variance(groups) ** 2, 1)

    def _variance(self, groups: Array) -> Array:
        rows, squares = groups[..., ROWS], groups[..., SQUARES]
        rounding = 4 * DOUBLE.eps * (squares + DOUBLE.eps * rows * self.centre**2)
        return np.maximum(squares - groups[..., SUM] ** 2 / rows, rounding) / (rows - 1)


@dataclass(frozen=True)
class ClassOutcome(Outcome):
    """Counts of each class."""

    classes: list[Any]
    shares: Array
    """Of each class, in all rows."""

    @classmethod
    def of(cls, key: Key, classes: Key) -> "ClassOutcome":
        """Tally a class outcome by level."""
        counts = HOST.adopt(key.cross(classes).counts()).reshape(key.size, classes.size)
        tallies = np.column_stack([np.ones(key.size), counts.sum(axis=1), counts])
        return cls(tallies, classes.levels(), counts.sum(axis=0) / counts.sum())

    @property
    def is_ordered(self) -> bool:
        """True of two classes."""
        return len(self.classes) <= 2

    def centres(self, groups: Array) -> Array:
        """Scale the shares, so that the loss is the fall in Pearson's chi-squared."""
        return groups[..., _CLASSES] / groups[..., ROWS, None] / np.sqrt(self.shares)

    def report(self, groups: Array) -> dict[Hashable, Array]:
        """Give the share of each class."""
        shares = (groups[:, _CLASSES] / groups[:, ROWS, None]).T
        return {f"share_{name}": share for name, share in zip(self.classes, shares, strict=True)}

    def log_p(self, a: Array, b: Array) -> Array:
        """Run Fisher's exact test of each class against the rest, in each direction."""
        tails = np.minimum(_log_excess(a, b), _log_excess(b, a)).min(axis=-1)
        return tails + np.log(2 if self.is_ordered else 2 * len(self.classes))

    def _measures(self, levels: Array) -> list[tuple[Array, float, float]]:
        counts = levels[:, -1:] if self.is_ordered else levels[:, _CLASSES]
        shares = counts.sum(axis=0) / levels[:, ROWS].sum()
        variances = shares * (1 - shares)
        return list(zip(counts.T / levels[:, ROWS], variances, 1 / variances - 3, strict=True))


def _raised(read: Reader, centre: float, power: int) -> Reader:
    def raised(cut: slice) -> Array:
        deviations = read(cut) - centre
        squares = deviations * deviations
        return squares * (deviations if power == 3 else squares)

    return raised


def _spread_p(rows: Array, means: Array, variance: float, kurtosis: float) -> float:
    """Set the squares between levels against a chi-squared that heavy tails widen.

    One wild row can carry a level that has fewer rows than the kurtosis, so those do not count.
    """
    large = rows >= np.maximum(kurtosis, 2)
    rows, means, df = rows[large], means[large], large.sum() - 1
    if df < 1:
        return 1.0
    squares = rows @ (means - np.average(means, weights=rows)) ** 2 / variance
    widening = 1 + max(kurtosis - 3, 0) * (1 / rows).sum() / (2 * df)
    return float(chdtrc(df / widening, squares / widening))


def _log_excess(a: Array, b: Array) -> Array:
    """Bound the chance that `a` holds so many of each class, by a geometric series."""
    hits, others = a[..., _CLASSES], b[..., _CLASSES]
    n, m = a[..., ROWS, None], b[..., ROWS, None]
    exactly = _log_choose(n, hits) + _log_choose(m, others) - _log_choose(n + m, hits + others)
    ratio = others * (n - hits) / ((hits + 1) * (m - others + 1))
    return np.where(ratio < 1, exactly - np.log1p(-ratio), 0.0)


def _log_choose(n: Array, k: Array) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
