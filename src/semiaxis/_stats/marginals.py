"""The count, mean and spread of each column, exact under any offset."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from semiaxis._backend import HOST, Array, Backend, Precision, Width, backend_of
from semiaxis._data.block import Block
from semiaxis._data.source import Source

_SAMPLE_ROWS = 128
_SUMMED_ROWS = 32
"""The fewest rows that repay adding up a block's sums."""
_SAMPLE_CELLS = 2**21
_FEW_CELLS = 2**16
"""Up to this size, shifting by any one row costs less than finding out whether to shift."""
_TINY = float(np.finfo(np.float64).tiny)

MOST_CANCELLATION = 16.0
"""How far a squared remainder may exceed the variance before the pass is redone."""


@dataclass(frozen=True)
class Mean:
    """A mean in two float64 parts, since one number cannot hold it to the precision of the spread.

    The anchor is subtracted from the data first. That is exact where it matters, when both are
    large and close.
    """

    anchor: Array
    remainder: Array

    @property
    def value(self) -> Array:
        """The mean, rounded."""
        return self.anchor + self.remainder

    def __sub__(self, other: Self) -> Array:
        return (self.anchor - other.anchor) + (self.remainder - other.remainder)

    def rebased(self, width: Width = "float64") -> "Mean":
        """Move the anchor to the number nearest to the mean that `width` can hold."""
        backend = backend_of(self.anchor)
        anchor = backend.cast(backend.cast(self.value, width))
        return Mean(anchor, (self.anchor - anchor) + self.remainder)

    def to(self, backend: Backend) -> "Mean":
        """Move to another backend."""
        return Mean(backend.adopt(self.anchor), backend.adopt(self.remainder))


@dataclass(frozen=True)
class Marginals:
    """What is known of each column on its own."""

    count: float
    """The total weight."""
    n_rows: int
    mean: Mean
    squares: Array
    """The sums of squared deviations from the mean."""
    precision: Precision

    @classmethod
    def of(cls, source: Source, width: Width) -> "Marginals":
        """Read a source, with arithmetic in `width`."""
        return shifted_pass(source, width, lambda block: block.squares(), at_least=_SUMMED_ROWS)[0]

    @property
    def variances(self) -> Array:
        """The variances, divided by n - 1."""
        return self.squares / (self.count - 1)

    @property
    def constant(self) -> Array:
        """Which columns vary by no more than the rounding of their stored values."""
        xp = backend_of(self.squares).xp
        return xp.sqrt(self.squares / self.count) <= self.precision.eps * xp.abs(self.mean.value)

    def rebased(self, width: Width = "float64") -> "Marginals":
        """Move the anchor to the mean, as nearly as `width` can hold it."""
        return replace(self, mean=self.mean.rebased(width))

    def overflowed(self) -> Array:
        """Find the columns whose squares are not finite."""
        return ~backend_of(self.squares).xp.isfinite(self.squares)

    def underflowed(self, width: Width) -> Array:
        """Find the columns that vary, but too little to be squared in `width`."""
        limits = np.finfo(width)
        least = float(limits.tiny / limits.eps)
        tiny = self.squares / self.count + self.mean.remainder**2 < least
        # Once the anchor has moved to the mean, only its size may be left to tell.
        faint = (self.mean.anchor != 0) & (self.mean.anchor**2 < least)
        return tiny & ((self.squares != 0) | (self.mean.remainder != 0) | faint)

    def in_range(self, width: Width) -> bool:
        """Tell whether arithmetic in `width` was enough to square every column."""
        xp = backend_of(self.squares).xp
        return not xp.any(self.overflowed() | self.underflowed(width))

    def require_finite(self, source: Source) -> None:
        """Explain any sums that came out as NaN or infinity in float64."""
        if columns := source.name_columns(self.overflowed()):
            source.require_finite()
            raise ValueError(
                f"{source.argument} has values too large to square in {columns}. Rescale them."
            )


