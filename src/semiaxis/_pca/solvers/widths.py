"""Choosing between float32 and float64 arithmetic for a pass."""

from semiaxis._backend import Width
from semiaxis._data.source import Source
from semiaxis._stats.marginals import Marginals

_SMALL_WORK = 2e7
"""Below this many multiplications, trying float32 first saves less than it costs."""

_MEMORY_BOUND = 512
"""With fewer multiplications for each cell, a GPU waits on memory, and float64 doubles the wait."""


def widths(source: Source, per_cell: int, *, thin: bool = False) -> tuple[Width, ...]:
    """List the types to make `per_cell` multiplications a cell in, fastest first."""
    backend, work = source.backend, source.n_rows * source.n_columns * per_cell
    wide_is_free = (source.sparse and not thin) or (
        backend.fast_float64 and per_cell >= _MEMORY_BOUND
    )
    narrow_pays = work > _SMALL_WORK and not wide_is_free
    if source.precision.width == "float32" and backend.exact_float32 and narrow_pays:
        return "float32", "float64"
    return ("float64",)


def readable(marginals: Marginals, source: Source, width: Width) -> bool:
    """Tell whether a pass stayed within the range of `width`. In float64 it must have."""
    if width == "float32":
        return marginals.in_range(width)
    marginals.require_finite(source)
    return True
