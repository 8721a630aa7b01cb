"""Merging the levels of a category whose outcome is alike."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from semiaxis._backend import HOST, Array, TooLargeError
from semiaxis._categories.grouping import MOST_RUN_STATES, group_levels, run_states
from semiaxis._categories.levels import LevelEstimator, observed_key
from semiaxis._categories.outcomes import ROWS, Outcome
from semiaxis._categories.target import as_target, tallier
from semiaxis._data.arguments import require_one_of
from semiaxis._data.frame import Frame, is_arrow, is_frame
from semiaxis._data.labels import claim_names
from semiaxis._data.output import for_output
from semiaxis._data.rows import Rows
from semiaxis._data.table import Table
from semiaxis._data.task import TASKS
from semiaxis._stats.keys import Key, name_missing

MOST_LEVELS = 50_000
MOST_LEVELS_FOR_CLASSES = 1_000
"""With three or more classes every pair of levels is compared."""

_MOST_NAMED_LEVELS = 3


class CategoryMerger(LevelEstimator):
    """Join the levels of a category whose outcome is alike.

    For a numeric or two-class outcome, the `n_groups` groups leave the least sum of squares of
    any grouping. For more classes, the closest groups are merged in turn.

    Parameters
    ----------
    n_groups : int, optional
        By default, levels share a group unless they differ significantly. The tests allow
        for the search over groupings, so a rare level does not earn a group by chance.
    columns : name or list of names, optional
        The columns to merge, which may be coded as numbers. By default, all that are not numeric.
    task : "auto", "classification" or "regression"
        "auto" takes y as classes if it is not numeric, has two values, or has at most ten that
        are all whole numbers.
    handle_unknown : "error", "largest" or "missing"
        For a level that `fit` did not see: refuse it, put it in the group that had the most rows,
        or leave the cell empty.
    alpha : float
        The chance of splitting a column that has no effect, when `n_groups` is not given.

    Attributes
    ----------
    groups_ : dict of column to list of lists
        The levels in each group, by rising mean or share of the last class. None stands for
        missing cells.
    n_features_in_ : int
    feature_names_in_ : array of shape (p,)
        Present if X had columns named by text.

    Examples
    --------
    >>> shops = {"town": ["a", "a", "b", "b", "c", "c"]}
    >>> merger = CategoryMerger(2).fit(shops, [10.5, 12, 30, 33, 11, 13])
    >>> merger.groups_
    {'town': [['a', 'c'], ['b']]}
    >>> merger.transform({"town": ["c", "b"]})
    {'town': array(['a|c', 'b'], dtype=object)}
    """

    _POLICIES = ("error", "largest", "missing")

    def __init__(
        self,
        n_groups: int | None = None,
        *,
        columns: Any = None,
        task: str = "auto",
        handle_unknown: str = "error",
        alpha: float = 0.05,
    ) -> None:
        self.n_groups = n_groups
        self.columns = columns
        self.task = task
        self.handle_unknown = handle_unknown
        self.alpha = alpha

    def fit(self, X: Any, y: Any = None) -> Self:
        """Group the levels of each column of X by the outcome y, of shape (n,)."""
        self._require_options()
        frame, _, chosen = self._open_for_fit(X)
        if self.columns is None:
            chosen = [name for name, column in frame.columns.items() if not column.is_numeric]
        target = as_target(y, frame.n_rows)
        rows = Rows.of([*frame.columns.values(), target], frame.n_rows)
        groupings = {}
        with rows.backend.active():
            tally = tallier(rows, target, self.task)
            for name in chosen:
                key = observed_key(frame, rows, name)
                _require_few_levels(name, key, MOST_LEVELS)
                outcome = tally(key)
                self._require_small_search(name, key, outcome)
                groups = group_levels(outcome, self.n_groups, self.alpha)
                numeric = frame.columns[name].is_numeric
                groupings[name] = _Grouping(key.levels(), groups, outcome, numeric)
        self._remember(frame)
        self._groupings = groupings
        self.groups_ = {name: grouping.members() for name, grouping in groupings.items()}
        return self

    def transform(self, X: Any) -> Any:
        """Replace each level by its group, in a new frame, mapping or array like X.

        Levels that were numbers become group numbers from 0, on their own device. Others become
        text that lists the group's levels, such as "a|c", so that they stay a category.
        """
        frame, rows = self._open(X)
        with rows.backend.active():
            merged = {name: self._merged(frame, rows, name) for name in self._groupings}
            if not is_frame(X):
                return for_output(self, _as_matrix(frame, rows, merged))
        given = dict(zip(self._names, _names_of(X), strict=True))
        replaced = _replace_columns(X, {given[name]: cells for name, cells in merged.items()})
        return for_output(self, replaced)

    def summary(self) -> Table:
        """Tabulate the outcome by level, beside that of each level's group.

        The rows are levels, or pairs of column and level if several columns were merged.
        """
        check_is_fitted(self)
        index: list[Hashable] = []
        cells: dict[Hashable, list[Any]] = {}
        for name, grouping in self._groupings.items():
            levels, figures = grouping.report()
            index += levels if len(self._groupings) == 1 else [(name, level) for level in levels]
            for title, line in figures.items():
                cells.setdefault(title, []).extend(line)
        title = str(next(iter(self._groupings))) if len(self._groupings) == 1 else ""
        return Table.of(cells, index, index_name=title)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Name the output columns, which are those of the input."""
        return np.array(self._input_names(input_features), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _require_options(self) -> None:
        count = self.n_groups
        if count is True or not (count is None or (isinstance(count, Integral) and count >= 1)):
            raise ValueError(f"n_groups must be None or a count from 1, not {count!r}.")
        require_one_of("task", self.task, TASKS)
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < 1):
            raise ValueError(f"alpha must be between 0 and 1, not {self.alpha!r}.")

    def _require_small_search(self, name: Hashable, key: Key, outcome: Outcome) -> None:
        if not outcome.is_ordered:
            _require_few_levels(name, key, MOST_LEVELS_FOR_CLASSES)
        elif (states := run_states(key.size, self.n_groups or 1)) > MOST_RUN_STATES:
            raise TooLargeError(
                f"Cutting the {key.size:,} levels of {name!r} into {self.n_groups:,} groups takes "
                f"{states:,} steps, and the limit is {MOST_RUN_STATES:,}. Ask for fewer groups."
            )

    def _merged(self, frame: Frame, rows: Rows, name: Hashable) -> Array:
        grouping = self._groupings[name]
        known = dict(zip(grouping.levels, grouping.groups.tolist(), strict=True))
        blank = self.handle_unknown == "missing"
        read = self._match(frame, rows, name, known, np.nan if blank else grouping.largest())
        numbers = rows.backend.xp.concat(rows.collect(read))
        if grouping.numeric:
            return rows.home.adopt(numbers if blank else rows.backend.cast(numbers, "int64"))
        positions = np.nan_to_num(HOST.adopt(numbers), nan=-1).astype(np.int64)
        return np.array([*grouping.labels(), None], dtype=object)[positions]


