"""The rows and columns that are analysed, and the account of those that are not."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, pairwise

import numpy as np
import polars as pl

from semiaxis._backend import Array
from semiaxis._cli.options import EXAMPLES, Input
from semiaxis._cli.reading import footer
from semiaxis._cli.reading.kinds import Kind, find_kinds
from semiaxis._cli.reading.names import match, match_all
from semiaxis._cli.reading.sheet import LINE, Sheet
from semiaxis._cli.words import count, listed
from semiaxis._data.progress import Progress

LABEL = "\0label"
"""The column of a batch that names each row."""

MOST_GUESSED_LEVELS = 20
"""Text with more levels is a category only if an option says so."""
_LONGEST_QUOTED_CELL = 40


@dataclass
class _Pass:
    """What one reading of the file has met so far."""

    numeric: list[str]
    sums: Array
    counts: Array
    n_rows: int = 0
    notes: list[str] = field(default_factory=list)
    incomplete: dict[str, None] = field(default_factory=dict)
    signs: dict[str, str] = field(default_factory=dict)
    spellings: dict[str, list[pl.DataFrame]] = field(default_factory=dict)


class Dataset:
    """A sheet whose columns have kinds. Its batches hold numbers, or text without outer spaces."""

    def __init__(self, sheet: Sheet, options: Input) -> None:
        if sheet.head.is_empty():
            raise ValueError("The input has no rows of data.")
        self._sheet, self._options = sheet, options
        self.kinds = find_kinds(sheet, as_is=options.as_is)
        self.categories = match_all(options.categories, sheet.names, "--categories")
        self.kinds |= dict.fromkeys(self.categories, Kind.TEXT)
        self._named_label = options.label and self.find(options.label, "--label")
        self._reasons: dict[str, str] = {}

    @property
    def n_rows(self) -> int:
        """The number of rows of data, once they have been read."""
        return self._pass.n_rows

    def find(self, typed: str, option: str) -> str:
        """Match the name of a column."""
        return match(typed, self.kinds, option)

    def variables(self, *, besides: Collection[str] = (), text: bool = False) -> list[str]:
        """Choose those that --columns names, or else all numbers, less those in --exclude.

        With `text`, text may be named too, and text with few levels is chosen like numbers.
        """
        named = match_all(self._options.columns, self.kinds, "--columns")
        excluded = match_all(self._options.exclude, self.kinds, "--exclude")
        if named:
            self._reasons = dict.fromkeys(self.kinds, "not in --columns")
        self._reasons |= dict.fromkeys(excluded, "in --exclude")
        usual = [
            name
            for name, kind in self.kinds.items()
            if name != self._named_label
            and (kind is Kind.NUMBERS or (text and self._is_category(name)))
        ]
        chosen = [name for name in named or usual if name not in {*excluded, *besides}]
        if not chosen:
            found = "; ".join(self._left_out(besides))
            raise ValueError(f"The input has no columns of numbers to use.\nIt has {found}.")
        self.require_numbers(name for name in chosen if not text or self.kinds[name] is Kind.EMPTY)
        return chosen

    def require_numbers(self, names: Iterable[str]) -> None:
        """Refuse a column of text, or an empty one."""
        for name in names:
            if self.kinds[name] is Kind.EMPTY:
                raise ValueError(f"Column {name!r} is empty. Leave it out.")
            if self.kinds[name] is Kind.TEXT:
                cells = self._sheet.head[name].cast(pl.String)
                row = self._sheet.notation.read(cells).stray
                such = "" if row is None else f", such as {_quoted(cells[row])}"
                raise ValueError(f"Column {name!r} must hold numbers, but has text{such}.")

    def label(self, used: Collection[str]) -> str | None:
        """Choose the column that names the rows: the first in which few cells repeat."""
        for name, kind in () if self._named_label else self.kinds.items():
            if kind in (Kind.TEXT, Kind.ROW_NUMBERS) and name not in used:
                cells = self._sheet.head[name]
                if 2 * cells.n_unique() > cells.len():
                    return name
        return self._named_label or None

    def batches(
        self, names: Sequence[str], *, labelled: bool = False, keys: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Read the named columns, and `LABEL` if asked. A stray cell is an error.

        The account says if two spellings in one of the `keys` were read as one number.
        """
        numeric = [name for name in names if self.kinds[name] is not Kind.TEXT]
        self._pass = _Pass(numeric, np.zeros(len(numeric)), np.zeros(len(numeric)))
        label = self.label(names) if labelled else None
        self._reasons |= {label: "row labels"} if label else {}
        typed = set(numeric) - {label, *keys}
        filled = (batch for batch in self._sheet.batches(typed) if not batch.is_empty())
        for cells, following in pairwise(chain(filled, [None])):
            assert cells is not None
            if not self._options.as_is:
                cells = self._without_footer(cells) if following is None else cells
                self._refuse_subtotals(cells)
            columns = self._numbers(cells)
            for key in (x for x in keys if x in columns and cells[x].dtype == pl.String):
                pairs = pl.DataFrame({"number": columns[key], "text": as_text(cells[key])})
                self._pass.spellings.setdefault(key, []).append(pairs.drop_nulls().unique())
            columns |= {name: self._levels(cells[name]) for name in names if name not in columns}
            batch = pl.DataFrame([columns[name] for name in names])
            self._pass.incomplete |= {column.name: None for column in batch if column.has_nulls()}
            if labelled:
                positions = pl.int_range(1, cells.height + 1, eager=True) + self.n_rows
                batch = batch.with_columns(
                    as_text(cells[label] if label else positions).alias(LABEL)
                )
            self._pass.n_rows += batch.height
            if batch.height:
                yield batch
        if not self.n_rows:
            raise ValueError("The input has no rows of data.")

    def load(
        self, names: Sequence[str], *, labelled: bool = False, keys: Collection[str] = ()
    ) -> pl.DataFrame:
        """Read all rows into memory."""
        batches = tracked(self.batches(names, labelled=labelled, keys=keys))
        return pl.concat(batches, how="vertical_relaxed", rechunk=True)

    def account(
        self, used: Sequence[str], n_incomplete: int = 0, gaps: Sequence[str] = ()
    ) -> list[str]:
        """Say which columns and how many rows were used, and what was left out and why."""
        notes = [f"Data: {EXAMPLES[name]}." for name in EXAMPLES if name == self._options.example]
        notes += [*self._sheet.notes, *self._pass.notes]
        if signs := self._pass.signs:
            dropped = listed(sorted(set(signs.values())))
            notes.append(f"Read {listed(list(signs))} as written, without the {dropped}.")
        for key, parts in self._pass.spellings.items():
            merged = pl.concat(parts).unique().filter(pl.col("number").is_duplicated())
            if merged.height:
                a, b = map(_quoted, merged.sort("number", "text")["text"][:2])
                notes.append(f"Read {a} and {b} in {key} as one. --categories keeps them apart.")
        rows = count(self.n_rows - n_incomplete, "row")
        notes.append(f"Used {rows} and {count(len(used), 'column')}: {listed(used)}.")
        if n_incomplete:
            rows, where = count(n_incomplete, "row"), listed(gaps or self.incomplete_columns())
            notes.append(f"Left out {rows} with missing cells, in {where}.")
        return notes + [f"Left out {group}." for group in self._left_out(used)]

    def incomplete_columns(self) -> list[str]:
        """List the columns that were read with missing cells."""
        return list(self._pass.incomplete)

    def _is_category(self, name: str) -> bool:
        if name in self.categories or self.kinds[name] is not Kind.TEXT:
            return name in self.categories
        cells = self._sheet.head[name]
        return 2 <= cells.n_unique() <= min(MOST_GUESSED_LEVELS, cells.len() // 2)

    def _left_out(self, used: Collection[str]) -> list[str]:
        groups: dict[str, list[str]] = {}
        skipped = set(used)
        for name, kind in self.kinds.items():
            if name not in skipped and not (kind is Kind.EMPTY and name in self._sheet.unnamed):
                reason = "not asked for" if kind is Kind.NUMBERS else kind.value
                reason = "row labels" if name == self._named_label else reason
                groups.setdefault(self._reasons.get(name, reason), []).append(name)
        return [f"{listed(names)} ({reason})" for reason, names in groups.items()]

    def _numbers(self, cells: pl.DataFrame) -> dict[str, pl.Series]:
        """Convert the numeric columns, and add up each."""
        state, notation = self._pass, self._sheet.notation
        readings = {name: notation.read(cells[name]) for name in state.numeric}
        if strays := [(x.stray, name) for name, x in readings.items() if x.stray is not None]:
            row, name = min(strays, key=lambda stray: stray[0])
            cell = str(cells[name][row]).strip()
            raise ValueError(f"{self._address(cells, row, name)} {notation.complaint(cell)}")
        for name, reading in readings.items():
            for sign, row in reading.signs.items():
                if (usual := state.signs.setdefault(name, sign)) != sign:
                    raise ValueError(
                        f"{self._address(cells, row, name)} is not in {usual}, as other cells are."
                        "\nWrite the whole column in one unit."
                    )
        state.sums += [reading.total for reading in readings.values()]
        state.counts += [reading.values.count() for reading in readings.values()]
        return {name: reading.values for name, reading in readings.items()}

    def _levels(self, cells: pl.Series) -> pl.Series:
        """Read a column as text, in which only the marks of --na stand for a missing cell."""
        text, marks = as_text(cells), [mark.strip().lower() for mark in self._options.na]
        return text.set(text.str.to_lowercase().is_in(marks), None) if marks else text

    def _above(self, cells: pl.DataFrame, tail: int) -> footer.Above:
        """Give the numbers down to the end of a batch, with its last `tail` rows as near."""
        state, notation = self._pass, self._sheet.notation
        # Totals are known by any column that has them, if the whole of it is at hand.
        others = [x for x, kind in self.kinds.items() if kind is Kind.NUMBERS and not self.n_rows]
        names = list(dict.fromkeys([*state.numeric, *others]))

        def numbers(rows: pl.DataFrame) -> Array:
            columns = [notation.read(rows[name]).values.to_numpy() for name in names]
            array = np.array(columns, float).reshape(len(names), rows.height).T
            return np.where(np.isinf(array), np.nan, array)

        def far() -> Iterator[Array]:
            yield last[:-tail]
            for batch in self._sheet.batches(names) if self.n_rows else ():
                yield numbers(batch.filter(pl.col(LINE) < cells[LINE][0]))

        last = numbers(cells)
        sums, counts = (state.sums, state.counts) if self.n_rows else (0, 0)
        sums, counts = sums + np.nansum(last[:-tail], 0), counts + np.isfinite(last[:-tail]).sum(0)
        return footer.Above(last[-tail:], far, sums, counts)

    def _without_footer(self, cells: pl.DataFrame) -> pl.DataFrame:
        whole = self._above(cells, min(footer.SEARCHED_ROWS, cells.height))
        found, stranded = footer.find_footer(cells.drop(LINE), whole, self._sheet.notation)
        if stranded:
            raise self._subtotal_error(cells, *stranded)
        end = cells.height - len(found)
        self._pass.notes += [
            f"Left out {self._place(cells, row)} ({what} under the table; --as-is keeps it)."
            for row, what in enumerate(found, end)
        ]
        return cells.head(end)

    def _refuse_subtotals(self, cells: pl.DataFrame) -> None:
        text = [name for name, kind in self.kinds.items() if kind is Kind.TEXT]
        leading = [next(iter(self.kinds)), *text[:1]]
        labels = [x for x in dict.fromkeys([*leading, *text]) if cells[x].dtype == pl.String]
        for name in labels:
            for row in footer.find_subtotals(cells[name], bare=name in leading).arg_true().head(1):
                raise self._subtotal_error(cells, row, cells[name][row])
        numbers = cache(partial(self._above, cells, cells.height))
        if found := footer.find_proven_subtotal([cells[x] for x in labels], numbers):
            raise self._subtotal_error(cells, *found)

    def _subtotal_error(self, cells: pl.DataFrame, row: int, label: str) -> ValueError:
        return ValueError(
            f"{self._place(cells, row).capitalize()} is called {_quoted(label)}, and may sum up "
            "other rows.\nRemove such rows, or pass --as-is if it is data."
        )

    def _address(self, cells: pl.DataFrame, row: int, name: str) -> str:
        cell = _quoted(str(cells[name][row]).strip())
        return f"{self._place(cells, row).capitalize()}, column {name!r}: {cell}"

    def _place(self, cells: pl.DataFrame, row: int) -> str:
        return f"{self._sheet.place} {cells[LINE][row]:,}"


def tracked(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Show a progress bar if the batches take long."""
    with Progress().track(None, "rows") as advance:
        for batch in batches:
            yield batch
            advance(batch.height)


def count_incomplete(frame: pl.DataFrame) -> int:
    """Count the rows that have a missing cell."""
    gaps = frame[[column.name for column in frame if column.has_nulls()]]
    return gaps.height - gaps.drop_nulls().height


def as_text(cells: pl.Series) -> pl.Series:
    """Write a column as the names of categories or of rows."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)


def _quoted(cell: str) -> str:
    return repr(cell if len(cell) <= _LONGEST_QUOTED_CELL else f"{cell[:_LONGEST_QUOTED_CELL]}...")
