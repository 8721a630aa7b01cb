"""Parquet and NumPy files, whose cells already have types."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from semiaxis._cli.options import Input
from semiaxis._cli.reading.numbers import Notation
from semiaxis._cli.reading.sheet import Sheet, head_rows, line_numbers, numbered, usable
from semiaxis._data.labels import list_labels

BATCH_CELLS = 2**21
"""How many cells are read at a time."""
_LEAST_ROWS = 4096
"""Each column of a batch has a fixed cost, so a wide file is read in larger batches."""
_MOST_CELLS = 2**25


class ParquetSheet(Sheet):
    """A Parquet file, read a batch at a time."""

    def __init__(self, path: Path, options: Input) -> None:
        with _parquet_errors():
            scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
            names, self.notes = usable(stored := scan.collect_schema().names())
            scan = scan.rename(dict(zip(stored, names, strict=True)))
            schema = scan.collect_schema()
            nested = [x for x, dtype in schema.items() if dtype.is_nested() or dtype == pl.Binary]
            self.names = [name for name in schema if name not in nested]
            if not self.names:
                raise ValueError("The input has no columns of single numbers or of text.")
            others = [name for name in self.names if not schema[name].is_numeric()]
            self._scan = (
                scan.drop(pl.selectors.by_name(nested))
                .with_columns(pl.selectors.duration().dt.to_string())
                .cast(dict.fromkeys(others, pl.String))
                .cast({pl.selectors.decimal(): pl.Float64})
            )
            self.head = self._scan.head(head_rows(len(self.names))).collect()
        self.notes += [f"Left out {list_labels('column', nested)}: lists or bytes."] * bool(nested)
        self.notation = Notation(options.decimal, missing=options.na)
        self._settle_decimal(self.head[others])
        self.head = self.head.with_columns(line_numbers(1))

    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """Yield the rows in order."""
        row = 1
        with _parquet_errors():
            for batch in self._scan.collect_batches(chunk_size=_batch_rows(len(self.names))):
                yield batch.with_columns(line_numbers(row))
                row += batch.height


class ArraySheet(Sheet):
    """A `.npy` file, mapped into memory."""

    def __init__(self, path: Path, options: Input) -> None:
        try:
            array = np.load(path, mmap_mode="r")
        except (ValueError, EOFError):
            raise ValueError("The .npy file is cut short, or holds Python objects.") from None
        if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
            raise ValueError(
                f"The .npy file must hold rows of real numbers, but has shape {array.shape} and "
                f"type {array.dtype}."
            )
        self._array = array.reshape(len(array), -1)
        self.names, self.notes = numbered(self._array.shape[1]), []
        self.notation = Notation(missing=options.na)
        self.head = self._rows(0, head_rows(len(self.names)))

    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """Yield the rows in order."""
        size = _batch_rows(len(self.names))
        return (self._rows(start, size) for start in range(0, len(self._array), size))

    def _rows(self, start: int, size: int) -> pl.DataFrame:
        narrow = self._array.dtype.kind == "f" and self._array.dtype.itemsize <= 4
        rows = np.array(self._array[start : start + size], "f4" if narrow else "f8", order="F")
        return pl.DataFrame(rows, self.names, orient="row").with_columns(line_numbers(start + 1))


def _batch_rows(n_columns: int) -> int:
    return max(BATCH_CELLS // n_columns, min(_LEAST_ROWS, _MOST_CELLS // n_columns), 1)


@contextmanager
def _parquet_errors() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"The Parquet file cannot be read: {error}") from None
