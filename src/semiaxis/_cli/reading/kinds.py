"""Telling measurements from text, row numbers and empty columns."""

import re
from enum import Enum

import numpy as np
import polars as pl

from semiaxis._cli.reading.numbers import tally
from semiaxis._cli.reading.sheet import Sheet, head_rows

_LEAST_COUNTING_ROWS = 5
_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?(id|zip|(zip|post|postal)[ _.-]?code))|.*[a-z]I[dD]")
_COUNTER = re.compile(
    r"(?i)#|n[or]\.?|row|obs|index|idx|unnamed: 0|__index_level_0__"
    r"|(row|case|serial)[ _.-]?(id|no\.?|num|number)"
)
"""Such a name may also be that of a measurement, as NO is, and then values repeat."""
_DATE = re.compile(r"(?i)(.*[ _.-])?(date|datum|datetime|timestamp)")


class Kind(Enum):
    """What a column holds. The value is the reason given for leaving it out."""

    NUMBERS = "numbers"
    TEXT = "text"
    ROW_NUMBERS = "row numbers or identifiers"
    DATES = "dates"
    UNNAMED = "no name in the header"
    EMPTY = "empty"


def find_kinds(sheet: Sheet, *, as_is: bool) -> dict[str, Kind]:
    """Judge each column by its first filled cells."""
    kinds = _judge(sheet.head[sheet.names], sheet)
    # A column that starts late is not empty, and only reading on can tell.
    unknown = [x for x in sheet.names if kinds[x] is Kind.EMPTY and x not in sheet.unnamed]
    for batch in sheet.batches() if unknown else ():
        for name in unknown:
            cells = batch[name].drop_nulls().drop_nans()
            if cells.dtype == pl.String:
                cells = cells.filter(~sheet.notation.survey(cells)["missing"])
            kinds |= _judge(cells.head(head_rows(len(unknown))).to_frame(), sheet)
        if not (unknown := [name for name in unknown if kinds[name] is Kind.EMPTY]):
            break
    for position, (name, kind) in enumerate(kinds.items()):
        if kind is not Kind.NUMBERS or as_is:
            continue
        if _counts_rows(sheet.head[name], sheet, is_first=position == 0):
            kinds[name] = Kind.ROW_NUMBERS
        elif _DATE.fullmatch(name):  # Such as 20240131, or a spreadsheet's count of days.
            kinds[name] = Kind.DATES
        elif name in sheet.unnamed:
            kinds[name] = Kind.UNNAMED
    return kinds


def _judge(cells: pl.DataFrame, sheet: Sheet) -> dict[str, Kind]:
    kinds = dict.fromkeys(cells.columns, Kind.EMPTY)
    text = cells.select(pl.col(pl.String))
    for column in cells:
        if column.dtype != pl.String and column.drop_nulls().drop_nans().len():
            kinds[column.name] = Kind.NUMBERS
    if not text.is_empty():
        counts = tally(text, sheet.notation)
        for name, filled, numeric in zip(text.columns, *counts["filled", "numeric"], strict=True):
            kinds[name] = Kind.NUMBERS if numeric else Kind.TEXT if filled else Kind.EMPTY
    return kinds


def _counts_rows(cells: pl.Series, sheet: Sheet, *, is_first: bool) -> bool:
    """Tell whether whole numbers are named like identifiers, or go up by one from row to row."""
    values = cells.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    if not values.size or 2 * values.size < cells.count() or (values != np.floor(values)).any():
        return False
    if _IDENTIFIER.fullmatch(cells.name):
        return True
    if cells.name in sheet.unnamed or _COUNTER.fullmatch(cells.name):
        return np.unique(values).size == values.size
    # Sorting a table shuffles its first column, and the last row may be a total.
    runs = [np.sort(run) if is_first else run for run in (values, values[:-1])]
    return any(run.size >= _LEAST_COUNTING_ROWS and (np.diff(run) == 1).all() for run in runs)
