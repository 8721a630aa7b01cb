"""The Gaussian that a PCA implies (Tipping and Bishop, 1999), in the data's own units."""

from math import log, pi

import numpy as np

from semiaxis._backend import HOST, Array, Backend
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._pca.distances import for_each_row, splitter
from semiaxis._pca.filler import Filler
from semiaxis._pca.filling import FilledBlock, Patched
from semiaxis._pca.model import Model
from semiaxis._pca.projection import inverse_or_zero


def covariance(model: Model) -> Array:
    """Compute the model's p x p covariance."""
    variances, noise = _variances(model)
    return _assemble(model, variances, noise, inverse_or_zero(model.host_multipliers))


def precision(model: Model) -> Array:
    """Compute the inverse of the model's covariance."""
    variances, noise = _variances(model)
    multipliers, full = model.host_multipliers, model.n_components == model.n_columns
    if not (variances.all() and multipliers.all() and (full or noise)):
        raise ValueError(
            "The covariance is singular, since some direction has no variance, so it has no "
            "inverse. Keep fewer components, or leave out redundant columns."
        )
    return _assemble(model, 1 / variances, 0.0 if full else 1 / noise, multipliers)


def log_likelihoods(model: Model, source: Source, *, gaps: bool) -> Array:
    """Compute each row's log-density, in shape (n,).

    A direction with no variance is given that of rounding, so rows that leave it score very low.
    With `gaps`, an incomplete row gets the density of the cells that it has. That is its density
    at the most likely filling, over the density of that filling given the other cells.
    """
    variances, noise = _variances(model)
    multipliers = model.host_multipliers
    if not multipliers.all():
        raise ValueError("A column with a variable weight of 0 has no density. Leave it out.")
    least = float(np.finfo(model.width).eps) ** 2 * (float(model.column_variances.sum()) or 1.0)
    variances, noise = np.where(variances > 0, variances, least), noise or least
    p, others = model.n_columns, model.n_columns - model.n_components
    log_volume = np.log(variances).sum() + others * log(noise) - 2 * np.log(multipliers).sum()
    constant = float(p * log(2 * pi) + log_volume)

    both = splitter(model, source, variances, noise=noise)

    def kernel(block: Block) -> Array:
        along, across = both(block)
        distances = block.backend.cast(along) + block.backend.cast(across)
        if isinstance(block, FilledBlock):
            distances = distances - block.filler.log_spread(block.gaps)
        return (distances + constant) / -2

    if gaps:
        source = Patched(source, lambda: Filler.of(model, model.noise_variance))
    return for_each_row(source, kernel)


def average(values: Array) -> float:
    """Average a one-dimensional array, which may be a Dask array."""
    values = values.compute() if hasattr(values, "compute") else values
    return float(HOST.adopt(values, "float64").mean())


def _variances(model: Model) -> tuple[Array, float]:
    noise = model.noise_variance
    return np.maximum(model.host_variances, noise), noise


def _assemble(model: Model, along: Array, across: float, units: Array) -> Array:
    """Build the matrix with eigenvalues `along` on the components and `across` elsewhere."""
    backend: Backend = model.backend.worker
    p = model.n_columns
    backend.require_room(3 * 8 * p * p, f"A {p:,} x {p:,} matrix", "Work from components_ instead.")
    with backend.active():
        components, units = backend.adopt(model.components, "float64"), backend.adopt(units)
        matrix = (components.T * backend.adopt(along - across)) @ components
        matrix += across * backend.xp.eye(p, dtype=matrix.dtype, device=backend.device)
        return model.backend.adopt(matrix * units * units[:, None], model.width)
