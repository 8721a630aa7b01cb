"""Searches that add or drop the one best variable at each step.

They go on past a step that makes the score worse, so every size on the way competes.
"""

import numpy as np

from semiaxis._backend import Array
from semiaxis._selection.searches.record import Record

MOST_FOR_EVERY_SIZE = 50
"""With more variables, a search that adds them ends once no larger subset could win."""


def forward(record: Record) -> None:
    """Start from the kept variables, and add one at a time."""
    subset = record.space.kept
    while (larger := _grow(record, subset)) is not None:
        subset = larger


def stepwise(record: Record) -> None:
    """Go forward, but after each step drop variables while that beats the best of a smaller size.

    This is the floating search of Pudil, Novovicova and Kittler (1994). It ends, since each drop
    sets a record.
    """
    subset = kept = record.space.kept
    while (larger := _grow(record, subset)) is not None:
        subset = larger
        while (step := record.step(subset, subset & ~kept))[1]:
            subset = step[0]


def backward(record: Record) -> None:
    """Start from all variables that are not aliased, and drop one at a time."""
    start = record.score.fullest()
    record.meet(start)
    shrink(record, start[0])


def shrink(record: Record, subset: Array) -> None:
    """Drop variables, down to the fewest allowed or until the score is no longer good enough."""
    space = record.space
    while subset is not None and (size := np.count_nonzero(subset)) > space.fewest:
        if record.satisfied and record.losses[size] > record.goal:
            return
        subset = record.step(subset, subset & ~space.kept)[0]


def _grow(record: Record, subset: Array) -> Array | None:
    size = int(np.count_nonzero(subset))
    if record.satisfied or size >= record.space.most:
        return None
    if len(subset) > MOST_FOR_EVERY_SIZE and record.out_of_reach(size + 1):
        return None
    return record.step(subset, ~subset)[0]
