"""How far rows lie from the centre along the components, and from the space that those span."""

from collections.abc import Callable

import numpy as np

from semiaxis._backend import Array
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._pca.model import Model
from semiaxis._pca.projection import Centring, scorer, working_width

_SQUARABLE = 1e12
"""Data whose total variance is within this factor of 1 can be squared in float32."""
_FAINT = 1e-5
"""A distance whose square is below this share of the total variance loses digits in float32."""


def t_squared(model: Model, source: Source) -> Array:
    """Sum each row's squared whitened scores, in shape (n,)."""
    if not model.n_components:  # There is no score to carry a NaN, which must still be refused.
        return 0 * residuals(model, source, power=1)
    scores = scorer(model, source, whiten=True)
    return for_each_row(source.compressed(), lambda block: block.backend.row_squares(scores(block)))


def residuals(model: Model, source: Source, power: float) -> Array:
    """Raise each row's distance from the components to a power, in shape (n,)."""
    both = splitter(model, source, _real_variances(model))
    return for_each_row(source, lambda block: both(block)[1] ** (power / 2))


def beyond(model: Model, source: Source, most_along: float, most_across: float) -> Array:
    """Flag the rows that exceed a limit on either squared distance, in shape (n,)."""
    # An outlier such as a fill value of 1e36 has no square in float32.
    both = splitter(model, source, _real_variances(model), wide=True)

    def kernel(block: Block) -> Array:
        along, across = both(block)
        # Multiplying by 0 carries a NaN or an infinity into a result that would hide it.
        return block.backend.cast((along > most_along) | (across > most_across)) + 0 * across

    return for_each_row(source, kernel) > 0


def splitter(
    model: Model, source: Source, variances: Array, *, noise: float = 1.0, wide: bool = False
) -> Callable[[Block], tuple[Array, Array]]:
    """Make the kernel for both squared distances, from as many components as `variances`.

    The second is in units of `noise`. With `wide`, both are measured in float64 for any model.
    """
    backend, k, total = source.backend, len(variances), float(model.column_variances.sum())
    full, moderate = k == model.n_columns, 1 / _SQUARABLE < total < _SQUARABLE
    faint = bool((variances.min() if full else model.rest) < _FAINT * total)
    width = working_width(source) if moderate and not (wide or faint) else "float64"
    centring, gains = Centring.of(model, backend, width), model.multipliers(backend, width)
    components = backend.adopt(model.components, width)[:k, :]
    weights = backend.adopt(variances**-0.5, width)

    def kernel(block: Block) -> tuple[Array, Array]:
        backend = block.backend
        rows = backend.shift(block.values, centring.anchor, width)
        rows -= centring.remainder
        if gains is not None:
            rows *= gains
        scores = backend.product(rows, components.T)
        along = backend.row_squares(scores * weights)
        if full:
            return along, 0 * along
        # Subtracting squared lengths would lose a small residual beside a large score.
        rows -= backend.product(scores, components)
        if faint and model.width == "float32":
            # Rounded components are not quite orthonormal, and leave a trace of each large score.
            rows -= backend.product(backend.product(rows, components.T), components)
        if noise != 1:
            rows *= noise**-0.5
        return along, backend.row_squares(rows)

    return kernel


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
