"""Keys: a column of any type as integer codes, made a block at a time on its own device."""

import operator
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._backend.groups import group_rows
from semiaxis._backend.precision import type_name
from semiaxis._data.dictionary import encode
from semiaxis._data.frame import Column
from semiaxis._data.rows import Reader, Rows

_LEAST_RANGE = 2**10
"""Integers are their own codes if their range is within this, or within the number of rows."""

_SIGN = -(2**63)


@dataclass(frozen=True)
class Key:
    """A code in ``range(size)`` for each row, rising with the level. Some may be unused."""

    rows: Rows
    size: int
    codes: Reader
    decode: Callable[[Array], list[Any]]
    """Gives the levels of some codes, on the host. The level of a missing cell is None."""
    tally: Callable[[], Array] | None = None
    """Gives `counts` without a pass, if making the key has found them."""

    @classmethod
    def listed(cls, rows: Rows, levels: Sequence[Hashable], codes: Reader) -> Self:
        """Make a key whose codes are positions in `levels`."""
        return cls(rows, len(levels), codes, lambda wanted: [levels[i] for i in wanted.tolist()])

    @classmethod
    def constant(cls, rows: Rows) -> Self:
        """Make the key that puts all rows together."""
        return cls.listed(rows, [()], lambda cut: rows.backend.zeros(cut.stop - cut.start, "int64"))

    def levels(self) -> list[Any]:
        """List the level of each code."""
        return self.decode(np.arange(self.size))

    def counts(self) -> Array:
        """Count the rows with each code."""
        if self.tally:
            return self.tally()

        def count(cut: slice) -> Array:
            return group_rows(self.rows.backend, self.codes(cut), self.size).counts

        return self.rows.fold(count, operator.add, at_least=self.size)

    def observed(self) -> Self:
        """Drop the unused codes."""
        used = HOST.adopt(self.counts()) > 0
        if used.all():
            return self
        kept, codes = np.flatnonzero(used), self.lookup(np.cumsum(used) - 1)
        return type(self)(self.rows, len(kept), codes, lambda wanted: self.decode(kept[wanted]))

    def lookup(self, table: Array) -> Reader:
        """Read each row's entry in a table that has one for each code."""
        backend = self.rows.backend
        table = backend.adopt(table)
        return lambda cut: backend.xp.take(table, self.codes(cut))

    def relabelled(self, change: Callable[[list[Any]], list[Any]]) -> Self:
        """Pass the levels through a function."""
        return replace(self, decode=lambda wanted: change(self.decode(wanted)))

    def cross(self, other: "Key") -> Self:
        """Give each pair of codes one code. Both keys must have tuples as levels to decode it."""

        def codes(cut: slice) -> Array:
            paired = self.codes(cut) * other.size
            paired += other.codes(cut)
            return paired

        def decode(wanted: Array) -> list[Any]:
            first, second = np.divmod(wanted, other.size)
            return list(map(operator.add, self.decode(first), other.decode(second)))

        if other.size == 1:
            return replace(self, decode=decode)
        return type(self)(self.rows, self.size * other.size, codes, decode)

    def cross_observed(self, other: "Key") -> "Key":
        """Cross two keys with any number of levels, keeping only the pairs that occur."""
        crossed = self.cross(other)
        pairs = _integer_key(self.rows, crossed.codes).observed()
        return pairs.relabelled(lambda codes: crossed.decode(np.array(codes, np.int64)))


def factorise(rows: Rows, column: Column, name: Hashable) -> Key:
    """Make a key with a code for each distinct cell. There must be at least one row."""
    stored = stored_type(column)
    if "float" in stored:
        key = _sorted_key(rows, rows.reader(column))
        return key.relabelled(lambda values: as_written(values, stored))
    whole = stored.startswith(("int", "uint", "bool", "long")) and "128" not in stored
    if not whole or not (column.in_array or column.cells.null_count() == 0):
        levels, codes = encode(column, name)
        return Key.listed(rows, levels, rows.reader(Column(codes), "int64"))
    read = rows.reader(column, "int64")
    if stored == "uint64":  # Flipping the top bit keeps the order of those that do not fit.
        key = _integer_key(rows, lambda cut: read(cut) ^ _SIGN)
        return key.relabelled(lambda values: [value - _SIGN for value in values])
    key = _integer_key(rows, read)
    return key.relabelled(lambda values: list(map(bool, values))) if "bool" in stored else key


