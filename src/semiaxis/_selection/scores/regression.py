"""What the linear and logistic scores share: aliasing and penalties."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from semiaxis._backend import Array
from semiaxis._selection.predictor import Predictor
from semiaxis._selection.scores.base import Score
from semiaxis._selection.scores.design import Design
from semiaxis._selection.space import Space
from semiaxis._selection.target import require_rows, require_variation


class RegressionScore(Score):
    """A model with an intercept, and a coefficient for each column that is not aliased."""

    def __init__(self, space: Space, design: Design, criterion: str) -> None:
        super().__init__(space)
        self.design, self.name, self.n_rows = design, criterion, design.marginals.count
        require_rows(self.n_rows, 3)
        require_variation(not design.varies[-1])
        if self.is_wide and not space.limited:
            raise ValueError(
                f"X has {len(design.columns):,} columns but only {self.n_rows:,.0f} rows, so some "
                "subset fits any y exactly. Limit the size with n_features_to_select or "
                "max_features, well below the number of rows."
            )

    @property
    def most_rank(self) -> float:
        """The most coefficients that leave a degree of freedom, after the intercept."""
        return self.n_rows - 2

    @property
    def is_wide(self) -> bool:
        """Whether there are too few rows to fit all columns."""
        return len(self.design.columns) > self.most_rank

    @property
    def bounded(self) -> bool:
        """Whether the fit of all columns says how well any subset could do."""
        return self.name != "cv" and not self.is_wide

    @property
    def n_aliased(self) -> int:
        """The number of usable columns that add nothing to the fit of all."""
        return len(self.design.columns) - self.full_fit[1]

    def least_loss(self, size: int) -> float:
        """Join the misfit of all columns to the penalty of so few."""
        return float(self._loss(self._least_misfit, size)) if self.bounded else -np.inf

    @abstractmethod
    def predictor(self, subset: Array) -> Predictor:
        """Fit a subset to all rows."""

    def trimmed(self, subsets: Array) -> Array:
        """Drop the variables that are constant or aliased."""
        return self.design.present(self.design.solve(subsets)[1])

    def admits(self, subsets: Array) -> Array:
        """Tell which subsets have no constant or aliased variable."""
        return self.design.judge(subsets)[1] >= 0

    def fullest(self) -> Array:
        """Make the largest subset, if there are the rows to fit it."""
        if self.is_wide:
            raise ValueError(
                f"search='backward' starts from all {len(self.design.columns):,} columns, which "
                f"{self.n_rows:,.0f} rows cannot fit. Use search='stepwise' or 'forward'."
            )
        return super().fullest()

    def feasible(self, ranks: Array) -> Array:
        """Tell which subsets can be chosen."""
        return (ranks >= 0) & (ranks <= self.most_rank)

    def penalised(self, deviances: Array, ranks: Array) -> Array:
        """Add the penalty of AIC or BIC to minus twice the log-likelihood."""
        return deviances + (ranks + 1) * (2.0 if self.name == "aic" else np.log(self.n_rows))

    @cached_property
    def full_fit(self) -> tuple[float, int]:
        """Find the squared error and the rank of all columns together."""
        errors, used = self.design.solve(np.ones((1, self.space.n_variables), dtype=bool))
        return errors[0], int(used.sum())

    @abstractmethod
    def _loss(self, misfits: Array, ranks: Array) -> Array:
        """Apply the criterion."""

    @property
    @abstractmethod
    def _least_misfit(self) -> float:
        """The misfit of all columns together."""
