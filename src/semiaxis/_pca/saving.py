"""What a model file holds. docs/model-files.md describes each entry."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import signature
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from semiaxis._backend import DOUBLE, HOST, SINGLE, Array
from semiaxis._data.gaps import Observed, Tally
from semiaxis._pca.archive import read_archive, write_archive
from semiaxis._pca.fitted import Fit, fit_of
from semiaxis._pca.model import Model
from semiaxis._pca.options import as_request
from semiaxis._pca.running import Running
from semiaxis._stats.marginals import Marginals, Mean
from semiaxis._stats.moments import Moments

T = TypeVar("T")

_NUMBERS = {
    "rest": float,
    "small_mean": bool,
    "n_rows": int,
    "count": float,
    "solver": str,
    "eps": float,
    "filling_rank": int,
    "filled_share": float,
}
_FOR_EACH_COMPONENT = ("variances", "shares", "singular_values")
_FOR_EACH_COLUMN = ("mean", "remainder", "scale", "variable_weights", "column_variances")
_OPTIONAL = ("scale", "variable_weights", "spectrum", "rest_shape", "moments/gram", "moments/rows")


def save(estimator: Any, path: str | os.PathLike[str], *, with_gaps: bool) -> None:
    """Write a fitted estimator."""
    fit = fit_of(estimator)
    model, running, names = fit.model, fit.running, fit.request.names
    tally, request = running.tally, as_request(estimator, model.n_columns, names)
    options = {name: getattr(estimator, name) for name in signature(type(estimator)).parameters}
    options["variable_weights"] = _weights(estimator, request.variable_weights)
    if not isinstance(options["random_state"], Real | None):
        options["random_state"] = request.seed
    del options["device"]
    header = {
        "options": {name: _plain(value) for name, value in options.items()},
        "names": _plain(names),
        "model": {name: kind(getattr(model, name)) for name, kind in _NUMBERS.items()},
        "missing": {"choice": fit.request.missing, "rows": tally.rows, "cells": tally.cells},
    }
    fields = ("components", "spectrum", "rest_shape", *_FOR_EACH_COMPONENT, *_FOR_EACH_COLUMN)
    arrays = {name: getattr(model, name) for name in fields}
    if running.moments is not None and (with_gaps or running.observed is None):
        arrays |= _moment_arrays(running.moments.on(HOST).anonymous(), running.observed)
    write_archive(path, header, {k: HOST.adopt(x) for k, x in arrays.items() if x is not None})


def load(make: Callable[..., T], path: str | os.PathLike[str]) -> tuple[T, Fit]:
    """Read an estimator's options, which go to `make`, and its fitted state, on NumPy."""
    with read_archive(path) as (header, arrays):
        model, options, missing = (
            _model(header["model"], arrays),
            header["options"],
            header["missing"],
        )
        names = _label(header["names"])
        if names is not None and len(names) != model.n_columns:
            raise ValueError("the names do not match the columns")
        if isinstance(weights := options["variable_weights"], dict):
            options["variable_weights"] = {_label(name): x for name, x in weights["by_name"]}
        estimator = make(**options)
        request = replace(
            as_request(estimator, model.n_columns, names),
            scale=model.scale is not None,
            missing=str(missing["choice"]),
        )
        running = Running(None, Tally(int(missing["rows"]), int(missing["cells"])))
        if "moments/anchor" in arrays:
            running = _running(running.tally, model, arrays, names)
        return estimator, Fit(request, running, model)


def _weights(estimator: Any, in_order: Array | None) -> Any:
    if isinstance(given := estimator.variable_weights, Mapping):
        return {"by_name": [[_plain(name), float(weight)] for name, weight in given.items()]}
    return None if in_order is None else in_order.tolist()


def _plain(value: Any) -> Any:
    """Convert an option or a name for JSON. A name such as a date becomes text."""
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | list | dict | None) else str(value)


def _label(value: Any) -> Any:
    return tuple(map(_label, value)) if isinstance(value, list) else value


def _moment_arrays(moments: Moments, observed: Observed | None) -> dict[str, Array]:
    marginals = moments.marginals
    arrays = {
        "anchor": marginals.mean.anchor,
        "remainder": marginals.mean.remainder,
        "squares": marginals.squares,
        "gram": moments.gram,
        "rows": moments.rows,
    }
    if observed is not None:
        arrays |= {"observed_weights": observed.weights, "observed_means": observed.means}
    return {f"moments/{name}": array for name, array in arrays.items()}


def _take(arrays: dict[str, Array], name: str, *shape: int | None) -> Array:
    """Get an array, which must have this shape. None stands for any length."""
    if name in _OPTIONAL and name not in arrays:
        return None
    found = arrays[name].shape
    if len(found) != len(shape) or any(
        n not in (None, m) for n, m in zip(shape, found, strict=True)
    ):
        raise ValueError(f"{name} has the shape {found}")
    return arrays[name]


def _model(numbers: dict[str, Any], arrays: dict[str, Array]) -> Model:
    k, p = _take(arrays, "components", None, None).shape
    fields = {name: kind(numbers[name]) for name, kind in _NUMBERS.items()}
    fields |= {name: _take(arrays, name, k) for name in _FOR_EACH_COMPONENT}
    fields |= {name: _take(arrays, name, p) for name in _FOR_EACH_COLUMN}
    fields["spectrum"] = _take(arrays, "spectrum", min(fields["n_rows"], p))
    fields["rest_shape"] = _take(arrays, "rest_shape", 2)
    model = Model(components=arrays["components"], **fields)
    sizes = model.count - 1, model.eps, 1 - model.filled_share
    if not (k <= p and all(0 < size < np.inf for size in sizes) and 0 <= model.rest < np.inf):
        raise ValueError("a count is out of range")
    return model


def _running(tally: Tally, model: Model, arrays: dict[str, Array], names: Any) -> Running:
    p, observed = model.n_columns, None
    if "moments/observed_means" in arrays:
        observed = Observed(
            *(_take(arrays, f"moments/observed_{x}", p) for x in ("weights", "means"))
        )
        p, names = 2 * p, None
    anchor, remainder, squares = (
        _take(arrays, f"moments/{name}", p) for name in ("anchor", "remainder", "squares")
    )
    gram, rows = _take(arrays, "moments/gram", p, p), _take(arrays, "moments/rows", None, p)
    if gram is None and rows is None:
        raise ValueError("the moments have no products")
    precision = DOUBLE if model.eps == DOUBLE.eps else replace(SINGLE, eps=model.eps)
    marginals = Marginals(model.count, model.n_rows, Mean(anchor, remainder), squares, precision)
    return Running(Moments(marginals, gram, rows, HOST, names), tally, observed)
