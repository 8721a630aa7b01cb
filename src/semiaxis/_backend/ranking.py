"""The values at a few ranks of one NumPy line, without sorting it."""

from collections.abc import Sequence

import numpy as np

from semiaxis._backend.base import Array

_CACHED_CELLS = 2**18
"""Past this, a copy leaves the cache, and bracketing one quantile costs less than a partition."""
_MARGIN = 1.75
"""Half the width of a bracket, in roots of the sample's size: 3.5 standard errors or more."""


def select(line: Array, ranks: Sequence[int]) -> list[float]:
    """Find the values at some pairs of neighbouring ranks, in a line that is free of NaN."""
    if len(line) >= _CACHED_CELLS and len(ranks) == 2:
        return _bracketed(line, *ranks)
    return at_ranks(line.copy(), ranks)


def at_ranks(values: Array, ranks: Sequence[int]) -> list[float]:
    """Find the values at some ranks, reordering `values`."""
    found, done = {}, 0
    for rank in sorted(set(ranks)):
        if rank == done:
            found[rank] = values[done:].min()
        else:
            values[done:].partition(rank - done)
            found[rank], done = values[rank], rank + 1
    return [found[rank] for rank in ranks]


def _bracketed(line: Array, first: int, last: int) -> list[float]:
    """Search only the values that a sample puts near the ranks (Floyd and Rivest, 1975)."""
    step = round(len(line) ** (1 / 3) / 4)
    sample = line[::step].copy()
    margin = int(_MARGIN * len(sample) ** 0.5)
    ends = max(first // step - margin, 0), min(last // step + margin, len(sample) - 1)
    low, high = at_ranks(sample, ends)
    near = line <= high if ends[1] < len(sample) - 1 else np.ones(len(line), bool)
    through = int(np.count_nonzero(near))
    if ends[0] > 0:
        near &= line >= low
    values = line.take(np.flatnonzero(near))
    below = through - len(values)
    if below <= first and last < through:
        return at_ranks(values, (first - below, last - below))
    return at_ranks(line.copy(), (first, last))
