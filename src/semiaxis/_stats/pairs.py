"""The moments of pairs of columns, each over its own rows, as a value that merges."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, backend_of
from semiaxis._backend.lines import LineKernels
from semiaxis._stats.marginals import Mean
from semiaxis._stats.profile import Pool


@dataclass(frozen=True)
class Side:
    """One column of each pair, over the rows that the pair shares."""

    mean: Mean
    squares: Array
    """The sum of squared deviations."""

    def transposed(self) -> "Side":
        """Turn the first columns of a matrix of pairs into the second ones."""
        return Side(Mean(self.mean.anchor.T, self.mean.remainder.T), self.squares.T)


@dataclass(frozen=True)
class Pairs:
    """A matrix or a list of pairs. The other arrays broadcast to the shape of `products`."""

    count: Array
    """The weight of the shared rows. It has no dimensions if all pairs share the same rows."""
    first: Side
    second: Side
    products: Array
    """The sum of products of deviations."""

    @classmethod
    def over_same_rows(cls, count: Array, mean: Mean, products: Array) -> "Pairs":
        """View the centred products of complete rows as a matrix of pairs."""
        squares = backend_of(products).xp.linalg.diagonal(products)
        first = Side(Mean(mean.anchor[:, None], mean.remainder[:, None]), squares[:, None])
        return cls(count, first, first.transposed(), products)

    @classmethod
    def of_lines(cls, a: Array, b: Array, weights: Array, kernels: LineKernels) -> "Pairs":
        """List the pairs of lines of `a` and `b`, each centred on its own mean."""
        (count, mean_a, a), (_, mean_b, b) = (centre_lines(x, weights, kernels) for x in (a, b))
        sides = Side(mean_a, kernels.dots(a, a)), Side(mean_b, kernels.dots(b, b))
        return cls(count, *sides, kernels.dots(a, b))

    @classmethod
    def joined(cls, lists: list["Pairs"]) -> "Pairs":
        """Join lists of pairs end to end."""
        xp = backend_of(lists[0].count).xp
        return cls._from_arrays(*map(xp.concat, zip(*(x._arrays() for x in lists), strict=True)))

    def __add__(self, other: "Pairs") -> "Pairs":
        """Pool two sets of rows, as in Chan, Golub and LeVeque (1979)."""

        def merged(a: Side, b: Side) -> tuple[Side, Array]:
            mean, gap = pool.means(a.mean, b.mean)
            between = gap * (self.count * pool.second_share) ** 0.5
            return Side(mean, a.squares + b.squares + between * between), between

        with backend_of(self.products).active():
            pool = Pool(self.count, other.count)
            first, x = merged(self.first, other.first)
            second, y = merged(self.second, other.second)
            return Pairs(pool.count, first, second, self.products + other.products + x * y)

    def patched(self, rows: Array, columns: Array, pairs: "Pairs") -> "Pairs":
        """Put a list of pairs into a matrix of them, at these places and their mirror images."""
        backend, shape = backend_of(self.products), self.products.shape
        mirrored = Pairs(pairs.count, pairs.second, pairs.first, pairs.products)

        def patch(matrix: Array, values: Array, mirrored_values: Array) -> Array:
            # The standard cannot assign to scattered places.
            matrix = np.broadcast_to(HOST.adopt(matrix), shape).copy()
            matrix[rows, columns] = HOST.adopt(values)
            matrix[columns, rows] = HOST.adopt(mirrored_values)
            return backend.adopt(matrix)

        return self._from_arrays(*map(patch, self._arrays(), pairs._arrays(), mirrored._arrays()))

    def covariance(self, correction: float) -> Array:
        """Divide by ``count - correction``, and give NaN where that is not positive."""
        xp = backend_of(self.products).xp
        divisor = self.count - correction
        return self.products / xp.where(divisor > 0, divisor, xp.full_like(divisor, np.nan))

    def correlation(self) -> Array:
        """Scale a matrix of pairs to [-1, 1], with NaN where either column is constant."""
        backend = backend_of(self.products)
        xp, one = backend.xp, backend.ones(())
        first, second = (
            xp.sqrt(xp.where(side.squares > 0, side.squares, one * np.nan))
            for side in (self.first, self.second)
        )
        ratios = self.products / first
        ratios /= second
        ratios = xp.minimum(ratios, one)
        ratios = xp.maximum(ratios, -one)
        diagonal = xp.eye(ratios.shape[0], dtype=xp.bool, device=backend.device)
        return xp.where(diagonal & (first > 0), one, ratios)

    def _arrays(self) -> list[Array]:
        sides = [(s.mean.anchor, s.mean.remainder, s.squares) for s in (self.first, self.second)]
        return [self.count, self.products, *sides[0], *sides[1]]

    @classmethod
    def _from_arrays(cls, count: Array, products: Array, *sides: Any) -> "Pairs":
        first, second = (Side(Mean(*side[:2]), side[2]) for side in (sides[:3], sides[3:]))
        return cls(count, first, second, products)


def centre_lines(lines: Array, weights: Array, kernels: LineKernels) -> tuple[Array, Mean, Array]:
    """Find each line's weight and mean, and its deviations times the roots of their weights.

    `weights` has one line, or as many as the result. Cells of weight zero may be NaN. The anchor
    is a cell of the line, so a constant line has deviations of exactly zero.
    """
    xp = kernels.xp
    unused, count = weights == 0, kernels.sums(weights)
    lines = kernels.filled(lines, unused, 0.0)
    heaviest = xp.broadcast_to(xp.argmax(weights, axis=1)[:, None], (lines.shape[0], 1))
    anchor = xp.take_along_axis(lines, heaviest, axis=1)
    lines -= anchor
    remainder = kernels.dots(lines, weights) / (count + kernels.backend.cast(count == 0))
    lines -= remainder[:, None]
    lines *= xp.sqrt(weights)
    return count, Mean(anchor[:, 0], remainder), lines
