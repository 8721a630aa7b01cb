"""Checking the selectors' arguments."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

from semiaxis._data.labels import list_labels


def as_count(name: str, value: Any, least: int) -> int:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name}={value!r} is not valid. Pass a whole number of at least {least}.")
    return int(value)


def as_list(items: Any) -> list[Any]:
    """Make a list of no item, one item or several."""
    if items is None:
        return []
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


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