@dataclass(frozen=True)
class _Grouping:
    """The levels of one column, the group number of each, and their tallies."""

    levels: list[Any]
    groups: Array
    outcome: Outcome
    numeric: bool

    def members(self, levels: list[Any] | None = None) -> list[list[Any]]:
        members: list[list[Any]] = [[] for _ in range(self.groups.max() + 1)]
        for level, group in zip(levels or self.levels, self.groups.tolist(), strict=True):
            members[group].append(level)
        return members

    def labels(self) -> list[Any]:
        """List what `transform` writes for each group."""
        if self.numeric:
            return list(range(self.groups.max() + 1))
        return claim_names(map(_joined, self.members(name_missing(self.levels))), set())

    def largest(self) -> int:
        return int(np.argmax(self.outcome.totals(self.groups)[:, ROWS]))

    def report(self) -> tuple[list[Hashable], dict[Hashable, list[Any]]]:
        order = np.argsort(self.groups, kind="stable")
        groups, labels, shown = self.groups[order], self.labels(), name_missing(self.levels)
        cells: dict[Hashable, list[Any]] = {"group": [labels[group] for group in groups]}
        parts = {
            "": self.outcome.tallies[order],
            "group_": self.outcome.totals(self.groups)[groups],
        }
        for prefix, tallies in parts.items():
            figures = {"count": tallies[:, ROWS].astype(np.int64), **self.outcome.report(tallies)}
            cells |= {f"{prefix}{title}": line.tolist() for title, line in figures.items()}
        return [shown[i] for i in order], cells


def _joined(levels: list[Any]) -> str:
    more = len(levels) - _MOST_NAMED_LEVELS
    named = levels if more <= 1 else [*levels[:_MOST_NAMED_LEVELS], f"+{more}"]
    return "|".join(map(str, named))


def _require_few_levels(name: Hashable, key: Key, most: int) -> None:
    if key.size > most:
        raise TooLargeError(
            f"Column {name!r} has {key.size:,} levels, and the limit for this outcome is {most:,}. "
            "Pool its rarest levels first, or name the other columns in columns=."
        )


def _names_of(X: Any) -> list[Hashable]:
    if is_arrow(X, "Table", "RecordBatch"):
        return X.column_names
    return list(X if isinstance(X, Mapping) else X.columns)


def _replace_columns(X: Any, merged: dict[Any, Array]) -> Any:
    if isinstance(X, Mapping):
        return {**X, **merged}
    import narwhals as nw

    if is_arrow(X, "RecordBatch"):
        return _replace_columns(sys.modules["pyarrow"].table(X), merged)
    frame = nw.from_native(X, eager_only=True)
    for name, cells in merged.items():
        values, dtype = (cells.tolist(), nw.String()) if cells.dtype == object else (cells, None)
        frame = frame.with_columns(nw.new_series(name, values, dtype, backend=frame.implementation))
    return frame.to_native()


def _as_matrix(frame: Frame, rows: Rows, merged: dict[Hashable, Array]) -> Array:
    lines = [merged.get(name, column.cells) for name, column in frame.columns.items()]
    if not all(column.is_numeric for column in frame.columns.values()) or any(
        isinstance(line, np.ndarray) and line.dtype == object for line in lines
    ):
        return np.column_stack([HOST.adopt(line).astype(object) for line in lines])
    width = min((c.precision for c in frame.columns.values()), key=lambda p: p.eps).width
    return rows.home.xp.stack([rows.home.adopt(line, width) for line in lines], axis=1)
