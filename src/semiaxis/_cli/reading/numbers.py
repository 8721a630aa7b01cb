"""Numbers as people write them: 1.234,5 and $1,200 and (3.5) and 12 % and n/a."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from semiaxis._cli.options import Mark

_MISSING = (
    *("", "-", "--", "---", ".", "..", "...", ":", "?", "\\n"),
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "nil", "missing"),
)
_UNIT = r"%|[A-Z]{0,2}\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY)\b"
_DASH = "[\u2212\u2013\u2014]"
_APOSTROPHE = "['\u2019]"


class Reading(NamedTuple):
    """The numbers of one column, with null for a cell that is missing or stray."""

    values: pl.Series
    total: float
    stray: int | None
    """The position of the first cell that is neither a finite number nor missing."""
    signs: dict[str, int]
    """Where each percent or currency sign first stands."""


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers.

    Attributes
    ----------
    decimal
        The decimal mark, if an option or the first rows have settled it.
    plain
        Whether ``1.234`` has a decimal point while the mark is unsettled, as between commas.
    missing
        Further marks of a missing cell.
    """

    decimal: Mark | None = None
    plain: bool = True
    missing: Sequence[str] = ()

    @property
    def trusts_point(self) -> bool:
        """Whether any cell that a program would read as a number is that number."""
        return self.decimal == "point" or (self.decimal is None and self.plain)

    def survey(self, cells: pl.Series) -> pl.DataFrame:
        """Read text in both ways: columns `point`, `comma`, `unit` and `missing`."""
        text = (
            pl.col("cell")
            .str.replace_all(r"\p{No}", "^")  # Normalising would make 10² into 102.
            .str.normalize("NFKC")
            .str.strip_chars()
            .str.replace_all(_DASH, "-")
        )
        marks = [*_MISSING, *(mark.strip().lower() for mark in self.missing)]
        missing = pl.col("text").str.to_lowercase().is_in(marks).fill_null(True)
        bare = (
            pl.col("text")
            .str.replace(rf"^([-+(]?)(?:{_UNIT}) *| ?(?:{_UNIT})(\)?)$", "${1}${2}")
            .str.replace(r"^\((.*)\)$|^(.+)-$", "-${1}${2}")  # Accountants write (5) or 5- for -5,
            .str.replace("^-$", "0")  # and a zero as "$ -".
            .str.replace_all(_APOSTROPHE, " ")
        )
        return (
            pl.LazyFrame({"cell": cells.cast(pl.String)})
            .select(text=text)
            .select(
                bare=pl.when(~missing).then(bare),
                unit=pl.col("text").str.extract(_UNIT, 0),
                missing=missing,
            )
            .select("unit", "missing", point=_spelled(".", ","), comma=_spelled(",", "."))
            .collect()
        )

    def read(self, cells: pl.Series) -> Reading:
        """Read a column of text or of numbers."""
        values, strays, signs = self._parse(cells) if cells.dtype == pl.String else (cells, [], {})
        for code in self._codes:
            values = values.set(values == code, None)
        if not math.isfinite(total := values.sum()):
            strays.extend(values.is_infinite().arg_true().head(1))
            values = values.fill_nan(None)
            total = values.sum()
        return Reading(values, float(total), min(strays, default=None), signs)

    def complaint(self, cell: str) -> str:
        """Say why a stray cell cannot be read, and what settles it."""
        point, comma = self.survey(pl.Series([cell])).select("point", "comma").row(0)
        if point is not None and comma is not None:
            return (
                f"could be {point:.15g} or {comma:.15g}.\n"
                "Name the decimal mark with --decimal point or --decimal comma."
            )
        if point is not None or comma is not None:
            return (
                f"does not fit the decimal {self.decimal} of the other numbers.\n"
                "Correct it, or name the decimal mark with --decimal."
            )
        return (
            "is not a number.\nCorrect it, count it as missing with --na, "
            "or name the column in --exclude or --categories."
        )

    @cached_property
    def _codes(self) -> list[float]:
        """The marks of a missing cell that are numbers, such as -999."""
        marks = [x.replace(",", ".") if self.decimal == "comma" else x for x in self.missing]
        return (
            pl.Series(marks).cast(pl.Float64, strict=False).drop_nulls().to_list() if marks else []
        )

    def _parse(self, cells: pl.Series) -> tuple[pl.Series, list[int], dict[str, int]]:
        """Convert the bare numbers at once, and look closely only at the other cells."""
        values = cells.cast(pl.Float64, strict=False)
        hard = values.is_null()
        if not self.trusts_point:
            hard |= cells.str.contains(".", literal=True)
        rows = (hard & cells.is_not_null()).arg_true()
        if rows.is_empty():
            return values, [], {}
        found = self.survey(cells.gather(rows)).with_columns(value=self._value(), row=rows)
        strays = found.filter(pl.col("value").is_null() & ~pl.col("missing"))["row"]
        signed = found.drop_nulls(["value", "unit"])
        signs = dict(signed.unique("unit", keep="first", maintain_order=True)["unit", "row"].rows())
        values = values.scatter(rows, found["value"])
        if "%" in signs:  # Beside 12%, a bare 0.12 may or may not be the same.
            bare = (values != 0) & values.is_finite() & ~cells.str.contains("%", literal=True)
            signs.update(("", row) for row in bare.arg_true().head(1))
        return values, list(strays.head(1)), signs

    def _value(self) -> pl.Expr:
        if self.decimal:
            return pl.col(self.decimal)
        point, comma = pl.col("point"), pl.col("comma")
        return pl.when((point == comma).fill_null(True)).then(pl.coalesce(point, comma))


