"""Checking the estimator's constructor arguments."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from semiaxis._data.arguments import as_seed, require_at_least, require_one_of
from semiaxis._data.inputs import as_weights
from semiaxis._data.labels import list_labels
from semiaxis._pca.request import Request
from semiaxis._pca.solvers.choice import SOLVER_NAMES

MISSING = ("raise", "drop", "mean", "iterative")


def as_request(estimator: Any, n_columns: int, names: tuple[Any, ...] | None) -> Request:
    """Check every option, and collect those that the solvers need."""
    for name in ("scale", "whiten", "copy"):
        if not isinstance(value := getattr(estimator, name), bool | np.bool):
            raise TypeError(f"{name}={value!r} is not valid. Pass True or False.")
    require_one_of("missing", estimator.missing, MISSING)
    require_one_of("svd_solver", estimator.svd_solver, SOLVER_NAMES)
    require_one_of(
        "power_iteration_normalizer",
        estimator.power_iteration_normalizer,
        ("auto", "QR", "LU", "none"),
    )
    require_at_least("tol", estimator.tol, 0)
    require_at_least("n_oversamples", estimator.n_oversamples, 1)
    if estimator.iterated_power != "auto":
        require_at_least("iterated_power", estimator.iterated_power, 0)
    return Request(
        estimator.n_components,
        bool(estimator.scale),
        _variable_weights(estimator.variable_weights, n_columns, names),
        SOLVER_NAMES[estimator.svd_solver],
        as_seed(estimator.random_state),
        estimator.missing,
        names,
    )


def _variable_weights(weights: Any, n_columns: int, names: tuple[Any, ...] | None) -> Any:
    if weights is None:
        return None
    labels = range(n_columns) if names is None else names
    if isinstance(weights, Mapping) or (names is not None and hasattr(weights, "keys")):
        named = dict(weights.items())
        if unknown := [name for name in named if name not in labels]:
            raise ValueError(f"variable_weights names {list_labels('column', unknown)}, not in X.")
        weights = [named.get(label, 1.0) for label in labels]
    return as_weights(weights, n_columns, "variable_weights", "column").copy()
