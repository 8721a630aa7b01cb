"""Opening an input by what it holds, whatever it is called."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from semiaxis._cli.options import STANDARD_INPUT, Input
from semiaxis._cli.reading.binary import ArraySheet, ParquetSheet
from semiaxis._cli.reading.dataset import Dataset
from semiaxis._cli.reading.sheet import Sheet
from semiaxis._cli.reading.text import TextSheet


@contextmanager
def open_dataset(options: Input) -> Iterator[Dataset]:
    """Open the input. A pipe is first copied to a private folder, so that it can be read again."""
    path = options.path
    if path != STANDARD_INPUT and path.is_file():
        yield Dataset(_open_sheet(path, options), options)
        return
    opened = nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb")
    with opened as pipe, tempfile.TemporaryDirectory(prefix="semiaxis-") as folder:
        copy = Path(folder) / "input"
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield Dataset(_open_sheet(copy, options), options)


def _open_sheet(path: Path, options: Input) -> Sheet:
    with path.open("rb") as file:
        start = file.read(6)
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        from semiaxis._cli.reading.workbook import WorkbookSheet

        return WorkbookSheet(path, options)
    if start.startswith(b"PAR1") and path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return ParquetSheet(path, options)
    if start == b"\x93NUMPY":
        return ArraySheet(path, options)
    if start.startswith(b"\x1f\x8b"):
        raise ValueError("The input is compressed. Unpack it, or pipe it in from gunzip -c.")
    return TextSheet(path, options)
