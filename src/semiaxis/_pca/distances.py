"""How far rows lie from the centre along the components, and from the space that those span."""

from collections.abc import Callable

import numpy as np

from semiaxis._backend import Array, Width
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._pca.model import Model
from semiaxis._pca.projection import Centring, scorer, working_width

_SQUARABLE = 1e12
"""Data whose total variance is within this factor of 1 can be squared in float32."""


def t_squared(model: Model, source: Source) -> Array:
    """Sum each row's squared whitened scores, in shape (n,)."""
    scores = scorer(model, source, whiten=True)
    return for_each_row(source.compressed(), lambda block: block.backend.row_squares(scores(block)))


def residuals(model: Model, source: Source, power: float) -> Array:
    """Raise each row's distance from the components to a power, in shape (n,)."""
    both = splitter(model, source, _real_variances(model), squaring_width(model, source))
    return for_each_row(source, lambda block: both(block)[1] ** (power / 2))


def beyond(model: Model, source: Source, most_along: float, most_across: float) -> Array:
    """Flag the rows that exceed a limit on either squared distance, in shape (n,)."""
    # An outlier such as a fill value of 1e36 has no square in float32.
    both = splitter(model, source, _real_variances(model), "float64")

    def kernel(block: Block) -> Array:
        along, across = both(block)
        # Multiplying by 0 carries a NaN or an infinity into a result that would hide it.
        return block.backend.cast((along > most_along) | (across > most_across)) + 0 * across

    return for_each_row(source, kernel) > 0


def splitter(
    model: Model, source: Source, variances: Array, width: Width
) -> Callable[[Block], tuple[Array, Array]]:
    """Make the kernel for both squared distances, from as many components as `variances`."""
    backend, k = source.backend, len(variances)
    centring, gains = Centring.of(model, backend, width), model.multipliers(backend, width)
    components = backend.adopt(model.components, width)[:k, :]
    weights, full = backend.adopt(variances**-0.5, width), k == model.n_columns
    anchor_will_do = model.small_mean and width == model.width

    def kernel(block: Block) -> tuple[Array, Array]:
        backend = block.backend
        rows = backend.shift(block.values, centring.anchor, width)
        if not anchor_will_do:
            rows -= centring.remainder
        if gains is not None:
            rows *= gains
        scores = backend.product(rows, components.T)
        along = backend.row_squares(scores * weights)
        if full:
            return along, 0 * along
        # Subtracting squared lengths would lose a small residual beside a large score.
        rows -= backend.product(scores, components)
        return along, backend.row_squares(rows)

    return kernel


def squaring_width(model: Model, source: Source) -> Width:
    """Choose the type in which distances are measured."""
    moderate = 1 / _SQUARABLE < model.column_variances.sum() < _SQUARABLE
    return working_width(source) if moderate else "float64"


def for_each_row(source: Source, kernel: Callable[[Block], Array]) -> Array:
    """Join the one number that `kernel` gives for each row, and refuse any that is not finite."""
    width = source.precision.width

    def column(block: Block) -> Array:
        return block.backend.cast(kernel(block), width)[:, None]

    return source.map(column, 1, width, finite=True)[:, 0]


def _real_variances(model: Model) -> Array:
    """Leave out the components with no variance, which count as lying outside the model."""
    variances = model.host_variances
    return variances[: np.count_nonzero(variances)]
