"""Running the command in this process, in an empty folder."""

import json
import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from semiaxis._cli.main import EXTRA, main

# A machine that tests only a backend has no `cli` extra.
collect_ignore_glob = [] if all(map(find_spec, EXTRA)) else ["test_*.py"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    def table(self, name=None):
        """One table of JSON output, as a mapping of row to mapping of column to cell."""
        tables = json.loads(self.out)
        table = tables[name or next(iter(tables))]
        rows = zip(table["index"], table["data"], strict=True)
        return {row: dict(zip(table["columns"], cells, strict=True)) for row, cells in rows}

    def cells(self, name=None, rows=None, columns=None):
        table = self.table(name)
        lines = [table[row] for row in rows or table]
        return np.array([[line[column] for column in columns or line] for line in lines], float)


class Command:
    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def run(self, *arguments, stdin=None):
        with Path(stdin or os.devnull).open() as file:
            self._monkeypatch.setattr(sys, "stdin", file)
            status = main([str(argument) for argument in arguments])
        return Result(status, *self._capsys.readouterr())

    def __call__(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.status == 0, result.err
        return result

    def json(self, *arguments, **options):
        return self(*arguments, "--format", "json", **options)

    def error(self, *arguments, **options):
        """Check that the command fails in a line or two, and give them as one."""
        result = self.run(*arguments, **options)
        assert result.status != 0
        assert result.out == ""
        assert result.err.startswith("semiaxis: ")
        assert len(result.err.splitlines()) <= 2
        assert "Error:" not in result.err
        return " ".join(result.err.splitlines())


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Command(capsys, monkeypatch)


@pytest.fixture
def write(tmp_path):
    """Save text or bytes exactly as given."""

    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Path(tmp_path / name)

    return save


@pytest.fixture
def workbook(tmp_path):
    """Save sheets, each a list of rows. A cell such as "=#DIV/0!" is a formula with that error."""
    import xlsxwriter

    def save(*sheets, name="data.xlsx"):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            for rows in sheets:
                sheet = book.add_worksheet()
                for i, row in enumerate(rows):
                    for j, cell in enumerate(row):
                        if isinstance(cell, str) and cell.startswith("=#"):
                            sheet.write_formula(i, j, "=1/0", None, cell[1:])
                        elif cell is not None and cell == cell:
                            sheet.write(i, j, cell)
        return tmp_path / name

    return save


@pytest.fixture
def small_batches(monkeypatch):
    """Make small files span many batches, of which the head sees only the first."""
    monkeypatch.setattr("semiaxis._cli.reading.text.BATCH_CHARACTERS", 2048)
    monkeypatch.setattr("semiaxis._cli.reading.text._COLUMN_CHARACTERS", 1)
    monkeypatch.setattr("semiaxis._cli.reading.binary.BATCH_CELLS", 256)
    monkeypatch.setattr("semiaxis._cli.reading.binary._LEAST_ROWS", 1)
    monkeypatch.setattr("semiaxis._cli.reading.sheet.HEAD_CELLS", 1)
