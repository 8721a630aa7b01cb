"""How far rows lie from the centre along the components, and from the space that those span."""

from collections.abc import Callable

import numpy as np

from semiaxis._backend import Array, Backend
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._pca.model import Model
from semiaxis._pca.projection import Centring


def measure(model: Model, source: Source, pick: Callable[[Array, Array], Array]) -> Array:
    """Compute ``pick(t_squared, squared_residuals)`` for each row, in shape (n,)."""
    both, width = _distances(model, source.backend), source.precision.width

    def kernel(block: Block) -> Array:
        along, across = both(block)
        # Multiplying by 0 carries a NaN or an infinity into a result that would hide it.
        return block.backend.cast(block.backend.cast(pick(along, across)) + 0 * across, width)[
            :, None
        ]

    return source.map(kernel, 1, width, finite=True)[:, 0]


def _distances(model: Model, backend: Backend) -> Callable[[Block], tuple[Array, Array]]:
    """Make the kernel. A component with no variance counts as lying outside the model."""
    variances = model.host_variances
    k = int(np.count_nonzero(variances))
    centring, full = Centring.of(model, backend, "float64"), k == model.n_columns
    components, gains, weights = (
        backend.adopt(x, "float64")
        for x in (model.components[:k, :], model.host_multipliers, variances[:k] ** -0.5)
    )

    def kernel(block: Block) -> tuple[Array, Array]:
        xp = block.backend.xp
        rows = block.backend.shift(block.values, centring.anchor, "float64")
        rows = (rows - centring.remainder) * gains
        along = rows @ components.T
        # Subtracting squared lengths would lose a small residual beside a large score.
        across = 0 * along if full else rows - along @ components
        along = along * weights
        return xp.sum(along * along, axis=1), xp.sum(across * across, axis=1)

    return kernel
