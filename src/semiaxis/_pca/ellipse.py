"""The ellipse, or ellipsoid, whose semi-axes the components are."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, backend_of
from semiaxis._pca.model import Model, with_fixed_signs
from semiaxis._pca.projection import inverse_or_zero


@dataclass(frozen=True, eq=False)
class Ellipse:
    """An ellipse of d dimensions among p columns, in the data's own units.

    Attributes
    ----------
    center : array of shape (p,)
    directions : array of shape (d, p)
        Orthonormal rows.
    semi_axes : array of shape (d,)
        The distance from the centre to the edge along each direction.
    n_std : float
        How many standard deviations that is.
    coverage : float
        The share of a normal distribution that lies inside.
    """

    center: Array
    directions: Array
    semi_axes: Array
    n_std: float
    coverage: float

    def outline(self, n_points: int = 200) -> Array:
        """Trace the edge of a two-dimensional ellipse as a closed line, in shape (n_points, p)."""
        if self.semi_axes.shape[0] != 2:
            raise ValueError(f"An outline needs 2 components, not {self.semi_axes.shape[0]}.")
        backend, angles = backend_of(self.center), np.linspace(0, 2 * np.pi, n_points)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        axes = HOST.adopt(self.semi_axes)[:, None] * HOST.adopt(self.directions)
        return backend.adopt((circle @ axes + HOST.adopt(self.center)).astype(axes.dtype))


def ellipse_of(model: Model, n_std: Any, coverage: Any, components: Any) -> Ellipse:
    """Find the ellipse that some components span."""
    chosen = _positions(components, model.n_components)
    n_std, coverage = _size(n_std, coverage, len(chosen))
    directions = HOST.adopt(model.components, "float64")[chosen]
    lengths = np.sqrt(model.host_variances[chosen])
    if model.multipliers() is not None:
        # Undoing the scaling skews the axes, so the ellipse in the data's units has others.
        skewed = lengths[:, None] * directions * inverse_or_zero(model.host_multipliers)
        lengths, directions = HOST.svd(skewed)
        directions = with_fixed_signs(directions)
    center, directions, semi_axes = (
        model.backend.adopt(x, model.width) for x in (model.host_mean, directions, n_std * lengths)
    )
    return Ellipse(center, directions, semi_axes, n_std, coverage)


def require_share(name: str, value: Any) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{name}={value!r} is not valid. Pass a share strictly between 0 and 1.")


def _size(n_std: Any, coverage: Any, dimensions: int) -> tuple[float, float]:
    from scipy.special import chdtr, chdtri

    if coverage is None:
        n_std = 1.0 if n_std is None else n_std
        if not (isinstance(n_std, Real) and 0 < float(n_std) < np.inf):
            raise ValueError(f"n_std={n_std!r} is not valid. Pass a positive number.")
        return float(n_std), float(chdtr(dimensions, float(n_std) ** 2))
    if n_std is not None:
        raise ValueError(f"n_std={n_std!r} and coverage={coverage!r} both set the size. Pass one.")
    require_share("coverage", coverage)
    return float(chdtri(dimensions, 1 - coverage)) ** 0.5, float(coverage)


def _positions(components: Any, k: int) -> list[int]:
    chosen = list(components) if np.iterable(components) else []
    known = all(isinstance(i, Integral) and 0 <= int(i) < k for i in chosen)
    if not (chosen and known and len(set(chosen)) == len(chosen)):
        raise ValueError(
            f"components={components!r} must be different positions among the model's {k} "
            "component(s), counted from 0."
        )
    return [int(i) for i in chosen]
