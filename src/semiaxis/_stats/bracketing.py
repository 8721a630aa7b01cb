"""Exact order statistics from passes over blocks of rows, in bounded memory.

A sample brackets each wanted rank. A pass counts the values below the bracket and keeps the few
inside it, which settles the rank (Floyd and Rivest, 1975). If the bracket missed, or held too many
to keep, the pass has still narrowed the search, and another follows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._backend.lines import LineKernels, line_kernels
from semiaxis._backend.ranking import at_ranks
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._stats.profile import Profile

_MARGIN = 4.0
"""Half the width of a bracket, in standard errors of a rank in the sample."""
_SAMPLE_FACTOR = 2.0
"""A sample has this many times n^(2/3) rows, to balance searching it against the values kept."""
_MOST_SAMPLED = 2**22
_MOST_KEPT = 2**23
"""The values that a pass may keep for all columns and quantiles together..."""
_LEAST_KEPT = 512
"""...unless that leaves fewer than this for each."""
_BLOCK_CELLS = 2**19
_BLOCK_ROWS = 512
"""A block has at least these many cells and rows, to repay the cost of calling the kernels."""
_BATCH_STEP = 16
"""Batches are of unknown length, so their sample starts as one row in this many."""
_MOST_PASSES = 100


def bracket(source: Source, shares: Sequence[float]) -> tuple[Profile, Array]:
    """Find the profile, and the values on either side of each quantile, in shape (p, q, 2)."""
    p = source.n_columns
    searches = [[_Search(share) for _ in range(p)] for share in shares]
    step = _first_aim(source, searches)
    profile, catches = _read(source, searches, step, Profile.of)
    profile = Profile.side_by_side([profile])
    for _ in range(_MOST_PASSES):
        for catch, rows in catches:
            for column, (counts, values) in enumerate(catch.by_line()):
                for row in rows:
                    row[column].learn(int(profile.count[column]), counts, values)
        if not (unsettled := [row for row in searches if any(s.found is None for s in row)]):
            found = np.array([[search.found for search in row] for row in searches])
            return profile, found.swapaxes(0, 1)
        n_rows, catches = _read(source, unsettled, 1, lambda lines, _: lines.shape[1])
        if n_rows != profile.n_rows:
            break
    raise ValueError(
        f"{source.argument} gave other rows when it was read again, so it has no exact quantiles. "
        "Pass batches that are the same each time."
    )


def reads_are_costly(source: Source) -> bool:
    """Tell whether reading scattered rows, or one column, costs about as much as a whole pass."""
    return source.in_parts or getattr(source, "slow_reads", False)


@dataclass
class _Search:
    """The search for the two values around one quantile of one column."""

    share: float
    floor: float = -math.inf
    ceiling: float = math.inf
    """Both values are known to lie from `floor` to `ceiling`."""
    low: float = -math.inf
    high: float = math.inf
    """The bracket for the next pass."""
    found: tuple[float, ...] | None = None

    def aim(self, sample: Array, share: float) -> None:
        """Set the bracket around `share` of a sample of the values that are still open."""
        size = len(sample)
        margin = _MARGIN * (math.sqrt(size * share * (1 - share)) + 1)
        first, last = math.floor(size * share - margin), math.ceil(size * share + margin)
        self.low, self.high = _ranked(sample, first, last, self.floor, self.ceiling)

    def learn(self, count: int, counts: Sequence[int], inside: Array) -> None:
        """Settle or narrow the search, from a pass's counts and the values that it kept."""
        if self.found is not None:
            return
        below, start, end, through = counts
        first = math.floor((count - 1) * self.share)
        ranks = first, min(first + 1, count - 1)
        if count == 0:
            self._settle(math.nan, math.nan)
        elif ranks[0] < below:
            self.low, self.high = self.floor, self.low
        elif ranks[1] >= through:
            self.low, self.high = self.high, self.ceiling
        elif len(inside) == end - start or not any(start <= rank < end for rank in ranks):
            lower, upper = (rank - start if rank < end else len(inside) for rank in ranks)
            self._settle(*_ranked(inside, lower, upper, self.low, self.high))
        else:
            self.floor, self.ceiling = self.low, self.high
            self.aim(inside, (ranks[1] - start) / (end - start))

    def _settle(self, *values: float) -> None:
        self.found = values
        self.low = self.high = math.inf  # Later passes keep nothing for this search.


