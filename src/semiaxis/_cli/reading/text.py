"""CSV and its kin. Polars splits each clean stretch, and the `csv` module any other."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from semiaxis._cli.options import Input
from semiaxis._cli.reading.header import SEARCHED_ROWS, Record, find_header
from semiaxis._cli.reading.numbers import Notation
from semiaxis._cli.reading.sheet import LINE, Sheet, head_rows, line_numbers
from semiaxis._data.schedule import read_ahead

BATCH_CHARACTERS = 2**23
"""How much text is parsed at a time."""
_COLUMN_CHARACTERS = 2**15
"""Each column of a batch has a fixed cost, so a wide file is read in larger batches."""
_MOST_CHARACTERS = 2**27
_LONGEST_CELL = 2**20
_SEARCHED_CHARACTERS = 2**22
_SEPARATORS = "\t;|,"  # The comma is last, since it also stands in names and numbers.
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class TextSheet(Sheet):
    """Text with a separator between its cells."""

    place = "line"

    def __init__(self, path: Path, options: Input) -> None:
        csv.field_size_limit(_LONGEST_CELL)
        self._path, self._encoding = path, options.encoding or "utf-8"
        with self._open() as file:
            lines = _first_lines(file)
        self._separator = _find_separator(lines, options.separator)
        rows = list(islice(_records(lines, self._separator, 1), SEARCHED_ROWS))
        notation = Notation(options.decimal, self._separator == ",", options.na)
        header = find_header(rows, options.header, notation, self.place)
        self.names, self.unnamed, self.notes = header.names, header.unnamed, header.notes
        self._first_line = header.first_line
        # A separator may trail the header alone, the rows alone, or both.
        self._n_named = max(i for i, x in enumerate(self.names, 1) if x not in self.unnamed)
        self._width = _commonest(len(cells) for line, cells in rows if line >= self._first_line)[0]

        self.notation = notation
        size = head_rows(len(self.names))
        self.head = next(self._batches((), BATCH_CHARACTERS // 8)).head(size)
        self._settle_decimal(self.head.drop(LINE))

    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """Yield a batch for each stretch of text."""
        size = max(BATCH_CHARACTERS, min(_COLUMN_CHARACTERS * len(self.names), _MOST_CHARACTERS))
        return self._batches(numeric, size)

    def _batches(self, numeric: Collection[str], size: int) -> Iterator[pl.DataFrame]:
        line, typed = self._first_line, set(numeric)
        with read_ahead(self._stretches(size)) as stretches:
            for stretch in stretches:
                text = stretch.lstrip("\n")  # Polars takes its width from the first line.
                line += len(stretch) - len(text)
                batch = self._split_quickly(text, typed, line) if typed else None
                if batch is None:
                    batch = self._split_quickly(text, (), line)
                    if batch is not None:
                        typed -= {name for name in typed if not _is_plain(batch[name])}
                line_by_line = batch is not None and '"' not in text
                batch = self._split_carefully(text, line) if batch is None else batch
                line += batch.height if line_by_line else text.count("\n")
                yield _without_blank_rows(batch)

    def _stretches(self, size: int) -> Iterator[str]:
        with self._open() as file:
            for _ in range(self._first_line - 1):
                file.readline()
            start = ""
            while stretch := start + _whole_rows(file, max(size - len(start), 0)):
                # A short rest joins the stretch before it, so that a footer is in one batch.
                start = _whole_rows(file, size // 4)
                if len(start) < size // 4:
                    stretch, start = stretch + start, ""
                yield stretch

    def _split_quickly(self, text: str, typed: Collection[str], line: int) -> pl.DataFrame | None:
        """Give None unless every row has the same cells and each typed one is a bare number."""
        separator, quoted = self._separator, '"' in text
        if self._width < self._n_named or (quoted and f'{separator} "' in text):
            return None
        if typed and not self.notation.trusts_point and "." in text:
            typed = ()  # Polars reads 1.234 with a decimal point even beside decimal commas.
        spare = [f"{LINE}{position}" for position in range(len(self.names), self._width)]
        names = [*self.names, *spare][: self._width]
        try:
            batch = pl.read_csv(
                text.encode(),
                has_header=False,
                separator=separator,
                quote_char='"' if quoted else None,
                schema={name: pl.Float64 if name in typed else pl.String for name in names},
                decimal_comma=self.notation.decimal == "comma" and separator != ",",
            )
        except (pl.exceptions.PolarsError, OSError):  # Text that begins "x^" is taken for zlib.
            return None
        if batch[names[-1]].has_nulls() and self._has_short_row(text, batch.height):
            return None
        if any(batch[name].null_count() < batch.height for name in spare):
            return None
        batch, lines = batch.rechunk(), line_numbers(line)
        if quoted and pl.String in batch.dtypes:
            breaks = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
            lines += breaks.cum_sum() - breaks
        absent = [pl.lit(None, pl.String).alias(name) for name in self.names[self._width :]]
        batch = batch.hstack(batch.select(*absent, lines))
        return batch.drop(spare) if spare else batch

    def _has_short_row(self, text: str, n_rows: int) -> bool:
        """Count separators, since Polars pads a short row without a word."""
        outside = re.sub('"[^"]*"', "_", text) if '"' in text else text
        n_blank = len(re.findall("\n(?=\n)", outside)) if "\n\n" in outside else 0
        return outside.count(self._separator) != (n_rows - n_blank) * (self._width - 1)

    def _split_carefully(self, text: str, line: int) -> pl.DataFrame:
        n, named = len(self.names), self._n_named
        text = re.sub(f'" +(?={re.escape(self._separator)}|\n|$)', '"', text)
        rows = []
        for number, cells in _records(io.StringIO(text), self._separator, line, strict=True):
            regular = len(cells) == n or (len(cells) >= named and not any(cells[named:]))
            is_remark = len(cells) == 1 and not cells[0][0].isdigit()
            if not (regular or is_remark):
                raise ValueError(
                    f"Line {number:,} has {len(cells)} cells, but the header has {n}.\nCorrect it, "
                    f"quote any cell with {self._separator!r} in it, or pass --separator."
                )
            rows.append([*(cell or None for cell in cells[:n]), *[None] * (n - len(cells)), number])
        schema = {**dict.fromkeys(self.names, pl.String), LINE: pl.Int64}
        return pl.DataFrame(rows, schema=schema, orient="row")

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding=self._encoding) as file:
                yield file
        except UnicodeError:
            raise ValueError(_wrong_encoding(self._encoding)) from None
        except LookupError as error:
            if type(error) is not LookupError:
                raise
            raise ValueError(f"--encoding {self._encoding} is not a known encoding.") from None


def _wrong_encoding(encoding: str) -> str:
    return (
        f"The input is not {encoding.upper()} text.\nName its encoding with --encoding, such as "
        "cp1252 or utf-16, or save it as CSV UTF-8."
    )


def _first_lines(file: TextIO) -> list[str]:
    text = file.read(_SEARCHED_CHARACTERS).removeprefix("\ufeff") + file.readline()
    if "\0" in text[:4]:  # UTF-16 with no byte-order mark is also valid UTF-8.
        raise UnicodeError
    return list(islice(io.StringIO(text), 5 * SEARCHED_ROWS))


def _whole_rows(file: TextIO, size: int) -> str:
    """Read on to a line end that is outside quotes. A lone quote, as in 5", leaves none."""
    parts = [file.read(size), file.readline()]
    unclosed = sum(part.count('"') for part in parts if '"' in part) % 2
    room = _LONGEST_CELL
    while unclosed and room > 0 and parts[-1]:
        parts.append(file.readline())
        unclosed ^= parts[-1].count('"') % 2
        room -= len(parts[-1])
    return "".join(parts).removeprefix("\ufeff")


