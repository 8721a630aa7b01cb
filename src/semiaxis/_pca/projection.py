"""The maps between rows and scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from semiaxis._backend import HOST, SINGLE, Array, Backend, Width, backend_of
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._pca.model import Model


@dataclass(frozen=True)
class Centring:
    """A model's mean, ready to be subtracted in one width on one backend."""

    anchor: Array | None
    remainder: Array

    @classmethod
    def of(cls, model: Model, backend: Backend, width: Width, *, shift: bool = True) -> "Centring":
        """Split the mean again for `width`. Without `shift`, all of it is remainder."""
        mean, remainder = backend.adopt(model.mean), backend.adopt(model.remainder, width)
        anchor = backend.cast(mean, width)
        if anchor.dtype != mean.dtype and width == "float32":
            remainder = remainder + backend.cast(mean - backend.cast(anchor), width)
        return cls(anchor, remainder) if shift else cls(None, anchor + remainder)


def working_width(source: Source) -> Width:
    """Choose the type in which a source's rows are multiplied."""
    return (
        "float64" if source.sparse or not source.backend.exact_float32 else source.precision.width
    )


def scores(model: Model, source: Source, *, whiten: bool, out: Any = None) -> Array:
    """Project the rows of a source on the components."""
    kernel = scorer(model, source, whiten=whiten)
    width = source.precision.width
    return source.compressed().map(kernel, model.n_components, width, out=out, finite=True)


def scorer(model: Model, source: Source, *, whiten: bool) -> Callable[[Block], Array]:
    """Make the kernel that scores a block of `source`."""
    backend, width, result_width = source.backend, working_width(source), source.precision.width
    spared = source.sparse or _has_small_mean(model, width)
    centring = Centring.of(model, backend, width, shift=not spared)
    directions = _directions(model, backend, width)
    offset = directions @ centring.remainder
    gains = inverse_or_zero(model.deviations(backend, width)) if whiten else None

    def kernel(block: Block) -> Array:
        result = block.shifted(centring.anchor, width).project(directions)
        result -= offset
        return block.backend.cast(result if gains is None else result * gains, result_width)

    return kernel


def reconstruct(model: Model, source: Source, *, whiten: bool) -> Array:
    """Map scores back to rows in the data's own units."""
    backend, width, result_width = source.backend, working_width(source), source.precision.width
    centring = Centring.of(model, backend, width, shift=not _has_small_mean(model, width))
    matrix = backend.adopt(model.components, width)
    if whiten:
        matrix = matrix * model.deviations(backend, width)[:, None]
    if (multipliers := model.multipliers(backend, width)) is not None:
        matrix = matrix * inverse_or_zero(multipliers)

    def kernel(block: Block) -> Array:
        rows = block.backend.product(block.dense(width), matrix)
        rows += centring.remainder
        if centring.anchor is not None:
            rows += centring.anchor
        return block.backend.cast(rows, result_width)

    return source.map(kernel, model.n_columns, result_width, finite=True)


def affine_form(model: Model, *, whiten: bool) -> tuple[Array, Array]:
    """Compute `center` and `matrix` such that the scores are ``(X - center) @ matrix``."""
    directions, deviations = _directions(model, HOST, "float64"), model.deviations()
    mean, remainder = (HOST.adopt(x, "float64") for x in (model.mean, model.remainder))
    drift = np.abs(directions @ remainder)[deviations > 0]
    narrow_will_do = (drift <= SINGLE.tolerance * deviations[deviations > 0]).all()
    width = model.width if narrow_will_do else "float64"
    matrix = directions.T * (inverse_or_zero(deviations) if whiten else 1.0)
    return model.backend.adopt(mean + remainder, width), model.backend.adopt(matrix, width)


def inverse_or_zero(x: Array) -> Array:
    """Compute 1 / x, and 0 where x is 0."""
    xp = backend_of(x).xp
    zero = xp.astype(x == 0, x.dtype)
    return (1 - zero) / (x + zero)


def _has_small_mean(model: Model, width: Width) -> bool:
    return model.small_mean and width in ("float64", model.width)


def _directions(model: Model, backend: Backend, width: Width) -> Array:
    components = backend.adopt(model.components, width)
    multipliers = model.multipliers(backend, width)
    return components if multipliers is None else components * multipliers
