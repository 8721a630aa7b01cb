"""Kernels over lines: the columns of a block, each laid out as one contiguous row.

CuPy reduces and sorts quickly only along the contiguous axis, and NumPy's vector loops want the
same, so statistics of single columns turn each block on its side first.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from semiaxis._backend import ranking
from semiaxis._backend.base import Array, Backend
from semiaxis._backend.host import HOST
from semiaxis._backend.precision import Width

_RUN = 2**12
"""CuPy gives each line of a reduction one group of threads, so long lines are cut into runs."""
_LONG_LINE = 2**18
"""Longer lines are sorted one at a time: by radix in CuPy, and with fewer indices in PyTorch."""
_FEW_RANKS = 10
_FEW_PICKS = 0.15
_SPARSE_MISSING_SHARE = 0.1
"""Up to this share of missing cells, a sparse product over them beats a dense one."""
_SPARSE_LEAST_WORK = 2**22
"""The multiplications in a dense product that repay building a sparse matrix."""


class LineKernels:
    """The portable forms. None of them reads a value back, except `between`."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.xp = backend.xp

    def lines(self, block: Array, width: Width = "float64") -> Array:
        """Turn a block on its side. The result may be the user's own memory."""
        flat = self.backend.cast(self.xp.reshape(block.T, (-1,)), width)
        return self.xp.reshape(flat, (block.shape[1], block.shape[0]))

    def may_hold(self, flags: Array) -> bool:
        """Tell whether any flag may be set. A device says yes, which costs less than looking."""
        return True

    def fewer_rows(self, block: Array, needed: Array) -> Array:
        """Keep the `needed` rows. A device keeps the others too, as it would have to count them."""
        return block

    def sums(self, lines: Array) -> Array:
        """Sum each line."""
        return self.backend.column_sums(lines.T)

    def dots(self, first: Array, second: Array) -> Array:
        """Sum the products along each line."""
        return self.sums(first * second)

    def counts(self, flags: Array) -> Array:
        """Count the set flags in each line, in float64."""
        return self.sums(self.backend.cast(flags))

    def filled(self, lines: Array, flags: Array, value: float) -> Array:
        """Copy the lines, with `value` in the flagged cells."""
        return self.xp.where(flags, self.backend.zeros(()) + value, lines)

    def extremes(self, lines: Array) -> tuple[Array, Array]:
        """Find the least and greatest value in each line, or inf and -inf if it is all NaN."""
        missing = self.xp.isnan(lines)
        return (
            self._in_runs(self.xp.min, self.filled(lines, missing, np.inf)),
            self._in_runs(self.xp.max, self.filled(lines, missing, -np.inf)),
        )

    def select(self, lines: Array, ranks: Array) -> Array:
        """Find each line's values at its own pairs of neighbouring ranks. None may be NaN."""
        xp = self.xp
        if lines.shape[1] <= _LONG_LINE:
            rising = xp.sort(lines, axis=1, stable=False)
        else:
            rising = xp.stack([xp.sort(line, stable=False) for line in xp.unstack(lines)])
        return xp.take_along_axis(rising, ranks, axis=1)

    def between(
        self, lines: Array, low: Array, high: Array, step: int
    ) -> tuple[Array, Array, Array]:
        """Count each line's values around its two bounds, and pick out those strictly inside.

        Returns the counts below `low`, up to it, below `high` and up to it, in shape (4, lines);
        then the line and the value of each pick. Picks come from every `step`-th cell only.
        """
        xp, low, high = self.xp, low[:, None], high[:, None]
        flags = lines < low, lines <= low, lines < high, lines <= high
        inside = flags[2][:, ::step] & ~flags[1][:, ::step]
        [places] = xp.nonzero(xp.reshape(inside, (-1,)))
        values = xp.take(xp.reshape(lines[:, ::step], (-1,)), places)
        return xp.stack([self.counts(flag) for flag in flags]), places // inside.shape[1], values

    def ties(self, lines: Array) -> tuple[Array, Array, Array]:
        """Find the order that sorts lines free of NaN, and the span of each cell's equals in it."""
        xp = self.xp
        order = xp.argsort(lines, axis=1, stable=False)
        rising = xp.take_along_axis(lines, order, axis=1)
        pairs = list(zip(xp.unstack(rising), xp.unstack(lines), strict=True))
        first, end = (
            xp.stack([xp.searchsorted(*pair, side=side) for pair in pairs])
            for side in ("left", "right")
        )
        return order, first, end

    def shared_sums(self, values: Array, missing: Array, weights: Array | None) -> list[Array]:
        """Sum powers 0, 1 and 2 of column i of a block over the rows that also have column j.

        `values` is zero where `missing` is set. The sums are exact to the rounding of the whole
        column's, and the counts of unweighted rows are exact.
        """
        backend = self.backend
        present = backend.cast(~missing)
        weighted = present if weights is None else present * weights[:, None]
        return [backend.inner(power, weighted) for power in (present, values, values * values)]

    def _in_runs(self, reduction: Callable[..., Array], lines: Array) -> Array:
        xp, (p, n) = self.xp, lines.shape
        if n > _RUN:
            runs = xp.reshape(lines[:, : n - n % _RUN], (p, -1, _RUN))
            lines = xp.concat([reduction(runs, axis=2), lines[:, n - _RUN :]], axis=1)
        return reduction(lines, axis=1)


