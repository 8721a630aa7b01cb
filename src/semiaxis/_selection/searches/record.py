"""The best subset of each size that a search has met."""

import numpy as np

from semiaxis._backend import Array
from semiaxis._selection.scores.base import Score

_TIE = 1e-11
"""Losses this close, in proportion, are equal. The first wins, so that backends agree."""


def to_beat(losses: Array) -> Array:
    """Give the loss below which another is better by more than rounding."""
    return losses * (1 - _TIE * np.sign(losses))


def first_best(losses: Array) -> int:
    """Find the first loss that no other beats."""
    least = losses.min()
    return int((losses <= least + _TIE * abs(least)).argmax())


class Record:
    """Scores subsets for a search, and keeps the best of each size."""

    def __init__(self, score: Score, target_score: float | None) -> None:
        self.score, self.space = score, score.space
        self.losses = np.full(self.space.n_variables + 1, np.inf)
        self.subsets: dict[int, Array] = {}
        self.goal = -np.inf if target_score is None else (target_score - score.offset) * score.sign
        self._allowed = slice(self.space.fewest, self.space.most + 1)

    def meet(self, subsets: Array) -> Array:
        """Score the subset in each row, and return the losses."""
        losses, sizes = self.score.losses(subsets), subsets.sum(axis=1)
        for size in np.unique(sizes[losses < to_beat(self.losses)[sizes]]):
            alike = np.flatnonzero(sizes == size)
            best = alike[first_best(losses[alike])]
            self._note(subsets[best].copy(), losses[best])
        return losses

    def step(self, subset: Array, moves: Array) -> tuple[Array | None, bool]:
        """Make the best of the moves in a mask, if any can be made. Tell if it set a record."""
        moves = np.flatnonzero(moves)
        if not len(moves):
            return None, False
        losses = self.score.neighbours(subset, moves)
        if losses[best := first_best(losses)] == np.inf:
            return None, False
        subset = subset.copy()
        subset[moves[best]] ^= True
        return subset, self._note(subset, losses[best])

    @property
    def satisfied(self) -> bool:
        """Whether a subset of an allowed size is good enough."""
        return self.goal > -np.inf and bool(self.losses[self._allowed].min() <= self.goal)

    def out_of_reach(self, size: int) -> bool:
        """Tell whether no subset of this size or more could be chosen."""
        return self.score.least_loss(size) > self.losses[self._allowed].min()

    def best_size(self) -> int:
        """Choose the smallest allowed size that is good enough, or else the one that is best."""
        losses = self.losses[self._allowed]
        if losses.min() == np.inf:
            raise ValueError(
                f"No subset of {self.space.fewest} variables can be fitted: too few columns vary "
                "independently, or there are too few rows. Lower n_features_to_select or keep."
            )
        best = int((losses <= self.goal).argmax()) if self.satisfied else first_best(losses)
        return self.space.fewest + best

    def forget_sizes_over(self, most: int) -> None:
        """Discard large subsets that were only met on the way."""
        self.subsets = {size: subset for size, subset in self.subsets.items() if size <= most}

    def _note(self, subset: Array, loss: float) -> bool:
        size = int(np.count_nonzero(subset))
        if better := bool(loss < to_beat(self.losses[size])):
            self.losses[size], self.subsets[size] = loss, subset
        return better
