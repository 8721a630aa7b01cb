"""Newton's method for many logistic regressions at once, which share each pass over the rows."""

from dataclasses import dataclass

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._selection.scores.design import Design

_MOST_PASSES = 200
_RIDGE = 1e-15
_LEAST_RIDGE = 1e-30
_RETREAT = 0.3
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Fits:
    """Logistic regressions, one a row."""

    coefficients: Array
    """The intercept and the slopes, for columns with mean 0 and variance 1."""
    deviances: Array
    last_steps: Array


class Likelihood:
    """The likelihood of some rows, whose last column is 0 or 1."""

    def __init__(self, source: Source, design: Design) -> None:
        self._source, self._design = source, design

    def maximise(self, positions: Array, start: Array, tolerance: float) -> Fits:
        """Fit the design's columns in each row of `positions`.

        A fit ends once its next step would gain less deviance than `tolerance`. That also happens
        when the classes are separated: the deviance then nears its bound, with finite coefficients.
        """
        count, trial = self._design.marginals.count, start.copy()
        # Zero is where a start that is worse than knowing nothing retreats to.
        fits = Fits(
            np.zeros_like(start), np.full(len(start), count * np.log(4)), np.zeros_like(start)
        )
        going = np.arange(len(start))
        for _ in range(_MOST_PASSES):
            deviances, gradients, hessians = self.measure(positions[going], trial[going])
            better = deviances <= fits.deviances[going] * (1 + _ROUNDING) + tolerance
            failed, moved = going[~better], going[better]
            trial[failed] += (1 - _RETREAT) * (fits.coefficients[failed] - trial[failed])
            steps = _solve(hessians[better], gradients[better])
            gains = np.vecdot(steps, gradients[better])
            fits.coefficients[moved], fits.deviances[moved] = trial[moved], deviances[better]
            trial[moved] += steps
            done = np.abs(gains) <= tolerance
            fits.coefficients[moved[done]] += steps[done]
            fits.deviances[moved[done]] -= gains[done]
            fits.last_steps[moved] = steps
            going = np.setdiff1d(going, moved[done], assume_unique=True)
            if not len(going):
                return fits
        raise ValueError(
            f"A logistic fit did not converge in {_MOST_PASSES} steps. Look for extreme outliers "
            "or nearly duplicate columns in X, or pass a penalised classifier as model."
        )

    def measure(self, positions: Array, coefficients: Array) -> tuple[Array, ...]:
        """Sum the deviance of each model, and the gradient and curvature of its log-likelihood."""
        design, backend = self._design, self._source.backend
        xp, (n_models, size) = backend.xp, coefficients.shape
        needed, local = np.unique(design.columns[positions], return_inverse=True)
        mean, scale = design.marginals.mean, design.marginals.count**0.5 / design.norms
        picks = np.column_stack([np.zeros(n_models, int), local.reshape(positions.shape) + 1])
        anchor, remainder, scale, needed, picks, coefficients = (
            backend.adopt(np.ascontiguousarray(x))
            for x in (
                *(line[needed, None] for line in (mean.anchor, mean.remainder, scale)),
                needed,
                picks,
                coefficients[:, None, :],
            )
        )

        def kernel(block: Block) -> tuple[Array, ...]:
            rows = block.dense()
            n = rows.shape[0]
            columns = (xp.take(rows.T, needed, axis=0) - anchor - remainder) * scale
            # With each row signed by its class, a positive margin is a right prediction.
            signed = xp.concat([backend.ones((1, n)), columns]) * (2 * rows[:, -1] - 1)
            step = max(backend.block_bytes // (8 * size * n), 1)
            parts = []
            for cut in (slice(i, min(i + step, n_models)) for i in range(0, n_models, step)):
                x = xp.take(signed, xp.reshape(picks[cut, :], (-1,)), axis=0)
                parts.append(_terms(block, xp.reshape(x, (-1, size, n)), coefficients[cut, ...]))
            return tuple(xp.concat(part) for part in zip(*parts, strict=True))

        totals = self._source.total(kernel, result_bytes=8 * n_models * size * size)
        return tuple(HOST.adopt(total) for total in totals)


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
    return xp.sum(deviances, axis=(1, 2)), (x @ misses.mT)[..., 0], (x * curvatures) @ x.mT


def _solve(hessians: Array, gradients: Array) -> Array:
    """Find Newton steps. Separation flattens the likelihood, so the ridge keeps them finite."""
    ridges = _RIDGE * np.linalg.trace(hessians) + _LEAST_RIDGE
    damped = hessians + ridges[:, None, None] * np.eye(gradients.shape[1])
    return np.linalg.solve(damped, gradients[..., None])[..., 0]
