"""What one pass over incomplete rows leaves, so that more rows can be added exactly."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from semiaxis._backend import HOST, Array, Backend, backend_of
from semiaxis._data.block import Block
from semiaxis._data.gaps import NO_GAPS, Observed, SomeRows, Survey, Tally, View, complete_or_survey
from semiaxis._data.labels import list_labels
from semiaxis._data.source import Source
from semiaxis._stats.marginals import Mean
from semiaxis._stats.moments import Moments, exact_moments, require_room

T = TypeVar("T")

NO_COMPLETE_ROWS = (
    "missing='drop' leaves no rows, since each has a missing cell. "
    "Pass missing='mean' or 'iterative', or leave out the emptiest columns."
)
_NO_WEIGHT = "sample_weight has been zero for every row so far. At least one must be positive."


@dataclass(frozen=True)
class Running:
    """The moments of the rows so far, after dropping incomplete rows or filling in means.

    Later rows move the means that earlier cells were filled with. So once cells are filled, the
    moments cover p more columns, which are 1 where a cell was missing. A new filling is then a
    linear map of the columns, and needs no row.
    """

    moments: Moments | None
    """None while every row has been dropped."""
    tally: Tally = NO_GAPS
    observed: Observed | None = None
    """What the cells were filled with, on the host. It is None if there are no extra columns."""
    idle: int = 0
    """How many rows of weight zero came before there were moments to count them in."""

    @classmethod
    def of(cls, source: Source, missing: str) -> "Running":
        """Read each part of a source once."""
        if source.weights is not None and source.n_rows and not source.weights.any():
            return cls(None, idle=source.n_rows)
        if missing == "raise":
            return cls(exact_moments(source))
        require_room(source)
        running = source.reduce_parts(lambda part: _of_part(part, missing), operator.add)
        return running.on(source.backend, home=source.home)

    def on(self, backend: Backend, *, home: Backend) -> "Running":
        """Keep the sums on another backend."""
        return replace(self, moments=self.moments and replace(self.moments.on(backend), home=home))

    def __add__(self, other: "Running") -> "Running":
        tally = self.tally + other.tally
        if self.moments is None or other.moments is None:
            kept, idle = other if self.moments is None else self, self.idle + other.idle
            if kept.moments is None:
                return Running(None, tally, idle=idle)
            return Running(kept.moments.with_idle_rows(idle), tally, kept.observed)
        if self.observed is None and other.observed is None:
            return Running(self.moments + other.moments, tally)
        (first, seen), (second, also_seen) = self._marked(), other._marked()
        both = seen + also_seen
        return Running(
            _refilled(first, seen, both) + _refilled(second, also_seen, both), tally, both
        )

    def settled(self, names: tuple[Any, ...] | None) -> Moments:
        """Give the moments of the data's own columns."""
        moments = self.moments
        if moments is None:
            raise ValueError(NO_COMPLETE_ROWS if self.tally.rows else _NO_WEIGHT)
        if self.observed is None:
            return moments
        require_observed(self.observed, names)
        p = moments.n_columns // 2
        with moments.backend.active():
            return _mapped(moments, lambda x: x[..., :p])

    def _marked(self) -> tuple[Moments, Observed]:
        moments = self.moments
        assert moments is not None
        if self.observed is not None:
            return moments, self.observed
        xp, means = moments.backend.xp, HOST.adopt(moments.marginals.mean.value)
        padded = _mapped(moments, lambda x: xp.concat([x, xp.zeros_like(x)], axis=-1))
        return padded, Observed(np.full(len(means), moments.count), means)


def complete_rows(source: Source, survey: Survey) -> Source | None:
    """View the complete rows, if any of them counts."""
    rows = np.flatnonzero(survey.complete)
    counted = rows.size and (source.weights is None or source.weights[rows].any())
    return SomeRows(source, rows) if counted else None


def require_observed(observed: Observed, names: tuple[Any, ...] | None) -> None:
    """Refuse columns that have no cell to learn from."""
    if empty := np.flatnonzero(observed.weights == 0).tolist():
        labels = list_labels("column", [names[j] for j in empty] if names else empty)
        raise ValueError(f"X has only missing values in {labels}. Leave those out.")


class _Marked(View):
    """Mean-filled columns, and beside them a 1 for each cell that was missing."""

    def __init__(self, base: Source, means: Array) -> None:
        super().__init__(base)
        self.n_columns, self.names = 2 * base.n_columns, None
        self._means = self.backend.adopt(means)

    def sample(self, size: int) -> Array:
        return self._mark(self.base.sample(size))

    def reduce(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], **options: Any) -> T:
        def run(block: Block) -> T:
            return kernel(replace(block, values=self._mark(block.values)))

        return self.base.reduce(run, merge, **options)

    def _mark(self, x: Array) -> Array:
        backend, xp = self.backend, self.backend.xp
        gaps = xp.isnan(x)
        return xp.concat([xp.where(gaps, self._means, backend.cast(x)), backend.cast(gaps)], axis=1)


def _of_part(part: Source, missing: str) -> Running:
    found = complete_or_survey(part, exact_moments)
    if isinstance(found, Moments):
        return Running(found)
    if missing == "drop":
        rows = complete_rows(part, found)
        return Running(exact_moments(rows) if rows else None, found.tally)
    return Running(exact_moments(_Marked(part, found.means(part))), found.tally, found.observed)


def _refilled(moments: Moments, old: Observed, new: Observed) -> Moments:
    """Replace the means that missing cells were filled with."""
    backend, p = moments.backend, len(old.means)
    xp, step = backend.xp, backend.adopt(new.means - old.means)
    refilled = _mapped(
        moments, lambda x: xp.concat([x[..., :p] + x[..., p:] * step, x[..., p:]], axis=-1)
    )
    # The step goes into the remainder, since adding it to a large anchor would round it.
    mean = moments.marginals.mean
    remainder = mean.remainder + xp.concat([mean.value[p:] * step, xp.zeros_like(step)])
    marginals = replace(refilled.marginals, mean=Mean(mean.anchor, remainder).rebased())
    return replace(refilled, marginals=marginals)


def _mapped(moments: Moments, linear: Callable[[Array], Array]) -> Moments:
    """Give the moments of the rows after a linear map, which acts on an array's last axis."""
    gram = None if moments.gram is None else linear(linear(moments.gram).T)
    rows = None if moments.rows is None else linear(moments.rows)
    mean = moments.marginals.mean
    mean = Mean(linear(mean.anchor), linear(mean.remainder))
    backend = backend_of(mean.anchor)
    squares = backend.xp.zeros_like(mean.anchor)
    if gram is not None:
        squares += backend.xp.clip(backend.xp.linalg.diagonal(gram), min=0.0)
    if rows is not None:
        squares += backend.column_squares(rows)
    marginals = replace(moments.marginals, mean=mean, squares=squares)
    return Moments(marginals, gram, rows, moments.home)
