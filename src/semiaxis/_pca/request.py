"""What the user asked of a fit, and how many components that comes to."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from math import lgamma, log, pi
from numbers import Integral, Real

import numpy as np

from semiaxis._backend import Array


@dataclass(frozen=True)
class Request:
    """The checked options that solvers need."""

    n_components: int | float | str | None
    scale: bool = False
    variable_weights: Array | None = None
    """On the host, in float64."""
    solver: str = "auto"
    seed: int = 0
    missing: str = "raise"
    names: tuple[Hashable, ...] | None = None
    """The names of the columns."""

    def __post_init__(self) -> None:
        wanted = self.n_components
        if isinstance(wanted, Integral):
            valid = not isinstance(wanted, bool) and wanted >= 0
        elif isinstance(wanted, Real):
            valid = 0 < wanted < 1
        else:
            valid = wanted is None or (isinstance(wanted, str) and wanted in ("mle", "kaiser"))
        if not valid:
            raise ValueError(
                f"n_components={wanted!r} is not valid. Pass a count, a share of the variance "
                "strictly between 0 and 1, 'mle', 'kaiser' or None."
            )

    @cached_property
    def count(self) -> int | None:
        """The number of components, if it is known before the variances are."""
        return int(self.n_components) if isinstance(self.n_components, Integral) else None

    def require_possible(self, n_rows: int, total_weight: float, n_columns: int) -> None:
        """Refuse data that is too small for this request."""
        if total_weight < 2 - 1e-12 and total_weight == n_rows:
            raise ValueError(f"PCA needs at least 2 rows, but X has {n_rows} sample(s).")
        if total_weight < 2 - 1e-12:
            raise ValueError(
                f"sample_weight counts repeats of a row, so it must sum to at least 2, but sums "
                f"to {total_weight:g}. For relative weights w, pass w * len(w) / w.sum()."
            )
        if (self.count or 0) > min(n_rows, n_columns):
            raise ValueError(
                f"n_components={self.count} must be between 0 and min(n_samples, n_features)="
                f"{min(n_rows, n_columns)}, for n_samples={n_rows} and n_features={n_columns}."
            )
        if self.n_components == "mle" and n_rows < n_columns:
            raise ValueError(
                f"n_components='mle' needs at least as many rows as columns, but X has {n_rows} "
                f"and {n_columns}. Pass a count or a share of the variance."
            )

    def kept(self, variances: Array, total: float, total_weight: float, n_columns: int) -> int:
        """Count the components to keep, of the falling `variances`."""
        if self.count is not None:
            return self.count
        if self.n_components is None:
            return len(variances)
        if self.n_components == "mle":
            return _most_probable_rank(variances, total_weight)
        if self.n_components == "kaiser":
            # The margin keeps a variance that equals the average from passing by rounding.
            return max(int(np.sum(variances > (1 + 1e-9) * total / n_columns)), 1)
        wanted = float(self.n_components) * total
        enough = np.searchsorted(np.cumsum(variances), wanted, side="right") + 1
        return max(min(int(enough), int(np.count_nonzero(variances))), 1)


def _most_probable_rank(variances: Array, n: float) -> int:
    """Maximise the evidence of Minka (2000), "Automatic choice of dimensionality for PCA"."""
    p = len(variances)
    if p == 1 or variances[-1] == 0:
        return max(int(np.count_nonzero(variances)), 1)
    values = variances / variances[0]

    def log_sum(gaps: Array) -> float:
        return float(np.log(np.maximum(gaps, np.finfo(float).eps * values[-1])).sum())

    evidence, prior, fit, curvature = [], 0.0, 0.0, 0.0
    for k in range(1, p):
        newest, kept, noise = values[k - 1], values[:k], values[k:].mean()
        free = p * k - k * (k + 1) / 2
        prior += lgamma((p - k + 1) / 2) - log(pi) * (p - k + 1) / 2 - log(2)
        fit += log(newest)
        curvature += log_sum(newest - values[k:]) + log_sum(1 / newest - 1 / kept[:-1])
        hessian = curvature + (p - k) * log_sum(1 / noise - 1 / kept)
        likelihood = -n / 2 * (fit + (p - k) * log(noise))
        evidence.append(prior + likelihood + (free + k) / 2 * log(2 * pi / n) - hessian / 2)
    return int(np.argmax(evidence)) + 1
