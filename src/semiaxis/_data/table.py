"""The labelled result of every summary."""

import html
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, Backend
from semiaxis._data.labels import claim_names, list_labels

_MOST_ROWS = 40
_MOST_COLUMNS = 14
_GAP = "..."


class Table:
    """A two-dimensional result with row and column labels.

    Attributes
    ----------
    values : array of shape (rows, columns)
        The cells. A table of numbers keeps them in the library and on the device of the data.
        A table with text holds a NumPy array of objects. An empty cell is NaN or None.
    index, columns : tuple
        The labels.
    notes : tuple of str
        Remarks shown under the table, such as what was left out.

    Examples
    --------
    >>> table = Table.of({"mean": [1.5, 20.25], "count": [4, 3]}, index=["a", "b"])
    >>> table
        mean  count
    a    1.5      4
    b  20.25      3
    >>> table["b", "count"]
    3
    """

    def __init__(
        self,
        values: Array,
        index: Iterable[Hashable],
        columns: Iterable[Hashable],
        *,
        counts: Iterable[Hashable] = (),
        index_name: str = "",
        notes: Iterable[str] = (),
        home: Backend | None = None,
    ) -> None:
        self.values = values if home is None else home.adopt(values)
        if home is not None:  # Counts stay exact even if the device rounds them to float32.
            self._host = HOST.adopt(values)
        self.index = tuple(index)
        self.columns = tuple(columns)
        self.index_name = index_name
        self.notes = tuple(notes)
        self._counts = frozenset(counts)
        if tuple(values.shape) != self.shape:
            raise ValueError(f"The labels give shape {self.shape}, but values has {values.shape}.")

    @classmethod
    def of(
        cls, columns: Mapping[Any, Sequence[Any]], index: Iterable[Hashable], **options: Any
    ) -> "Table":
        """Build a table on the host from its columns. Those of integers are exact counts."""
        index = tuple(index)
        values = np.empty((len(index), len(columns)), dtype=object)
        kinds = {}
        for position, (name, cells) in enumerate(columns.items()):
            if len(cells) != len(index):
                raise ValueError(f"Column {name!r} has {len(cells)} cells for {len(index)} rows.")
            plain = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
            values[:, position] = np.fromiter(plain, dtype=object)
            kinds[name] = set(map(type, plain))
        numeric = all(kind <= {int, float} for kind in kinds.values())
        counts = [name for name, kind in kinds.items() if kind == {int}]
        values = values.astype(np.float64) if numeric else values
        return cls(values, index, columns, counts=counts, **options)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns."""
        return len(self.index), len(self.columns)

    def __getitem__(self, labels: tuple[Any, Any]) -> Any:
        """Look up a cell by its labels. ``:`` in place of one gives a whole row or column."""
        if not isinstance(labels, tuple) or len(labels) != 2:
            raise TypeError(f"Index a table as table[row_label, column_label], not by {labels!r}.")
        row, column = self._position(labels[0], 0), self._position(labels[1], 1)
        if isinstance(row, slice) or isinstance(column, slice):
            return self.values[row, column]
        return self._cell(row, column)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._host, dtype=dtype, copy=copy)

    def to_pandas(self) -> Any:
        """Convert to a pandas data frame, with the row labels as its index."""
        import pandas as pd

        cells = dict(enumerate(map(self._typed_column, range(len(self.columns)))))
        frame = pd.DataFrame(cells, index=range(len(self.index)))
        frame.index = pd.Index(self.index, tupleize_cols=False, name=self.index_name or None)
        frame.columns = pd.Index(self.columns, tupleize_cols=False)
        return frame

    def to_polars(self) -> Any:
        """Convert to a Polars data frame, with row labels as text first. Empty cells are null."""
        import polars as pl

        wanted = [*map(label_text, self.columns), self.index_name or "index"]
        *names, first = claim_names(wanted, set())
        labels = pl.Series(first, [label_text(label) for label in self.index], pl.String)
        lines = (
            pl.Series(name, self._typed_column(j), strict=False, nan_to_null=True)
            for j, name in enumerate(names)
        )
        return pl.DataFrame([labels, *lines])

    def to_text(self, *, max_rows: int | None = None, max_columns: int | None = None) -> str:
        """Align the table as text, leaving out the middle rows and columns past the limits."""
        grid = self._grid(max_rows, max_columns)
        widths = [max(map(_width, cells)) for cells in zip(*grid, strict=True)]
        lines = []
        for row in grid:
            pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
            cells = map(str.__add__, pads[1:], row[1:])
            lines.append("  ".join([row[0] + pads[0], *cells]).rstrip())
        return "\n".join([*lines, *self._remarks(max_rows, max_columns)])

    def to_html(self, *, max_rows: int | None = None, max_columns: int | None = None) -> str:
        """Write the table as HTML, leaving out the middle rows and columns past the limits."""
        header, *rows = ([html.escape(c) for c in row] for row in self._grid(max_rows, max_columns))
        head = "".join(f"<th>{cell}</th>" for cell in header)
        body = "".join(
            f"<tr><th>{label}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
            for label, *cells in rows
        )
        remarks = "".join(f"<p>{html.escape(r)}</p>" for r in self._remarks(max_rows, max_columns))
        # The classes keep notebooks from reading dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore"><table>'
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{remarks}</div>"
        )

    def __repr__(self) -> str:
        return self.to_text(max_rows=_MOST_ROWS, max_columns=_MOST_COLUMNS)

    def _repr_html_(self) -> str:
        return self.to_html(max_rows=_MOST_ROWS, max_columns=_MOST_COLUMNS)

    @cached_property
    def _host(self) -> Array:
        return HOST.adopt(self.values)

    @cached_property
    def _positions(self) -> list[dict[Hashable, int]]:
        return [{label: i for i, label in enumerate(axis)} for axis in (self.index, self.columns)]

    def _position(self, label: Any, axis: int) -> int | slice:
        if isinstance(label, slice) and label == slice(None):
            return label
        if isinstance(label, slice) or label not in self._positions[axis]:
            noun, known = ("column", self.columns) if axis else ("row", self.index)
            raise KeyError(
                f"There is no {noun} {label!r}. The table has {list_labels(noun, known)}."
            )
        return self._positions[axis][label]

    def _cell(self, row: int, column: int) -> Any:
        cell = self._host.item(row, column)
        is_count = self.columns[column] in self._counts and isinstance(cell, float)
        return int(cell) if is_count and cell.is_integer() else cell

    def _typed_column(self, column: int) -> Any:
        cells = self._host[:, column]
        if cells.dtype == object:
            return cells.tolist()
        whole = self.columns[column] in self._counts and np.isfinite(cells).all()
        return cells.astype(np.int64) if whole else cells

    def _grid(self, max_rows: int | None, max_columns: int | None) -> list[list[str]]:
        rows, columns = _shown(len(self.index), max_rows), _shown(len(self.columns), max_columns)
        header = [_GAP if j is None else label_text(self.columns[j]) for j in columns]
        grid = [[self.index_name, *header]]
        for i in rows:
            cells = [_GAP if i is None or j is None else _format(self._cell(i, j)) for j in columns]
            grid.append([_GAP if i is None else label_text(self.index[i]), *cells])
        return [[printable(cell) for cell in row] for row in grid]

    def _remarks(self, max_rows: int | None, max_columns: int | None) -> list[str]:
        n_rows, n_columns = self.shape
        cut = None in _shown(n_rows, max_rows) or None in _shown(n_columns, max_columns)
        size = [f"[{n_rows:,} rows, {n_columns:,} columns]"] if cut else []
        return [*size, *map(printable, self.notes)]


def label_text(label: Hashable) -> str:
    """Write a label, joining the parts of one that has several keys."""
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them and does not obey them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _width(text: str) -> int:
    """Count the places that text takes in a terminal: two for an ideograph, none for an accent."""
    if text.isascii():
        return len(text)
    shown = (c for c in text if not unicodedata.combining(c))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in shown)


def _shown(length: int, limit: int | None) -> list[int | None]:
    if limit is None or length <= limit:
        return list(range(length))
    return [*range(limit - limit // 2), None, *range(length - limit // 2, length)]


def _format(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    if not isinstance(cell, float):
        return str(cell)
    # Totals such as 1234567 are read more easily, and more exactly, without an exponent.
    return f"{cell:.0f}" if 1e5 <= abs(cell) < 1e12 else f"{cell + 0.0:.6g}"
