"""The exact search: by branch and bound if the score has bounds, and otherwise one by one."""

from itertools import combinations
from math import comb

import numpy as np

from semiaxis._selection.searches.branching import branch_and_bound
from semiaxis._selection.searches.record import Record


def exhaustive(record: Record) -> None:
    """Find the best subset of each size, or refuse a search that is too large."""
    space, score = record.space, record.score
    n_free, bounds = space.n_variables - space.n_kept, score.bounds()
    if bounds is not None and n_free <= bounds.most_variables:
        return branch_and_bound(record, bounds)
    counts = range(max(space.fewest - space.n_kept, 1), space.most - space.n_kept + 1)
    n_subsets = 0
    for count in counts:
        if (n_subsets := n_subsets + comb(n_free, count)) > score.most_subsets:
            bounded = f"{bounds.most_variables} variables, or " if bounds else ""
            raise ValueError(
                f"search='exhaustive' is limited to {bounded}{score.most_subsets:,} subsets for "
                f"this model and criterion, and {n_free:,} variables have more. Set a small "
                "max_features or n_features_to_select, or use search='stepwise' or 'genetic'."
            )
    for count in counts:
        if not record.satisfied:
            _enumerate(record, count)
    return None


def _enumerate(record: Record, count: int) -> None:
    """Score all ways to add `count` variables. Those that differ only in the last go together."""
    kept = record.space.kept
    free, positions = np.flatnonzero(~kept).tolist(), np.arange(len(kept))
    for first in combinations(free[:-1], count - 1):
        subset = kept.copy()
        subset[list(first)] = True
        if record.score.admits(subset[None])[0]:
            record.step(subset, ~subset & (positions > max(first, default=-1)))
