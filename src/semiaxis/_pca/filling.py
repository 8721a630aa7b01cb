"""Views of a source with its missing cells filled in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from semiaxis._backend import HOST, Array, Width
from semiaxis._data.block import Block
from semiaxis._data.gaps import View
from semiaxis._data.source import Axis, Source
from semiaxis._pca.filler import Filler

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class FilledBlock(Block):
    """A block that remembers which of its cells were missing, and what filled them."""

    gaps: Array = None
    filler: Any = None


class Filled(View):
    """A source with its missing cells filled in, a block at a time."""

    def __init__(self, base: Source, filler: Filler) -> None:
        super().__init__(base)
        self.filler = filler.on(self.backend)

    def sample(self, size: int) -> Array:
        """Read and fill some typical rows."""
        rows, filler = self.base.sample(size), self.filler.on(self.backend)
        return filler.fill(rows, filler.factors(rows), self.precision.width)

    def reduce_parts(self, summarise: Callable[[Source], T], merge: Callable[[T, T], T]) -> T:
        """Summarise each part, filled."""
        filler = self.filler
        return self.base.reduce_parts(lambda part: summarise(Filled(part, filler)), merge)

    def reduce(
        self,
        kernel: Callable[[Block], T],
        merge: Callable[[T, T], T],
        *,
        by: Axis = "rows",
        **options: Any,
    ) -> T:
        """Run `kernel` on each filled block, and merge the results."""
        filler, width = self.filler.on(self.backend), self.precision.width
        factors = self.backend.adopt(self._factors)

        def run(block: Block) -> T:
            x, start = block.values, block.start
            if by == "rows":
                x = filler.fill(x, factors[start : start + x.shape[0], :], width)
            else:
                x = filler.fill(x, factors, width, start)
            return kernel(replace(block, values=x))

        return self.base.reduce(run, merge, by=by, **options)

    @cached_property
    def _factors(self) -> Array:
        """Solve for each row once, however many passes follow, and in whichever direction."""
        filler = self.filler.on(self.backend)
        factors = self.backend.zeros((self.n_rows, filler.ridge.shape[0]))
        if factors.shape[1]:
            for start, some in self.base.collect(lambda b: (b.start, filler.factors(b.values))):
                factors[start : start + some.shape[0], :] = some
        return factors


class Patched(View):
    """A source to map over, where only a block whose result shows a gap is filled and run again.

    So complete rows cost no search of their cells, and no filler is made for them.
    """

    def __init__(self, base: Source, make_filler: Callable[[], Filler]) -> None:
        super().__init__(base)
        self._make_filler = make_filler

    def map(
        self, kernel: Callable[[Block], Array], n_columns: int, width: Width, **options: Any
    ) -> Array:
        """Stack the results of `kernel`, which must carry a NaN through to its row's result."""
        make_filler, cells = self._make_filler, self.precision.width

        def run(block: Block) -> Array:
            xp, x, result = block.backend.xp, block.values, kernel(block)
            if not xp.any(xp.isnan(result)):
                return result
            filler = make_filler().on(block.backend)
            filled = filler.fill(x, filler.factors(x), cells)
            return kernel(
                FilledBlock(filled, block.backend, None, block.start, xp.isnan(x), filler)
            )

        return self.base.map(run, n_columns, width, **options)


def may_have_gaps(source: Source) -> bool:
    """Rule out missing cells in a sparse matrix, which a filled view would make dense."""
    if not source.sparse:
        return True
    (sums,) = source.compressed().total(lambda block: (block.shifted(None, "float64").sums(),))
    return bool(np.isnan(HOST.adopt(sums)).any())
