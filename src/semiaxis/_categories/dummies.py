"""Dummy columns."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from semiaxis._backend import DOUBLE, HOST, Array, TooLargeError, Width
from semiaxis._categories.levels import LevelEstimator, observed_key
from semiaxis._data.frame import Frame
from semiaxis._data.labels import claim_names, list_labels
from semiaxis._data.output import for_output
from semiaxis._data.rows import Reader, Rows
from semiaxis._stats.keys import Key, name_missing

MOST_DUMMIES = 10_000

_RULES = ("first", "last", "most_frequent")
_LEAST_BLOCK_ROWS = 1024
"""Each block visits every column, which takes about this many rows to repay."""


class DummyEncoder(LevelEstimator):
    """Turn a category with m levels into m - 1 columns of 0 and 1, where the data lives.

    The level without a column is the baseline, so the dummies are not collinear with an
    intercept. Missing cells are a level. Numeric columns pass through, in their places.

    Parameters
    ----------
    columns : name or list of names, optional
        Categories that are coded as numbers. Every column that is not numeric is encoded too.
        The columns of a bare array are named by their positions.
    baseline : "first", "last", "most_frequent" or mapping of column to level, optional
        By default, and for a column that the mapping leaves out, the first level in order.
    handle_unknown : "error", "baseline" or "missing"
        For a level that `fit` did not see: refuse it, give it all 0, or give it all NaN.

    Attributes
    ----------
    levels_ : dict of column to list
        The levels in order, with None for missing cells.
    baseline_ : dict of column to level
    feature_groups_ : dict of column to list of int
        The positions of each category's dummies in the output, as the selectors take them.
    n_features_in_ : int
    feature_names_in_ : array of shape (p,)
        Present if X had columns named by text.

    Examples
    --------
    >>> homes = {"heating": ["gas", "oil", "wood", "gas"], "rooms": [3, 4, 6, 5]}
    >>> encoder = DummyEncoder().fit(homes)
    >>> encoder.get_feature_names_out().tolist()
    ['heating_oil', 'heating_wood', 'rooms']
    >>> encoder.transform({"heating": ["wood", "gas"], "rooms": [2, 7]})
    array([[0., 1., 2.],
           [0., 0., 7.]])
    >>> encoder.feature_groups_
    {'heating': [0, 1]}
    """

    _POLICIES = ("error", "baseline", "missing")

    def __init__(
        self, *, columns: Any = None, baseline: Any = None, handle_unknown: str = "error"
    ) -> None:
        self.columns = columns
        self.baseline = baseline
        self.handle_unknown = handle_unknown

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the levels from a data frame, a mapping of name to array, or a matrix."""
        frame, rows, named = self._open_for_fit(X)
        chosen = [name for name, c in frame.columns.items() if name in named or not c.is_numeric]
        self._require_baseline_form(chosen)
        with rows.backend.active():
            keys = {name: observed_key(frame, rows, name) for name in chosen}
            _require_few_dummies(keys, rows)
            levels = {name: key.levels() for name, key in keys.items()}
            baselines = {name: self._baseline(name, keys[name], levels[name]) for name in chosen}
        self._remember(frame)
        self.levels_, self.baseline_ = levels, baselines
        spans = {name: list(range(span.start, span.stop)) for name, span in self._spans().items()}
        self.feature_groups_ = {name: spans[name] for name in chosen if spans[name]}
        return self

    def transform(self, X: Any) -> Array:
        """Encode rows, giving a matrix of floats in the library and on the device of X."""
        frame, rows = self._open(X)
        backend, spans = rows.backend, self._spans()
        shape, width = (rows.count, max(span.stop for span in spans.values())), self._width(frame)
        with backend.active():
            size = shape[0] * shape[1] * np.dtype(width).itemsize
            way_out = "Merge levels with CategoryMerger, or transform fewer rows at a time."
            backend.require_room(size, f"A dummy matrix of {shape[0]:,} x {shape[1]:,}", way_out)
            readers = {name: self._reader(frame, rows, name, width) for name in spans}
            out = backend.xp.empty(shape, dtype=backend.dtype(width), device=backend.device)

            def write(cut: slice) -> None:
                for name, span in spans.items():
                    out[cut, span] = readers[name](cut)

            if rows.count:
                rows.collect(write, width=shape[1] // 2 + 1, at_least=_LEAST_BLOCK_ROWS)
            return for_output(self, rows.home.adopt(out))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Name the output columns. A dummy is named ``column_level``."""
        columns = list(zip(self._input_names(input_features), self._names, strict=True))
        taken = {title for title, name in columns if name not in self.levels_}
        names: list[str] = []
        for title, name in columns:
            if name in self.levels_:
                levels = name_missing(self._encoded_levels(name))
                names += claim_names([f"{title}_{level}" for level in levels], taken)
            else:
                names.append(title)
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _require_baseline_form(self, chosen: list[Hashable]) -> None:
        if isinstance(self.baseline, Mapping):
            if stray := [name for name in self.baseline if name not in chosen]:
                raise ValueError(
                    f"baseline names {list_labels('column', stray)}, which will not be encoded. "
                    "A category that is coded as numbers must be in columns= too."
                )
        elif self.baseline not in (None, *_RULES):
            raise ValueError(
                f"baseline must be one of {_RULES}, or a mapping of column to level, "
                f"not {self.baseline!r}."
            )

    def _baseline(self, name: Hashable, key: Key, levels: list[Any]) -> Any:
        if isinstance(self.baseline, Mapping) and name in self.baseline:
            if (level := self.baseline[name]) not in levels:
                raise ValueError(
                    f"baseline is {level!r} for column {name!r}, which has only "
                    f"{list_labels('level', levels)}."
                )
            return levels[levels.index(level)]
        if self.baseline == "most_frequent":
            return levels[int(np.argmax(HOST.adopt(key.counts())))]
        present = [level for level in levels if level is not None] or levels
        return present[-1 if self.baseline == "last" else 0]

    def _encoded_levels(self, name: Hashable) -> list[Any]:
        return [level for level in self.levels_[name] if level != self.baseline_[name]]

    def _spans(self) -> dict[Hashable, slice]:
        """Place each input column in the output."""
        widths = [len(self.levels_[n]) - 1 if n in self.levels_ else 1 for n in self._names]
        edges = pairwise(accumulate(widths, initial=0))
        return {name: slice(*ends) for name, ends in zip(self._names, edges, strict=True)}

    def _width(self, frame: Frame) -> Width:
        """Choose the narrowest type that keeps the numbers which pass through."""
        numeric = {name: column for name, column in frame.columns.items() if column.is_numeric}
        passed = [column for name, column in numeric.items() if name not in self.levels_]
        precisions = [column.precision for column in passed or numeric.values()]
        return min(precisions, key=lambda precision: precision.eps, default=DOUBLE).width

    def _reader(self, frame: Frame, rows: Rows, name: Hashable, width: Width) -> Reader:
        """Read the output columns that one input column gives."""
        backend, xp = rows.backend, rows.backend.xp
        if name not in self.levels_:
            if not frame.columns[name].is_numeric:
                raise TypeError(f"Column {name!r} held numbers in fit, but not now. Convert it.")
            read = rows.reader(frame.columns[name], width)
            return lambda cut: read(cut)[:, None]
        encoded = self._encoded_levels(name)
        known = {level: j for j, level in enumerate(encoded)} | {self.baseline_[name]: -1}
        blank = self.handle_unknown == "missing"
        place = self._match(frame, rows, name, known, unseen=np.nan if blank else -1)
        positions = xp.arange(len(encoded), dtype=xp.float64, device=backend.device)

        def dummies(cut: slice) -> Array:
            places = place(cut)[:, None]
            flags = backend.cast(places == positions, width)
            return xp.where(xp.isnan(places), np.nan, flags) if blank else flags

        return dummies


def _require_few_dummies(keys: dict[Hashable, Key], rows: Rows) -> None:
    if (total := sum(key.size - 1 for key in keys.values())) > MOST_DUMMIES:
        widest = max(keys, key=lambda name: keys[name].size)
        raise TooLargeError(
            f"The dummies would be a matrix of {rows.count:,} x {total:,}, and the limit is "
            f"{MOST_DUMMIES:,} columns. Column {widest!r} has {keys[widest].size:,} levels: "
            "leave it out, or merge its levels with CategoryMerger."
        )