def stored_type(column: Column) -> str:
    """Name the type of a numeric column, as in "float32". Any other column gives ""."""
    if not column.is_numeric:
        return ""
    return type_name(column.cells.dtype) if column.in_array else str(column.cells.dtype).lower()


def as_written(values: Sequence[float | None], stored: str = "float64") -> list[Any]:
    """Turn stored floats into what was typed: 3 for 3.0, and 0.1 for the float32 nearest to it."""

    def written(value: float) -> float:
        if value.is_integer() and abs(value) <= 2**53:
            return int(value)
        return float(str(narrow(value))) if narrow else value

    narrow = {"float32": np.float32, "float16": np.float16}.get(stored)
    return [None if value is None else written(value) for value in values]


def name_missing(levels: list[Any]) -> list[Any]:
    """Give the level of missing cells a label to show."""
    missing = free_label("(missing)", levels)
    return [missing if level is None else level for level in levels]


def free_label(label: str, taken: Collection[Hashable]) -> str:
    """Bracket a label of our own until it differs from all of the data's."""
    while label in taken:
        label = f"({label})"
    return label


def extremes(rows: Rows, read: Callable[[slice], tuple[Array, Array]]) -> tuple[Any, Any]:
    """Find the least of the first arrays that `read` gives, and the greatest of the second."""
    xp = rows.backend.xp

    def ends(cut: slice) -> tuple[Array, Array]:
        low, high = read(cut)
        return xp.min(low), xp.max(high)

    found = rows.fold(ends, lambda a, b: (xp.minimum(a[0], b[0]), xp.maximum(a[1], b[1])))
    return tuple(HOST.adopt(xp.stack(found)).tolist())


def _integer_key(rows: Rows, read: Reader) -> Key:
    low, high = extremes(rows, lambda cut: (read(cut),) * 2)
    if high - low >= max(rows.count, _LEAST_RANGE):
        return _sorted_key(rows, read)
    codes = read if low == 0 else lambda cut: read(cut) - low
    return Key.listed(rows, range(low, high + 1), codes)


def _sorted_key(rows: Rows, read: Reader) -> Key:
    """Code numbers by their rank among the distinct ones. NaN takes the code after the last."""
    backend, xp = rows.backend, rows.backend.xp

    def distinct(cut: slice) -> tuple[Array, Array]:
        values = read(cut)
        return xp.unique_counts(values[values == values])

    found, repeats = map(xp.concat, zip(*rows.collect(distinct), strict=True))
    levels = xp.sort(xp.unique_counts(found).values)  # NumPy's `unique_values` hashes, and is slow.
    last = levels.shape[0]

    def tally() -> Array:
        places = xp.concat([rank(rows, levels, found), backend.zeros(1, "int64") + last])
        counts = backend.cast(xp.concat([repeats, rows.count - xp.sum(repeats, keepdims=True)]))
        return backend.cast(group_rows(backend, places, last + 1).sum(counts), "int64")

    def codes(cut: slice) -> Array:
        values = read(cut)
        return xp.where(values == values, rank(rows, levels, values), last)

    def decode(wanted: Array) -> list[Any]:
        numbers = [*HOST.adopt(levels).tolist(), None]
        return [numbers[i] for i in wanted.tolist()]

    return Key(rows, last + 1, codes, decode, tally)


def rank(rows: Rows, ordered: Array, values: Array, side: str = "left") -> Array:
    """Find where values belong among ordered ones."""
    backend = rows.backend
    # PyTorch warns of a strided column, and a copy of one block is cheap beside the search.
    values = backend.xp.asarray(values, copy=True)
    return backend.cast(backend.xp.searchsorted(ordered, values, side=side), "int64")
