"""A least-squares fit that takes in or lets go one column at a time.

This is the sweep operator (Goodnight, 1979) in orthogonal form, so the condition number is never
squared. One sweep, and the scores of all the next ones, each cost one pass over the small matrix.
"""

import numpy as np

from semiaxis._backend import Array
from semiaxis._selection.scores.design import DOUBT, Design, orthonormalise
from semiaxis._selection.space import toggled

_MOST_INFLATION = 1e3
"""Sweeping out a column this nearly aliased cancels digits, so the fit starts again instead."""

_DROPS_BETWEEN_RESTARTS = 256


class Sweep:
    """The fit of one subset, kept as ``vectors == residuals + coordinates.T @ basis``."""

    def __init__(self, design: Design) -> None:
        self._design = design
        n_vectors, entries = design.vectors.shape
        room = min(n_vectors, design.length)
        self._basis = np.empty((room, entries))
        self._coordinates = np.empty((room, n_vectors))
        self._inverse = np.empty((room, room))
        """Row i is, in the basis, the direction that only the i-th active column reaches."""
        self._restart()

    def neighbours(self, subset: Array, moves: Array) -> tuple[Array, Array]:
        """Find the error and the rank after each move. The rank is -1 if a variable is aliased."""
        self._move_to(subset)
        errors, ranks, doubtful = self._drops(moves) if subset[moves[0]] else self._additions(moves)
        if doubtful.any():
            subsets = toggled(subset, moves[doubtful])
            errors[doubtful], used = self._design.solve(subsets)
            ranks[doubtful] = self._design.ranks(subsets, used)
        return errors, ranks

    def _additions(self, moves: Array) -> tuple[Array, Array, Array]:
        design, y = self._design, self._residuals[-1]
        errors = np.full(len(moves), y[design.scored] @ y[design.scored])
        ranks, doubtful = np.full(len(moves), -1), np.zeros(len(moves), dtype=bool)
        for which, columns in design.members(moves):
            directions, tolerances = self._residuals[columns], design.tolerances[columns]
            norms = orthonormalise(directions, design.length, tolerances)
            lengths = directions[..., : design.length] @ y[: design.length]
            left = y[design.scored] - np.einsum(
                "mw,mwe->me", lengths, directions[..., design.scored]
            )
            errors[which] = np.vecdot(left, left)
            adds = (norms > tolerances).any(axis=1)
            clear = (norms > DOUBT * np.maximum(tolerances, self._tolerance)).all(axis=1)
            ranks[which[adds]] = len(self._active) + columns.shape[1]
            doubtful[which] = adds & ~clear
        return errors, ranks, doubtful

    def _drops(self, moves: Array) -> tuple[Array, Array, Array]:
        design, y, rank = self._design, self._residuals[-1], len(self._active)
        errors = np.full(len(moves), y[design.scored] @ y[design.scored])
        ranks = rank - design.widths[moves]
        if (
            rank < design.widths[self._subset].sum()
        ):  # An idle column may take a dropped one's place.
            return errors, ranks, np.ones(len(moves), dtype=bool)
        rows = np.zeros(len(design.columns), dtype=int)
        rows[self._active] = range(rank)
        for which, columns in design.members(moves):
            directions = self._inverse[rows[columns], :rank]
            orthonormalise(directions, None, np.zeros(columns.shape))
            lost = np.einsum("mw,mwk->mk", directions @ self._coordinates[:rank, -1], directions)
            if design.scored.start:
                left = y[design.scored] + lost @ self._basis[:rank, design.scored]
                errors[which] = np.vecdot(left, left)
            else:
                errors[which] += np.vecdot(lost, lost)
        return errors, ranks, np.zeros(len(moves), dtype=bool)

    def _move_to(self, subset: Array) -> None:
        owners = self._design.owners
        for column in np.flatnonzero(self._swept & ~subset[owners]).tolist():
            if not self._sweep_out(column):
                self._restart()
                break
        for column in np.flatnonzero(subset[owners] & ~self._swept).tolist():
            self._sweep_in(column)
        self._subset = subset.copy()

    def _restart(self) -> None:
        self._residuals = self._design.vectors.copy()
        self._active: list[int] = []
        self._swept = np.zeros(len(self._design.columns), dtype=bool)
        self._tolerance = 0.0
        self._n_drops = 0

    def _sweep_in(self, column: int) -> None:
        """Take one step of modified Gram-Schmidt, unless the column has nothing to add."""
        k, length, inverse = len(self._active), self._design.length, self._inverse
        residual, tolerance = self._residuals[column], self._design.tolerances[column]
        norm = (residual[:length] @ residual[:length]) ** 0.5
        if norm <= tolerance or k == len(inverse):
            return
        self._basis[k] = direction = residual / norm
        self._coordinates[k] = coordinates = self._residuals[:, :length] @ direction[:length]
        self._residuals -= coordinates[:, None] * direction
        inverse[:k, k] = inverse[:k, :k] @ self._coordinates[:k, column] / -norm
        inverse[k, :k], inverse[k, k] = 0.0, 1 / norm
        self._active.append(column)
        self._swept[column] = True
        self._tolerance = max(self._tolerance, tolerance)

    def _sweep_out(self, column: int) -> bool:
        """Reflect the column's own direction onto the last of the basis, and give that back."""
        k, row = len(self._active), self._active.index(column)
        mirror = self._inverse[row, :k].copy()
        norm = np.linalg.norm(mirror)
        self._n_drops += 1
        if norm > _MOST_INFLATION or self._n_drops > max(_DROPS_BETWEEN_RESTARTS, k):
            return False
        mirror[-1] += np.copysign(norm, mirror[-1])
        mirror *= 2**0.5 / np.linalg.norm(mirror)
        for rows in (self._basis[:k], self._coordinates[:k], self._inverse[:k, :k].T):
            rows -= mirror[:, None] * (mirror @ rows)
        self._residuals += self._coordinates[k - 1, :, None] * self._basis[k - 1]
        self._inverse[row], self._active[row] = self._inverse[k - 1], self._active[-1]
        self._active.pop()
        self._swept[column] = False
        return True
