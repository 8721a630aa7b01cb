"""A sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Collection, Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from semiaxis._cli.options import Input
from semiaxis._cli.reading.header import SEARCHED_ROWS, find_header
from semiaxis._cli.reading.names import match
from semiaxis._cli.reading.numbers import Notation
from semiaxis._cli.reading.sheet import LINE, Sheet, head_rows, line_numbers
from semiaxis._data.labels import list_labels

MOST_UNPACKED_BYTES = 500_000_000
MOST_SPANNED_CELLS = 100_000_000
"""fastexcel lays out the whole rectangle around a sheet's cells, however empty it is."""

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}


class WorkbookSheet(Sheet):
    """One sheet, held whole as text."""

    def __init__(self, path: Path, options: Input) -> None:
        try:
            _require_small(path)
            self._book = fastexcel.read_excel(path.read_bytes())
            self._choose_sheet(options.sheet)
            cells = self._read_cells(options)
        except (fastexcel.FastExcelError, zipfile.BadZipFile):
            raise ValueError(
                "The input is not a workbook that can be read: it may be damaged, locked with a "
                "password, or an archive of other files."
            ) from None
        rows = cells.with_columns(line_numbers(1)).filter(
            pl.any_horizontal(pl.exclude(LINE).is_not_null())
        )
        records = [
            (line, [cell or "" for cell in row])
            for *row, line in rows.head(SEARCHED_ROWS).iter_rows()
        ]
        header = find_header(records, options.header, self.notation, self.place)
        self.names, self.unnamed = header.names, header.unnamed
        self.notes += header.notes
        rows.columns = [*self.names, LINE]
        self._rows = rows.filter(pl.col(LINE) >= header.first_line)
        self.head = self._rows.head(head_rows(len(self.names)))

    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """Yield the sheet as one batch."""
        yield self._rows

    def _choose_sheet(self, named: str | None) -> None:
        """Take the named sheet, or the first that is not hidden, empty or a cover."""
        names, self.notes, best = self._book.sheet_names, [], 0
        for name in names if named is None else [match(named, names, "--sheet", "sheet")]:
            sheet = self._load(name, "string")
            merit = min(sheet.height, 2) * min(sheet.width, 2)
            if merit > best and (named is not None or sheet.visible == "visible"):
                self._name, self._text, best = name, sheet, merit
            if best == 4:
                break
        if not best:
            raise ValueError("The sheet is empty.")
        if named is None and (others := [name for name in names if name != self._name]):
            self.notes.append(
                f"Read sheet {self._name!r}, and not {list_labels('sheet', others)} (see --sheet)."
            )

    def _load(self, name: str, dtype: Any) -> Any:
        return self._book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    def _read_cells(self, options: Input) -> pl.DataFrame:
        """Spell each cell as text that loses nothing, which fastexcel's own text does."""
        text, numbers = _with_errors(self._text), self._load(self._name, "float").to_polars()
        # Only a stored number or truth value converts to a boolean. Text such as "1.234" does not.
        stored = self._load(self._name, "boolean").to_polars()
        pairs = [
            (cells, values.zip_with(flags.is_not_null() & ~_is_truth(cells), values.clear(1)))
            for cells, values, flags in zip(text, numbers, stored, strict=True)
        ]
        self.notation = Notation(options.decimal, missing=options.na)
        typed = [cells.zip_with(values.is_null(), pl.Series(["0"])) for cells, values in pairs]
        self._settle_decimal(pl.DataFrame(typed).head(head_rows(len(typed))))
        mark = "," if self.notation.decimal == "comma" else "."
        return pl.DataFrame(
            values.cast(pl.String)
            .str.strip_suffix(".0")
            .str.replace(".", mark, literal=True)
            .fill_null(cells.str.strip_chars().str.strip_suffix(" 00:00:00").replace("", None))
            for cells, values in pairs
        )


def _is_truth(cells: pl.Series) -> pl.Series:
    return cells.is_in(["true", "false"]).fill_null(False)


def _with_errors(sheet: Any) -> pl.DataFrame:
    """Write #DIV/0! and its like into the cells, which would otherwise pass for empty ones."""
    batch, failures = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    found: dict[int, dict[int, str]] = {}
    for failure in failures.errors if failures else ():
        row, column = failure.offset_position
        kind = re.findall(r"\w+", failure.detail)[-1]
        found.setdefault(column, {})[row] = _ERRORS.get(kind, f"#{kind.upper()}!")
    for column, cells in found.items():
        columns[column] = columns[column].scatter(list(cells), list(cells.values()))
    return pl.DataFrame(columns)


def _require_small(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return _require_unpacked(path.stat().st_size)
    with zipfile.ZipFile(path) as archive:
        _require_unpacked(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                _require_compact(archive, name)
    return None


def _require_unpacked(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise ValueError(
            f"The workbook unpacks to {size / 1e6:,.0f} MB, and the limit is "
            f"{MOST_UNPACKED_BYTES / 1e6:,.0f} MB. Save the sheet as CSV, which has no limit."
        )


def _require_compact(archive: zipfile.ZipFile, name: str) -> None:
    with archive.open(name) as file:
        declared = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
    if _span(declared) <= MOST_SPANNED_CELLS:
        return
    # The declared rectangle also counts cells that only have a format.
    filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[fvi]', archive.read(name))
    if (span := _span(filled)) > MOST_SPANNED_CELLS:
        raise ValueError(
            f"A sheet spans {span:,} cells, and the limit is {MOST_SPANNED_CELLS:,}. "
            "Clear any stray cell far from the table: Ctrl+End goes to it."
        )


def _span(addresses: list[tuple[bytes, bytes]]) -> int:
    """Count the cells from A1 to the furthest column and row."""
    letters = {column for column, _ in addresses}
    columns = (reduce(lambda n, letter: 26 * n + letter - 64, word, 0) for word in letters)
    return max(columns, default=0) * max((int(row) for _, row in addresses), default=0)
