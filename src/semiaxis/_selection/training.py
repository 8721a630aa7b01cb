"""X and y as one source, whether they come whole or as batches of pairs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from semiaxis._backend import Array, Precision, is_array
from semiaxis._data.batches import BatchSource, rows_of
from semiaxis._data.inputs import as_source
from semiaxis._data.labels import list_labels
from semiaxis._data.paired import pair
from semiaxis._data.source import Source
from semiaxis._selection.target import (
    NO_TARGET,
    as_numbers,
    as_target,
    require_rows,
    require_variation,
)

Part = tuple[Source, Array]


@dataclass(frozen=True)
class Training:
    """The data that a built-in model is fitted to."""

    source: Source
    """X, with y as one more column."""
    X: Source
    """X alone, or its first batch."""
    y: Array | None
    """The whole target, unless it comes in batches."""
    target_precision: Precision
    classes: Array | None
    """The labels of a binary target, which the source holds as 0 and 1."""

    @classmethod
    def of(cls, X: Any, y: Any, *, binary: bool, device: Any) -> "Training":
        """Open the data. Only the classes of a binary target take a look at every batch."""
        if y is None:
            return cls._of_batches(X, binary, device)
        rows = as_source(X, device=device)
        if isinstance(rows, BatchSource):
            raise ValueError("X is in batches, so y must be too. Pass batches of (X, y), and no y.")
        require_rows(rows.n_rows, 3)
        target = as_target(y, rows.n_rows)
        classes = _two_classes([target]) if binary else None
        source = pair(rows, _coded(target, classes))
        return cls(source, rows, target, Precision.of(target.dtype), classes)

    @classmethod
    def _of_batches(cls, batches: Any, binary: bool, device: Any) -> "Training":
        if not isinstance(batches, Iterable) or is_array(batches):
            raise ValueError(NO_TARGET)
        once = isinstance(batches, Iterator)
        if once and binary:
            raise ValueError(
                "model='logistic' reads the data many times, but X is an iterator. "
                "Pass a list of batches, a DataLoader or one array."
            )
        classes = _two_classes(y for _, y in _parts(batches, device)) if binary else None
        begun = _parts(batches, device)
        if (first := next(begun, None)) is None:
            raise ValueError("X has no rows. If it is an iterator, it may have been used up.")
        passes = [chain([first], begun)]

        def read() -> Iterator[Source]:
            parts = passes.pop() if passes else _parts(batches, device)
            return (pair(x, _coded(y, classes)) for x, y in parts)

        source = BatchSource(_Again(read), as_source).replace(backend=first[0].backend)
        return cls(source, first[0], None, Precision.of(first[1].dtype), classes)

    @property
    def spacing(self) -> Array:
        """The spacing of stored values near 1, for each column of the source."""
        return np.append(np.full(self.X.n_columns, self.X.precision.eps), self.target_precision.eps)


@dataclass(frozen=True)
class _Again:
    """An iterable that starts a new pass each time."""

    read: Callable[[], Iterator[Source]]

    def __iter__(self) -> Iterator[Source]:
        return self.read()


def _parts(batches: Iterable[Any], device: Any) -> Iterator[Part]:
    n_columns = None
    for number, batch in enumerate(batches):
        if rows_of(batch) is batch or len(batch) != 2:
            raise ValueError(f"Batch {number} is not a pair (X, y)." if number else NO_TARGET)
        x = as_source(batch[0], device=device, argument=f"Batch {number} of X")
        n_columns = n_columns or x.n_columns
        if x.n_columns != n_columns:
            raise ValueError(
                f"{x.argument} has {x.n_columns} columns, but the first has {n_columns}."
            )
        if x.n_rows:
            yield x, as_target(batch[1], x.n_rows, f"Batch {number} of y")


def _two_classes(targets: Iterable[Array]) -> Array:
    found = [np.unique(target) for target in targets]
    classes = np.unique(np.concatenate(found)) if found else np.empty(0)
    require_variation(len(classes) < 2)
    if len(classes) > 2:
        raise ValueError(
            f"model='logistic' needs 2 classes, but y has {list_labels('value', classes.tolist())}"
            ". Only binary classification is supported. Pass a scikit-learn classifier as model, "
            "or use model='linear' for a continuous target."
        )
    return classes


def _coded(target: Array, classes: Array | None) -> Array:
    if classes is None:
        return as_numbers(target, "For classes, use model='logistic' or a classifier.")
    return target == classes[1]
