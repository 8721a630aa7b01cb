"""The splits of cross-validation, and the moments on each side of them."""

from collections.abc import Iterable
from itertools import accumulate, islice
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from semiaxis._backend import HOST, Array
from semiaxis._data.arguments import as_count
from semiaxis._data.source import Source
from semiaxis._stats.moments import Moments, exact_moments, row_moments

Split = tuple[Array, Array]
"""The positions of the rows to fit, and of those held out."""

MOST_SPLITS = 200


def make_splits(cv: Any, y: Array, groups: Any, *, stratified: bool) -> list[Split]:
    """Split the rows as scikit-learn does, once, so that every subset meets the same folds."""
    if not isinstance(cv, Iterable) and not hasattr(cv, "split"):
        as_count("cv", cv, 2)
    if groups is not None and isinstance(cv, Integral):
        raise ValueError(f"groups would have no effect with cv={cv}. Pass cv=GroupKFold({cv}).")
    found = check_cv(cv, y, classifier=stratified).split(np.empty((len(y), 0)), y, groups)
    rows = np.arange(len(y))
    splits = [(rows[train], rows[test]) for train, test in islice(found, MOST_SPLITS + 1)]
    if not 0 < len(splits) <= MOST_SPLITS or not all(len(a) and len(b) for a, b in splits):
        raise ValueError(
            f"cv must give from 1 to {MOST_SPLITS} splits, each with rows on both sides. "
            "Pass a number of folds, such as 5."
        )
    return splits


def only_rows(source: Source, rows: Array) -> Source:
    """View some rows of a source, by giving the others no weight."""
    return source.replace(weights=np.bincount(rows, minlength=source.n_rows).astype(float))


def read_moments(source: Source) -> Moments:
    """Read moments onto the host. Wide data keeps its rows, and needs no room for products."""
    tall = source.in_parts or source.n_rows > source.n_columns
    moments = (exact_moments(source) if tall else row_moments(source)).on(HOST)
    if columns := source.name_columns(moments.marginals.underflowed("float64")):
        raise ValueError(f"The data has values too small to square in {columns}. Rescale them.")
    return moments


def split_moments(
    source: Source, splits: list[Split]
) -> tuple[Moments, list[tuple[Moments, Moments]]]:
    """Read the moments of all rows, and of both sides of each split."""
    held_out = [read_moments(only_rows(source, test)) for _, test in splits]
    covers = [[test for _, test in splits], *splits]
    if all(np.array_equal(np.sort(np.concatenate(c)), np.arange(source.n_rows)) for c in covers):
        return _each_against_the_rest(held_out)
    fitted = [read_moments(only_rows(source, train)) for train, _ in splits]
    return read_moments(source), list(zip(fitted, held_out, strict=True))


def dealt_moments(batches: Source, cv: Any) -> tuple[Moments, list[tuple[Moments, Moments]]]:
    """Deal the rows of batches to the folds in turn, since their number is not known."""
    if not isinstance(cv, Integral) or not 2 <= (count := int(cv)) <= MOST_SPLITS:
        raise ValueError(f"With batches, cv must be a number from 2 to {MOST_SPLITS}, not {cv!r}.")
    folds: dict[int, Moments] = {}
    start = 0

    def deal(part: Source) -> None:
        nonlocal start
        for first in range(min(count, part.n_rows)):
            moments = read_moments(only_rows(part, np.arange(first, part.n_rows, count)))
            fold = (start + first) % count
            folds[fold] = folds[fold] + moments if fold in folds else moments
        start += part.n_rows

    batches.reduce_parts(deal, lambda *_: None)
    if len(folds) < count:
        raise ValueError(f"cv={count} needs that many rows, but X has {start}. Use fewer folds.")
    return _each_against_the_rest(list(folds.values()))


def _each_against_the_rest(folds: list[Moments]) -> tuple[Moments, list[tuple[Moments, Moments]]]:
    before, after = list(accumulate(folds)), list(accumulate(reversed(folds)))[::-1]
    rests = [after[1], *map(Moments.__add__, before, after[2:]), before[-2]]
    return before[-1], list(zip(rests, folds, strict=True))
