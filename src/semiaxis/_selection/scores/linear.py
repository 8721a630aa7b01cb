"""Least squares, judged from the moments alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._selection.folds import dealt_moments, make_splits, read_moments, split_moments
from semiaxis._selection.predictor import Predictor
from semiaxis._selection.scores.base import Bounds
from semiaxis._selection.scores.design import Design
from semiaxis._selection.scores.drops import LinearDrops
from semiaxis._selection.scores.regression import RegressionScore
from semiaxis._selection.scores.sweep import Sweep
from semiaxis._selection.space import Space
from semiaxis._selection.training import Training
from semiaxis._stats.moments import Moments

CRITERIA = ("bic", "aic", "cp", "adjusted_r2", "cv")

MOST_BOUNDED_VARIABLES = 50


class LinearScore(RegressionScore):
    """The criteria of a linear model. The rows are read once, and the search runs on the host."""

    most_subsets = 2**20

    def __init__(self, data: Training, space: Space, criterion: str, cv: Any, groups: Any) -> None:
        moments, splits = _read(data, criterion, cv, groups)
        super().__init__(space, Design(moments, data.spacing, space), criterion)
        self._sweep = Sweep(self.design)
        self._folds = [Design(fitted, data.spacing, space, held) for fitted, held in splits]
        self._fold_sweeps = [Sweep(fold) for fold in self._folds]
        # The mean over the folds of each one's mean squared error, as scikit-learn takes it.
        self._shares = np.array(
            [
                fold.total / self.design.total * self.n_rows / held.count / len(splits)
                for fold, (_, held) in zip(self._folds, splits, strict=True)
            ]
        )
        if criterion == "cv":
            self.most_subsets = 2**16
        elif criterion == "adjusted_r2":
            self.sign, self.offset = -1.0, 1.0
        elif criterion == "cp":
            self._noise, self.offset = self._full_variance(), -self.n_rows

    def evaluate(self, subsets: Array) -> Array:
        """Fit each subset from the start."""
        errors, ranks = self.design.judge(subsets)
        held_out = [fold.solve(subsets)[0] for fold in self._folds]
        return self._judge(errors, held_out, ranks)

    def neighbours(self, subset: Array, moves: Array) -> Array:
        """Sweep to the subset, and score every move at once."""
        errors, ranks = self._sweep.neighbours(subset, moves)
        held_out = [sweep.neighbours(subset, moves)[0] for sweep in self._fold_sweeps]
        return self._judge(errors, held_out, ranks)

    def bounds(self) -> Bounds | None:
        """Bound the squared error, unless it is held out, or some subsets have none."""
        if not self.bounded:
            return None
        drops, widths = LinearDrops(self.design), self.design.widths
        return Bounds(
            drops, self._loss, widths, self.n_aliased, MOST_BOUNDED_VARIABLES, drops.finish
        )

    def predictor(self, subset: Array) -> Predictor:
        """Solve for the coefficients."""
        design = self.design
        [used] = design.solve(subset[None])[1]
        mean, slopes = (
            design.marginals.mean,
            design.in_units(used, design.slopes(used) * design.norms[-1]),
        )
        return Predictor(
            mean.anchor[:-1], slopes, float(mean.value[-1] - mean.remainder[:-1] @ slopes)
        )

    def _judge(self, errors: Array, held_out: list[Array], ranks: Array) -> Array:
        losses = self._loss(self._shares @ held_out if held_out else errors, ranks)
        return np.where(self.feasible(ranks), losses, np.inf)

    def _loss(self, misfits: Array, ranks: Array) -> Array:
        """Apply the criterion to squared errors that are shares of the total."""
        n, errors = self.n_rows, np.maximum(misfits, self.design.floor)
        if self.name == "adjusted_r2":
            return errors * (n - 1) / (n - 1 - ranks)
        if self.name == "cp":
            return errors / self._noise + 2 * (ranks + 1)
        variances = errors * (self.design.total / n)
        if self.name == "cv":
            return variances
        return self.penalised(n * np.log(2 * np.pi * np.e * variances), ranks)

    @property
    def _least_misfit(self) -> float:
        return self.full_fit[0]

    def _full_variance(self) -> float:
        if self.is_wide:
            raise ValueError(
                "criterion='cp' takes the noise from the fit of all columns, which needs more rows "
                f"than {self.n_rows:,.0f}. Use criterion='bic' or 'cv'."
            )
        error, rank = self.full_fit
        return max(error, self.design.floor) / (self.n_rows - 1 - rank)


def _read(
    data: Training, criterion: str, cv: Any, groups: Any
) -> tuple[Moments, Sequence[tuple[Moments, Moments]]]:
    if criterion != "cv":
        return read_moments(data.source), ()
    if data.y is None:
        return dealt_moments(data.source, cv)
    splits, p = make_splits(cv, data.y, groups, stratified=False), data.source.n_columns
    size = 80 * len(splits) * p * min(p, len(data.y))
    HOST.require_room(size, f"Sweeping {len(splits)} folds", "Use fewer folds or columns.")
    return split_moments(data.source, splits)
