"""What a group of levels has seen of the outcome, and whether two groups differ.

A group is a row of tallies that add up when groups merge: its levels, its rows, and then sums
that depend on the kind of outcome.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln

from semiaxis._backend import DOUBLE, HOST, Array
from semiaxis._data.rows import Reader
from semiaxis._stats.grouped import Grouped
from semiaxis._stats.keys import Key

LEVELS, ROWS, SUM, SQUARES = range(4)
_CLASSES = slice(2, None)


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
    def _log_p(self, a: Array, b: Array) -> Array:
        """Bound the logarithm of the p-value for two groups that were chosen in advance."""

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
        return self._log_p(a, b) + splits < np.log(allowed)

    def totals(self, groups: Array) -> Array:
        """Add up the tallies of the levels, given the group number of each."""
        totals = np.zeros((groups.max() + 1, self.tallies.shape[1]))
        np.add.at(totals, groups, self.tallies)
        return totals


@dataclass(frozen=True)
class NumberOutcome(Outcome):
    """Sums of the deviations from `centre`, and of their squares."""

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

    def _log_p(self, a: Array, b: Array) -> Array:
        """Run Welch's test, in a form that a few wild rows cannot pass.

        The degrees of freedom are the smaller group's, so one row is never evidence. No group's
        variance is taken to be less than that of both together, which is what chance would give.
        """
        both = self._variance(a + b)
        error = sum(np.fmax(self._variance(side), both) / side[..., ROWS] for side in (a, b))
        t2 = (self.centres(a) - self.centres(b))[..., 0] ** 2 / error
        df = np.minimum(a[..., ROWS], b[..., ROWS]) - 1
        # The tail is at most the density times (df + t^2) / (df t), whose logarithm never
        # underflows, as it must not when it is set against the number of splits.
        kernel = -(df - 1) / 2 * np.log1p(t2 / df) - betaln(df / 2, 0.5)
        return np.where((df > 0) & (t2 > 0), np.log(2) + kernel - np.log(df * t2) / 2, 0.0)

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

    def _log_p(self, a: Array, b: Array) -> Array:
        """Run Fisher's exact test of each class against the rest, in each direction."""
        tails = np.minimum(_log_excess(a, b), _log_excess(b, a)).min(axis=-1)
        return tails + np.log(2 if self.is_ordered else 2 * len(self.classes))


def _log_excess(a: Array, b: Array) -> Array:
    """Bound the chance that `a` holds so many of each class, by a geometric series."""
    hits, others = a[..., _CLASSES], b[..., _CLASSES]
    n, m = a[..., ROWS, None], b[..., ROWS, None]
    exactly = _log_choose(n, hits) + _log_choose(m, others) - _log_choose(n + m, hits + others)
    ratio = others * (n - hits) / ((hits + 1) * (m - others + 1))
    return np.where(ratio < 1, exactly - np.log1p(-ratio), 0.0)


def _log_choose(n: Array, k: Array) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
