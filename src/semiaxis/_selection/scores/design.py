"""Least squares on a square root of the moments, which keeps digits that products would lose."""

from collections.abc import Iterator

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._selection.space import Space
from semiaxis._stats.moments import Moments

ALIASED = 1e-9
"""A column is aliased if the others explain all but this share of its deviation."""

DOUBT = 30.0
"""Within this many times the tolerance, the rounding of the other columns must be weighed too."""

_EXACT_FIT = 1e-12
_BATCH_CELLS = 2**20


class Design:
    """The centred columns as short vectors of length 1, with the inner products of the long ones.

    `vectors` has a row for each usable column, and then one for y. Its first `length` entries stand
    for the rows that are fitted. Any more stand for held-out rows: they follow every step of a fit
    without steering it, and so end as its prediction errors.

    Columns are ordered by their right to stay when some are aliased: kept variables first, then
    wider ones. A constant column, or one that the rest of its own group explains, is not usable.
    """

    def __init__(
        self,
        moments: Moments,
        spacing: Array,
        space: Space,
        held_out: Moments | None = None,
        aliased: float = ALIASED,
    ) -> None:
        self.marginals = marginals = moments.marginals
        self.norms = np.where(marginals.squares > 0, np.sqrt(marginals.squares), 1.0)
        magnitudes = np.hypot(self.norms, marginals.count**0.5 * marginals.mean.value)
        rounding = spacing * magnitudes / self.norms
        self.varies = (marginals.squares > 0) & (rounding < 1)
        self.total = self.norms[-1] ** 2
        """The sum of squares of y, which is the unit of the errors."""
        self.floor = max(_EXACT_FIT, rounding[-1] / 2) ** 2
        """Errors below this are rounding, and all count as an exact fit."""

        root = _root(moments)
        self.length = len(root)
        self.scored = slice(self.length, None) if held_out is not None else slice(None)
        if held_out is not None:
            gap = held_out.count**0.5 * (held_out.marginals.mean - marginals.mean)
            root = np.vstack([root, _root(held_out), gap])
        self.vectors = root.T / self.norms[:, None]
        self.tolerances = np.maximum(rounding[:-1], aliased)

        self.columns = self._usable(space)
        self.owners = space.owners[self.columns]
        self.widths = np.bincount(self.owners, minlength=space.n_variables)
        self.starts = np.zeros_like(self.widths)
        self.starts[self.owners[::-1]] = np.arange(len(self.owners))[::-1]
        self.vectors = np.ascontiguousarray(self.vectors[np.append(self.columns, -1)])
        self.tolerances = self.tolerances[self.columns]

    def solve(self, subsets: Array) -> tuple[Array, Array]:
        """Fit each subset. Returns its squared error, and the mask of the columns that it used."""
        used = subsets[:, self.owners]
        errors, doubtful, _ = self._errors(used)
        return self._settle(errors, used, doubtful)

    def judge(self, subsets: Array) -> tuple[Array, Array]:
        """Find each subset's squared error and rank, which is -1 if a variable adds nothing."""
        used = subsets[:, self.owners]
        errors, doubtful, spoiled = self._errors(used)
        used[spoiled] = False
        errors, used = self._settle(errors, used, doubtful & ~spoiled)
        return errors, self.ranks(subsets, used)

    def present(self, used: Array) -> Array:
        """Find the variables that have a column in each mask."""
        subsets = np.zeros((len(used), len(self.widths)), dtype=bool)
        rows, columns = np.nonzero(used)
        subsets[rows, self.owners[columns]] = True
        return subsets

    def ranks(self, subsets: Array, used: Array) -> Array:
        """Count the coefficients of each subset, or give -1 if one of its variables has none."""
        return np.where((self.present(used) == subsets).all(axis=1), used.sum(axis=1), -1)

    def slopes(self, used: Array) -> Array:
        """Solve for the coefficients of independent columns, on the scale of the vectors."""
        return _slopes(triangles(self.vectors[:, : self.length], _with_target(used[None])))[0]

    def in_units(self, used: Array, slopes: Array) -> Array:
        """Convert slopes on some vectors to one for each column of X, in its own units."""
        columns, spread = self.columns[used], np.zeros(len(self.norms) - 1)
        spread[columns] = slopes / self.norms[columns]
        return spread

    def members(self, variables: Array) -> Iterator[tuple[Array, Array]]:
        """Yield the variables of each width: where they are in `variables`, and their columns."""
        widths = self.widths[variables]
        for width in sorted(set(widths.tolist()) - {0}):
            which = np.flatnonzero(widths == width)
            yield which, self.starts[variables[which], None] + np.arange(width)

    def _errors(self, used: Array) -> tuple[Array, Array, Array]:
        """Also tell where a column may be aliased, and where a whole variable surely is."""
        errors, (doubtful, spoiled) = np.empty(len(used)), np.zeros((2, len(used)), dtype=bool)
        for which, positions in batches(used, self.vectors.shape[1]):
            R, columns = triangles(self.vectors[:, : self.length], positions), positions[:, :-1]
            pivots, tolerances = np.abs(np.linalg.diagonal(R)[:, :-1]), self.tolerances[columns]
            loosest = tolerances.max(axis=1, initial=0.0, keepdims=True)
            doubtful[which] = (pivots <= DOUBT * loosest).any(axis=1)
            if self.widths.max() <= 1:
                spoiled[which] = (pivots <= tolerances).any(axis=1)
            errors[which] = R[:, -1, -1] ** 2
            if self.scored.start:
                held_out = self.vectors[positions, self.scored]
                misses = held_out[:, -1] - np.vecmat(_slopes(R), held_out[:, :-1])
                errors[which] = np.vecdot(misses, misses)
        return errors, doubtful, spoiled

    def _settle(self, errors: Array, used: Array, doubtful: Array) -> tuple[Array, Array]:
        """Fit the doubtful masks again, without their aliased columns."""
        if doubtful.any():
            for mask in (used[i] for i in np.flatnonzero(doubtful)):
                independent = self._independent(np.flatnonzero(mask))
                mask[:] = False
                mask[independent] = True
            errors[doubtful] = self._errors(used[doubtful])[0]
        return errors, used

    def _independent(self, positions: Array) -> Array:
        """Leave out each column that those before it explain, to within their own rounding."""
        vectors = self.vectors[positions, : self.length]
        basis, weights = np.zeros_like(vectors), np.zeros((len(positions),) * 2)
        independent = np.zeros(len(positions), dtype=bool)
        for i, residual in enumerate(vectors):
            # The residual is `recipe @ vectors`. Going twice restores orthogonality.
            recipe = np.eye(1, len(positions), i)[0]
            for _ in range(2):
                coordinates = basis[:i] @ residual
                residual = residual - coordinates @ basis[:i]
                recipe -= coordinates @ weights[:i]
            norm = np.linalg.norm(residual)
            if norm > np.linalg.norm(recipe * self.tolerances[positions]):
                independent[i], basis[i], weights[i] = True, residual / norm, recipe / norm
        return positions[independent]

    def _usable(self, space: Space) -> Array:
        usable = self.varies[:-1].copy()
        for variable in np.flatnonzero(np.bincount(space.owners) > 1):
            members = np.flatnonzero(usable & (space.owners == variable))
            usable[members] = False
            usable[self._independent(members)] = True
        columns = np.flatnonzero(usable)
        owners = space.owners[columns]
        return columns[np.lexsort((owners, -np.bincount(owners)[owners], ~space.kept[owners]))]


