"""Checking the estimator's constructor arguments."""

import copy
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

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
    require_one_of("svd_solver", estimator.svd_solver, tuple(SOLVER_NAMES))
    require_one_of(
        "power_iteration_normalizer",
        estimator.power_iteration_normalizer,
        ("auto", "QR", "LU", "none"),
    )
    _require_at_least("tol", estimator.tol, 0)
    _require_at_least("n_oversamples", estimator.n_oversamples, 1)
    if estimator.iterated_power != "auto":
        _require_at_least("iterated_power", estimator.iterated_power, 0)
    return Request(
        estimator.n_components,
        bool(estimator.scale),
        _variable_weights(estimator.variable_weights, n_columns, names),
        SOLVER_NAMES[estimator.svd_solver],
        as_seed(estimator.random_state),
        estimator.missing,
        names,
    )


def require_one_of(name: str, value: object, allowed: tuple[str, ...]) -> None:
    """Refuse a value that is not among the allowed words."""
    if not (isinstance(value, str) and value in allowed):
        raise ValueError(
            f"{name}={value!r} is not valid. Pass one of {', '.join(map(repr, allowed))}."
        )


def _require_at_least(name: str, value: Any, least: int) -> None:
    if not (isinstance(value, Real) and float(value) >= least):
        raise ValueError(f"{name}={value!r} is not valid. Pass a number of at least {least}.")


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


def as_seed(random_state: Any) -> int:
    """Draw a seed from a copy of a generator, so that the user's own is left as it was."""
    if random_state is None:
        return 0
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(copy.deepcopy(random_state).bytes(4))
    raise ValueError(
        f"random_state={random_state!r} is not valid. Pass None, a whole number of at least 0, "
        "or a NumPy generator."
    )
