"""Finding the row of column names under titles, export details and group headings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from semiaxis._backend import Array
from semiaxis._cli.reading.numbers import Notation
from semiaxis._cli.reading.sheet import numbered, usable

SEARCHED_ROWS = 200
"""The header is looked for in this many rows, not counting blank ones."""
_MOST_UNIT_ROWS = 2
_ERROR = re.compile("#[A-Z]")
_STRAY = re.compile(r"[<>≤≥~]=? ?-?[\d.,]+|#[A-Z].*[!?]")
"""What stands for a number, as <5 does, and is seldom a name or a unit."""

Record = tuple[int, list[str]]
"""The line on which a row begins, and its cells without the spaces around them."""


@dataclass(frozen=True)
class Header:
    """The names of the columns, and the line on which the data begins."""

    names: list[str]
    unnamed: set[str]
    first_line: int
    notes: list[str]


def find_header(rows: Sequence[Record], line: int | None, notation: Notation, place: str) -> Header:
    """Find the header among the first rows that are not blank, unless `line` gives it."""
    if not rows:
        raise ValueError("The input is empty.")
    if line == 0:
        return Header(numbered(len(rows[0][1])), set(), rows[0][0], [])
    lines = [number for number, _ in rows]
    if line is not None and line not in lines:
        raise ValueError(f"--header {line} names a {place} that is blank, or not near the top.")
    top, first = _search(rows, notation, place) if line is None else (lines.index(line), 0)
    first = max(first, top + 1)
    if first == len(rows):
        raise ValueError(f"The input has no rows of data under the header on {place} {lines[top]}.")
    notes = []
    if top and line is None:
        notes.append(f"Took {place} {lines[top]} as the header, and left out the text above it.")
    notes += [f"Left out {place} {n}: it holds units, not numbers." for n in lines[top + 1 : first]]
    cells = [" ".join(cell.split()) for cell in rows[top][1]]
    made_up = numbered(len(cells))
    names, renamed = usable([cell or name for cell, name in zip(cells, made_up, strict=True)])
    unnamed = {name for cell, name in zip(cells, names, strict=True) if not cell}
    return Header(names, unnamed, lines[first], notes + renamed)


def _search(rows: Sequence[Record], notation: Notation, place: str) -> tuple[int, int]:
    """Give the positions of the header and of the first row that is not part of it."""
    cells, is_number, is_word = _classify(rows, notation)
    body = slice(len(rows) // 2, None)
    numeric = is_number[body].sum(axis=0) > is_word[body].sum(axis=0)
    n_filled = 1 + (cells[:, 1:] != "").sum(axis=1)  # The corner of a header is often empty.
    wide = 2 * n_filled > np.median(n_filled[body])
    if cells.shape[1] > 1 and (n_filled > 1).any():
        wide &= n_filled > 1
    numbers, words = is_number[:, numeric].sum(axis=1), is_word[:, numeric].sum(axis=1)

    # One row with a number may be "Rows, 77" in a preamble. Two that are alike begin the data.
    is_data = wide & (numbers > words)
    end = next((i for i in range(len(rows) - 1) if is_data[i] and is_data[i + 1]), len(rows))
    naming = [i for i in range(end) if wide[i] and words[i] > numbers[i]]

    def merit(i: int) -> tuple[int, int, bool]:
        """Merged headings leave gaps, units repeat, and a blank line often ends a preamble."""
        names = [cell for cell in cells[i, numeric] if cell]
        return len(names), len(set(names)), i > 0 and rows[i][0] > rows[i - 1][0] + 1

    top = max(naming, key=merit, default=int(wide.argmax()))
    if _may_be_data(cells[top, numeric & is_number[top]], cells[top, numeric & is_word[top]]):
        raise ValueError(
            f"{place.capitalize()} {rows[top][0]} has numbers where the column names should be."
            f"\nPass --header {rows[top][0]} if they are the names, or --header 0 for none."
        )
    if not naming:
        return top, 0
    years, rest = sorted(set(cells[top + 1 : top + 2, numeric].flat)), cells[top + 2 :, numeric]
    if _are_years(years) and rest.size and not any(all(map(_is_year, row)) for row in rest):
        raise ValueError(
            f"{place.capitalize()} {rows[top + 1][0]} has years, which may be the column names.\n"
            f"Pass --header {rows[top + 1][0]} if they are, or --header {rows[top][0]} if not."
        )
    dashes = (cells == np.where(numeric, "-", "")).all(axis=1) & ~numeric.all()
    units = (numbers == 0) & ((words > 0) | dashes) & (numeric.sum() > 1)
    below = range(top + 1, min(top + 2 + _MOST_UNIT_ROWS, len(rows)))
    faulty = [i for i in below if any(_ERROR.match(x) or _STRAY.fullmatch(x) for x in cells[i])]
    return top, next((i for i in below if not units[i] or i in faulty), 0)


def _may_be_data(numbers: Sequence[str], words: Sequence[str]) -> bool:
    """Judge a row by its cells over numeric columns. Years, or 1, 2, 3 and a word, are names."""
    if not len(words):
        return len(numbers) > 0 and not _are_years(numbers)
    if len(words) == 1 and _STRAY.fullmatch(words[0]):
        return True
    counting = len(numbers) > 1 and any(
        list(numbers) == [str(first + i) for i in range(len(numbers))] for first in (0, 1)
    )
    return len(numbers) >= len(words) and not counting and not all(map(_is_year, numbers))


def _classify(rows: Sequence[Record], notation: Notation) -> tuple[Array, Array, Array]:
    """Lay the cells out in a grid, and mark the numbers and the words."""
    width = max(len(cells) for _, cells in rows)
    flat = [cell for _, cells in rows for cell in cells + [""] * (width - len(cells))]
    found = notation.survey(pl.Series(flat, dtype=pl.String))
    is_number = (found["point"].is_not_null() | found["comma"].is_not_null()).to_numpy()
    is_word = ~is_number & ~found["missing"].to_numpy()
    grid = np.array(flat, dtype=object)
    return grid.reshape(-1, width), is_number.reshape(-1, width), is_word.reshape(-1, width)


def _is_year(cell: str) -> bool:
    return cell.isdecimal() and 1900 <= int(cell) <= 2100


def _are_years(cells: Sequence[str]) -> bool:
    years = [int(cell) for cell in cells if _is_year(cell)]
    steps = {later - earlier for earlier, later in pairwise(years)}
    return len(years) == len(cells) and len(steps) == 1 and steps != {0}
