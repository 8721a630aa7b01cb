"""Order statistics from whole columns, a block of them at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from semiaxis._backend import HOST, Array, Precision, backend_of
from semiaxis._backend.lines import LineKernels, line_kernels
from semiaxis._data.block import Block
from semiaxis._data.schedule import split
from semiaxis._stats.profile import Profile

Ordered: TypeAlias = tuple[Profile, Array]
"""A profile, and the values on either side of each quantile in shape (columns, quantiles, 2)."""


def side_by_side(parts: Sequence[Ordered]) -> Ordered:
    """Join the results for different columns, on the host."""
    profiles, around = zip(*parts, strict=True)
    return Profile.side_by_side(profiles), HOST.adopt(backend_of(around[0]).xp.concat(around))


def sort_dense(block: Block, shares: Array) -> Ordered:
    """Find the profile and the order statistics of a block of whole columns."""
    kernels = line_kernels(block.backend)
    lines = kernels.lines(block.values, Precision.of(block.values.dtype).width)
    profile = Profile.of(block.backend.cast(lines), kernels)
    return profile, _pick(lines, profile, _ranks(profile, shares, kernels), kernels)


def sort_sparse(block: Block, shares: Array) -> Ordered:
    """Sort only the stored cells of sparse columns, and count their zeros in."""
    backend, kernels = block.backend, line_kernels(block.backend)
    xp, n_rows, matrix = backend.xp, block.values.shape[0], block.values.tocsc()
    starts = HOST.adopt(matrix.indptr).astype(np.int64)
    cells, lengths = xp.concat([matrix.data, xp.zeros_like(matrix.data, shape=1)]), np.diff(starts)

    def sort_group(columns: Array) -> Ordered:
        start, length = (backend.adopt(x[columns])[:, None] for x in (starts, lengths))
        steps = xp.arange(max(int(lengths[columns].max()), 1))
        lines = backend.cast(cells[xp.minimum(start + steps, len(cells) - 1)])
        lines = kernels.filled(lines, steps >= length, np.nan)
        stored, zeros = Profile.of(lines, kernels), n_rows - length
        profile = replace(stored + Profile.of_zeros(backend.cast(zeros[:, 0])), n_rows=n_rows)
        ranks = _ranks(profile, shares, kernels)
        negative = backend.cast(kernels.counts(lines < 0), "int64")[:, None]
        places = xp.where(ranks < negative, ranks, xp.maximum(ranks - zeros, 0))
        is_zero = (ranks >= negative) & (ranks < negative + zeros)
        around = _pick(lines, stored, places, kernels)
        return profile, kernels.filled(around, xp.reshape(is_zero, around.shape), 0.0)

    groups = list(_alike_in_length(lengths, backend.block_size() // 8))
    profile, around = side_by_side([sort_group(columns) for columns in groups])
    order = np.argsort(np.concat(groups))
    return profile.take(order), around[order]


def _alike_in_length(lengths: Array, most_cells: int) -> Iterator[Array]:
    """Group columns so that padding each to the longest of its group at most doubles it."""
    bits = np.frexp(lengths)[1]
    for size in np.unique(bits).tolist():
        columns = np.flatnonzero(bits == size)
        yield from (columns[cut] for cut in split(len(columns), max(most_cells >> size, 1)))


def _ranks(profile: Profile, shares: Array, kernels: LineKernels) -> Array:
    """List for each line the ranks on either side of one quantile after another."""
    xp = kernels.xp
    last = xp.maximum(profile.count - 1, xp.zeros_like(profile.count))[:, None]
    lower = xp.floor(last * kernels.backend.adopt(shares))
    ranks = xp.stack([lower, xp.minimum(lower + 1, last)], axis=2)
    return xp.astype(xp.reshape(ranks, (last.shape[0], -1)), xp.int64)


def _pick(lines: Array, profile: Profile, places: Array, kernels: LineKernels) -> Array:
    """Rank missing cells last, which the standard does not promise of NaN."""
    if kernels.may_hold(profile.count < lines.shape[1]):
        lines = kernels.filled(lines, kernels.xp.isnan(lines), np.inf)
    found = kernels.backend.cast(kernels.select(lines, places))
    return kernels.xp.reshape(found, (lines.shape[0], -1, 2))
