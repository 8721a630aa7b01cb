"""Tables for people and for scripts, in which a user's text stays text."""

import csv
import json
import math
import os
import re
import sys
from collections.abc import Container, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from semiaxis._cli.options import STANDARD_INPUT, Format
from semiaxis._data.table import Table, label_text, printable

_FORMULA = re.compile(r"(?!-[0-9.]+(e-?[0-9]+)?$)\s*[=+@-]")
_MAY_NEED_CARE = r"^\s*[=+@-]|[\p{C}\p{Z}&&[^ ]]"


def notify(notes: Iterable[str]) -> None:
    """Print notices, apart from the results."""
    for note in notes:
        print(printable(note), file=sys.stderr)


def show(tables: Mapping[str, Table], notes: Iterable[str], form: Format) -> None:
    """Print notices and then tables. CSV has room for only the first."""
    notify(notes)
    if form == "table":
        gap = "\n" if sys.stdout.isatty() else ""
        titled = len(tables) > 1
        parts = (f"{name.capitalize()}\n" * titled + t.to_text() for name, t in tables.items())
        print(gap + "\n\n".join(parts))
    elif form == "json":
        notify(note for table in tables.values() for note in table.notes)
        print(json.dumps({name: _as_json(table) for name, table in tables.items()}))
    else:
        table = next(iter(tables.values()))
        notify(table.notes)
        rows = [[table.index_name, *map(label_text, table.columns)]]
        rows += [[label_text(x), *row] for x, row in zip(table.index, _rows(table), strict=True)]
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        csv.writer(sys.stdout, lineterminator="\n").writerows(
            [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def first_columns(table: Table, n: int, *notes: str) -> Table:
    """Cut a table of numbers to `n` columns, with these notes in place of its own."""
    return Table(np.asarray(table)[:, :n], table.index, table.columns[:n], notes=notes)


def with_decimals(table: Table, places: int, columns: Container[Hashable] | None = None) -> Table:
    """Write shares, weights or correlations to fixed places, so that people can compare them."""

    def written(row: Hashable, column: Hashable) -> Any:
        cell = table[row, column]
        fixed = (columns is None or column in columns) and math.isfinite(cell)
        return f"{cell:z.{places}f}" if fixed else cell

    cells = {column: [written(row, column) for row in table.index] for column in table.columns}
    return Table.of(cells, table.index, index_name=table.index_name, notes=table.notes)


def write_csv(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Write batches whose first column is text, as one table."""
    for number, batch in enumerate(batches):
        labels = batch.to_series()
        rows = labels.str.contains(_MAY_NEED_CARE).arg_true()
        labels = labels.scatter(rows, pl.Series(map(inert, labels.gather(rows)), dtype=pl.String))
        safe = batch.with_columns(labels).rename({labels.name: inert(labels.name)})
        file.write(safe.write_csv(include_header=number == 0).encode())


def inert(text: str) -> str:
    """Keep a terminal from obeying text, and a spreadsheet from running it as a formula."""
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) else text


def require_apart(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that would replace an input or another output."""
    paths = [path for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError(
            f"Two outputs would both be written to {paths[0]}. Give each its own name."
        )
    for path in paths:
        if path == STANDARD_INPUT:
            raise ValueError("An output must be named by a file, not by -.")
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"{path} cannot be written. Name a file, in a folder that exists.")
        if path.is_file() and any(os.path.samestat(path.stat(), _stat(x)) for x in inputs):
            raise ValueError(f"{path} is an input, and will not be replaced. Choose another name.")


def _stat(path: Path) -> os.stat_result:
    return os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else path.stat()


def _rows(table: Table) -> list[list[Any]]:
    def plain(cell: Any) -> Any:
        return None if isinstance(cell, float) and not math.isfinite(cell) else cell

    return [[plain(table[row, column]) for column in table.columns] for row in table.index]


def _as_json(table: Table) -> dict[str, Any]:
    index, columns = (list(map(label_text, labels)) for labels in (table.index, table.columns))
    return {"index": index, "columns": columns, "data": _rows(table)}