def batches(used: Array, length: int) -> Iterator[tuple[Array, Array]]:
    """Yield masks with equally many columns: which they are, and their positions, with y's last."""
    counts = used.sum(axis=1)
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        step = max(_BATCH_CELLS // ((count + 1) * length), 1)
        for which in np.split(alike, range(step, len(alike), step)):
            yield which, _with_target(used[which])


def triangles(vectors: Array, positions: Array) -> Array:
    """Compute the square R of the QR decomposition of the vectors in each row of `positions`."""
    R: Array = np.linalg.qr(vectors[positions].mT, mode="r")
    short = positions.shape[1] - R.shape[1]
    return np.pad(R, ((0, 0), (0, short), (0, 0))) if short else R


def orthonormalise(groups: Array, length: int | None, tolerances: Array) -> Array:
    """Make each group of vectors orthonormal in its first `length` entries, in place.

    `groups` has shape (..., width, entries). A vector that those before it explain becomes zero.
    Returns the norm that each had left.
    """
    norms = np.empty(groups.shape[:-1])
    for i in range(groups.shape[-2]):
        vector, later = groups[..., i, :], groups[..., i + 1 :, :]
        norms[..., i] = norm = np.sqrt(np.vecdot(vector[..., :length], vector[..., :length]))
        vector *= np.where(norm > tolerances[..., i], 1 / norm, 0.0)[..., None]
        if later.size:
            later -= (later[..., :length] @ vector[..., :length, None]) * vector[..., None, :]
    return norms


def _root(moments: Moments) -> Array:
    root = moments.factor()
    return HOST.triangle(root) if len(root) > moments.n_columns else root


def _with_target(used: Array) -> Array:
    with_y = np.column_stack([used, np.ones(len(used), dtype=bool)])
    return np.nonzero(with_y)[1].reshape(len(used), -1)


def _slopes(R: Array) -> Array:
    """Back-substitute. A zero pivot belongs to a fit that is in doubt and will be made again."""
    pivots = R[:, :-1, :-1]
    pivots = pivots + np.eye(pivots.shape[1]) * (pivots == 0)
    return np.linalg.solve(pivots, R[:, :-1, -1:])[..., 0]
