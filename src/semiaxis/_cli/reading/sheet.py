"""What the reader of each format gives: named columns of cells, in batches."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from semiaxis._cli.reading.numbers import Notation, decimal_mark

LINE = "\0line"
"""The column of a batch that says where each row is in the file."""

HEAD_CELLS = 30_000
"""How many cells at the top of a table decide what kind each column is."""
_LEAST_HEAD_ROWS = 50


class Sheet(ABC):
    """A table whose cells have not been judged yet.

    Attributes
    ----------
    names
        The columns, with no name twice.
    unnamed
        Those of them whose names were made up, since the header has a gap there.
    head
        The first rows, as a batch.
    place
        What to call a position in the file: "line" or "row".
    notes
        What was left out or assumed on the way to the table.
    """

    names: list[str]
    unnamed: Collection[str] = ()
    head: pl.DataFrame
    notation: Notation
    place = "row"
    notes: list[str]

    @abstractmethod
    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """Yield all columns and then `LINE`, from the first row on.

        A column is text or numbers. Those in `numeric` may come as numbers even if they are stored
        as text, but only where `notation` would read them as the same numbers.
        """

    def _settle_decimal(self, text: pl.DataFrame) -> None:
        """Find the decimal mark from these cells, unless an option has named it."""
        if self.notation.decimal is None and not text.is_empty():
            self.notation = replace(self.notation, decimal=decimal_mark(text, self.notation))
            self.notes += ["Read the comma as the decimal mark."] * (
                self.notation.decimal == "comma"
            )


def head_rows(n_columns: int) -> int:
    """Count the rows of the head."""
    return max(HEAD_CELLS // max(n_columns, 1), _LEAST_HEAD_ROWS)


def numbered(n_columns: int) -> list[str]:
    """Name the columns of a table that has no header."""
    return [f"x{position}" for position in range(1, n_columns + 1)]


def usable(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Rename a repeated name, or one that Polars takes for a pattern. Also give notes of that."""
    taken: dict[str, int] = {}
    notes = []
    for name in names:
        fresh = f"{name}_" if name == "*" or (name[:1], name[-1:]) == ("^", "$") else name
        while fresh in taken:
            taken[name] = taken.get(name, 1) + 1
            fresh = f"{name}_{taken[name]}"
        taken[fresh] = 1
        notes += [f"Renamed column {len(taken)}, {name!r}, to {fresh!r}."] * (fresh != name)
    return list(taken), notes


def line_numbers(first: int) -> pl.Expr:
    """Make the column `LINE` for rows that take one line each."""
    return (pl.int_range(pl.len()) + first).alias(LINE)
