"""Logistic regression of two classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._selection.folds import make_splits, only_rows, read_moments, split_moments
from semiaxis._selection.predictor import Predictor
from semiaxis._selection.scores.base import Bounds, Drops
from semiaxis._selection.scores.design import Design, batches
from semiaxis._selection.scores.newton import Fits, Likelihood
from semiaxis._selection.scores.regression import RegressionScore
from semiaxis._selection.space import Space
from semiaxis._selection.training import Training
from semiaxis._stats.moments import Moments

CRITERIA = ("bic", "aic", "cv")

MOST_BOUNDED_VARIABLES = 24

_ALIASED = 1e-7
"""Newton's equations square the condition number, so they resolve less than least squares."""

_SAMPLE_ROWS = 127
_NO_RISE = 1e-7
"""A variable whose drop costs less deviance than this is likely to be aliased."""


@dataclass
class _Fitter:
    """Fits subsets to one set of rows, each from the best fit of the call before."""

    likelihood: Likelihood
    held_out: Likelihood | None = None
    n_held_out: int = 0

    def __post_init__(self) -> None:
        design = self.likelihood.design
        share = np.clip(design.marginals.mean.value[-1], 1e-9, 1 - 1e-9)
        self._flat = np.append(np.zeros(len(design.columns)), np.log(share / (1 - share)))
        self._start = self._flat

    def deviances(self, subsets: Array, *, race: bool = False) -> Array:
        """Find the deviance of each subset, on the held-out rows if there are any.

        In a `race`, a subset may get NaN if another with as many coefficients is better.
        """
        used = self.likelihood.design.solve(subsets)[1]
        deviances, best = np.empty(len(used)), (np.inf, self._start)
        for which, positions in batches(used, used.shape[1] + 1):
            fits = self.fit(positions, self._start, exact=self.held_out is not None, race=race)
            deviances[which], misfits = np.maximum(fits.deviances, 0.0), fits.deviances
            if self.held_out:
                # Where a separated fit ends depends on its start, and held-out rows can tell.
                if (again := fits.separated).any():
                    fits.coefficients[again] = self.fit(positions[again]).coefficients
                deviances[which] = self.held_out.measure(positions[:, :-1], fits.coefficients)[0]
                misfits = np.where(again, np.inf, misfits)
            if misfits[i := np.nanargmin(misfits)] < best[0]:
                best = misfits[i], np.zeros_like(self._start)
                best[1][np.roll(positions[i], 1)] = fits.coefficients[i]
        self._start = best[1]
        return deviances

    def fit(
        self,
        positions: Array,
        start: Array | None = None,
        *,
        exact: bool = True,
        race: bool = False,
    ) -> Fits:
        """Fit columns whose positions end with that of y, which here stands for the intercept."""
        start = (self._flat if start is None else start)[np.roll(positions, 1, axis=1)]
        return self.likelihood.maximise(positions[:, :-1], start, exact=exact, race=race)


class LogisticScore(RegressionScore):
    """The criteria of a logistic model, by passes over the rows where they live."""

    most_subsets = 2**14

    def __init__(self, data: Training, space: Space, criterion: str, cv: Any, groups: Any) -> None:
        source = data.source

        def design_of(moments: Moments) -> Design:
            return Design(moments, data.spacing, space, aliased=_ALIASED)

        sample = HOST.adopt(data.X.sample(_SAMPLE_ROWS), "float64")
        centre, self._folds = np.median(sample, axis=0), []
        if criterion != "cv":
            moments = read_moments(source)
        elif data.y is None:
            raise ValueError(
                "model='logistic' with criterion='cv' needs all rows at once, not batches. "
                "Use criterion='bic' or 'aic'."
            )
        else:
            splits = make_splits(
                cv, np.unique(data.y, return_inverse=True)[1], groups, stratified=True
            )
            moments, sides = split_moments(source, splits)
            for split, (fitted, _) in zip(splits, sides, strict=True):
                design = design_of(fitted)
                train, test = (
                    Likelihood(only_rows(source, rows), design, centre) for rows in split
                )
                self._folds.append(_Fitter(train, test, len(split[1])))
        super().__init__(space, design_of(moments), criterion)
        self._fitter = _Fitter(Likelihood(source, self.design, centre))

    def evaluate(self, subsets: Array, *, race: bool = False) -> Array:
        """Fit the subsets that have no aliased variable."""
        ranks, losses = self.design.judge(subsets)[1], np.full(len(subsets), np.inf)
        fit = self.feasible(ranks)
        if self._folds:
            log_losses = [
                fold.deviances(subsets[fit]) / (2 * fold.n_held_out) for fold in self._folds
            ]
            losses[fit] = np.mean(log_losses, axis=0)
        else:
            losses[fit] = self.penalised(
                self._fitter.deviances(subsets[fit], race=race), ranks[fit]
            )
        return losses

    def race(self, subsets: Array) -> Array:
        """Stop fitting a subset once it is sure to lose."""
        return self.evaluate(subsets, race=True)

    def bounds(self) -> Bounds | None:
        """Bound the deviance, unless it is held out, or some subsets have none."""
        if not self.bounded:
            return None
        widths = self.design.widths
        return Bounds(self._drops, self._loss, widths, self.n_aliased, MOST_BOUNDED_VARIABLES)

    def predictor(self, subset: Array) -> Predictor:
        """Fit from no slopes, so that the coefficients do not depend on the search's path."""
        design, likelihood = self.design, self._fitter.likelihood
        [used] = design.solve(subset[None])[1]
        [(_, positions)] = batches(used[None], 1)
        fits = self._fitter.fit(positions)
        [coefficients], [separated] = fits.coefficients, fits.separated.tolist()
        slopes = design.in_units(used, coefficients[1:] * self.n_rows**0.5)
        return Predictor(likelihood.centre, slopes, float(coefficients[0]), separated)

    def _loss(self, misfits: Array, ranks: Array) -> Array:
        return self.penalised(misfits, ranks)

    @cached_property
    def _least_misfit(self) -> float:
        everything = np.ones((1, self.space.n_variables), dtype=bool)
        return _Fitter(self._fitter.likelihood).deviances(everything)[0]

    def _drops(self, subsets: Array, free: Array) -> Drops:
        rows, variables = np.nonzero(free)
        smaller = subsets[rows]
        smaller[np.arange(len(rows)), variables] = False
        rises = np.zeros(subsets.shape)
        rises[free] = self._fitter.deviances(smaller)
        whole = self._fitter.deviances(subsets)
        rises = np.maximum(rises - whole[:, None], 0.0)
        return Drops(whole, rises, np.full(len(whole), np.inf), rises < _NO_RISE)
