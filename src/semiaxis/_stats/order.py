"""The profile and exact quantiles of each column, by the route that suits the source."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, backend_of
from semiaxis._backend.lines import line_kernels
from semiaxis._data.block import Block
from semiaxis._data.frame import FrameSource
from semiaxis._data.sliced import ArraySource
from semiaxis._data.source import Source
from semiaxis._stats.bracketing import bracket, reads_are_costly
from semiaxis._stats.profile import Profile
from semiaxis._stats.sorting import Ordered, side_by_side, sort_dense, sort_sparse

_SORTED_ROWS = 2**15
"""Columns up to this length are read whole, even out of rows."""
_MOST_BRACKETS = 8
"""Each quantile adds to the cost of bracketing, and past this many a sort is faster."""
_HELD_ROWS = 2**23
"""The longest column that the host reads whole."""
_CACHE_LINE_COLUMNS = 8
_EFFORT = 2.0
"""Ordering a column takes about twice the work and memory of a usual pass."""


def read_quantiles(source: Source, shares: Sequence[float]) -> tuple[Profile, Array]:
    """Find the profile and the quantiles, of shape (columns, quantiles), on the host."""
    profile, around = _read(source, shares)
    lower, upper = around[..., 0], around[..., 1]
    fraction = (profile.count[:, None] - 1) * np.asarray(shares) % 1
    gap = upper - lower
    # Starting from the nearer value keeps the result monotonic, and equal to NumPy's.
    near = np.where(fraction < 0.5, lower + gap * fraction, upper - gap * (1 - fraction))
    far = np.where(fraction == 0, lower, lower * (1 - fraction) + upper * fraction)
    quantiles = np.where(np.isfinite(gap), near, far)
    return profile, np.where(profile.count[:, None] > 0, quantiles, np.nan)


def _read(source: Source, shares: Sequence[float]) -> Ordered:
    if not source.by_columns:
        return bracket(source, shares)
    n, p = source.n_rows, source.n_columns
    if n == 0:
        return Profile.of(np.empty((p, 0)), line_kernels(HOST)), np.zeros((p, len(shares), 2))
    if source.sparse and source.backend.sparse():
        return _by_columns(source.compressed(), sort_sparse, np.array(shares))
    if _sorts_whole(source, len(shares)):
        at_least = _CACHE_LINE_COLUMNS if n <= _SORTED_ROWS else 1
        return _by_columns(source, sort_dense, source.backend.adopt(np.array(shares)), at_least)
    return bracket(source, shares)


def _sorts_whole(source: Source, n_quantiles: int) -> bool:
    if source.n_rows <= _SORTED_ROWS:
        return True
    if reads_are_costly(source):
        return False
    if source.backend is HOST:
        suits = _is_columnar(source) or n_quantiles > _MOST_BRACKETS
        return source.n_rows <= _HELD_ROWS and suits
    # A device sorts fast and without waiting for the host, but holds several copies meanwhile.
    return 8 * source.n_rows <= source.backend.block_size()


def _is_columnar(source: Source) -> bool:
    """Tell whether the host has each column in one piece."""
    if isinstance(source, ArraySource):
        layout = backend_of(source.array).layout(source.array)
        return layout is not None and abs(layout[1][0]) <= abs(layout[1][1])
    return isinstance(source, FrameSource)


def _by_columns(
    source: Source, kernel: Callable[[Block, Any], Ordered], shares: Any, at_least: int = 1
) -> Ordered:
    parts = source.collect(
        lambda block: kernel(block, shares), by="columns", at_least=at_least, effort=_EFFORT
    )
    return side_by_side(parts)
