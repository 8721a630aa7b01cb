"""Totals and remarks under a table, which are not rows of data."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
import polars as pl

from semiaxis._backend import Array
from semiaxis._cli.reading.numbers import Notation

SEARCHED_ROWS = 12
_WORD = r"(grand |sub[ -]?)?(total[se]?|sum|summe|summa|suma|somme|gesamt|insgesamt|totaal)"
_MEAN = "average|avg|mean"
_SPREADS = ("min(imum)?", "max(imum)?", "count|n", r"sd|st(d|andard)\.? ?(dev\w*)?", "var(iance)?")
_TOTAL = rf"(?i)^\W*{_WORD}\W*$"
_SUM_OR_MEAN = rf"(?i)^\W*({_WORD}|{_MEAN})\W*$"
_OF_GROUP = rf"(?i)^{_WORD}:? | ({_WORD}|{_MEAN})$"
_STATISTIC = re.compile(rf"(?i)\W*({_MEAN}|median|{'|'.join(_SPREADS)})\W*")
_NEVER_A_NAME = re.compile(r"(?i)median|imum|dev")
_OFTEN_A_NAME = re.compile(r"(?i)max|min|mean")
_LIKE_A_TITLE = re.compile(r"(Mean|Average) [A-Z]")
_ROUNDING = 1e-3
_NEAR_THE_MEAN = 1 / 40
"""As a share of the column's range. Any year is within 1% of the mean year."""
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

    @cached_property
    def batch(self) -> Array:
        """Those in the same batch."""
        return np.vstack([next(self.far()), self.near])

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
        is_lone = partial(_is_lone, row=start + i, cells=cells)
        is_statistic = _STATISTIC.fullmatch(label) and is_lone(label)
        named = (x for x in filled if _is_named_total(x, values, above) and is_lone(x))
        if name := next(named, None):
            proven = proven or (start + i, name)
        if (
            name
            or re.match(_TOTAL, label)
            or label in listing
            or (is_statistic and (footer or _is_spread(label, values, above)))
            or _is_bare_total(values, above)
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


def find_proven_subtotal(
    labels: Sequence[pl.Series], read: Callable[[], Above]
) -> tuple[int, str] | None:
    """Find a label such as Average whose every row sums up the rows since the one before.

    `read` gives the numbers down to the end of the batch, with all of the batch as near.
    """
    for column in labels:
        rows = column.str.contains(_SUM_OR_MEAN).arg_true()
        found = column.gather(rows).str.strip_chars()
        for label in found.unique(maintain_order=True):
            own = rows.filter(found == label)
            if all(_sums_up(label, own, read())):
                return own[0], label
    return None


def _sums_up(label: str, rows: pl.Series, whole: Above) -> Iterator[bool]:
    start, none = 0, whole.near[:0]
    above = replace(whole, far=lambda: iter([none]))
    for row in rows:
        yield _is_named_total(label, whole.near[row], replace(above, near=whole.near[start:row]))
        start, above = row + 1, replace(above, far_sums=0, far_counts=0)


def _listed_statistics(labels: list[str]) -> list[str]:
    """Find statistics under other rows. A lone SD, Max and Min, or repeats may be names."""
    labels = [label for label in labels if label.lower() != "n"]  # It is also No and North.
    rows = [row for row, label in enumerate(labels) if _STATISTIC.fullmatch(label)]
    found = [labels[row] for row in rows]
    several = len(rows) > 1 and not all(map(_OFTEN_A_NAME.fullmatch, found))
    telling = several or any(map(_NEVER_A_NAME.search, found))
    together = telling and rows[0] > 0 and rows[-1] - rows[0] == len(rows) - 1
    return found if together and len(set(found)) == len(found) else []


def _is_named_total(text: str, values: Array, above: Above) -> bool:
    """Tell whether most of a row bears out a cell such as "All stores" or "Overall mean"."""
    is_sum, is_mean = (re.search(rf"(?i)\b({word})\b", text) for word in (_WORD, _MEAN))
    of_all = not (is_sum or is_mean) and re.match(r"(?i)(over)?all\b", text)
    if not (is_sum or is_mean or of_all):
        return False
    sums, counts, means = above.totals
    high, low = (x.reduce(above.batch, initial=np.nan) for x in (np.fmax, np.fmin))
    slack = np.fmax(_NEAR_THE_MEAN * (high - low), _ROUNDING if _LIKE_A_TITLE.match(text) else 0.5)
    close = _close(values, means, 10 * _ROUNDING) & (np.abs(values - means) <= slack)
    if is_sum or of_all:  # It may give the mean of a price or a rate.
        summed = _close(values, sums)
        close = summed | (close & summed.any())
        if of_all and (above.batch == values).any(axis=0)[summed].all():
            return False  # "All Bran" repeats the one other value in a column of zeros.
    return bool(2 * (close & (counts > 1) & (values != 0)).sum() > (~np.isnan(values)).sum())


def _is_bare_total(values: Array, above: Above) -> bool:
    """Tell whether most of a row's numbers are sums or means, and not by chance."""
    sums, counts, means = above.totals
    summed = _close(values, sums) & (sums != 0) & (counts > 2)
    if not summed.any():
        return False
    # In a column of zeros, any cell that repeats the one other value is also their sum.
    telling = summed & (above.batch != values).all(axis=0)
    n_filled = (~np.isnan(values)).sum()
    alone = n_filled == 1 and (counts[telling] >= _LEAST_ROWS_FOR_ONE_SUM).any()
    fitting = summed | _close(values, means, 10 * _ROUNDING)
    return bool((telling.sum() > 1 or alone) and 2 * fitting.sum() > n_filled)


def _is_spread(label: str, values: Array, above: Above) -> bool:
    """Tell whether every number in a row such as Max or SD is that statistic."""
    filled = ~np.isnan(values)
    for i, name in enumerate(_SPREADS):
        if re.fullmatch(rf"(?i)\W*({name})\W*", label) and filled.any():
            meanings = above.spreads()[i] if len(above.near) + above.far_counts.max() > 1 else []
            return any(_close(values, expected)[filled].all() for expected in meanings)
    return False


def _close(values: Array, expected: Array, tolerance: float = _ROUNDING) -> Array:
    """Mark the numbers that are near the expected ones, or are those rounded."""
    rounded = np.any([values == np.round(expected, places) for places in range(4)], axis=0)
    return (np.abs(values - expected) <= tolerance * np.abs(expected)) | (rounded & (values != 0))


def _is_lone(text: str, row: int, cells: pl.DataFrame) -> bool:
    """Tell a label from a level, such as Average among Good and Poor, which comes again."""
    found = (x.str.strip_chars() == text for x in cells if x.dtype == pl.String)
    return any(same[row] and same.sum() == 1 for same in found)


def _is_remark(
    text: str, cells: Sequence[object], n_numeric: int, notation: Notation, *, under: bool
) -> bool:
    """Tell a line such as "Source: survey", or any `under` totals, from a row with only a label."""
    point, comma = notation.survey(pl.Series([text])).select("point", "comma").row(0)
    alone_at_left = len(cells) > 1 and n_numeric > 0 and cells[0] is not None
    is_prose = not text[0].isalnum() or ":" in text or text.count(" ") > 2
    return ((alone_at_left and is_prose) or under) and point is None and comma is None
