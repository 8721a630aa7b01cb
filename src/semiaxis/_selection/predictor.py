"""A fitted linear or logistic model, applied to new rows where they live."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from semiaxis._backend import HOST, Array, backend_of
from semiaxis._data.block import Block
from semiaxis._data.frame import is_real
from semiaxis._data.source import Source


@dataclass(frozen=True)
class Predictor:
    """The function ``level + (x - anchor) @ slopes``, which stays exact under large offsets."""

    anchor: Array
    slopes: Array
    level: float
    separated: bool = False
    """Whether the likelihood has no maximum, since some rows' classes are predicted perfectly."""

    @property
    def intercept(self) -> float:
        """The value at zero."""
        return float(self.level - self.anchor @ self.slopes)

    def values(self, source: Source) -> Array:
        """Evaluate the function, in shape (n,)."""
        return self._map(source, lambda xp, values: values, 1)[:, 0]

    def probabilities(self, source: Source) -> Array:
        """Take the function as the log-odds of the second class, and give shape (n, 2)."""
        return self._map(
            source, lambda xp, odds: 1 / (1 + xp.exp(xp.concat([odds, -odds], axis=1))), 2
        )

    def _map(self, source: Source, link: Callable[[Any, Array], Array], n_columns: int) -> Array:
        backend, width = source.backend, source.precision.width
        anchor, slopes = backend.adopt(self.anchor), backend.adopt(self.slopes[None, :])

        def kernel(block: Block) -> Array:
            values = block.shifted(anchor, "float64").project(slopes) + self.level
            # Multiplying by 0 carries an infinity through the link, to be refused.
            return backend.cast(link(block.backend.xp, values) + 0 * values, width)

        return source.map(kernel, n_columns, width, finite=True)


def likelier_class(log_odds: Array, classes: Array) -> Array:
    """Give the second of two classes where the log-odds are positive, and else the first."""
    if hasattr(log_odds, "dask"):
        return log_odds.map_blocks(likelier_class, classes, dtype=classes.dtype)
    if not is_real(classes.dtype):
        log_odds = HOST.adopt(log_odds)
    backend = backend_of(log_odds)
    pair = backend.adopt(classes)
    return backend.xp.where(log_odds > 0, pair[1:], pair[:1])
