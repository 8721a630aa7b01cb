"""Finding the columns that a selector's arguments name."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

from semiaxis._data.arguments import as_list
from semiaxis._data.labels import list_labels


class Positions:
    """Finds columns by name or by position. A name comes first, if it is a number too."""

    def __init__(self, labels: Sequence[Hashable]) -> None:
        self._labels = labels
        self._named = {label: j for j, label in enumerate(labels)}

    def find(self, columns: Any, argument: str) -> list[int]:
        """Look up one column or several."""
        return [self._find(column, argument) for column in as_list(columns)]

    def __contains__(self, column: object) -> bool:
        return isinstance(column, Hashable) and column in self._named

    def _find(self, column: Any, argument: str) -> int:
        if not isinstance(column, bool) and getattr(column, "dtype", None) != "bool":
            if column in self:
                return self._named[column]
            if isinstance(column, Integral) and 0 <= int(column) < len(self._labels):
                return int(column)
        raise ValueError(
            f"{argument} has {column!r}, which is neither the name nor the position of a column. "
            f"X has {list_labels('column', self._labels)}."
        )
