"""Newton's method for many logistic regressions at once, which share each pass over the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._data.block import Block
from semiaxis._data.schedule import split
from semiaxis._data.source import Source
from semiaxis._selection.scores.design import Design
from semiaxis._stats.moments import product_pass

_LEAST_GAIN = 1e-12
"""A fit ends when its next step would lower the deviance by less than this."""

_SCORING_GAIN = 1e-6
_QUADRATIC = 0.01
"""Once gains shrink this fast, one of `_SCORING_GAIN` predicts the deviance to more digits."""

_LINEAR = 0.1
"""With no maximum to near, each gain stays at about 1 / e of the one before, to the end."""

_MOST_PASSES = 300
_RIDGE = 1e-15
_LEAST_RIDGE = 1e-100
_RETREAT = 0.3
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Fits:
    """Logistic regressions, one a row."""

    coefficients: Array
    """The log-odds at the centre, and then the slopes for columns with variance 1."""
    deviances: Array
    separated: Array


@dataclass(frozen=True)
class Likelihood:
    """The likelihood of some rows, whose last column is 0 or 1."""

    source: Source
    design: Design
    centre: Array
    """A typical row. An outlier would drag a mean so far that the others all looked alike."""

    def maximise(self, positions: Array, start: Array, *, exact: bool, race: bool = False) -> Fits:
        """Fit the design's columns in each row of `positions`, with `exact` coefficients or not.

        If the classes are separated, the deviance nears its bound while the coefficients are still
        finite, and the fit ends there. In a `race`, a fit that cannot win ends with NaN.
        """
        trial, going, earlier = start.copy(), np.arange(len(start)), np.zeros(len(start))
        # A start that is worse than even odds retreats towards them.
        even = np.full(len(start), self.design.marginals.count * np.log(4))
        fits = Fits(np.zeros_like(start), even, np.zeros(len(start), dtype=bool))
        pending, floors = np.ones(len(start), dtype=bool), np.full(len(start), -np.inf)
        passes = np.zeros(len(start))
        while passes.max() < _MOST_PASSES:
            passes[going] += 1
            deviances, gradients, hessians = self.measure(positions[going], trial[going])
            better = deviances <= fits.deviances[going] * (1 + _ROUNDING) + _SCORING_GAIN
            failed, moved = going[~better], going[better]
            trial[failed] += (1 - _RETREAT) * (fits.coefficients[failed] - trial[failed])
            steps = _solve(hessians[better], gradients[better])
            gains = np.vecdot(steps, gradients[better])
            enough = 0.0 if exact else np.minimum(_QUADRATIC * earlier[moved], _SCORING_GAIN)
            done = np.abs(gains) <= np.maximum(enough, _LEAST_GAIN)
            fits.coefficients[moved] = trial[moved] + steps * done[:, None]
            fits.deviances[moved] = deviances[better] - gains * done
            fits.separated[moved] = (earlier[moved] > 0) & (gains > _LINEAR * earlier[moved])
            earlier[moved] = gains
            trial[moved] += steps
            pending[moved[done]] = False
            if race:
                floors[moved] = self._floors(positions[moved], deviances[better], steps, gains)
                lost = pending & (floors > np.nanmin(fits.deviances) + _SCORING_GAIN)
                fits.deviances[lost], pending[lost] = np.nan, False
            if not pending.any():
                return fits
            # The favourite runs alone first, since its deviance rules most others out.
            favourite = np.nanargmin(fits.deviances - earlier * pending)
            going = (
                np.array([favourite]) if race and pending[favourite] else np.flatnonzero(pending)
            )
        raise ValueError(
            f"A logistic fit did not converge in {_MOST_PASSES} steps. Look for extreme outliers "
            "or nearly duplicate columns in X, or pass a penalised classifier as model."
        )

    def measure(self, positions: Array, coefficients: Array) -> tuple[Array, ...]:
        """Sum the deviance of each model, and the gradient and curvature of its log-likelihood."""
        design, backend = self.design, self.source.backend
        xp, (n_models, size) = backend.xp, coefficients.shape
        needed, local = np.unique(design.columns[positions], return_inverse=True)
        centre = backend.adopt(self.centre[needed, None])
        scale = backend.adopt(design.marginals.count**0.5 / design.norms[needed, None])
        picks = backend.adopt(np.insert(local.reshape(positions.shape) + 1, 0, 0, axis=1))
        needed, coefficients = backend.adopt(needed), backend.adopt(coefficients[:, None, :])

        def kernel(block: Block) -> tuple[Array, ...]:
            rows, here = block.dense(), block.backend
            n = rows.shape[0]
            columns = here.by_rows(xp.take(rows, needed, axis=1).T)
            # With each row signed by its class, a positive margin is a right prediction.
            signed = xp.concat([here.ones((1, n)), (columns - centre) * scale])
            signed *= 2 * rows[:, -1] - 1
            parts = []
            for cut in split(n_models, max(here.block_bytes // (8 * size * n), 1)):
                x = xp.take(signed, xp.reshape(picks[cut, :], (-1,)), axis=0)
                parts.append(_terms(block, xp.reshape(x, (-1, size, n)), coefficients[cut, ...]))
            return tuple(xp.concat(part) for part in zip(*parts, strict=True))

        effort = 1 + n_models * size / self.source.n_columns
        totals = self.source.total(kernel, effort=effort, **product_pass(size, n_models))
        return tuple(HOST.adopt(total) for total in totals)

    def _floors(self, positions: Array, deviances: Array, steps: Array, gains: Array) -> Array:
        """Bound the deviance that each fit could ever reach.

        If a Newton step moves no row's log-odds by more than 1, the probabilities that it predicts
        to first order are a feasible point of the dual problem, and the gap is at most 2 gains.
        """
        reach = np.abs(steps[:, 0]) + np.vecdot(np.abs(steps[:, 1:]), self._extents[positions])
        return np.where(reach <= 1, deviances - 2 * gains, -np.inf)

    @cached_property
    def _extents(self) -> Array:
        """How far each of the design's columns strays from the centre, in deviations."""
        backend, design = self.source.backend, self.design
        xp, centre = backend.xp, backend.adopt(self.centre)
        extents = self.source.reduce(
            lambda block: xp.max(xp.abs(block.dense()[:, :-1] - centre), axis=0), xp.maximum
        )
        scales = design.marginals.count**0.5 / design.norms[:-1]
        return (HOST.adopt(extents) * scales)[design.columns]