def _ranked(values: Array, first: int, last: int, under: float, over: float) -> list[float]:
    """Find the values at two rising ranks, which may be off either end. It reorders `values`."""
    found = iter(at_ranks(values, [rank for rank in (first, last) if 0 <= rank < len(values)]))
    return [under if r < 0 else over if r >= len(values) else next(found) for r in (first, last)]


@dataclass
class _Catch:
    """What some rows hold in and around one bracket for each column, on the host."""

    counts: Array
    pieces: list[tuple[Array, Array]]
    """The columns, which rise within a piece, and the values that were kept."""
    size: int
    limit: int
    rate: float = 1.0
    """The share of them that thinning has left."""

    @classmethod
    def of(
        cls, lines: Array, kernels: LineKernels, bounds: Array, step: int, limit: int
    ) -> "_Catch":
        found = kernels.between(lines, bounds[0, :], bounds[1, :], step)
        counts, columns, values = map(HOST.adopt, found)
        columns = columns.astype(np.min_scalar_type(lines.shape[0]))  # These sort by radix.
        return cls(counts, [(columns, values)], len(values), limit)

    def __iadd__(self, other: "_Catch") -> "_Catch":
        rate = min(self.rate, other.rate)
        while rate * (self.size / self.rate + other.size / other.rate) > self.limit:
            rate /= 2
        (self.pieces, self.size), (pieces, size) = self._thinned(rate), other._thinned(rate)
        self.pieces += pieces
        self.counts, self.size, self.rate = self.counts + other.counts, self.size + size, rate
        return self

    def by_line(self) -> list[tuple[list[int], Array]]:
        """List each column's counts and values."""
        edges = np.arange(self.counts.shape[1] + 1)
        parts = (
            [values[a:b] for a, b in pairwise(np.searchsorted(columns, edges).tolist())]
            for columns, values in self.pieces
        )
        lines = map(np.concat, zip(*parts, strict=True))
        return list(zip(self.counts.T.astype(np.int64).tolist(), lines, strict=True))

    def _thinned(self, rate: float) -> tuple[list[tuple[Array, Array]], int]:
        if rate == self.rate:
            return self.pieces, self.size
        columns, values = (np.concat(arrays) for arrays in zip(*self.pieces, strict=True))
        # Chance only decides how many passes are needed, never the result.
        chance = np.random.default_rng(int(self.counts.sum()))
        kept = np.flatnonzero(chance.random(self.size, np.float32) < rate / self.rate)
        kept = kept[np.argsort(columns[kept], stable=True)]
        return [(columns[kept], values[kept])], len(kept)


def _first_aim(source: Source, searches: list[list[_Search]]) -> int:
    """Bracket from a sample. Where that costs a pass, return the step at which it takes rows."""
    if not source.by_columns:
        return _BATCH_STEP
    affordable = max(_MOST_SAMPLED // source.n_columns, _LEAST_KEPT)
    size = min(int(_SAMPLE_FACTOR * source.n_rows ** (2 / 3)), affordable)
    if reads_are_costly(source):
        return max(source.n_rows // size, 1)
    for column, line in enumerate(line_kernels(HOST).lines(HOST.adopt(source.sample(size)))):
        present = line[~np.isnan(line)]
        for row in searches:
            row[column].aim(present, row[column].share)
    return 1


def _read(
    source: Source,
    searches: list[list[_Search]],
    step: int,
    summarise: Callable[[Array, LineKernels], Any],
) -> tuple[Any, list[tuple[_Catch, list[list[_Search]]]]]:
    """Make one pass. Returns the sum of `summarise`, and each catch with the searches it serves."""
    alike: dict[tuple[tuple[float, float], ...], list[list[_Search]]] = {}
    for row in searches:
        alike.setdefault(tuple((search.low, search.high) for search in row), []).append(row)
    brackets = source.backend.adopt(np.array(list(alike), dtype=np.float64).swapaxes(1, 2).copy())
    limit = max(_MOST_KEPT // len(alike), _LEAST_KEPT * source.n_columns)

    def kernel(block: Block) -> tuple[Any, ...]:
        kernels = line_kernels(block.backend)
        lines = kernels.lines(block.values)
        each = kernels.xp.unstack(block.backend.adopt(brackets))
        catches = (_Catch.of(lines, kernels, bounds, step, limit) for bounds in each)
        return summarise(lines, kernels), *catches

    # One column is not copied to be turned on its side, so more of it fits.
    p = source.n_columns
    rows = 2 * _BLOCK_CELLS if p == 1 else max(_BLOCK_CELLS // p, _BLOCK_ROWS)
    summary, *catches = source.total(kernel, at_least=rows)
    return summary, list(zip(catches, alike.values(), strict=True))
