"""Lower bounds on the squared error of all subsets within a larger one."""

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._selection.scores.base import Drops
from semiaxis._selection.scores.design import Design, batches, orthonormalise, triangles

_RIDGE = 1e-14
"""Too small to move a fit that could be chosen, but it lets aliased columns be inverted."""

_SQUARINGS = 3


class LinearDrops:
    """Finds what dropping variables costs, for many subsets at once."""

    def __init__(self, design: Design) -> None:
        self._design = design
        ridge = _RIDGE * np.eye(len(design.vectors))
        self._vectors = HOST.triangle(np.vstack([design.vectors.T, ridge])).T.copy()

    def __call__(self, subsets: Array, free: Array) -> Drops:
        """Measure subsets of shape (n, variables), in units of the total sum of squares."""
        design = self._design
        drops = Drops(np.empty(len(subsets)), np.zeros(subsets.shape), np.empty(len(subsets)))
        for which, positions in batches(subsets[:, design.owners], len(self._vectors)):
            R = triangles(self._vectors, positions)
            own = self._own_directions(R[:, :-1, :-1], positions[:, :-1])
            own *= free[which][:, design.owners, None]
            rises = (own @ R[:, :-1, -1:])[..., 0] ** 2
            drops.misfits[which] = R[:, -1, -1] ** 2
            drops.rises[which] = rises @ (design.owners[:, None] == np.arange(subsets.shape[1]))
            drops.overlaps[which] = _largest_eigenvalue(own)
        return drops

    def _own_directions(self, R: Array, positions: Array) -> Array:
        """Span, for each variable, what the others of its subset cannot reach."""
        design = self._design
        own = np.zeros((len(R), len(design.columns), R.shape[1]))
        # Solving for each row of the inverse keeps it accurate beside the huge ones.
        own[np.arange(len(R))[:, None], positions] = np.linalg.inv(R.mT[:, ::-1, ::-1]).mT[
            :, ::-1, ::-1
        ]
        for _, columns in design.members(np.arange(len(design.widths))):
            groups = own[:, columns]
            orthonormalise(groups, None, np.zeros(columns.shape))
            own[:, columns] = groups
        return own


def _largest_eigenvalue(directions: Array) -> Array:
    """Bound from above that of the Gram matrix of unit vectors, which is 1 if they are orthogonal.

    A projection on several directions is at least the sum of those on each, divided by this.
    """
    excess = directions @ directions.mT
    excess *= 1 - np.eye(excess.shape[1])
    for _ in range(_SQUARINGS):
        excess = excess @ excess
    return 1 + np.einsum("nij,nij->n", excess, excess) ** (0.5 / 2**_SQUARINGS)