def _records(
    lines: Iterable[str], separator: str, first: int, *, strict: bool = False
) -> Iterator[Record]:
    """Split the rows that are not blank."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield line, stripped
            line = first + reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"Line {line:,} has a quote that does not close at the end of a cell ({error}).\n"
            "Remove the quote, or close it."
        ) from None


def _find_separator(lines: list[str], named: str | None) -> str:
    """Choose the separator that gives the most rows one number of cells."""
    if named is not None:
        separator = _SEPARATOR_NAMES.get(named, named)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise ValueError(f"--separator must be one character, tab or space, not {named!r}.")
        return separator

    def agreeing_rows(separator: str) -> int:
        with suppress(ValueError):
            rows = list(islice(_records(lines, separator, 1), SEARCHED_ROWS))
            n_rows = _commonest(len(cells) for _, cells in rows if len(cells) > 1)[1]
            return n_rows if 4 * n_rows > len(rows) else 0
        return 0

    counts = {separator: agreeing_rows(separator) for separator in _SEPARATORS}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","


def _commonest(values: Iterable[int]) -> tuple[int, int]:
    """Give the commonest value and its count."""
    return next(iter(Counter(values).most_common(1)), (0, 0))


def _is_plain(cells: pl.Series) -> bool:
    return cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()


def _without_blank_rows(batch: pl.DataFrame) -> pl.DataFrame:
    rows = batch
    for name, _ in sorted(batch.drop(LINE).schema.items(), key=lambda item: item[1] == pl.String):
        cells = rows[name]
        blank = cells.is_null()
        rows = rows.filter(
            blank | (cells.str.strip_chars() == "") if cells.dtype == pl.String else blank
        )
        if rows.is_empty():
            return batch
    return batch.filter(~pl.col(LINE).is_in(rows[LINE].implode()))
