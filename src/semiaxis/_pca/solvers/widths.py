"""Choosing between float32 and float64 arithmetic for a pass."""

from semiaxis._backend import Width
from semiaxis._data.source import Source
from semiaxis._stats.marginals import Marginals

_SMALL_WORK = 2e7
"""Below this many multiplications, trying float32 first saves less than it costs."""


def widths(source: Source, work: float) -> tuple[Width, ...]:
    """List the types to multiply in, fastest first."""
    backend = source.backend
    narrow_pays = work > _SMALL_WORK and not (source.sparse or backend.fast_float64)
    if source.precision.width == "float32" and backend.exact_float32 and narrow_pays:
        return "float32", "float64"
    return ("float64",)


def readable(marginals: Marginals, source: Source, width: Width) -> bool:
    """Tell whether a pass stayed within the range of `width`. In float64 it must have."""
    if width == "float32":
        return marginals.in_range(width)
    marginals.require_finite(source)
    return True
