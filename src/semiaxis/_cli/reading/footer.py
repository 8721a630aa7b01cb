"""Totals and remarks under a table, which are not rows of data."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from semiaxis._backend import Array
from semiaxis._cli.reading.numbers import Notation

SEARCHED_ROWS = 12
_WORD = r"(grand |sub[ -]?)?(total[se]?|sum|summe|summa|suma|somme|gesamt|insgesamt|totaal)"
_MEAN = "average|avg|mean"
_SPREADS = ("min(imum)?", "max(imum)?", "count", r"sd|st(d|andard)\.? ?(dev\w*)?", "var(iance)?")
_TOTAL = rf"(?i)^\W*{_WORD}\W*$"
_OF_GROUP = rf"(?i)^{_WORD}:? | ({_WORD}|{_MEAN})$"
_STATISTIC = re.compile(rf"(?i)\W*({_MEAN}|median|{'|'.join(_SPREADS)})\W*")
_NEVER_A_NAME = re.compile(r"(?i)median|imum|dev")
_ROUNDING = 1e-3
_LEAST_ROWS_FOR_ONE_SUM = 10


@dataclass(frozen=True)
class Above:
    """The numbers above a row, with NaN for any other cell."""

    near: Array
    """Those in the rows that are searched."""
    far: Callable[[], Iterator[Array]]
    """Reads the others again, the last batch first. Few files need more than their sums."""
    far_sums: Array
    far_counts: Array

    @cached_property
    def totals(self) -> tuple[Array, Array, Array]:
        """Give each column's sum, count and mean."""
        sums = self.far_sums + np.nansum(self.near, axis=0)
        counts = self.far_counts + (~np.isnan(self.near)).sum(axis=0)
        return sums, counts, sums / np.maximum(counts, 1)

    def spreads(self) -> list[list[Array]]:
        """Give what each of `_SPREADS` may mean: a variance divides by n or by n - 1."""
        _, counts, means = self.totals
        low, high, squares = np.nan, np.nan, 0
        for block in chain(self.far(), [self.near]):
            low = np.fmin(low, np.fmin.reduce(block, initial=np.nan))
            high = np.fmax(high, np.fmax.reduce(block, initial=np.nan))
            squares += np.nansum((block - means) ** 2, axis=0)
        variances = [squares / np.maximum(counts - lost, 1) for lost in (0, 1)]
        return [[low], [high], [counts], list(np.sqrt(variances)), variances]


def find_footer(
    cells: pl.DataFrame, whole: Above, notation: Notation
) -> tuple[list[str], tuple[int, str] | None]:
    """Say what each row of the footer is, given the last batch and the numbers down to its end.

    Also give the position and label of a sum or mean that has other rows under it, if there is one.
    """
    start = cells.height - len(whole.near)
    rows = cells[start:].rows()
    texts = [[x for cell in row if cell is not None and (x := str(cell).strip())] for row in rows]
    listing = _listed_statistics([filled[0] if filled else "" for filled in texts])
    footer: list[str] = []
    proven = None
    for i, (row, filled) in enumerate(zip(rows, texts, strict=True)):
        label, values = filled[0] if filled else "", whole.near[i]
        above = replace(whole, near=whole.near[: i - len(footer)])
        if name := _named_total(filled, values, above, cells):
            proven = proven or (start + i, name)
        if (
            name
            or re.match(_TOTAL, label)
            or label in listing
            or (footer and _STATISTIC.fullmatch(label) and _is_lone(label, cells))
            or _is_bare_total(values, above)
            or _is_spread(label, values, above, cells)
        ):
            footer.append("totals")
        elif len(filled) == 1 and _is_remark(label, row, values.size, notation, under=bool(footer)):
            footer.append("a remark")
        elif proven:
            return [], proven
        else:
            footer = []
    return footer, None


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


def _named_total(texts: list[str], values: Array, above: Above, cells: pl.DataFrame) -> str | None:
    """Find a cell such as "Total sales" or "Overall mean" that most of its row bears out."""
    for text in texts:
        if re.search(rf"(?i)\b({_WORD}|{_MEAN})\b", text) and _is_lone(text, cells):
            sums, counts, means = above.totals
            close = _close(values, means, 10 * _ROUNDING)
            if re.search(rf"(?i)\b{_WORD}\b", text):  # It may give the mean of a price or a rate.
                summed = _close(values, sums)
                close = summed | (close & summed.any())
            if 2 * (close & (counts > 1) & (values != 0)).sum() > (~np.isnan(values)).sum():
                return text
    return None


def _is_bare_total(values: Array, above: Above) -> bool:
    """Tell whether most of a row's numbers are sums or means, and not by chance."""
    sums, counts, means = above.totals
    summed = _close(values, sums) & (sums != 0) & (counts > 2)
    if not summed.any():
        return False
    # In a column of zeros, any cell that repeats the one other value is also their sum.
    telling = summed & (np.vstack([next(above.far()), above.near]) != values).all(axis=0)
    n_filled = (~np.isnan(values)).sum()
    alone = n_filled == 1 and (counts[telling] >= _LEAST_ROWS_FOR_ONE_SUM).any()
    fitting = summed | _close(values, means, 10 * _ROUNDING)
    return bool((telling.sum() > 1 or alone) and 2 * fitting.sum() > n_filled)


def _is_spread(label: str, values: Array, above: Above, cells: pl.DataFrame) -> bool:
    """Tell whether every number in a row such as Max or SD is that statistic."""
    filled = ~np.isnan(values)
    for i, name in enumerate(_SPREADS):
        if re.fullmatch(rf"(?i)\W*({name})\W*", label) and filled.any() and _is_lone(label, cells):
            meanings = above.spreads()[i] if len(above.near) + above.far_counts.max() > 1 else []
            return any(_close(values, expected)[filled].all() for expected in meanings)
    return False


def _close(values: Array, expected: Array, tolerance: float = _ROUNDING) -> Array:
    """Mark the numbers that are near the expected ones, or are those rounded."""
    rounded = np.any([values == np.round(expected, places) for places in range(4)], axis=0)
    return (np.abs(values - expected) <= tolerance * np.abs(expected)) | (rounded & (values != 0))


def _is_lone(text: str, cells: pl.DataFrame) -> bool:
    """Tell a label from a level, such as Average among Good and Poor, which comes again."""
    return sum((x.str.strip_chars() == text).sum() for x in cells if x.dtype == pl.String) == 1


def _is_remark(
    text: str, cells: Sequence[object], n_numeric: int, notation: Notation, *, under: bool
) -> bool:
    """Tell a line such as "Source: survey", or any `under` totals, from a row with only a label."""
    point, comma = notation.survey(pl.Series([text])).select("point", "comma").row(0)
    alone_at_left = len(cells) > 1 and n_numeric > 0 and cells[0] is not None
    is_prose = not text[0].isalnum() or ":" in text or text.count(" ") > 2
    return ((alone_at_left and is_prose) or under) and point is None and comma is None
