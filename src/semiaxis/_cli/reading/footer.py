"""Totals and remarks under a table, which are not rows of data."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from semiaxis._backend import Array
from semiaxis._cli.reading.numbers import Notation

SEARCHED_ROWS = 12
_WORD = r"(grand |sub[ -]?)?(total[se]?|sum|summe|summa|suma|somme|gesamt|insgesamt|totaal)"
_TOTAL = rf"(?i)^\W*{_WORD}\W*$"
_OF_GROUP = rf"(?i)^{_WORD}:? | {_WORD}$"
_STATISTIC = re.compile(
    r"(?i)\W*(average|avg|mean|median|min(imum)?|max(imum)?|count|sd|st(d|andard)\.? ?(dev\w*)?)\W*"
)
_NEVER_A_NAME = re.compile(r"(?i)median|imum|dev")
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
    texts = [
        [text for cell in cells if cell is not None and (text := str(cell).strip())]
        for cells in tail.iter_rows()
    ]
    labels = [filled[0] if filled else "" for filled in texts]
    listing = _listed_statistics(labels)
    for cells, filled, label, values in zip(tail.iter_rows(), texts, labels, numbers, strict=True):
        statistic = _STATISTIC.fullmatch(label) and (
            footer
            or label in listing
            or _agree(values, sums / np.maximum(counts, 1), counts, 10 * _ROUNDING)
        )
        if re.match(_TOTAL, label) or statistic or _agree(values, sums, counts, _ROUNDING):
            footer.append("totals")
        elif len(filled) == 1 and _is_remark(label, cells, numbers.shape[1], notation):
            footer.append("a remark")
        else:
            footer = []
            sums, counts = sums + np.nan_to_num(values), counts + ~np.isnan(values)
    return footer


def find_subtotals(labels: pl.Series, *, bare: bool) -> pl.Series:
    """Mark each label like "North Total" that follows "North", and with `bare`, each "Total"."""
    of_group = labels.str.contains(_OF_GROUP)
    if of_group.any():
        above = labels.replace("", None).forward_fill().shift()
        of_group &= labels.str.replace(_OF_GROUP, "") == above
    return of_group | labels.str.contains(_TOTAL) if bare else of_group


def _listed_statistics(labels: list[str]) -> list[str]:
    """Find statistics under other rows. A lone Max or SD, or one that repeats, may be a name."""
    rows = [row for row, label in enumerate(labels) if _STATISTIC.fullmatch(label)]
    found = [labels[row] for row in rows]
    telling = len(rows) > 1 or any(map(_NEVER_A_NAME.search, found))
    together = telling and rows[0] > 0 and rows[-1] - rows[0] == len(rows) - 1
    return found if together and len(set(found)) == len(found) else []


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