def _terms(block: Block, x: Array, coefficients: Array) -> tuple[Array, Array, Array]:
    """Sum over signed rows of shape (models, coefficients, rows). No exponential can overflow."""
    xp = block.backend.xp
    margins = coefficients @ x
    sizes = xp.abs(margins)
    odds = xp.exp(-sizes)
    likelier = 1 / (1 + odds)
    rarer = odds * likelier
    deviances = sizes - margins - 2 * xp.log(likelier)
    misses = xp.where(margins > 0, rarer, likelier)
    curvatures = rarer * likelier
    if block.weights is not None:
        deviances, misses, curvatures = (t * block.weights for t in (deviances, misses, curvatures))
    transpose = xp.matrix_transpose
    gradients, hessians = x @ transpose(misses), (x * curvatures) @ transpose(x)
    return xp.sum(deviances[:, 0, :], axis=1), gradients[..., 0], hessians


def _solve(hessians: Array, gradients: Array) -> Array:
    """Find Newton steps. Separation flattens the likelihood, so the ridge keeps them finite."""
    scales = 1 / np.sqrt(np.linalg.diagonal(hessians) + _LEAST_RIDGE)
    size = gradients.shape[1]
    balanced = hessians * scales[:, None] * scales[..., None] + size * _RIDGE * np.eye(size)
    return np.linalg.solve(balanced, (gradients * scales)[..., None])[..., 0] * scales
