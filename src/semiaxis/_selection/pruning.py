"""Cost-complexity pruning of a grown tree (Breiman et al., 1984), at many strengths at once.

Refitting with each `ccp_alpha` would grow the same tree again, and prune it in quadratic time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from semiaxis._backend import Array


def held_out_losses(model: Any, X: Array, y: Array, alphas: Array) -> Array:
    """Sum the rows' losses and their squares, for each strength: shape (2, strengths).

    The loss is the squared error, which for classes is the Brier score.
    """
    tree, paths = model.tree_, model.decision_path(X)
    nodes, y, values = paths.indices, np.repeat(y, np.diff(paths.indptr)), tree.value[:, 0]
    if hasattr(model, "classes_"):
        seen = np.searchsorted(model.classes_, y).clip(max=len(model.classes_) - 1)
        shares = values[nodes, seen] * (model.classes_[seen] == y)
        losses = 1 - 2 * shares + np.vecdot(values, values)[nodes]
    else:
        losses = (y - values[nodes, 0]) ** 2
    sums = np.column_stack([np.bincount(nodes, x, tree.node_count) for x in (losses, losses**2)])
    below: Array = np.empty((0, 2, len(alphas)))
    for level, inner, splits in _prune(tree, alphas):
        totals = np.repeat(sums[level, :, None], len(alphas), axis=2)
        totals[inner] = np.where(splits[:, None], below[::2] + below[1::2], totals[inner])
        below = totals
    return below[0]


def surviving_splits(tree: Any, alpha: float) -> Array:
    """List the nodes that still split after pruning at one strength."""
    reached, found = np.ones(1, dtype=bool), []
    for level, inner, splits in reversed(list(_prune(tree, np.array([alpha])))):
        survives = reached[inner] & splits[:, 0]
        found.append(level[inner][survives])
        reached = np.repeat(survives, 2)
    return np.concatenate(found)


def risks(tree: Any) -> Array:
    """Weigh each node's impurity by its share of the rows."""
    return tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]


def _prune(tree: Any, alphas: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield each level from the deepest: its nodes, which have children, and which should."""
    children = np.column_stack([tree.children_left, tree.children_right])
    levels = [np.zeros(1, dtype=int)]
    while len(parents := levels[-1][children[levels[-1], 0] >= 0]):
        levels.append(children[parents].ravel())
    risk, below = risks(tree), np.empty((0, len(alphas)))
    for level in reversed(levels):
        inner, costs = children[level, 0] >= 0, risk[level, None] + alphas
        branches = below[::2] + below[1::2]
        yield level, inner, branches < costs[inner]
        costs[inner] = np.minimum(costs[inner], branches)
        below = costs