def shifted_pass(
    source: Source, width: Width, second_order: Callable[[Block], Array], **options: Any
) -> tuple[Marginals, Array]:
    """Sum the rows, and their squares or products, about an anchor near the mean.

    Returns the marginals and the sum of `second_order`, which is still about the anchor. If the
    sample that chose the anchor misled, the pass is made once more about the true mean.
    """
    xp = source.backend.xp

    def read(anchor: Array | None) -> tuple[Marginals, Array]:
        def kernel(block: Block) -> tuple[Array, ...]:
            shifted = block.shifted(anchor, width)
            return shifted.count(), shifted.sums(), second_order(shifted)

        count, sums, second = source.compressed().total(kernel, **options)
        remainder = sums / float(count)
        raw = second if second.ndim == 1 else xp.linalg.diagonal(second)
        zeros = source.backend.zeros(source.n_columns)
        mean = Mean(zeros if anchor is None else anchor, remainder)
        squares = xp.maximum(raw - sums * remainder, zeros)
        return Marginals(float(count), source.n_rows, mean, squares, source.precision), second

    marginals, second = read(choose_anchor(source, width))
    cancelled = marginals.count * marginals.mean.remainder**2
    if xp.any(cancelled > MOST_CANCELLATION * marginals.squares):
        mean = marginals.mean.rebased(source.precision.width)
        better = needed_anchor(source, mean.anchor, marginals.squares / marginals.count)
        if xp.any(marginals.mean.anchor != (0 if better is None else better)):
            return read(better)
    return marginals, second


def choose_anchor(source: Source, width: Width) -> Array | None:
    """Estimate the mean from a sample, exactly so for a constant column."""
    if width == "float64" and source.n_rows * source.n_columns <= _FEW_CELLS and not source.sparse:
        return source.backend.xp.astype(source.sample(1)[0, :], source.backend.xp.float64)
    backend, affordable = source.backend, max(_SAMPLE_CELLS // source.n_columns, _SUMMED_ROWS)
    rows = backend.cast(source.sample(min(_SAMPLE_ROWS, affordable)))
    first, size = rows[0, :], rows.shape[0]
    deviations = rows - first
    offset = backend.column_sums(deviations) / size
    spread = backend.column_squares(deviations) / size - offset**2
    return needed_anchor(
        source, backend.cast(backend.cast(first + offset, source.precision.width)), spread
    )


def needed_anchor(source: Source, mean: Array, variances: Array) -> Array | None:
    """Drop the anchor where the mean is small beside the spread, and a shift would gain nothing."""
    xp = source.backend.xp
    if source.sparse:
        # Only a column that is over half full can have a mean beyond its deviation.
        mean = xp.where(mean**2 > variances, mean, xp.zeros_like(mean))
        return mean if xp.any(mean != 0) else None
    return None if negligible_mean(mean, variances) else mean


def negligible_mean(mean: Array, variances: Array, slack: float = 1.0) -> bool:
    """Tell whether leaving the mean in would add little to the rounding of products."""
    ratios = HOST.adopt(mean * mean / (slack * variances + _TINY))
    return bool(ratios.max() <= 6 and ratios.sum() <= 0.3 * len(ratios))


def centre(
    block: Block, width: Width, weights: Array | None, precision: Precision
) -> tuple[Marginals, Array]:
    """Centre a block that holds whole columns, and multiply its rows by their root weights.

    `weights` are the block's own again, but on the host.
    """
    backend, x = block.backend, block.values
    count = float(x.shape[0] if weights is None else weights.sum())
    anchor = x[0 if weights is None else int(weights.argmax()), :]
    shifted = Block(backend.shift(x, anchor, width), backend, block.weights)
    remainder = shifted.sums() / count
    centred = shifted.values
    centred -= backend.cast(remainder, width)
    if block.weights is not None:
        centred *= backend.cast(backend.xp.sqrt(block.weights), width)[:, None]
    mean = Mean(backend.xp.astype(anchor, backend.xp.float64, copy=True), remainder)
    squares = backend.column_squares(centred)
    return Marginals(count, x.shape[0], mean, squares, precision), centred


def merge_means(first: Marginals, second: Marginals) -> tuple[Marginals, Array]:
    """Pool two sets of rows, as in Chan, Golub and LeVeque (1979).

    Also returns the row whose outer product is the scatter between the two means.
    """
    count = first.count + second.count
    heavy, light = (first, second) if first.count >= second.count else (second, first)
    gap = light.mean - heavy.mean
    mean = Mean(heavy.mean.anchor, heavy.mean.remainder + gap * (light.count / count)).rebased()
    between = gap * (first.count / count * second.count) ** 0.5
    squares = first.squares + second.squares + between**2
    n_rows = first.n_rows + second.n_rows
    return replace(first, count=count, n_rows=n_rows, mean=mean, squares=squares), between
