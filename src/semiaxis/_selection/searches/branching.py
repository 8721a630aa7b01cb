"""Branch and bound (Furnival and Wilson, 1974), on many nodes at once.

A node stands for every subset that has all its fixed variables and any of its free ones. Its i-th
child drops the i-th free variable and fixes those before it. With the costliest drops first, as in
Hofmann, Gatu and Kontoghiorghes (2007), the largest branches have the worst bounds.
"""

import numpy as np

from semiaxis._backend import Array
from semiaxis._selection.scores.base import Bounds, Drops
from semiaxis._selection.searches.greedy import backward, stepwise
from semiaxis._selection.searches.record import Record, to_beat

NODES_AT_ONCE = 512

MOST_NODES = 1_000_000
"""Bounds cannot separate very many subsets that are nearly equal, so there is a limit."""


def branch_and_bound(record: Record, bounds: Bounds) -> None:
    """Find the best subset of each size up to the largest allowed."""
    # Good subsets at the start let the first bounds bite.
    stepwise(record)
    backward(record)
    kept = record.space.kept
    free = ~kept & (bounds.widths > 0)
    record.meet((kept | free)[None])
    stack, n_nodes = np.stack([kept, free])[None], 0
    while len(stack):
        stack, nodes = stack[:-NODES_AT_ONCE], stack[-NODES_AT_ONCE:]
        if (n_nodes := n_nodes + len(nodes)) > MOST_NODES:
            raise ValueError(
                f"search='exhaustive' gave up after {MOST_NODES:,} branches, as too many subsets "
                "fit almost equally well. Set a small max_features, or use search='stepwise'."
            )
        if len(nodes := nodes[_unfinished(record, bounds, nodes[:, 0], nodes[:, 1])]):
            stack = np.concatenate([stack, _branch(record, bounds, nodes[:, 0], nodes[:, 1])])
    record.forget_sizes_over(record.space.most)


def _unfinished(record: Record, bounds: Bounds, fixed: Array, free: Array) -> Array:
    """Take the answers that the score can give outright, and find the nodes that have none."""
    left = np.ones(len(fixed), dtype=bool)
    for finished in bounds.finish(fixed | free, free):
        sizes = finished.best.sum(axis=2)
        hopeful = bounds.loss(finished.misfits, sizes) < to_beat(record.losses)[sizes]
        losses = record.meet(finished.best[hopeful])
        # A best subset that has aliased columns may hide a runner-up without them.
        left[finished.which] = False
        left[finished.which[np.nonzero(hopeful)[0][losses == np.inf]]] = True
    return left


def _branch(record: Record, bounds: Bounds, fixed: Array, free: Array) -> Array:
    """Score the children's own subsets that could set a record, and return the hopeful children."""
    drops = bounds.drops(fixed | free, free)
    # Aliased variables cost nothing to drop one by one, and would hide their worth in every bound.
    priorities = np.where(drops.aliased, np.inf, drops.rises)
    places = np.argsort(np.argsort(np.where(free, -priorities, np.inf), axis=1, stable=True))
    parents, dropped = np.nonzero(free)
    place = places[parents, dropped, None]
    child_fixed = fixed[parents] | (places[parents] < place)
    child_free = free[parents] & (places[parents] > place)

    # Column j is about the subsets that lack j more of the child's free variables.
    n_free, more = child_free.sum(axis=1), np.arange(free.sum(axis=1).max(initial=1))
    sizes = np.maximum((child_fixed.sum(axis=1) + n_free)[:, None] - more, 0)
    misfits = _least_misfits(drops, free, parents, dropped, len(more))
    ranks = np.maximum(sizes, _least_ranks(bounds, child_fixed, child_free, len(more)))
    losses = bounds.loss(misfits, ranks)
    possible = (more <= n_free[:, None]) & (
        sizes <= min(record.space.most, bounds.widths.sum() - bounds.n_aliased)
    )

    hopeful = possible & (losses < to_beat(record.losses)[sizes])
    # The first child has its parent's fixed variables, which were dealt with before.
    smallest = hopeful[np.arange(len(place)), n_free] & (place[:, 0] > 0)
    record.meet(np.concatenate([(child_fixed | child_free)[hopeful[:, 0]], child_fixed[smallest]]))
    hopeful &= (losses < to_beat(record.losses)[sizes]) & (more > 0) & (more < n_free[:, None])
    children = np.stack([child_fixed, child_free], axis=1)[hopeful.any(axis=1)]
    return children[record.score.admits(children[:, 0])] if bounds.n_aliased else children


def _least_misfits(drops: Drops, free: Array, parents: Array, dropped: Array, count: int) -> Array:
    """Bound each child's misfit after 0, 1, ... more drops, which at best are the cheapest."""
    cheapest = _running_sums(np.sort(np.where(free, drops.rises, drops.rises.max())), count)
    own = drops.rises[parents, dropped, None]
    together = (own + cheapest[parents]) / drops.overlaps[parents, None]
    return drops.misfits[parents, None] + np.maximum(own, together)


def _least_ranks(bounds: Bounds, fixed: Array, free: Array, count: int) -> Array:
    """Bound the number of coefficients after 0, 1, ... more drops, which at best are the widest."""
    if bounds.widths.max() <= 1:
        return 0
    widest = -_running_sums(np.sort(-bounds.widths * free), count)
    return ((fixed | free) @ bounds.widths - bounds.n_aliased)[:, None] - widest


def _running_sums(rows: Array, count: int) -> Array:
    return np.cumulative_sum(rows[:, : count - 1], axis=1, include_initial=True)
