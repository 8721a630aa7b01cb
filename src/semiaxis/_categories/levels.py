"""What the estimators of categories share: finding the columns, and matching fitted levels."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from semiaxis._data.arguments import as_list, require_one_of
from semiaxis._data.features import remember_columns, require_fitted_columns
from semiaxis._data.frame import Frame, is_frame
from semiaxis._data.labels import list_labels, require_same_names
from semiaxis._data.rows import Reader, Rows, as_mixed_frame
from semiaxis._stats.keys import Key, factorise


class LevelEstimator(TransformerMixin, BaseEstimator):
    """A transformer that learns the levels of some columns, and passes the others on."""

    columns: Any
    handle_unknown: str
    _POLICIES: tuple[str, ...]
    """The choices for `handle_unknown`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _open_for_fit(self, X: Any) -> tuple[Frame, Rows, list[Hashable]]:
        """View X, and list the columns that `columns` names."""
        require_one_of("handle_unknown", self.handle_unknown, self._POLICIES)
        frame = as_mixed_frame(X, "X")
        shape = (frame.n_rows, len(frame.columns))
        if 0 in shape:
            raise ValueError(
                f"X has 0 {'feature' if shape[0] else 'sample'}(s) (shape={shape}) while a minimum "
                "of 1 is required. Pass at least one row and one column."
            )
        named = list(frame.select(as_list(self.columns, frame.columns)).columns)
        return frame, Rows.of(frame.columns.values(), frame.n_rows), named

    def _remember(self, frame: Frame) -> None:
        self._names = list(frame.columns)
        remember_columns(self, len(self._names), self._names)

    def _open(self, X: Any) -> tuple[Frame, Rows]:
        """View new rows under the fitted names."""
        check_is_fitted(self)
        require_one_of("handle_unknown", self.handle_unknown, self._POLICIES)
        frame = as_mixed_frame(X, "X")
        names = list(frame.columns)
        require_fitted_columns(self, len(names), names)
        by_position = self._names == list(range(len(names))) and set(names) != set(self._names)
        if is_frame(X) and not by_position:
            require_same_names(names, self._names, "X")
        columns = dict(zip(self._names, frame.columns.values(), strict=True))
        return Frame(columns, frame.n_rows), Rows.of(columns.values(), frame.n_rows)

    def _match(
        self, frame: Frame, rows: Rows, name: Hashable, known: Mapping[Any, float], unseen: float
    ) -> Reader:
        """Read the number that `known` has for each cell of a column, or else `unseen`."""
        key = observed_key(frame, rows, name)
        levels = key.levels()
        if self.handle_unknown == "error" and (new := [x for x in levels if x not in known]):
            choices = " or ".join(map(repr, self._POLICIES[1:]))
            raise ValueError(
                f"Column {name!r} has the {list_labels('level', new)}, which fit did not see"
                f"{' (None is a missing cell)' if None in new else ''}. "
                f"Pass handle_unknown={choices}, or fit on rows that have every level."
            )
        return key.lookup(np.array([known.get(level, unseen) for level in levels], np.float64))

    def _input_names(self, input_features: Sequence[str] | None) -> list[str]:
        check_is_fitted(self)
        own = [name if isinstance(name, str) else f"x{name}" for name in self._names]
        if input_features is None:
            return own
        if len(input_features) != len(own):
            raise ValueError(
                f"input_features should have length equal to the number of features, {len(own)}, "
                f"but has {len(input_features)}."
            )
        if hasattr(self, "feature_names_in_") and list(input_features) != own:
            raise ValueError("input_features is not equal to feature_names_in_. Leave it out.")
        return list(map(str, input_features))


def observed_key(frame: Frame, rows: Rows, name: Hashable) -> Key:
    """Make a key with one code for each level that occurs in a column."""
    if not rows.count:
        return Key.listed(rows, [], Key.constant(rows).codes)
    return factorise(rows, frame.columns[name], name).observed()