class HostLineKernels(LineKernels):
    """NumPy's own forms."""

    def lines(self, block: Array, width: Width = "float64") -> Array:
        return np.ascontiguousarray(block.T, dtype=width)

    def may_hold(self, flags: Array) -> bool:
        return bool(flags.any())

    def fewer_rows(self, block: Array, needed: Array) -> Array:
        # One row stays in any case, so that no kernel meets an empty block.
        return block[needed] if needed.any() else block[:1]

    def sums(self, lines: Array) -> Array:
        return np.einsum("ij->i", lines)

    def dots(self, first: Array, second: Array) -> Array:
        # Unlike `vecdot`, both of these let other threads run.
        if first.shape[1] >= _LONG_LINE // 4 and first.shape == second.shape:
            return np.array(list(map(np.dot, first, second)))
        return np.einsum("ij,ij->i", first, second)

    def counts(self, flags: Array) -> Array:
        if flags.shape[1] >= _RUN:
            return np.array(list(map(np.count_nonzero, flags)), dtype=np.float64)
        return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1).astype(np.float64)

    def filled(self, lines: Array, flags: Array, value: float) -> Array:
        return np.where(flags, value, lines)

    def extremes(self, lines: Array) -> tuple[Array, Array]:
        return (
            np.fmin.reduce(lines, axis=1, initial=np.inf),
            np.fmax.reduce(lines, axis=1, initial=-np.inf),
        )

    def select(self, lines: Array, ranks: Array) -> Array:
        if lines.shape[1] < _RUN or ranks.shape[1] > _FEW_RANKS:
            return np.sort(lines)[np.arange(len(lines))[:, None], ranks]
        return np.array(list(map(ranking.select, lines, ranks.tolist())))

    def between(
        self, lines: Array, low: Array, high: Array, step: int
    ) -> tuple[Array, Array, Array]:
        reached = lines <= high[:, None]
        through = self.counts(reached)
        reached &= lines >= low[:, None]
        if step > 1 or np.count_nonzero(reached) > _FEW_PICKS * lines.size:
            return super().between(lines, low, high, step)
        # The cells that equal a bound are found among the few picks.
        places, p = np.flatnonzero(reached), len(lines)
        sizes = np.diff(np.searchsorted(places, np.arange(p + 1) * lines.shape[1]))
        values, which = lines.ravel()[places], np.repeat(np.arange(p), sizes)
        at_low, at_high = (values == np.repeat(bound, sizes) for bound in (low, high))
        n_low, n_high = (np.bincount(which[flags], minlength=p) for flags in (at_low, at_high))
        below, inside = through - sizes, ~(at_low | at_high)
        counts = np.stack([below, below + n_low, through - n_high, through])
        return counts, which[inside], values[inside]

    def ties(self, lines: Array) -> tuple[Array, Array, Array]:
        order = np.argsort(lines, axis=1)
        length = lines.shape[1]
        places = (order + np.arange(len(lines))[:, None] * length).ravel()
        rising = lines.ravel()[places]
        opens = np.ones(lines.size, dtype=bool)
        np.not_equal(rising[1:], rising[:-1], out=opens[1:])
        opens[::length] = True
        starts = np.flatnonzero(opens)
        sizes = np.diff(starts, append=lines.size)
        run = np.empty(lines.shape, dtype=np.intp)
        run.ravel()[places] = np.cumsum(opens) - 1
        starts %= length
        return order, starts[run], (starts + sizes)[run]

    def shared_sums(self, values: Array, missing: Array, weights: Array | None) -> list[Array]:
        n, p = values.shape
        few = np.count_nonzero(missing) <= _SPARSE_MISSING_SHARE * n * p
        if weights is not None or n * p * p < _SPARSE_LEAST_WORK or not few:
            return super().shared_sums(values, missing, weights)
        # Take the few rows that lack column j away from the sum over all rows.
        rows, columns = np.divmod(np.flatnonzero(missing), p)
        starts = np.searchsorted(rows, np.arange(n + 1))
        holes = HOST.sparse().csr_array((np.ones(len(rows)), columns, starts), shape=(n, p))
        both_missing = (holes.T @ holes).toarray()
        lacking = both_missing.diagonal()
        values = np.ascontiguousarray(values)
        return [
            n - lacking - lacking[:, None] + both_missing,
            *((HOST.column_sums(x) - holes.T @ x).T for x in (values, values * values)),
        ]


@cache
def line_kernels(backend: Backend) -> LineKernels:
    """Find the fastest forms that a backend has."""
    return HostLineKernels(backend) if backend is HOST else LineKernels(backend)
