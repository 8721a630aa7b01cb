"""The wrapper method: any scikit-learn estimator, cross-validated on each subset."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from semiaxis._backend import Array
from semiaxis._selection.base import take_columns
from semiaxis._selection.folds import Split
from semiaxis._selection.scores.base import Score
from semiaxis._selection.space import Space


class WrapperScore(Score):
    """The mean held-out score of an estimator, on data that is on the host."""

    most_subsets = 2**12
    sign = -1.0

    def __init__(
        self, X: Any, y: Array, space: Space, selector: Any, splits: list[Split], seed: int
    ) -> None:
        super().__init__(space)
        self._X, self._y, self._splits = X, y, splits
        self._scoring, self._n_jobs = selector.scoring, selector.n_jobs
        self._model = _seeded(selector.model, seed)
        self.name = self._scoring if isinstance(self._scoring, str) else "cv"

    def evaluate(self, subsets: Array) -> Array:
        """Cross-validate the subsets, side by side if `n_jobs` allows."""
        jobs = (
            delayed(_cross_validate)(
                self._model, self._X, self._y, self.space.columns(s), self._splits, self._scoring
            )
            for s in subsets
        )
        return -np.array(Parallel(self._n_jobs)(jobs))


def _cross_validate(
    model: Any, X: Any, y: Array, columns: Array, splits: list[Split], scoring: Any
) -> float:
    if len(columns):
        X = take_columns(X, columns)
    elif scoring is None and _has_own_score(model):
        return -np.inf  # The stand-in below would be judged by another measure.
    else:  # No estimator takes no columns, so the empty subset predicts the mean or the shares.
        model, X = DummyClassifier() if is_classifier(model) else DummyRegressor(), y[:, None] == 0
    score = cross_val_score(model, X, y, cv=splits, scoring=scoring, error_score="raise").mean()
    if np.isnan(score) and len(columns):
        raise ValueError(
            f"The score of columns {columns.tolist()} is NaN on some fold. "
            "Use fewer folds, or another scoring."
        )
    return -np.inf if np.isnan(score) else float(score)


def _has_own_score(model: Any) -> bool:
    """Tell whether `score` may be other than R² or accuracy, as that of `GridSearchCV` may."""
    while isinstance(model, Pipeline):
        model = model[-1]
    return getattr(type(model), "score", None) not in (RegressorMixin.score, ClassifierMixin.score)


def _seeded(model: Any, seed: int) -> Any:
    """Fix the estimator's open seeds, so that subsets differ by their columns and not by luck."""
    model = clone(model)
    names = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(names, seed))
