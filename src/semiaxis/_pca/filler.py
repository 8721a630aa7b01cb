"""Predicting missing cells from their column's mean, and from the rest of their row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import log, pi

import numpy as np

from semiaxis._backend import HOST, Array, Backend, Width, backend_of
from semiaxis._data.schedule import split
from semiaxis._pca.model import Model
from semiaxis._pca.projection import inverse_or_zero

_LEAST_NOISE = 1e-9
"""A share of the smallest variance. A row with too few cells then still has one best filling."""
_LEAST_RIDGE = 1e-12
_WORK_BYTES = 2**25
"""The size of the rows' k x k systems that are held at once, and of the table that forms them."""


@dataclass(frozen=True)
class Filler:
    """Predicts missing cells as their mean given the others, under probabilistic PCA.

    With components V, of which the observed columns are Vo, a row's cells xo have the factors z
    that solve ``(Vo @ Vo.T + diag(ridge)) @ z = Vo @ xo``. Without components, it fills in means.
    """

    center: Array
    components: Array
    multipliers: Array
    ridge: Array
    noise: float = 1.0

    @classmethod
    def of_means(cls, means: Array) -> "Filler":
        """Fill in these means, which are on the host."""
        return cls(means, np.zeros((0, len(means))), np.ones(len(means)), np.zeros(0))

    @classmethod
    def of(cls, model: Model, noise: float, floor: float = 0.0) -> "Filler":
        """Predict from those components of a model that rise above the noise.

        For each, the noise is at least the share `floor` of the variance of its columns.
        """
        variances = model.host_variances
        if model.n_components == model.n_columns:
            noise = float(variances[-1])  # The same covariance, with the last component as noise.
        noise = noise or _LEAST_NOISE * float(min(variances[variances > 0], default=1.0))
        components = HOST.adopt(model.components, "float64")
        levels = np.maximum(noise, floor * (components**2 @ model.column_variances))
        above = variances > (1 + _LEAST_NOISE) * levels
        ridge = np.maximum(levels[above] / (variances - levels)[above], _LEAST_RIDGE)
        return cls(model.host_mean, components[above], model.host_multipliers, ridge, noise)

    def on(self, backend: Backend) -> "Filler":
        """Move to another backend."""
        if backend is backend_of(self.center):
            return self
        arrays = self.center, self.components, self.multipliers, self.ridge
        center, components, multipliers, ridge = map(backend.adopt, arrays)
        return Filler(center, components, multipliers, ridge, self.noise)

    def factors(self, x: Array) -> Array:
        """Find the factors of each row, in shape (n, k). Those of a complete row are left at 0."""
        backend, k = backend_of(x), self.ridge.shape[0]
        if k == 0:
            return backend.zeros((x.shape[0], 0))
        xp, gaps = backend.xp, backend.xp.isnan(x)
        known = xp.where(gaps, 0.0, backend.shift(x, self.center, "float64"))
        targets = (known @ (self.components * self.multipliers).T)[:, :, None]

        def solve(systems: Array, rows: Array) -> Array:
            return xp.linalg.solve(systems, xp.take(targets, rows, axis=0))[:, :, 0]

        return self._for_incomplete_rows(gaps, solve, k)

    def fill(self, x: Array, factors: Array, width: Width, start: int = 0) -> Array:
        """Fill the cells of some rows, whose columns are those from `start`."""
        backend, columns = backend_of(x), slice(start, start + x.shape[1])
        guess = self.center[columns]
        if factors.shape[1]:
            guess = factors @ self._patterns[:, columns] + guess
        x = backend.cast(x, width)
        return backend.xp.where(backend.xp.isnan(x), backend.cast(guess, width), x)

    def log_spread(self, gaps: Array) -> Array:
        """Compute log det(2 pi C), where C is the covariance of a row's gaps given its cells."""
        backend = backend_of(gaps)
        xp = backend.xp
        each = backend.cast(gaps) @ (log(2 * pi * self.noise) - 2 * xp.log(self.multipliers))
        if self.ridge.shape[0] == 0:
            return each

        def lost(systems: Array, rows: Array) -> Array:
            return (xp.sum(xp.log1p(self.ridge)) - xp.linalg.slogdet(systems)[1])[:, None]

        return each + self._for_incomplete_rows(gaps, lost, 1)[:, 0]

    @cached_property
    def _patterns(self) -> Array:
        return self.components * inverse_or_zero(self.multipliers)

    @cached_property
    def _outer_products(self) -> Array | None:
        """Tabulate each column's share of the systems, so that one product forms them all."""
        (k, p), columns = self.components.shape, self.components.T
        if 8 * p * k * k > _WORK_BYTES:
            return None
        return backend_of(columns).xp.reshape(columns[:, :, None] * columns[:, None, :], (p, -1))

    def _for_incomplete_rows(
        self, gaps: Array, job: Callable[[Array, Array], Array], n_columns: int
    ) -> Array:
        """Stack ``job(systems, rows)`` for the incomplete rows, with zeros for the others."""
        backend, (k, p), table = backend_of(gaps), self.components.shape, self._outer_products
        xp = backend.xp
        incomplete = xp.any(gaps, axis=1)
        (rows,) = xp.nonzero(incomplete)
        ridge = xp.eye(k, dtype=self.ridge.dtype, device=backend.device) * self.ridge
        step = max(_WORK_BYTES // (8 * k * (p if table is None else k)), 1)
        results = [backend.zeros((1, n_columns))]
        for cut in split(rows.shape[0], step) if rows.shape[0] else ():
            seen = backend.cast(~xp.take(gaps, rows[cut], axis=0))
            if table is None:
                systems = (self.components * seen[:, None, :]) @ self.components.T
            else:
                systems = xp.reshape(seen @ table, (-1, k, k))
            systems += ridge
            results.append(job(systems, rows[cut]))
        flags = xp.astype(incomplete, rows.dtype)
        return xp.take(xp.concat(results), xp.cumulative_sum(flags) * flags, axis=0)
