"""Totals and remarks under a table, which are not rows of data."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from semiaxis._backend import Array
from semiaxis._cli.reading.numbers import Notation

SEARCHED_ROWS = 12
TOTAL = (
    r"(?i)^\W*(grand |sub[ -]?)?(total[se]?|sum|summe|summa|suma|somme|gesamt|insgesamt|totaal)\W*$"
)
_STATISTIC = re.compile(
    r"(?i)\W*(average|avg|mean|median|min(imum)?|max(imum)?|count|sd|st(d|andard)\.? ?(dev\w*)?)\W*"
)
_ROUNDING = 1e-3
_LEAST_ROWS_FOR_ONE_SUM = 10


def find_footer(
    tail: pl.DataFrame, numbers: Array, sums: Array, counts: Array, notation: Notation
) -> list[str]:
    """Say what each row of the footer is, from its first row to the end of the table.

    Parameters
    ----------
    tail
        The last rows, with all their cells.
    numbers : array of shape (rows, columns in use)
        Their numbers, with NaN for any other cell.
    sums, counts
        Of those columns, over all rows above the tail.
    """
    footer: list[str] = []
    for cells, values in zip(tail.iter_rows(), numbers, strict=True):
        filled = [text for cell in cells if cell is not None and (text := str(cell).strip())]
        label = filled[0] if filled else ""
        statistic = _STATISTIC.fullmatch(label) and (
            footer or _agree(values, sums / np.maximum(counts, 1), counts, 10 * _ROUNDING)
        )
        if re.match(TOTAL, label) or statistic or _agree(values, sums, counts, _ROUNDING):
            footer.append("totals")
        elif len(filled) == 1 and _is_remark(label, cells, numbers.shape[1], notation):
            footer.append("a remark")
        else:
            footer = []
            sums, counts = sums + np.nan_to_num(values), counts + ~np.isnan(values)
    return footer


def _agree(values: Array, expected: Array, counts: Array, tolerance: float) -> bool:
    """Tell whether most of a row's numbers are the expected ones, and not by chance."""
    close = np.abs(values - expected) <= tolerance * np.abs(expected)
    close &= (expected != 0) & (counts > 2)
    n_filled = np.count_nonzero(~np.isnan(values))
    enough = close.sum() > 1 or (n_filled == 1 and (counts[close] >= _LEAST_ROWS_FOR_ONE_SUM).any())
    return bool(2 * close.sum() > n_filled and enough)


def _is_remark(text: str, cells: Sequence[object], n_numeric: int, notation: Notation) -> bool:
    """Tell a line such as "Source: survey" from a row that has only a label."""
    point, comma = notation.survey(pl.Series([text])).select("point", "comma").row(0)
    alone_at_left = len(cells) > 1 and n_numeric > 0 and cells[0] is not None
    is_prose = not text[0].isalnum() or ":" in text or text.count(" ") > 2
    return alone_at_left and is_prose and point is None and comma is None
