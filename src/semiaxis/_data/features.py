"""Remembering the columns that an estimator was fitted on, as scikit-learn does."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from semiaxis._data.labels import require_same_names


def remember_columns(estimator: Any, n_columns: int, names: Sequence[Hashable] | None) -> None:
    """Set `n_features_in_`, and `feature_names_in_` if every name is text."""
    estimator.n_features_in_, estimator._columns_in = n_columns, names
    if names is not None and all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, dtype=object)
    else:
        vars(estimator).pop("feature_names_in_", None)


def require_fitted_columns(
    estimator: Any, n_columns: int, names: Sequence[Hashable] | None, argument: str = "X"
) -> None:
    """Refuse columns that differ in number, name or order from those seen in `fit`."""
    if names is not None and (fitted := estimator._columns_in) is not None:
        named = "feature_names_in_" in vars(estimator) and any(isinstance(x, str) for x in names)
        # scikit-learn compares only names that are text, but numbered columns can be shuffled too.
        if named or set(names) == set(fitted):
            require_same_names(names, fitted, argument)
    if n_columns != estimator.n_features_in_:
        raise ValueError(
            f"{argument} has {n_columns} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
