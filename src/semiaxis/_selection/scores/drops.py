"""The squared error of the subsets within a larger one: bounded, or all worked out."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._data.schedule import split
from semiaxis._selection.scores.base import Drops, Finished
from semiaxis._selection.scores.design import Design, batches, orthonormalise, triangles

FEW_FREE = 14
"""With this few free columns, trying every way to drop them costs about as much as one branch."""

_SUBSETS_AT_ONCE = 2**16
_LEAST_PIVOT = 1e-4
"""Trying every way works on products, so it is trusted only where they lose few digits."""

_RIDGE = 1e-14
"""Too small to move a fit that could be chosen, but it lets aliased columns be inverted."""

_SQUARINGS = 3


class LinearDrops:
    """Finds what dropping variables costs, as shares of the total sum of squares."""

    def __init__(self, design: Design) -> None:
        self._design = design
        ridge = _RIDGE * np.eye(len(design.vectors))
        self._vectors = HOST.triangle(np.vstack([design.vectors.T, ridge])).T.copy()

    def __call__(self, subsets: Array, free: Array) -> Drops:
        """Measure subsets of shape (n, variables)."""
        owners = self._design.owners
        n, membership = len(subsets), np.eye(subsets.shape[1])[owners]
        drops = Drops(np.empty(n), np.zeros(subsets.shape), np.empty(n), np.zeros_like(subsets))
        for which, misfits, y, own, norms in self._fits(subsets):
            drops.aliased[which] = (norms * self._design.tolerances > 1) @ membership > 0
            own *= free[which][:, owners, None]
            drops.misfits[which] = misfits
            drops.rises[which] = np.matvec(own, y) ** 2 @ membership
            drops.overlaps[which] = _largest_eigenvalue(own)
        return drops

    def finish(self, subsets: Array, free: Array) -> Iterator[Finished]:
        """Find the best drops of each number outright, where few single columns are free."""
        design = self._design
        if design.widths.max() > 1:
            return
        few = np.flatnonzero(free.sum(axis=1) <= FEW_FREE)
        for which, misfits, y, own, _ in self._fits(subsets[few]):
            counts = free[few[which]].sum(axis=1)
            for count in np.unique(counts).tolist():
                alike = np.flatnonzero(counts == count)
                nodes = few[which[alike]]
                variables = np.nonzero(free[nodes])[1].reshape(len(nodes), count)
                directions = own[alike[:, None], design.starts[variables]]
                rises, drops, trusted = _best_drops(directions, y[alike])
                best = np.repeat(subsets[nodes, None], count + 1, axis=1)
                np.put_along_axis(best, np.broadcast_to(variables[:, None], drops.shape), ~drops, 2)
                totals = misfits[alike, None] + rises
                yield Finished(nodes[trusted], best[trusted], totals[trusted])

    def _fits(self, subsets: Array) -> Iterator[tuple[Array, ...]]:
        """Yield which subsets were fitted, their errors, and y and `_own_directions` in a basis."""
        for which, positions in batches(subsets[:, self._design.owners], len(self._vectors)):
            R = triangles(self._vectors, positions)
            own, norms = self._own_directions(R[:, :-1, :-1], positions[:, :-1])
            yield which, R[:, -1, -1] ** 2, R[:, :-1, -1], own, norms

    def _own_directions(self, R: Array, positions: Array) -> tuple[Array, Array]:
        """Span what only each variable can reach. Also give the inverse of how far it does."""
        design = self._design
        # Solving for each row of the inverse keeps it accurate beside the huge ones.
        inverse = np.linalg.inv(np.flip(R.mT, axis=(1, 2))).mT
        own = np.zeros((len(R), len(design.columns), R.shape[1]))
        own[np.arange(len(R))[:, None], positions] = np.flip(inverse, axis=(1, 2))
        norms = np.empty(own.shape[:2])
        for _, columns in design.members(np.arange(len(design.widths))):
            groups = own[:, columns]
            norms[:, columns] = orthonormalise(groups, None, np.zeros(columns.shape))
            own[:, columns] = groups
        return own, norms


def _largest_eigenvalue(directions: Array) -> Array:
    """Bound from above that of the Gram matrix of unit vectors, which is 1 if they are orthogonal.

    A projection on several directions is at least the sum of those on each, divided by this.
    """
    excess = directions @ directions.mT
    excess *= 1 - np.eye(excess.shape[1])
    for _ in range(_SQUARINGS):
        excess = excess @ excess
    return 1 + np.einsum("nij,nij->n", excess, excess) ** (0.5 / 2**_SQUARINGS)


def _best_drops(directions: Array, y: Array) -> tuple[Array, Array, Array]:
    """Find the 0, 1, ... directions that y has least of: how much, which, and if that is sure."""
    n, count, _ = directions.shape
    vectors = np.concatenate([directions, y[:, None]], axis=1)
    products = vectors @ vectors.mT
    products[:, -1, -1] = 0.0
    codes = np.argsort(np.bitwise_count(np.arange(2**count)), stable=True)
    edges = np.cumsum([0, *np.bincount(np.bitwise_count(codes))]).tolist()
    rises, best = np.empty((n, count + 1)), np.empty((n, count + 1), dtype=int)
    trusted = np.empty(n, dtype=bool)
    for cut in split(n, max(_SUBSETS_AT_ONCE >> count, 1)):
        gains, trusted[cut] = _sweep_every_way(products[cut])
        gains = gains.T.take(codes, axis=1)
        places = [gains[:, a:b].argmax(axis=1) + a for a, b in pairwise(edges)]
        best[cut] = codes[np.transpose(places)]
        rises[cut] = -np.take_along_axis(gains, np.transpose(places), axis=1)
    return rises, (best[..., None] >> np.arange(count)) % 2 == 1, trusted


def _sweep_every_way(products: Array) -> tuple[Array, Array]:
    """Find the last entry of each matrix after each set of sweeps, in shape (2 ** sweeps, n).

    Each step doubles the matrices, into those that skip a pivot and those that take it, and
    shrinks them by a row. So a set costs a few operations, however many pivots there are.
    """
    n = len(products)
    states, trusted = np.moveaxis(products, 0, -1), np.ones(n, dtype=bool)
    while (size := len(states) - 1) > 0:
        pivots, edge, rest = states[0, 0], states[0, 1:], states[1:, 1:]
        trusted &= pivots[-n:] > _LEAST_PIVOT  # Those that took every pivot have the least left.
        doubled = np.empty((size, size, 2, len(pivots)))
        doubled[:, :, 0] = rest
        taken = np.multiply(edge[:, None], edge / pivots, out=doubled[:, :, 1])
        np.subtract(rest, taken, out=taken)
        states = doubled.reshape(size, size, -1)
    return states.reshape(-1, n), trusted
