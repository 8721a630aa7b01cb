"""The subsets that a search may choose among.

A variable is one column, or a group of columns that move together. A subset is a boolean mask over
the variables, and its size is their number.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semiaxis._backend import Array
from semiaxis._data.arguments import as_count, as_list
from semiaxis._selection.positions import Positions


@dataclass(frozen=True)
class Space:
    """The variables, those that must be chosen, and the sizes that the answer may have."""

    owners: Array
    """For each column, its variable. Variables are numbered in the order of their columns."""
    kept: Array
    fewest: int
    most: int
    limited: bool
    """Whether the user set the largest size."""

    @classmethod
    def of(cls, selector: Any, labels: Sequence[Hashable]) -> "Space":
        """Check the selector's arguments against the columns."""
        positions, groups = Positions(labels), selector.feature_groups
        owners = _owners(groups, positions, labels)
        kept = np.zeros(owners.max() + 1, dtype=bool)
        for item in as_list(selector.keep):
            is_group = isinstance(groups, Mapping) and isinstance(item, Hashable) and item in groups
            named = groups[item] if is_group and item not in positions else [item]
            kept[owners[positions.find(named, "keep")]] = True
        size, limit = selector.n_features_to_select, selector.max_features
        if size is not None and limit is not None:
            raise ValueError("Pass n_features_to_select or max_features, but not both.")
        n_kept, name = int(kept.sum()), "max_features" if size is None else "n_features_to_select"
        if size is None and limit is None:
            return cls(owners, kept, n_kept, len(kept), False)
        if (most := as_count(name, getattr(selector, name), 0)) < n_kept:
            raise ValueError(f"{name}={most} counts those in keep, so pass at least {n_kept}.")
        if size is None:
            return cls(owners, kept, n_kept, min(most, len(kept)), True)
        if size > len(kept):
            raise ValueError(
                f"n_features_to_select={size}, but X has only {len(kept)} feature(s), "
                "counting a group as one. Ask for fewer."
            )
        return cls(owners, kept, most, most, True)

    @property
    def n_variables(self) -> int:
        """The number of variables."""
        return len(self.kept)

    @property
    def n_kept(self) -> int:
        """The number of variables that every subset has."""
        return int(np.count_nonzero(self.kept))

    def columns(self, subset: Array) -> Array:
        """List the positions of a subset's columns."""
        return np.flatnonzero(subset[self.owners])


def toggled(subset: Array, moves: Array) -> Array:
    """Make a subset for each move, with that variable added or dropped."""
    subsets = np.tile(subset, (len(moves), 1))
    subsets[np.arange(len(moves)), moves] ^= True
    return subsets


def _owners(groups: Any, positions: Positions, labels: Sequence[Hashable]) -> Array:
    leaders, grouped = np.arange(len(labels)), set()
    for group in groups.values() if isinstance(groups, Mapping) else as_list(groups):
        if isinstance(group, str) or not hasattr(group, "__iter__"):
            raise TypeError(
                f"Each of feature_groups must be a list of columns, but one is {group!r}."
            )
        columns = positions.find(group, "feature_groups")
        for column in columns:
            if column in grouped:
                raise ValueError(
                    f"feature_groups has column {labels[column]!r} twice. Put it in one group."
                )
            grouped.add(column)
        leaders[columns] = min(columns, default=0)
    return np.unique(leaders, return_inverse=True)[1] if grouped else leaders