def tally(frame: pl.DataFrame, notation: Notation) -> pl.DataFrame:
    """Count, for each column of text, the cells that are filled, are numbers, and fit each mark."""
    cells = pl.concat([column.cast(pl.String).alias("") for column in frame])
    point, comma = pl.col("point"), pl.col("comma")
    return (
        notation.survey(cells)
        .group_by(column=pl.int_range(pl.len()) // frame.height, maintain_order=True)
        .agg(
            filled=(~pl.col("missing")).sum(),
            numbers=pl.coalesce(point, comma).count(),
            point=point.count(),
            comma=comma.count(),
            point_doubted=_looks_grouped(point, comma),
            comma_doubted=_looks_grouped(comma, point),
        )
        .with_columns(numeric=(2 * pl.col("numbers") >= pl.col("filled")) & (pl.col("filled") > 0))
    )


def decimal_mark(frame: pl.DataFrame, notation: Notation) -> Mark | None:
    """Find the mark that reads more cells of the numeric columns."""
    totals = tally(frame, notation).filter("numeric").sum().row(0, named=True)
    mark: Mark = "point" if totals["point"] > totals["comma"] else "comma"
    return None if totals["point"] == totals["comma"] or totals[f"{mark}_doubted"] else mark


def _looks_grouped(reading: pl.Expr, other: pl.Expr) -> pl.Expr:
    """Tell whether a column is like 310 and 15,000. No format writes 310 and fifteen that way."""
    padded = (reading.abs() < other.abs()) & (other % 10 == 0)
    whole = (reading == other) & (reading != 0)
    return (reading.count() <= other.count()) & padded.any() & whole.any()


def _spelled(decimal: str, thousands: str) -> pl.Expr:
    """Read the cells that are spelled with this decimal mark. Groups of two are Indian."""
    group = f"[{thousands} ]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    pattern = f"^[+-]?(?:[0-9]*|{grouped})(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"
    digits = pl.col("bare").str.replace_all(group, "").str.replace_all(",", ".", literal=True)
    value = digits.cast(pl.Float64, strict=False)
    return pl.when(pl.col("bare").str.contains(pattern) & value.is_finite()).then(value)
